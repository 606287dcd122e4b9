"""Local-to-global relocation, after the NoisyOTNet paper, at the price of one search region per step."""

import cv2
import numpy as np
from numpy.typing import NDArray

from sotkit.core import boxes
from sotkit.core.boxes import Floats, Size
from sotkit.core.frames import Frame
from sotkit.tracking.colours import Histogram, evidence_map
from sotkit.tracking.identity import Identity
from sotkit.tracking.score_maps import peak

STEPS = 6  # D: the search area reaches the frame's edges after so many steps
_RETURN_INTERVAL = 6
_GRID = 128  # the frame is judged on this many cells a side
_COVERED = 0.36  # of a region's side: how far from its centre a target is surely seen
_FORGETTING = 0.95  # per step, that a place was searched
_FLOOR = 0.03  # the promise of a place without the target's colours


def search_area(region: Floats, frame_size: Size, step: int) -> Floats:
    """Eq. 12: grow a box towards the frame's edges, each side in proportion to the room on that side."""
    return np.asarray(region + (np.array([0, 0, *frame_size]) - region) * min(step / STEPS, 1))


class Relocation:
    """Within the area, it prefers places that have the target's colours, lie near, and were not searched lately."""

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
        promise = (
            (_colour_match(frame, target.box[2:] / cell, target.colours) + _FLOOR)
            * nearness
            * (1 - self._searched) ** 2
        )
        rows, columns = _cells(search_area(boxes.from_centre(centre, (side, side)), frame.size, self._step), cell)
        if not (within := promise[rows, columns]).any():
            return None
        row, column = peak(within)
        place = np.array([columns.start + column + 0.5, rows.start + row + 0.5]) * cell
        self._searched[_cells(boxes.from_centre(place, reach), cell)] = 1
        # Once the area is the whole frame, the target may also have come nearer or gone farther.
        size = target.box[2:]
        sizes = (
            [size, np.sqrt(size * target.first_size), 1.4 * size, size, 0.75 * size] if self._step > STEPS else [size]
        )
        return boxes.confine(boxes.from_centre(place, sizes[self._step % len(sizes)]), frame.size)


def _colour_match(frame: Frame, size: Floats, colours: Histogram) -> NDArray[np.float32]:
    """Per cell, up to 1: how much more a box of `size` there has the target's colours than its surroundings."""
    likeness = cv2.resize(evidence_map(frame.thumbnail(2 * _GRID), colours), (_GRID, _GRID), None, 0, 0, cv2.INTER_AREA)
    inner, outer = (cv2.blur(likeness, (2 * (size * factor / 2).astype(int) + 1).tolist()) for factor in (0.8, 2.5))
    match = np.maximum(inner - 0.7 * outer, 0)
    return np.asarray((match / (match.max() + 1e-6)) ** 2, np.float32)


def _cells(box: Floats, cell: Floats) -> tuple[slice, slice]:
    (left, top), (right, bottom) = np.maximum([box[:2] / cell, (box[:2] + box[2:]) / cell + 1], 0).astype(int)
    return slice(top, bottom), slice(left, right)
