"""Reading score maps while tracking."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

Map = NDArray[np.float32]


@cache
def motion_prior(cells: int, strength: float) -> Map:
    """1 at the last position, falling to `1 - strength` at the border of the search region."""
    profile = np.cos(np.pi * (np.arange(cells) - cells / 2) / cells) ** 2
    return np.asarray(1 - strength + strength * np.outer(profile, profile), np.float32)


def peak(scores: Map) -> tuple[int, int]:
    row, column = divmod(int(scores.argmax()), scores.shape[1])
    return row, column


def around(row: int, column: int, reach: int) -> tuple[slice, slice]:
    return slice(max(row - reach, 0), row + reach + 1), slice(max(column - reach, 0), column + reach + 1)


def rival(scores: Map, row: int, column: int) -> float:
    """The best score away from the peak, as a share of the peak's."""
    rest = scores.copy()
    rest[around(row, column, 3)] = 0
    return float(np.clip(rest.max() / max(scores[row, column], 1e-6), 0, 2))


def vertex(before: float, at: float, after: float) -> float:
    """Where the parabola through three evenly spaced values is highest, from -1 to 1."""
    curvature = 2 * at - before - after
    if curvature <= abs(after - before) / 2:
        return float(np.sign(after - before))
    return float((after - before) / (2 * curvature))
