"""The frames of one video as trackers see them: all of the first one's size, and of a steady brightness."""

import cv2
import numpy as np

from sotkit.core import boxes
from sotkit.core.boxes import Floats, Size
from sotkit.core.frames import Frame
from sotkit.core.levels import Levels
from sotkit.core.masks import Mask


class Feed:
    """One per video: `init` makes a new one, and the trackers of a group share theirs.

    A frame of another size is scaled to the first one's, so all that was learned of a target stays valid.
    """

    def __init__(self, size: Size) -> None:
        self.size = self._given_size = size  # of the first frame, and of the latest
        self._levels: Levels | None = None
        self._targets: Floats | None = None

    def take(self, frame: Frame, target: Floats | None = None) -> Frame:
        """The first frame or a later one. `target` is a box in it, if one is known."""
        self._given_size = frame.size
        if (deep := frame.deep_pixels) is not None:
            if target is None and self._targets is not None:
                corners = np.vstack([self._targets[:, :2], self._targets[:, :2] + self._targets[:, 2:]])
                target = self.box_out(boxes.enclose(corners))
            self._levels = self._levels.following(deep, target) if self._levels else Levels.of(deep, target)
            frame = Frame(deep, self._levels)
        if frame.size == self.size:
            return frame
        method = cv2.INTER_AREA if frame.size[0] > self.size[0] else cv2.INTER_LINEAR
        return Frame(cv2.resize(frame.pixels(), self.size, interpolation=method))

    def answer(self, found: Floats) -> Floats:
        """The targets' boxes, as rows, in the coordinates of the latest frame. The next levels are chosen for them."""
        self._targets = found.copy()
        return found if self._given_size == self.size else np.array([self.box_out(box) for box in found])

    def box_in(self, box: Floats) -> Floats:
        """From the latest frame's coordinates to the trackers'."""
        return box if self._given_size == self.size else boxes.confine(box / self._zoom(), self.size)

    def box_out(self, box: Floats) -> Floats:
        return boxes.confine(box * self._zoom(), self._given_size)

    def mask_in(self, mask: Mask) -> Mask:
        return _resized(mask, self.size)

    def mask_out(self, mask: Mask) -> Mask:
        return _resized(mask, self._given_size)

    def _zoom(self) -> Floats:
        return np.tile(np.divide(self._given_size, self.size), 2)


def _resized(mask: Mask, size: Size) -> Mask:
    if mask.shape == size[::-1]:
        return mask
    values = cv2.resize(mask.astype(np.float32), size, interpolation=cv2.INTER_AREA)
    return np.asarray((values > 0) & (values >= values.max() / 2))  # a thin mask must not vanish
