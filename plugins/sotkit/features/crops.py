"""The one routine that samples pixels, for training and for tracking."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from sotkit.core import boxes
from sotkit.core.boxes import Floats, Size
from sotkit.core.frames import Frame, Pixels

PADDING = (124, 116, 104)  # the colour that the backbone normalises to zero


def warp(frame: Frame, matrix: Floats, size: Size, padding: Sequence[int] = PADDING) -> Pixels:
    """Resample a frame. The 2x3 `matrix` maps frame coordinates to those of the result."""
    (a, b, shift_x), (c, d, shift_y) = matrix.tolist()
    determinant = a * d - b * c
    corners = [(x - shift_x, y - shift_y) for x in (0, size[0]) for y in (0, size[1])]
    xs = [(d * x - b * y) / determinant for x, y in corners]
    ys = [(a * y - c * x) / determinant for x, y in corners]
    left, right = max(math.floor(min(xs)) - 1, 0), min(math.ceil(max(xs)) + 1, frame.size[0])
    top, bottom = max(math.floor(min(ys)) - 1, 0), min(math.ceil(max(ys)) + 1, frame.size[1])
    if left >= right or top >= bottom:
        return np.full((size[1], size[0], 3), padding, np.uint8)

    # Strong shrinking samples twice as densely and averages: less aliasing at a bounded cost.
    density = 2 if abs(determinant) < 0.3 else 1
    # Pixels between the samples are skipped, for reading them would cost in proportion to the target's area.
    step = max(min(int(1 / (density * max(abs(a), abs(b), abs(c), abs(d)))), right - left, bottom - top), 1)
    x, y = left + step // 2 + 0.5, top + step // 2 + 0.5  # OpenCV counts from pixel centres
    local = density * np.array(
        [
            [a * step, b * step, a * x + b * y + shift_x - 0.5 / density],
            [c * step, d * step, c * x + d * y + shift_y - 0.5 / density],
        ]
    )
    region = frame.region(left, top, right, bottom, step)
    dense = cv2.warpAffine(region, local, (size[0] * density, size[1] * density), borderValue=padding)
    return np.asarray(dense if density == 1 else cv2.resize(dense, size, interpolation=cv2.INTER_AREA), np.uint8)


def crop_box(frame: Frame, box: Floats, size: int, padding: Sequence[int] = PADDING) -> Pixels:
    """A box of the frame, stretched to a square."""
    x, y, w, h = box.tolist()
    return warp(frame, np.array([[size / w, 0, -x * size / w], [0, size / h, -y * size / h]]), (size, size), padding)


@dataclass(frozen=True)
class Window:
    """A square of the frame, seen as a crop of `size` pixels. It converts boxes between the two."""

    origin: Floats
    zoom: float
    size: int

    @classmethod
    def around(cls, box: Floats, context: float, size: int) -> "Window":
        """Cover `context` times the box's mean side; more if a thin box would not fit, or a tiny one show nothing."""
        side = max(context * boxes.mean_side(box), 1.4 * float(box[2:].max()), 24.0)
        return cls(boxes.centre(box) - side / 2, size / side, size)

    @property
    def region(self) -> Floats:
        return np.array([*self.origin, self.size / self.zoom, self.size / self.zoom])

    def to_crop(self, box: Floats) -> Floats:
        return np.concatenate([box[:2] - self.origin, box[2:]]) * self.zoom

    def to_frame(self, box: Floats) -> Floats:
        return np.concatenate([box[:2] / self.zoom + self.origin, box[2:] / self.zoom])


def crop(frame: Frame, windows: Sequence[Window], padding: Sequence[int] = PADDING) -> Pixels:
    """A batch of crops, of shape (windows, size, size, 3)."""
    return np.stack([_crop_window(frame, window, padding) for window in windows])


def _crop_window(frame: Frame, window: Window, padding: Sequence[int]) -> Pixels:
    (x, y), zoom = window.origin.tolist(), window.zoom
    return warp(frame, np.array([[zoom, 0, -x * zoom], [0, zoom, -y * zoom]]), (window.size, window.size), padding)
