"""SiamFC, which knows the target from the first frame and from corrections."""

from typing import ClassVar

import numpy as np
import torch
from pydantic import Field

from sotkit.core import boxes
from sotkit.core.boxes import Floats
from sotkit.core.frames import Frame
from sotkit.features.backbone import FINE_STRIDE
from sotkit.features.layers import unit_length
from sotkit.features.runtime import Runner
from sotkit.methods.base import Evidence, NetworkSettings, NetworkTracker
from sotkit.methods.siamfc.network import SiamFCHead, cross_correlate, pyramid
from sotkit.tracking import score_maps
from sotkit.tracking.expert import Correction, Estimate
from sotkit.tracking.score_maps import Map

# The current size; smaller and larger; taller and wider at the same area.
_LEVELS = np.array([[0, 0], [-1, -1], [1, 1], [-1, 1], [1, -1]])


class SiamFCSettings(NetworkSettings, frozen=True):
    motion_prior: float = Field(0.4, ge=0, le=1)
    scale_step: float = Field(1.1, gt=1, le=2)
    scale_rate: float = Field(0.5, ge=0, le=1)
    aspect_rate: float = Field(0.2, ge=0, le=1)
    lost_below: float = Field(0.1, ge=0, le=1)


class SiamFC(NetworkTracker):
    settings_class: ClassVar[type[SiamFCSettings]] = SiamFCSettings
    head_class: ClassVar[type[SiamFCHead]] = SiamFCHead
    settings: SiamFCSettings
    head: Runner[SiamFCHead]

    def load_networks(self) -> None:
        super().load_networks()
        self.head = self.load(self.head_class)
        factors = self.settings.scale_step**_LEVELS
        self._factors = torch.tensor(factors[None], dtype=torch.float32, device=self.backend.device)

    def start(self, frame: Frame, box: Floats, rng: np.random.Generator) -> None:
        view = self.features.view(frame, box)
        self._template = self.head(*view.features)[0], view.tensor(box)

    def believe(self, frame: Frame, given: Correction) -> None:
        view, (embedding, box) = self.features.view(frame, given.box), self._template
        embedding = unit_length(embedding.lerp(self.head(*view.features)[0], given.share))
        self._template = embedding, box.lerp(view.tensor(given.box), given.share)

    def locate(self, frame: Frame, box: Floats) -> Estimate:
        settings, view = self.settings, self.features.view(frame, box)
        if view.is_blank:
            return Estimate(box, 0.0, lost=True)
        kernels = pyramid(*self._template, view.tensor(box)[:, 2:], self._factors)
        embedding = self.head(*view.features)[0]
        cosines = cross_correlate(kernels, embedding)[0]
        responses, scores = cosines.cpu().numpy(), self.head.network.logits(cosines.amax(0)).sigmoid().cpu().numpy()
        prior = score_maps.motion_prior(len(scores), settings.motion_prior)
        row, column = score_maps.peak(responses.max(axis=0).clip(0) * prior)
        score, rival = float(scores[row, column]), score_maps.rival(scores, row, column)
        if score < settings.lost_below:
            return Estimate(box, score, lost=True, rival=rival)

        patch = np.pad(responses, ((0, 0), (1, 1), (1, 1)), mode="edge")[:, row : row + 3, column : column + 3]
        x, y = score_maps.vertex(*patch[0, 1]), score_maps.vertex(*patch[0, :, 1])
        same, smaller, larger, taller, wider = _quadratic(y) @ patch @ _quadratic(x)
        scale = settings.scale_rate * score_maps.vertex(smaller, same, larger)
        aspect = settings.aspect_rate * score_maps.vertex(taller, same, wider)
        size = box[2:] * view.window.zoom * settings.scale_step ** np.array([scale + aspect, scale - aspect])
        centre = np.array([column + x, row + y]) * FINE_STRIDE + 0.5
        found = view.window.to_frame(boxes.from_centre(centre, size))
        return Estimate(found, score, rival=rival, evidence=Evidence(view, embedding))


def _quadratic(x: float) -> Map:
    """Weights that interpolate values at -1, 0 and 1."""
    return np.array([x * (x - 1) / 2, 1 - x * x, x * (x + 1) / 2], np.float32)
