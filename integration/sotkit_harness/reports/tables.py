"""Tables, as text for the terminal and as CSV."""

import csv
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tabulate import tabulate

MISSING = "-"
_FORMULA_STARTS = ("=", "+", "-", "@")


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return tabulate(rows, header, tablefmt="github", disable_numparse=True)


def printable(text: str) -> str:
    """On one line. A file's name may hold control characters, and need not be UTF-8."""
    spaced = " ".join(text.split())
    return "".join(letter if letter.isprintable() else "?" for letter in spaced)


class Number(NamedTuple):
    value: float | None = None
    spread: float | None = None  # the standard deviation over seeds
    interval: Sequence[float] | None = None
    is_best: bool = False

    def text(self, form: str) -> str:
        ends = " to ".join(format(end, form) for end in self.interval or ())
        if self.value is None:
            return ends or MISSING
        spread = "" if self.spread is None else f" ± {self.spread:{form}}"
        return f"{self.value:{form}}{spread} ({ends})" if ends else f"{self.value:{form}}{spread}"


def marking_best(numbers: Sequence[Number]) -> list[Number]:
    """The highest is the best, as are all that equal it to three decimals. One alone is not."""
    values = [None if number.value is None else round(number.value, 3) for number in numbers]
    if len(known := [value for value in values if value is not None]) < 2:
        return list(numbers)
    return [number._replace(is_best=value == max(known)) for number, value in zip(numbers, values, strict=True)]


@dataclass(frozen=True)
class Column:
    title: str
    cells: Sequence[str] | Sequence[Number]
    form: str = ".3f"
    group: str = ""  # a title above those of several columns

    @property
    def full_title(self) -> str:
        return f"{self.group}: {self.title}" if self.group else self.title

    @property
    def numbers(self) -> list[Number]:
        return [cell for cell in self.cells if isinstance(cell, Number)]

    def texts(self) -> list[str]:
        return [printable(cell) if isinstance(cell, str) else cell.text(self.form) for cell in self.cells]


@dataclass(frozen=True)
class Table:
    columns: Sequence[Column]
    notes: Sequence[str] = ()

    @property
    def header(self) -> list[str]:
        return [printable(column.full_title) for column in self.columns]

    @property
    def rows(self) -> list[Sequence[str]]:
        return list(zip(*(column.texts() for column in self.columns), strict=True))

    def __str__(self) -> str:
        return "\n\n".join([table(self.header, self.rows), *self.notes])

    def csv(self) -> str:
        """A number per cell, in full. Spreads and the ends of intervals get columns of their own."""
        columns = [[_inert(title), *cells] for column in self.columns for title, cells in _csv_columns(column)]
        csv.writer(file := io.StringIO(), lineterminator="\n").writerows(zip(*columns, strict=True))
        text = file.getvalue()
        return text if text.isascii() else f"\N{BYTE ORDER MARK}{text}"  # or Excel would not take it for UTF-8


def _csv_columns(column: Column) -> Iterator[tuple[str, Sequence[object]]]:
    title, numbers = column.full_title, column.numbers
    if not numbers:
        yield title, list(map(_inert, column.texts()))
        return
    parts = {
        title: [number.value for number in numbers],
        f"{title}, standard deviation": [number.spread for number in numbers],
        f"{title}, low": [number.interval[0] if number.interval else None for number in numbers],
        f"{title}, high": [number.interval[1] if number.interval else None for number in numbers],
    }
    yield from ((name, values) for name, values in parts.items() if any(value is not None for value in values))


def _inert(text: str) -> str:
    """The apostrophe keeps a spreadsheet from running a name as a formula."""
    plain = printable(text)
    return f"'{plain}" if plain.startswith(_FORMULA_STARTS) else plain
