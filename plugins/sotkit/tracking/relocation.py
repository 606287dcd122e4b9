"""Local-to-global relocation, after the NoisyOTNet paper, at the price of one search region per step."""

import cv2
import numpy as np
from numpy.typing import NDArray

from sotkit.core import boxes
from sotkit.core.boxes import Floats, Size
from sotkit.core.frames import Frame, Pixels
from sotkit.tracking.colours import Histogram, evidence_map
from sotkit.tracking.identity import Identity
from sotkit.tracking.score_maps import peak

STEPS = 6  # D: the search area reaches the frame's edges after so many steps
_RETURN_INTERVAL = 6
_GRID = 128  # the frame is judged on this many cells a side
_COVERED = 0.36  # of a region's side: how far from its centre a target is surely seen
_FORGETTING = 0.95  # per step, that a place was searched
_FLOOR = 0.03  # the promise of a place without the target's colours
_LONE_WEIGHT = 20.0  # of a lone speck, against the best colours
_LONE_ABOVE = 0.6  # its share of the detail nearby; objects on the ground seldom have more
_NOISE = 0.15  # the detail, in grey levels, of an empty sky


def search_area(region: Floats, frame_size: Size, step: int) -> Floats:
    """Eq. 12: grow a box towards the frame's edges, each side in proportion to the room on that side."""
    return np.asarray(region + (np.array([0, 0, *frame_size]) - region) * min(step / STEPS, 1))


class Relocation:
    """It prefers places that have the target's colours or a lone speck, lie near, and were not searched lately."""

    def __init__(self) -> None:
        self._searched, self._step = np.zeros((_GRID, _GRID), np.float32), 0

    def next_place(self, frame: Frame, target: Identity, expected: Floats, context: float) -> Floats | None:
        """A box to search about besides `expected`, or None if the region about that covers the area."""
        self._step += 1
        self._searched *= _FORGETTING
        centre, side = boxes.centre(target.box), context * boxes.mean_side(target.box)
        cell, reach = np.array(frame.size) / _GRID, np.full(2, 2 * _COVERED * side)
        self._searched[_cells(boxes.from_centre(boxes.centre(expected), reach), cell)] = 1
        # What passed for camera motion may have been an occluder, and then the target is still where it was.
        if self._step % _RETURN_INTERVAL == 2 and boxes.distance(expected, target.box) > context / 4:
            return target.box

        x, y = (((np.arange(_GRID) + 0.5) * cell[:, None] - centre[:, None]) / side).astype(np.float32)
        nearness = 1 / (1 + (x * x + (y * y)[:, None]) / (0.5 + 0.4 * self._step) ** 2)
        size, picture = target.box[2:], frame.thumbnail(2 * _GRID)
        looks = _colour_match(picture, size / cell, target.colours)
        if self._step > STEPS:  # any sooner, another lone object would be found before the target's colours
            looks += _LONE_WEIGHT * _loneness(picture, size / cell)
        promise = (looks + _FLOOR) * nearness * (1 - self._searched) ** 2
        rows, columns = _cells(search_area(boxes.from_centre(centre, (side, side)), frame.size, self._step), cell)
        if not (within := promise[rows, columns]).any():
            return None
        row, column = peak(within)
        place = np.array([columns.start + column + 0.5, rows.start + row + 0.5]) * cell
        self._searched[_cells(boxes.from_centre(place, reach), cell)] = 1
        # Once the area is the whole frame, the target may also have come nearer or gone farther.
        sizes = (
            [size, np.sqrt(size * target.first_size), 1.4 * size, size, 0.75 * size] if self._step > STEPS else [size]
        )
        return boxes.confine(boxes.from_centre(place, sizes[self._step % len(sizes)]), frame.size)


def _colour_match(picture: Pixels, size: Floats, colours: Histogram) -> NDArray[np.float32]:
    """Per cell, up to 1: how much more a box of `size` there has the target's colours than its surroundings."""
    likeness = cv2.resize(evidence_map(picture, colours), (_GRID, _GRID), None, 0, 0, cv2.INTER_AREA)
    inner, outer = (cv2.blur(likeness, (2 * (size * factor / 2).astype(int) + 1).tolist()) for factor in (0.8, 2.5))
    match = np.maximum(inner - 0.7 * outer, 0)
    return np.asarray((match / (match.max() + 1e-6)) ** 2, np.float32)


def _loneness(picture: Pixels, size: Floats) -> NDArray[np.float32]:
    """Per cell: by how much the detail within a box of `size` stands alone. A far bird has no colours."""
    grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY).astype(np.float32)
    detail = cv2.resize(cv2.absdiff(grey, cv2.blur(grey, (5, 5))) ** 2, (_GRID, _GRID), None, 0, 0, cv2.INTER_AREA)
    inner, outer = (2 * (size * factor / 2).astype(int) + 3 for factor in (1, 4))
    within, nearby = (cv2.boxFilter(detail, -1, sides.tolist(), normalize=False) for sides in (inner, outer))
    return np.asarray(np.maximum(within / (nearby + _NOISE * outer.prod()) - _LONE_ABOVE, 0), np.float32)


def _cells(box: Floats, cell: Floats) -> tuple[slice, slice]:
    (left, top), (right, bottom) = np.maximum([box[:2] / cell, (box[:2] + box[2:]) / cell + 1], 0).astype(int)
    return slice(top, bottom), slice(left, right)
