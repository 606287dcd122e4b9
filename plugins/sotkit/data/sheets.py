"""Tables of numbers as spreadsheets and people save them."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from sotkit.core.errors import InputError
from sotkit.core.files import read_text

_DELIMITERS = ",;\t| "  # of those that give equally many numbers, the first is taken
_SAMPLE_LINES = 100
_NUMBER = re.compile(r"[-+]?(\d[\d.,]*|[.,]\d+)(e[-+]?\d+)?|nan", re.IGNORECASE)
_MAYBE_THOUSANDS = re.compile(r"[-+]?(1[0-6]|[1-9])[.,]\d{3}")  # no frame is larger
_GROUPED = {mark: re.compile(rf"[-+]?\d{{1,3}}(\{mark}\d{{3}})+([^\d{mark}]\d*)?") for mark in ".,"}


class Row(NamedTuple):
    line: int
    cells: list[str]

    def count_numbers(self) -> int:
        return sum(_NUMBER.fullmatch(cell) is not None for cell in self.cells)


@dataclass(frozen=True)
class Sheet:
    path: Path
    delimiter: str
    rows: list[Row]  # without blank lines, but with the rows whose cells are all empty

    @classmethod
    def read(cls, path: Path) -> "Sheet":
        if "\0" in (text := read_text(path)):
            raise InputError(f"{path} is not UTF-8 text; save it as UTF-8")
        lines = text.rstrip("\x1a").splitlines(keepends=True)
        try:
            delimiter = _best_delimiter(lines[:_SAMPLE_LINES])
            return cls(path, delimiter, [_split_again(row) for row in _split(lines, delimiter)])
        except csv.Error as error:
            raise InputError(f"{path} is not a table: {error}") from None

    def fault(self, row: Row, text: str) -> InputError:
        return InputError(f"{self.path}, line {row.line}: {text}")

    def with_decimal_points(self, rows: Sequence[Row]) -> Sequence[Row]:
        """The rows with their numbers as Python writes them. All of them decide what a comma or a point means."""
        if self.delimiter != ";" and not any("," in "".join(row.cells) for row in rows):
            return rows
        marked = [(row, cell) for row in rows for cell in row.cells if _last_mark(cell) and _NUMBER.fullmatch(cell)]
        decimal_marks = {_last_mark(cell) for _, cell in marked if not _MAYBE_THOUSANDS.fullmatch(cell)}
        if marked and not decimal_marks:
            row, cell = marked[0]
            raise self.fault(row, f"{cell!r} may have decimals or thousands; save it without a thousands separator")
        for mark, other in (".,", ",."):
            if decimal_marks == {other}:
                rows = [Row(row.line, [_ungrouped(cell, mark) for cell in row.cells]) for row in rows]
        return [Row(row.line, [_with_point(cell) for cell in row.cells]) for row in rows]


def _split(lines: Sequence[str], delimiter: str) -> Iterator[Row]:
    if delimiter == " ":
        lines = [" ".join(line.split()) for line in lines]
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    for cells in reader:
        if len(cells) > 1 or (cells and cells[0].strip()):
            yield Row(reader.line_num, [_trimmed(cell) for cell in cells])


def _trimmed(cell: str) -> str:
    """Without spaces, or a stray separator after a number."""
    number = cell.strip().rstrip(",;")
    return number if _NUMBER.fullmatch(number) else cell.strip()


def _best_delimiter(lines: Sequence[str]) -> str:
    return max(_DELIMITERS, key=lambda delimiter: sum(row.count_numbers() for row in _split(lines, delimiter)))


def _split_again(row: Row) -> Row:
    """For a line that has another delimiter than the rest, or that a spreadsheet held in one cell."""
    if len(row.cells) > 1:
        return row
    parts = next(_split(row.cells, _best_delimiter(row.cells)), row)
    return Row(row.line, parts.cells) if parts.count_numbers() == len(parts.cells) else row


def _last_mark(cell: str) -> str:
    return max(".,", key=cell.rfind) if "." in cell or "," in cell else ""


def _ungrouped(cell: str, mark: str) -> str:
    return cell.replace(mark, "") if _GROUPED[mark].fullmatch(cell) else cell


def _with_point(cell: str) -> str:
    return cell.replace(",", ".") if _NUMBER.fullmatch(cell) else cell
