"""A drop-in for OpenCV's trackers."""

import os
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from sotkit.core.errors import InputError
from sotkit.core.frames import Frame
from sotkit.core.registry import create


class Tracker:
    """Like `cv2.Tracker`, it takes BGR, BGRA or grey frames. It is made with the arguments of `sotkit.create`."""

    def __init__(self, name: str | os.PathLike[str] = "dtnet", /, **settings: Any) -> None:
        self.tracker = create(name, **settings)

    @classmethod
    def create(cls, name: str | os.PathLike[str] = "dtnet", /, **settings: Any) -> Self:
        return cls(name, **settings)

    def init(self, image: Any, boundingBox: Sequence[float]) -> None:
        self.tracker.init(_frame(image), boundingBox)

    def update(self, image: Any) -> tuple[bool, tuple[int, int, int, int]]:
        """Whether the target is held, and its box in whole pixels, cut to the frame."""
        box = self.tracker.update(frame := _frame(image))
        start = np.clip(np.rint(box[:2]), 0, np.subtract(frame.size, 1))
        end = np.clip(np.rint(box[:2] + box[2:]), start + 1, frame.size)
        x, y, w, h = map(int, (*start, *(end - start)))
        return not self.tracker.lost, (x, y, w, h)

    def getTrackingScore(self) -> float:
        return self.tracker.score


def _frame(image: Any) -> Frame:
    if not isinstance(image, np.ndarray):
        raise InputError(f"a frame must be a numpy array, as OpenCV gives it, not {type(image).__name__}")
    return Frame(image[..., 2::-1] if image.ndim == 3 and image.shape[2] in (3, 4) else image)
