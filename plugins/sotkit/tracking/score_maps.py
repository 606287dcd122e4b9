"""Reading score maps while tracking."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from sotkit.core.boxes import Floats
from sotkit.tracking.expert import Estimate

Map = NDArray[np.float32]


@cache
def motion_prior(cells: int, strength: float, centre: float | None = None) -> Map:
    """1 at the last position, cell `centre` or the middle, falling to `1 - strength` at the border."""
    profile = np.cos(np.pi * (np.arange(cells) - (cells / 2 if centre is None else centre)) / cells) ** 2
    return np.asarray(1 - strength + strength * np.outer(profile, profile), np.float32)


def peak(scores: Map) -> tuple[int, int]:
    row, column = divmod(int(scores.argmax()), scores.shape[1])
    return row, column


def around(row: int, column: int, reach: int) -> tuple[slice, slice]:
    return slice(max(row - reach, 0), row + reach + 1), slice(max(column - reach, 0), column + reach + 1)


def rival(scores: Map, row: int, column: int, reach: int = 3) -> float:
    """The best score away from the peak, as a share of the peak's."""
    rest = scores.copy()
    rest[around(row, column, reach)] = 0
    return min(max(float(rest.max()) / max(scores.item(row, column), 1e-6), 0), 2)


def vertex(before: float, at: float, after: float) -> float:
    """Where the parabola through three evenly spaced values is highest, from -1 to 1."""
    curvature = 2 * at - before - after
    if curvature <= abs(after - before) / 2:
        return float(np.sign(after - before))
    return float((after - before) / (2 * curvature))


def summit(scores: Map, row: int, column: int) -> Floats:
    """The x and y of a peak, in fractions of cells."""

    def along(line: Map, index: int) -> float:
        return index + vertex(*(line.item(i) for i in (max(index - 1, 0), index, min(index + 1, len(line) - 1))))

    return np.array([along(scores[row], column), along(scores[:, column], row)])


def with_others(
    candidate: Callable[[int, int], Estimate], scores: Map, best: tuple[int, int], floor: float
) -> Estimate:
    """The `candidate` at the best cell, with its rival, and with those at the other peaks as its `others`."""
    others = [candidate(*cell) for cell in other_peaks(scores, *best, floor)]
    return replace(candidate(*best), rival=rival(scores, *best), others=others)


def other_peaks(scores: Map, row: int, column: int, floor: float) -> list[tuple[int, int]]:
    """The three highest local maxima of at least `floor` away from the given cell."""
    is_peak = (scores >= floor) & (scores == cv2.dilate(scores, np.ones((5, 5), np.uint8)))
    is_peak[around(row, column, 2)] = False
    cells = (divmod(index, scores.shape[1]) for index in is_peak.ravel().nonzero()[0].tolist())
    return sorted(cells, key=lambda cell: -scores[cell])[:3]
