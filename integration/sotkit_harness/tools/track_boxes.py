"""The file of `sotkit track --boxes`: where targets start, and corrections."""

from collections.abc import Sequence
from math import nan
from pathlib import Path

import numpy as np

from sotkit import InputError
from sotkit.core import boxes
from sotkit.core.boxes import Floats
from sotkit.data.columns import Columns, named_columns
from sotkit.data.sheets import Row, Sheet

Given = dict[int, dict[int, Floats]]  # by frame, then by target

_HEADER = "frame,target,x,y,w,h"
_LARGEST = 2**31 - 1  # other tools keep frames and ids in 32 bits


def read_given(path: Path) -> Given:
    """Rows without a box are passed over, and so are those that sotkit's own CSV marks as lost."""
    sheet = Sheet.read(path)
    header, columns = _header(sheet)
    assert columns.frame is not None
    assert columns.target is not None
    width = len(header.cells)
    rows = [row for row in sheet.rows if row.line > header.line and row.cells != header.cells]
    given: Given = {}
    for row in sheet.with_decimal_points([row for row in rows if not row.cells[0].startswith("#")]):
        if any(row.cells[width:]):
            raise sheet.fault(row, f"it has {len(row.cells)} cells, but the header has {width}")
        cells = row.cells + [""] * width
        values = [cells[index] for index in columns.box]
        if not any(values) or ("lost", "1") in zip(header.cells, cells, strict=False):
            continue
        box = columns.convert(np.array([list(map(_number, values))]))[0]
        if not boxes.is_present(box):
            raise sheet.fault(row, f"expected a box with a width and a height, found {_shown(values)}")
        frame = _whole(sheet, row, cells[columns.frame], "a frame number, counted from 1", 1)
        target = _whole(sheet, row, cells[columns.target], "a whole number from 0 up as the target's id", 0)
        if not np.array_equal(given.setdefault(frame, {}).setdefault(target, box), box):
            raise sheet.fault(row, f"target {target} already has another box in frame {frame}")
    if not given:
        raise InputError(f"{path} holds no boxes")
    return given


def _header(sheet: Sheet) -> tuple[Row, Columns]:
    """A file of six columns needs none."""
    for row in sheet.rows:
        if (columns := named_columns(row.cells)) and columns.frame is not None and columns.target is not None:
            return row, columns
        if row.count_numbers() == len(row.cells) == 6 and row == sheet.rows[0]:
            return Row(0, _HEADER.split(",")), Columns(range(2, 6), frame=0, target=1)
    raise InputError(f"{sheet.path} needs a header that names the columns {_HEADER}")


def _number(cell: str) -> float:
    try:
        return float(cell)
    except ValueError:
        return nan


def _whole(sheet: Sheet, row: Row, cell: str, meaning: str, least: int) -> int:
    if not ((number := _number(cell)).is_integer() and least <= number <= _LARGEST):
        raise sheet.fault(row, f"expected {meaning}, found {_shown([cell])}")
    return int(number)


def _shown(cells: Sequence[str]) -> str:
    return repr(",".join(cells)[:60])
