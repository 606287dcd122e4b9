"""The base class of trackers that run inside a `Pursuit`."""

import numpy as np

from sotkit.core.boxes import Floats
from sotkit.core.frames import Frame
from sotkit.core.tracker import Estimate, Search
from sotkit.methods.base import NetworkTracker
from sotkit.methods.search.pursuit import Pursuit
from sotkit.methods.search.settings import MotionSettings, SearchSettings


class PursuingTracker(NetworkTracker):
    """As an expert of DTNet it only locates, and DTNet's pursuit takes the place of its own."""

    settings: MotionSettings

    def __init__(self, settings: MotionSettings) -> None:
        super().__init__(settings)
        self.can_relocate = isinstance(settings, SearchSettings) and settings.relocation

    def start(self, frame: Frame, box: Floats, rng: np.random.Generator) -> None:
        self._pursuit = Pursuit(frame, box, self.settings)

    def first_search(self, frame: Frame) -> Search:
        return Search(self, self._pursuit.expect(frame))

    def follow(self, frame: Frame, box: Floats) -> Estimate:
        return self._conclude(frame, self.propose(frame, self._pursuit.expect(frame)))

    def resume(self, frame: Frame, box: Floats) -> None:
        self._pursuit.resume(frame, box)

    def _conclude(self, frame: Frame, nearby: Estimate) -> Estimate:
        return self._pursuit.conclude(frame, nearby, self)
