"""Template matching by normalised cross-correlation: no network, and about a tenth of the cost of one."""

import cv2
import numpy as np
from pydantic import Field

from sotkit.core import boxes
from sotkit.core.boxes import Floats
from sotkit.core.frames import Frame, Pixels
from sotkit.core.settings import Settings
from sotkit.core.tracker import Tracker
from sotkit.features.blank import is_uniform
from sotkit.features.crops import crop_box
from sotkit.tracking import score_maps
from sotkit.tracking.expert import Estimate


class NCCSettings(Settings, frozen=True):
    template_size: int = Field(24, ge=4, le=128)
    reach: int = Field(10, ge=1, le=256)  # how far it searches, in pixels of the template
    inner_share: float = Field(0.9, gt=0, le=2)  # of the box's sides that the template shows
    lost_below: float = Field(0.5, ge=0, le=1)


class NCC(Tracker):
    """Alone, it matches the first frame. As an expert, it matches the last frame that a costlier one answered."""

    settings_class = NCCSettings
    settings: NCCSettings

    def start(self, frame: Frame, box: Floats, rng: np.random.Generator) -> None:
        self.observe(frame, box)

    def observe(self, frame: Frame, box: Floats) -> None:
        self._template = self._cut(frame, box, self.settings.template_size)
        self._is_blank = is_uniform(self._template)  # it would match anything

    def locate(self, frame: Frame, box: Floats) -> Estimate:
        settings = self.settings
        region = self._cut(frame, box, settings.template_size + 2 * settings.reach)
        scores = np.asarray(cv2.matchTemplate(region, self._template, cv2.TM_CCOEFF_NORMED), np.float32)
        row, column = score_maps.peak(scores * score_maps.motion_prior(len(scores), 0.15, settings.reach))
        score = 0.0 if self._is_blank else float(scores[row, column])
        rival = score_maps.rival(scores, row, column)
        if score < settings.lost_below:
            return Estimate(box, score, lost=True, rival=rival)
        cells = score_maps.summit(scores, row, column) - settings.reach
        shift = cells * box[2:] * (settings.inner_share / settings.template_size)
        return Estimate(np.concatenate([box[:2] + shift, box[2:]]), score, rival=rival)

    def _cut(self, frame: Frame, box: Floats, size: int) -> Pixels:
        growth = self.settings.inner_share * size / self.settings.template_size
        return crop_box(frame, boxes.from_centre(boxes.centre(box), growth * box[2:]), size)
