"""Masks: boolean arrays of a frame's height and width."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from sotkit.core.boxes import Floats, Size
from sotkit.core.errors import InputError

Mask = NDArray[np.bool_]


def parse_mask(value: Any, frame_size: Size) -> Mask | None:
    """A copy of the caller's mask, or None if `value` is no two-dimensional array and so must be a box."""
    shape = tuple(getattr(value, "shape", ()))
    if len(shape) != 2 or min(shape) == 1 or shape[0] * shape[1] <= 8:
        return None
    if shape != frame_size[::-1]:
        raise InputError("the mask is {1}x{0}, but the frame is {2}x{3}".format(*shape, *frame_size))
    mask: Mask = np.asarray(value.cpu() if hasattr(value, "cpu") else value) > 0
    if not mask.any():
        raise InputError("the mask is empty")
    return mask


def empty(frame_size: Size) -> Mask:
    return np.zeros(frame_size[::-1], np.bool_)


def enclosing_box(mask: Mask) -> Floats:
    return np.array(cv2.boundingRect(np.ascontiguousarray(mask).view(np.uint8)), np.float64)
