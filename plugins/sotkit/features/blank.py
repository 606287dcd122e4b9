"""Pictures of one colour, in which whatever a matcher or a network finds is made up."""

import cv2

from sotkit.core.boxes import Floats, Size
from sotkit.core.frames import Pixels

_LEAST_DEVIATION = 0.5  # in grey levels


def is_uniform(picture: Pixels) -> bool:
    return bool(cv2.meanStdDev(picture)[1].max() < _LEAST_DEVIATION)


def is_blank(picture: Pixels, region: Floats, frame_size: Size) -> bool:
    """Whether a square picture of a `region` shows one colour where it shows the frame."""
    x, y, w, h = region.tolist()
    # The frame's outermost pixels blend with the padding.
    axes = (x, len(picture) / w, frame_size[0]), (y, len(picture) / h, frame_size[1])
    left, top = (max(int((1 - start) * zoom + 1), 0) for start, zoom, _ in axes)
    right, bottom = (max(int((end - 1 - start) * zoom - 1), 0) for start, zoom, end in axes)
    inside = picture[top:bottom, left:right]
    # One row nearly always settles it.
    return inside.size == 0 or (is_uniform(inside[:1]) and is_uniform(inside))
