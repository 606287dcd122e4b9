"""Where the target is expected: the camera's motion, measured, plus the target's own, extrapolated."""

from collections.abc import Sequence

import cv2
import numpy as np

from sotkit.core import boxes
from sotkit.core.boxes import Floats
from sotkit.core.frames import Frame

_SIDE = 64
_TAPER = np.sqrt(cv2.createHanningWindow((_SIDE, _SIDE), cv2.CV_32F).clip(0))
_CLEAR_PEAK = 0.3  # of the phase correlation; below it, the camera is assumed to slow down
_VELOCITY_RATE = 0.5
_SLOWING = 0.8


class Motion:
    camera: Floats  # how far the background has moved since the last frame

    def __init__(self, frame: Frame) -> None:
        self._picture = frame.derived(_Camera).picture
        self.camera, self._velocity = np.zeros(2), np.zeros(2)

    def expect(self, frame: Frame, box: Floats) -> Floats:
        """Carry the last frame's box over to this one. Call it once per frame."""
        camera = frame.derived(_Camera)
        (shift, peak), self._picture = camera.shift_since(self._picture), camera.picture
        self.camera = np.multiply(shift, frame.size) / _SIDE if _CLEAR_PEAK < peak < 2 else _SLOWING * self.camera
        return boxes.confine(boxes.from_centre(boxes.centre(box) + self.camera + self._velocity, box[2:]), frame.size)

    def observe(self, expected: Floats, found: Floats, trust: float) -> None:
        """Correct the velocity. With a `trust` of 0, the target coasts to a halt."""
        corrected = self._velocity + _VELOCITY_RATE * (boxes.centre(found) - boxes.centre(expected))
        self._velocity = trust * corrected + (1 - trust) * _SLOWING * self._velocity


class _Picture:
    """A frame, small, grey and tapered."""

    def __init__(self, frame: Frame) -> None:
        grey = cv2.cvtColor(frame.thumbnail(2 * _SIDE), cv2.COLOR_RGB2GRAY)
        small = cv2.resize(grey, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
        self.values = (small - np.float32(cv2.mean(small)[0])) * _TAPER


class _Camera:
    """The camera's motion up to one frame, which all targets in the video share."""

    def __init__(self, frame: Frame) -> None:
        self.picture = _Picture(frame)
        self._shifts: dict[_Picture, tuple[Sequence[float], float]] = {}

    def shift_since(self, before: _Picture) -> tuple[Sequence[float], float]:
        """In the picture's pixels, with the peak of the phase correlation."""
        if before not in self._shifts:
            self._shifts[before] = cv2.phaseCorrelate(before.values, self.picture.values)
        return self._shifts[before]
