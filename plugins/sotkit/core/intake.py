"""The frames of one video as a tracker sees them: all of the first one's size, and of a steady brightness."""

import cv2
import numpy as np

from sotkit.core import boxes
from sotkit.core.boxes import Floats, Size
from sotkit.core.frames import Frame
from sotkit.core.levels import Levels
from sotkit.core.masks import Mask


class Intake:
    """A frame of another size is scaled to the first one's, so all that was learned of the target stays valid."""

    def __init__(self, size: Size) -> None:
        self.size = self.given_size = size  # of the first frame, and of the latest
        self._levels: Levels | None = None

    def take(self, frame: Frame, box: Floats | None) -> Frame:
        """The next frame. `box` is about where the target is."""
        self.given_size = frame.size
        if (deep := frame.deep_pixels) is not None:
            place = None if box is None else self.box_out(box)
            self._levels = self._levels.following(deep, place) if self._levels else Levels.of(deep, place)
            frame = Frame(deep, self._levels)
        if frame.size == self.size:
            return frame
        method = cv2.INTER_AREA if frame.size[0] > self.size[0] else cv2.INTER_LINEAR
        return Frame(cv2.resize(frame.pixels(), self.size, interpolation=method))

    def box_in(self, box: Floats) -> Floats:
        """From the latest frame's coordinates to the tracker's."""
        return box / self._zoom()

    def box_out(self, box: Floats) -> Floats:
        if self.given_size == self.size:
            return box.copy()
        return boxes.confine(box * self._zoom(), self.given_size)

    def mask_in(self, mask: Mask) -> Mask:
        return _resized(mask, self.size)

    def mask_out(self, mask: Mask) -> Mask:
        return _resized(mask, self.given_size)

    def _zoom(self) -> Floats:
        return np.tile(np.divide(self.given_size, self.size), 2)


def _resized(mask: Mask, size: Size) -> Mask:
    if mask.shape == size[::-1]:
        return mask
    return np.asarray(cv2.resize(mask.astype(np.uint8) * 255, size) > 127)
