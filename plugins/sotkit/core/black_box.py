"""Other people's trackers, which keep their own idea of where the target is, as sotkit's."""

from abc import abstractmethod

import numpy as np

from sotkit.core import boxes
from sotkit.core.boxes import Floats
from sotkit.core.frames import Frame
from sotkit.core.masks import Mask
from sotkit.core.tracker import Tracker
from sotkit.tracking.expert import Correction, Estimate

_AGREEMENT = 0.5  # the least overlap of its own box with a better one that lets it go on


class BlackBox(Tracker):
    """It cannot be told where to look, so it is started anew when another expert or the refiner has left it behind."""

    _box: Floats  # where it takes the target to be

    @abstractmethod
    def begin(self, frame: Frame, box: Floats) -> None:
        """Start the other tracker."""

    @abstractmethod
    def follow(self, frame: Frame) -> Estimate | None:
        """Its answer for the next frame, or None if it has none."""

    def start(self, frame: Frame, box: Floats, rng: np.random.Generator) -> None:
        self._restart(frame, box)

    def locate(self, frame: Frame, box: Floats) -> Estimate:
        if not boxes.overlap(box, self._box):
            self._restart(frame, box)
            return Estimate(box, 0.0, provisional=True)
        estimate = self.follow(frame)
        if estimate is None or not boxes.is_present(estimate.box):
            return Estimate(box, 0.0, lost=True)
        self._box = boxes.confine(estimate.box, frame.size)
        return estimate

    def accept(self, frame: Frame, estimate: Estimate) -> None:
        self.observe(frame, estimate.box)

    def observe(self, frame: Frame, box: Floats) -> None:
        if boxes.overlap(box, self._box) < _AGREEMENT:
            self._restart(frame, box)

    def believe(self, frame: Frame, given: Correction) -> Mask | None:
        self._restart(frame, given.box)
        return None

    def _restart(self, frame: Frame, box: Floats) -> None:
        self._box = box.copy()
        self.begin(frame, box.copy())
