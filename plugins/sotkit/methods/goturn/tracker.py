"""GOTURN's tracking loop."""

import numpy as np
from pydantic import Field

from sotkit.core import boxes
from sotkit.core.boxes import Floats
from sotkit.core.frames import Frame
from sotkit.core.tracker import Estimate
from sotkit.features.backbone import Features
from sotkit.features.crops import crop_box
from sotkit.features.runtime import Runner
from sotkit.methods.goturn.network import CONTEXT, CROP_SIZE, GOTURNHead
from sotkit.methods.search.settings import SearchSettings
from sotkit.methods.search.tracker import PursuingTracker


class GOTURNSettings(SearchSettings, frozen=True):
    context: float = Field(CONTEXT, ge=CONTEXT, le=CONTEXT)
    size_rate: float = Field(0.6, ge=0, le=1)
    renew_interval: int = Field(1, ge=1)


class GOTURN(PursuingTracker):
    settings_class = GOTURNSettings
    settings: GOTURNSettings
    head: Runner[GOTURNHead]

    def __init__(self, settings: GOTURNSettings) -> None:
        super().__init__(settings)
        self.head = self.load(GOTURNHead)
        self.warm_up()

    def start(self, frame: Frame, box: Floats, rng: np.random.Generator) -> None:
        super().start(frame, box, rng)
        self._previous, self._age = self._features(frame, box), 0

    def locate(self, frame: Frame, box: Floats) -> Estimate:
        corners, logit = self.head(*self._features(frame, box), *self._previous)
        score = float(logit.sigmoid())
        low, high = boxes.centre(box) + (corners.cpu().numpy().reshape(2, 2) - 0.5) * CONTEXT * box[2:]
        size = box[2:] * ((high - low) / box[2:]).clip(0.5, 2) ** self.settings.size_rate
        if score < self.settings.candidate_floor:
            return Estimate(box, score, lost=True)
        return Estimate(boxes.from_centre((low + high) / 2, size), score)

    def accept(self, frame: Frame, estimate: Estimate) -> None:
        self._age += 1
        if self._age >= self.settings.renew_interval:
            self._previous, self._age = self._features(frame, estimate.box), 0

    def _features(self, frame: Frame, box: Floats) -> Features:
        region = boxes.from_centre(boxes.centre(box), CONTEXT * box[2:])
        return self.features.of_crops(crop_box(frame, region, CROP_SIZE)[None])
