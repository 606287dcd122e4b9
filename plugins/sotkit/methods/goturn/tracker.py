"""GOTURN: regresses the box from crops of an earlier frame and this one."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from sotkit.core import boxes
from sotkit.core.boxes import Floats
from sotkit.core.frames import Frame
from sotkit.features.backbone import Features
from sotkit.features.blank import is_blank
from sotkit.features.crops import crop_box
from sotkit.features.runtime import Runner
from sotkit.methods.base import NetworkSettings, NetworkTracker, blended
from sotkit.methods.goturn.network import CONTEXT, CROP_SIZE, GOTURNHead
from sotkit.tracking import damping
from sotkit.tracking.expert import Correction, Estimate, Query
from sotkit.tracking.settings import RelocationSettings


class GOTURNSettings(NetworkSettings, RelocationSettings, frozen=True):
    crop_size: int = Field(CROP_SIZE, ge=CROP_SIZE, le=CROP_SIZE, frozen=True)  # fixed, also within a DTNet
    context: float = Field(CONTEXT, ge=CONTEXT, le=CONTEXT, frozen=True)
    size_rate: float = Field(0.6, ge=0, le=1)
    renew_interval: int = Field(10, ge=1)  # frames for which one crop serves as the previous one
    update_above: float = Field(0.9, ge=0, le=1)


class GOTURN(NetworkTracker):
    settings_class = GOTURNSettings
    settings: GOTURNSettings
    head: Runner[GOTURNHead]
    _previous: Features

    def load_networks(self) -> None:
        super().load_networks()
        self.head = self.load(GOTURNHead)

    def start(self, frame: Frame, box: Floats, rng: np.random.Generator) -> None:
        self._renew(frame, box)

    def locate(self, frame: Frame, box: Floats) -> Estimate:
        region = _region(box)
        crop = crop_box(frame, region, CROP_SIZE)
        if is_blank(crop, region, frame.size):
            return Estimate(box, 0.0, lost=True)
        corners, logit = self.head(*self.features.of_crops(crop[None]), *self._previous)
        if (score := float(logit.sigmoid())) < self.settings.candidate_floor:
            return Estimate(box, score, lost=True)
        low, high = region[:2] + corners.cpu().numpy().clip(-1, 2).reshape(2, 2) * region[2:]
        size = damping.scaled(box[2:], (high - low) / box[2:], self.settings.size_rate)
        return Estimate(boxes.from_centre((low + high) / 2, size), score)

    def accept(self, frame: Frame, estimate: Estimate) -> None:
        self._age += 1
        if self._age >= self.settings.renew_interval and estimate.score >= self.settings.update_above:
            self._renew(frame, estimate.box)

    def believe(self, frame: Frame, given: Correction) -> None:
        known = self._previous
        self._renew(frame, given.box)
        self._previous = Features(*blended(known, self._previous, given.share))

    def prepare(self, frame: Frame, queries: Sequence[Query]) -> None:
        """Its crops are not the shared windows."""

    def _renew(self, frame: Frame, box: Floats) -> None:
        self._previous = self.features.of_crops(crop_box(frame, _region(box), CROP_SIZE)[None])
        self._age = 0


def _region(box: Floats) -> Floats:
    return boxes.from_centre(boxes.centre(box), CONTEXT * box[2:])
