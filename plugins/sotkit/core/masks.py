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


def filled(box: Floats, frame_size: Size) -> Mask:
    mask = empty(frame_size)
    (left, top), (right, bottom) = np.maximum([box[:2], np.ceil(box[:2] + box[2:])], 0).astype(int)
    mask[top:bottom, left:right] = True
    return mask


def enclosing_box(mask: Mask) -> Floats:
    return np.array(cv2.boundingRect(np.ascontiguousarray(mask).view(np.uint8)), np.float64)


def from_map(values: NDArray[Any], region: Floats, within: Floats, frame_size: Size, threshold: float = 0) -> Mask:
    """Where a map that is stretched over a `region` of the frame lies above a threshold, `within` a box."""
    zoom = region[2:] / values.shape[::-1]
    low = np.clip(within[:2], 0, frame_size).astype(int)
    high = np.clip(within[:2] + within[2:] + 1, 0, frame_size).astype(int)
    mask = empty(frame_size)
    if (high > low).all():
        matrix = np.column_stack([np.diag(zoom), region[:2] - low + zoom / 2 - 0.5])
        mask[low[1] : high[1], low[0] : high[0]] = cv2.warpAffine(values, matrix, (high - low).tolist()) > threshold
    return mask


class Shape:
    """A mask as it lies within its box, to be put into another box."""

    def __init__(self, mask: Mask, box: Floats) -> None:
        self._part = enclosing_box(mask)
        x, y, w, h = self._part.astype(int)
        self._pixels, self._box = np.pad(mask[y : y + h, x : x + w], 1).astype(np.uint8) * 255, box

    def placed(self, box: Floats, frame_size: Size) -> Mask:
        zoom = box[2:] / self._box[2:]
        start = box[:2] + zoom * (self._part[:2] - 1 - self._box[:2])
        region = np.concatenate([start, zoom * self._pixels.shape[::-1]])
        return from_map(self._pixels, region, region, frame_size, threshold=127)
