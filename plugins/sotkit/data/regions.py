"""VOT's annotations, whose rows are boxes, polygons, run-length masks, or one number where nothing is known."""

from pathlib import Path

import numpy as np

from sotkit.core import boxes, masks
from sotkit.core.boxes import Floats
from sotkit.core.errors import InputError
from sotkit.core.frames import MAX_SIDE
from sotkit.data.annotations import parse_numbers, read_lines


def read_regions(path: Path) -> list[tuple[bool, list[float]]]:
    """Per row: whether it is a mask, and its numbers."""
    regions = []
    for number, line in read_lines(path):
        is_mask, row = line.startswith("m"), parse_numbers(line.removeprefix("m"), path, number)
        if not (_is_mask(row) if is_mask else len(row) == 1 or (len(row) >= 4 and len(row) % 2 == 0)):
            raise InputError(f"{path}, line {number}: expected a box, a polygon or a mask, found {line[:60]!r}")
        regions.append((is_mask, row))
    return regions


def _is_mask(row: list[float]) -> bool:
    """x, y, w, h, then the lengths of runs of 0 and 1 in turn."""
    whole = len(row) >= 4 and all(value.is_integer() for value in row) and min(row[2:]) >= 0
    return whole and max(map(abs, row[:4])) <= MAX_SIDE and sum(row[4:]) <= row[2] * row[3]


def enclosing_boxes(path: Path) -> Floats:
    return np.array([_enclosing(*region) for region in read_regions(path)]).reshape(-1, 4)


def _enclosing(is_mask: bool, row: list[float]) -> Floats:
    if not is_mask:
        if len(row) == 1:
            return np.full(4, np.nan)
        return np.array(row) if len(row) == 4 else boxes.enclose(np.reshape(row, (-1, 2)))
    x, y, w, h, *runs = map(int, row)
    if not sum(runs[1::2]):
        return np.zeros(4)
    pixels = np.repeat(np.arange(len(runs)) % 2 == 1, runs)
    return masks.enclosing_box(np.pad(pixels, (0, w * h - len(pixels))).reshape(h, w)) + np.array([x, y, 0, 0])
