"""The part of a frame that the model sees."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from sotkit.core import boxes, masks
from sotkit.core.boxes import Floats, Size
from sotkit.core.frames import Frame, Pixels
from sotkit.core.masks import Mask
from sotkit.features.crops import Window, warp

Map = NDArray[np.float32]  # a value per input pixel
_SPECK = 0.15  # of the area of a mask's largest part


@dataclass(frozen=True)
class Region:
    """A rectangle of whole pixels inside the frame, stretched to a square as SAM's training images were."""

    origin: NDArray[np.int64]
    sides: NDArray[np.int64]
    frame_size: Size

    @classmethod
    def around(cls, box: Floats, context: float, frame_size: Size) -> "Region":
        """Near an edge it is moved into the frame, so that no input is spent on padding."""
        window = Window.around(box, context, 1)
        sides = np.minimum(round(1 / window.zoom), frame_size)
        return cls(np.clip(np.rint(window.origin).astype(np.int64), 0, frame_size - sides), sides, frame_size)

    @classmethod
    def whole(cls, frame_size: Size) -> "Region":
        return cls(np.zeros(2, np.int64), np.array(frame_size), frame_size)

    @property
    def slices(self) -> tuple[slice, slice]:
        (left, top), (right, bottom) = self.origin, self.origin + self.sides
        return slice(top, bottom), slice(left, right)

    def pixels(self, frame: Frame, size: int) -> Pixels:
        return warp(frame, np.column_stack([np.eye(2), -self.origin]) * size / self.sides[:, None], (size, size))

    def corners(self, box: Floats, size: int) -> Floats:
        """Left, top, right and bottom, in input pixels."""
        return ((np.array([box[:2], box[:2] + box[2:]]) - self.origin) * size / self.sides).ravel()

    def outline(self, logits: Map) -> Floats:
        """The box about a mask, without its specks. It is empty if the mask is."""
        parts = cv2.connectedComponentsWithStats((logits > 0).view(np.uint8))[2][1:].astype(np.float64)
        if not len(parts):
            return np.zeros(4)
        parts = parts[parts[:, 4] >= _SPECK * parts[:, 4].max()]
        corners = np.concatenate([parts[:, :2], parts[:, :2] + parts[:, 2:4]])
        return boxes.enclose(corners * self.sides / len(logits) + self.origin)

    def cut(self, mask: Mask, size: int) -> Map:
        """The share of each input pixel that a mask covers."""
        part = mask[self.slices].astype(np.float32)
        return np.asarray(cv2.resize(part, (size, size), interpolation=cv2.INTER_AREA), np.float32)

    def paste(self, logits: Map) -> Mask:
        mask = masks.empty(self.frame_size)
        mask[self.slices] = cv2.resize(logits, self.sides.tolist()) > 0
        return mask
