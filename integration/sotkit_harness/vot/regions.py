"""Between TraX regions and sotkit's boxes and masks."""

from typing import Any

import numpy as np
import trax

from sotkit.core import boxes, masks
from sotkit.core.boxes import Floats, Size
from sotkit.core.masks import Mask


def decode(region: Any, frame_size: Size) -> Floats | Mask:
    """A mask of the frame's size, or else a box."""
    if region.type == trax.Region.RECTANGLE:
        return np.array(region.bounds(), np.float64)
    if region.type == trax.Region.POLYGON:
        return boxes.enclose(np.array(list(region), np.float64))
    points = np.argwhere(region.array())[:, ::-1] + region.offset()
    columns, rows = points[((points >= 0) & (points < frame_size)).all(axis=1)].T
    mask = masks.empty(frame_size)
    mask[rows, columns] = True
    return mask


def rectangle(box: Any) -> Any:
    return trax.Rectangle.create(*map(float, box))


def cropped_mask(mask: Mask) -> Any:
    x, y, w, h = masks.enclosing_box(mask).astype(int).tolist()
    # TraX copies the array's memory as it lies, and cannot send a mask without pixels.
    return trax.Mask.create(np.ascontiguousarray(mask[y : y + max(h, 1), x : x + max(w, 1)], np.uint8), x, y)
