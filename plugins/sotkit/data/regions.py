"""VOT's annotations, whose rows are boxes, polygons, run-length masks, or one number where nothing is known."""

import re
from collections.abc import Iterable
from itertools import takewhile
from pathlib import Path

import numpy as np

from sotkit.core import boxes, masks
from sotkit.core.boxes import Floats
from sotkit.core.errors import InputError
from sotkit.core.files import read_text
from sotkit.core.frames import MAX_SIDE
from sotkit.data.annotations import read_boxes
from sotkit.data.columns import are_mot_rows
from sotkit.data.number_files import parse_numbers

Region = tuple[bool, list[float]]  # whether it is a mask, and its numbers

_MASK = re.compile(r"m-?\d")
_POLYGON = re.compile(r"[-+\d.e]+(, ?[-+\d.e]+){5,},*")
_CODE = re.compile(r"\d")
_WORD = re.compile(r"[^\W\dnae]", re.IGNORECASE)  # a letter that is in no number
_SAMPLE_BYTES = 2**16


def read_regions(path: Path) -> list[Region]:
    if not holds_shapes(path):
        return as_regions(read_boxes(path))
    return parse_regions(read_text(path).splitlines(), path)


def parse_regions(lines: Iterable[str], path: Path) -> list[Region]:
    numbered = enumerate(map(str.strip, lines), 1)
    return [_parse(line.rstrip(", ") or "0", path, number) for number, line in numbered if line]


def as_regions(rows: Floats) -> list[Region]:
    return [(False, row) for row in rows.tolist()]


def holds_shapes(path: Path) -> bool:
    """Whether any row is a polygon, a mask or a code. Otherwise it is a box file like any other."""
    lines = [line.strip() for line in read_text(path).strip().splitlines()]
    if any(map(_MASK.match, lines)) or _polygons(lines):
        return True
    return any(map(_CODE.fullmatch, lines)) and not _WORD.search(lines[0])


def starts_with_shapes(path: Path) -> bool:
    """For a file that nothing else marks as VOT's. Eight whole numbers may also be four with decimal commas."""
    with path.open("rb") as file:
        lines = file.read(_SAMPLE_BYTES).decode("utf-8-sig", "replace").splitlines()
    if any(map(_MASK.match, lines)):
        return True
    polygons = _polygons([line.strip() for line in lines[:-1] or lines])
    if not polygons or any(len(row) < 8 or len(row) % 2 for row in polygons):
        return False
    has_decimals = any(not value.is_integer() for row in polygons for value in row[:2])
    return has_decimals or all(len(row) > 8 or _is_parallelogram(row) for row in polygons)


def _polygons(lines: list[str]) -> list[list[float]]:
    """The rows with six numbers or more, unless a header or their form says that they are something else."""
    if any(_WORD.search(line) for line in takewhile(lambda line: not _POLYGON.fullmatch(line), lines)):
        return []
    try:
        rows = [list(map(float, line.rstrip(",").split(","))) for line in filter(_POLYGON.fullmatch, lines)]
    except ValueError:
        return []
    return [] if are_mot_rows(rows) else rows


def _is_parallelogram(row: list[float]) -> bool:
    """To within the rounding of its corners."""
    corners = np.reshape(row, (4, 2))
    size = np.ptp(corners, axis=0)
    return bool(size.all() and (np.abs(corners[0] + corners[2] - corners[1] - corners[3]) <= 2 + size / 20).all())


def _parse(line: str, path: Path, number: int) -> Region:
    is_mask, row = line.startswith("m"), parse_numbers(line.removeprefix("m"), path, number)
    if not (_is_mask(row) if is_mask else len(row) == 1 or (len(row) >= 4 and len(row) % 2 == 0)):
        raise InputError(f"{path}, line {number}: expected a box, a polygon or a mask, found {line[:60]!r}")
    return is_mask, row


def _is_mask(row: list[float]) -> bool:
    """x, y, w, h, then the lengths of runs of 0 and 1 in turn."""
    whole = len(row) >= 4 and all(value.is_integer() for value in row) and min(row[2:]) >= 0
    return whole and max(map(abs, row[:4])) <= MAX_SIDE and sum(row[4:]) <= row[2] * row[3]


def enclosing_boxes(path: Path) -> Floats:
    return enclose_regions(read_regions(path))


def enclose_regions(regions: Iterable[Region]) -> Floats:
    return np.array([_enclosing(*region) for region in regions]).reshape(-1, 4)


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
