"""SiamRPN++, which knows the target from the first frame and from corrections."""

from collections.abc import Sequence

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from sotkit.core import boxes
from sotkit.core.boxes import Floats
from sotkit.core.frames import Frame
from sotkit.features.blank import is_blank
from sotkit.features.crops import Window, crop
from sotkit.features.runtime import Runner
from sotkit.methods.base import CheckpointSettings, NetworkTracker, blended
from sotkit.methods.siamrpn import authors
from sotkit.methods.siamrpn.authors import AuthorsSiamRPN, padded_side
from sotkit.methods.siamrpn.network import SiamRPNHead
from sotkit.tracking import score_maps
from sotkit.tracking.expert import Correction, Estimate
from sotkit.tracking.settings import RelocationSettings


class SiamRPNSettings(CheckpointSettings, RelocationSettings, frozen=True):
    authors_settings = authors.SETTINGS

    size_penalty: float = Field(0.15, ge=0)
    window_influence: float = Field(0.25, ge=0, le=1)
    size_rate: float = Field(0.5, ge=0, le=1)
    min_side: float = Field(1.0, ge=1)
    size_bias: float = Field(1.015, ge=0.5, le=2)  # by which the network oversizes boxes
    voting_reach: int = Field(1, ge=0, le=4)  # cells about the best anchor whose boxes are averaged
    follow_above: float = Field(0.1, ge=0, le=1)
    lost_below: float = Field(0.2, ge=0, le=1)
    update_above: float = Field(0.55, ge=0, le=1)
    search_below: float = Field(0.42, ge=0, le=1)


class SiamRPN(NetworkTracker):
    settings_class = SiamRPNSettings
    settings: SiamRPNSettings
    head: Runner[SiamRPNHead] | Runner[AuthorsSiamRPN]

    def load_networks(self) -> None:
        super().load_networks()
        if self.settings.has_authors_checkpoint:
            self.head = self.load_checkpoint(AuthorsSiamRPN, "state_dict")
        else:
            self.head = self.load(SiamRPNHead)

    def start(self, frame: Frame, box: Floats, rng: np.random.Generator) -> None:
        if self.settings.has_authors_checkpoint:
            self._padding = tuple(frame.thumbnail(64).mean(axis=(0, 1)).astype(int).tolist())
        self._kernels = self._kernels_of(frame, box)

    def believe(self, frame: Frame, given: Correction) -> None:
        self._kernels = blended(self._kernels, self._kernels_of(frame, given.box), given.share)

    def locate(self, frame: Frame, box: Floats) -> Estimate:
        settings = self.settings
        window, inputs, blank = self._search_region(frame, box)
        if blank:
            return Estimate(box, 0.0, lost=True)
        logits, *placed = self.head(*inputs, *self._kernels)
        scores, centres, sizes = (part[0].cpu().numpy() for part in (logits.sigmoid(), *placed))
        if not np.isfinite(sizes).all():
            return Estimate(box, 0.0, lost=True)

        last = (box[2:] * window.zoom).astype(np.float32)
        change = np.abs(np.log(padded_side(sizes) / padded_side(last)))
        change += np.abs(np.log(sizes[0] / sizes[1] * (last[1] / last[0])))
        penalised = scores * np.exp(settings.size_penalty * (1 - np.exp(change)))
        prior = score_maps.motion_prior(scores.shape[1], 1.0, centre=scores.shape[1] // 2)
        ranking = (1 - settings.window_influence) * penalised + settings.window_influence * prior
        best_anchors = scores.max(axis=0)

        def candidate(row: int, column: int) -> Estimate:
            anchor = int(penalised[:, row, column].argmax())
            if not (score := float(scores[anchor, row, column])) >= settings.candidate_floor:
                return Estimate(box, score, lost=True)
            near = (..., *score_maps.around(row, column, settings.voting_reach))
            voters = slice(None) if settings.voting_reach else [anchor]
            weights = penalised[near][voters] ** 2 + 1e-12
            centre, sides = (
                (part[near][:, voters] * weights).sum((1, 2, 3)) / weights.sum() for part in (centres, sizes)
            )
            found = window.to_frame(boxes.from_centre(centre, sides / settings.size_bias))
            size = box[2:] + (found[2:] - box[2:]) * settings.size_rate * penalised[anchor, row, column]
            return Estimate(boxes.from_centre(boxes.centre(found), size.clip(settings.min_side)), score)

        best = score_maps.peak(ranking.max(axis=0))
        return score_maps.with_others(candidate, best_anchors, best, settings.lost_below)

    def _kernels_of(self, frame: Frame, box: Floats) -> Sequence[Tensor]:
        if self.settings.has_authors_checkpoint:
            pixels = crop(frame, [authors.window(box, authors.TEMPLATE_SIZE)], self._padding)
            return self.head.once("kernels", torch.from_numpy(pixels))
        view = self.features.view(frame, box)
        return self.head.once("kernels", *view.features, view.tensor(box))

    def _search_region(self, frame: Frame, box: Floats) -> tuple[Window, Sequence[Tensor], bool]:
        """Its window, what the head takes of it, and whether it is blank."""
        if not self.settings.has_authors_checkpoint:
            view = self.features.view(frame, box)
            return view.window, view.features, view.is_blank
        window = authors.window(box, authors.SEARCH_SIZE)
        pixels = crop(frame, [window], self._padding)
        return window, [torch.from_numpy(pixels)], is_blank(pixels[0], window.region, frame.size)
