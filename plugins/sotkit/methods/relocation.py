"""Where to look for a target that is not where it was last seen."""

from functools import lru_cache

import numpy as np

from sotkit.core import boxes
from sotkit.core.boxes import Floats, Size

_STRIDE = 0.7  # of a search region's side, so that neighbouring regions overlap
_MAX_RINGS = 12


def sweep(box: Floats, region_side: float, frame_size: Size, attempt: int) -> Floats | None:
    """The box about which to search on the given attempt, or None if one region covers the frame.

    Attempts spiral outwards from `box` and then start over; every third goes back to the nearest places.
    """
    places = boxes.centre(box) + _spiral() * region_side * _STRIDE
    margin = region_side * (_STRIDE - 0.5)
    places = places[((places > -margin) & (places < np.add(frame_size, margin))).all(axis=1)]
    if not len(places):
        return None
    index = attempt // 3 % min(8, len(places)) if attempt % 3 == 2 else (attempt - attempt // 3) % len(places)
    return boxes.from_centre(places[index], box[2:])


@lru_cache(maxsize=1)
def _spiral() -> Floats:
    """Grid offsets, nearest first, without the origin."""
    offsets = np.mgrid[-_MAX_RINGS : _MAX_RINGS + 1, -_MAX_RINGS : _MAX_RINGS + 1].reshape(2, -1).T.astype(np.float64)
    return offsets[np.argsort(np.hypot(*offsets.T), kind="stable")][1:]
