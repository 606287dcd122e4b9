"""What is known of the target apart from any network: its colours, its size and its last place."""

import numpy as np

from sotkit.core import boxes
from sotkit.core.boxes import Floats
from sotkit.core.frames import Frame
from sotkit.features.crops import crop_box
from sotkit.tracking import damping
from sotkit.tracking.colours import Histogram, colour_bins, histogram, likeness

_SIZE_RATE = 0.1
_COLOUR_INTERVAL, _COLOUR_RATE = 5, 0.2
_PATCH = 20
_OFFSETS = np.linspace(-1, 1, _PATCH) ** 2
_WEIGHTS = np.maximum(1 - _OFFSETS - _OFFSETS[:, None], 0)  # the middle of a box counts most, its corners not at all
_SAME_COLOURS = 0.82  # the likeness that the target keeps with itself


class Identity:
    def __init__(self, frame: Frame, box: Floats) -> None:
        self.box = box  # its last sure place, at its long-run size: not as it last looked half hidden
        self._first_colours = self.colours = _colours(frame, box)
        self.first_size, self._frames = box[2:], 0

    def learn(self, frame: Frame, box: Floats) -> None:
        self.box = boxes.from_centre(boxes.centre(box), damping.towards(self.box[2:], box[2:], _SIZE_RATE))
        self._frames += 1
        if self._frames % _COLOUR_INTERVAL == 0:
            self.colours = self.colours + _COLOUR_RATE * (_colours(frame, box) - self.colours)

    def believe(self, frame: Frame, box: Floats, share: float) -> None:
        """Give a correction this share of what was known, that of the first frame included."""
        seen = _colours(frame, box)
        self.colours = self.colours + share * (seen - self.colours)
        self._first_colours = self._first_colours + share * (seen - self._first_colours)
        self.first_size = damping.towards(self.first_size, box[2:], share)

    def strangeness(self, frame: Frame, box: Floats) -> float:
        """From 0, if the box has the target's first or recent colours, to nearly 1."""
        seen = _colours(frame, box)
        return max(_SAME_COLOURS - max(likeness(seen, self.colours), likeness(seen, self._first_colours)), 0)


def _colours(frame: Frame, box: Floats) -> Histogram:
    return histogram(colour_bins(crop_box(frame, box, _PATCH)), _WEIGHTS)
