"""Box files: a row per frame, with or without a header."""

import re
from collections import Counter
from collections.abc import Sequence
from math import nan
from pathlib import Path

import numpy as np

from sotkit.core.boxes import Floats
from sotkit.data.columns import KNOWN_HEADERS, Columns, named_columns, unnamed_columns
from sotkit.data.json_boxes import holds_json, read_json_boxes
from sotkit.data.sheets import Row, Sheet

BOX_SUFFIXES = frozenset({".txt", ".csv", ".tsv"})
_NO_VALUE = frozenset({"", "-", "na", "n/a", "#n/a", "none", "null"})
_SPREADSHEET_ERROR = re.compile(r"#+(N/[AVD]|[A-ZÄÖÜ¡¿/0]+[!?])|##+")


def read_boxes(path: Path) -> Floats:
    """As x, y, w, h. A row of empty cells gives NaN, unless it stands above the first box."""
    if holds_json(path):
        return read_json_boxes(path)
    sheet = Sheet.read(path)
    header, columns = _header(sheet)
    rows = [row for row in sheet.rows if not _is_comment(row) and (header is None or row.line > header.line)]
    start = next((index for index, row in enumerate(rows) if row.count_numbers() >= (1 if header else 2)), len(rows))
    if not (body := sheet.with_decimal_points(rows[start:])):
        return np.empty((0, 4))
    if header and columns:
        return _read_named(sheet, header, columns, body)
    if titles := [row for row in rows[:start] if _could_name_columns(row, sheet.delimiter, body[0])]:
        found = ",".join(titles[-1].cells)[:60]
        raise sheet.fault(titles[-1], f"the header {found!r} must name one box, as {KNOWN_HEADERS}")
    return _read_unnamed(sheet, body)


def has_header(path: Path) -> bool:
    """Whether it says what its numbers mean."""
    return holds_json(path) or _header(Sheet.read(path))[0] is not None


def format_boxes(boxes: Floats) -> str:
    return "".join(",".join(f"{value:.3f}" for value in box) + "\n" for box in boxes)


def _is_comment(row: Row) -> bool:
    return row.cells[0].startswith("#") and not _SPREADSHEET_ERROR.fullmatch(row.cells[0])


def _header(sheet: Sheet) -> tuple[Row | None, Columns | None]:
    for row in sheet.rows:
        if row.count_numbers() >= 4 and not _is_comment(row):
            break
        is_marked = sheet.delimiter == " " and row.cells[0] == "#"  # as NumPy writes it
        header = Row(row.line, row.cells[1:]) if is_marked else row
        if columns := named_columns(header.cells):
            return header, columns
    return None, None


def _could_name_columns(row: Row, delimiter: str, first_box: Row) -> bool:
    """A title has one cell, or between spaces any number of words."""
    words = sum(map(bool, row.cells))
    return words == sum(map(bool, first_box.cells)) if delimiter == " " else words >= 4


def _read_named(sheet: Sheet, header: Row, columns: Columns, body: Sequence[Row]) -> Floats:
    width, rows = len(header.cells), []
    for row in body:
        if any(row.cells[width:]):
            raise sheet.fault(row, f"it has {len(row.cells)} cells, but the header has {width}")
        if row.cells != header.cells:
            rows.append(Row(row.line, row.cells + [""] * (width - len(row.cells))))
    return _boxes(sheet, rows, columns)


def _read_unnamed(sheet: Sheet, body: Sequence[Row]) -> Floats:
    if sheet.delimiter == "\t":  # tabs also align
        body = [Row(row.line, list(filter(None, row.cells))) for row in body]
    margin = min(next(index for index, cell in enumerate(row.cells) if cell) for row in body if any(row.cells))
    rows = [Row(row.line, _without_trailing_blanks(row.cells[margin:])) for row in body]
    filled = [row for row in rows if len(row.cells) > 1 or row.count_numbers() or _holds_text(row)]
    widths = Counter(len(row.cells) for row in filled if len(row.cells) > 1)
    width = 4 if 4 in widths else max(widths, key=widths.__getitem__, default=4)
    rows = [Row(row.line, row.cells + [""] * (width - len(row.cells))) for row in rows]
    if width == 4:
        columns = Columns(range(4))
    else:
        table = np.array([[_number(sheet, row, cell) for cell in row.cells[:width]] for row in rows if any(row.cells)])
        if not (guessed := unnamed_columns(table)):
            raise _wrong_count(sheet, filled[0])
        columns = guessed
    for row in filled:
        if len(row.cells) != width and not (len(row.cells) == 1 and columns.frame == 0):
            raise _wrong_count(sheet, row)
    return _boxes(sheet, rows, columns)


def _holds_text(row: Row) -> bool:
    return any(cell.lower() not in _NO_VALUE for cell in row.cells)


def _without_trailing_blanks(cells: list[str]) -> list[str]:
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _wrong_count(sheet: Sheet, row: Row) -> Exception:
    count = len([_number(sheet, row, cell) for cell in row.cells])
    if not all(row.cells):
        return sheet.fault(row, "expected numbers, found an empty cell among them")
    advice = "; name the columns in a header" if count > 4 else ""
    if count > 4 and sheet.delimiter == ",":
        advice += ", or put semicolons between numbers with decimal commas"
    return sheet.fault(row, f"expected x,y,w,h, found {count} numbers{advice}")


def _number(sheet: Sheet, row: Row, cell: str) -> float:
    try:
        return float(cell)
    except ValueError:
        if cell.lower() in _NO_VALUE:
            return nan
        raise sheet.fault(row, f"expected numbers, found {cell[:60]!r}") from None


def _boxes(sheet: Sheet, rows: Sequence[Row], columns: Columns) -> Floats:
    if columns.frame is not None and rows[0].cells[columns.frame][-1:].isdecimal():  # else it holds file names
        rows = _by_frame(sheet, rows, columns.frame)
    if columns.target is not None:
        _check_one_target(sheet, rows, columns.target)
    values = []
    for row in rows:
        cells = [row.cells[index] for index in columns.box]
        try:
            values.append(list(map(float, cells)))
        except ValueError:
            values.append([_number(sheet, row, cell) for cell in cells])
            if not np.isnan(values[-1]).all():
                raise sheet.fault(row, "expected numbers for all of the box or none of it") from None
    return columns.convert(np.array(values, np.float64).reshape(-1, 4))


def _check_one_target(sheet: Sheet, rows: Sequence[Row], column: int) -> None:
    named = [row for row in rows if row.cells[column]]
    if len({row.cells[column] for row in named}) == len(rows):  # the ids only count the rows
        return
    if other := next((row for row in named if row.cells[column] != named[0].cells[column]), None):
        raise sheet.fault(other, f"{other.cells[column][:60]!r} is a second target; give each target a file of its own")


def _by_frame(sheet: Sheet, rows: Sequence[Row], column: int) -> list[Row]:
    numbered = sorted((_number(sheet, row, row.cells[column]), row) for row in rows if any(row.cells))
    for index, (number, row) in enumerate(numbered):
        if not number.is_integer():
            raise sheet.fault(row, f"expected a frame number, found {row.cells[column]!r}")
        if index and number != (previous := numbered[index - 1][0]) + 1:
            if number == previous:
                raise sheet.fault(row, f"frame {number:.0f} has a second row; give each target a file of its own")
            advice = "each frame needs a row, with an empty box where the target is absent"
            raise sheet.fault(row, f"frame {number:.0f} follows frame {previous:.0f}; {advice}")
    return [row for _, row in numbered]
