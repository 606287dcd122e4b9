"""Files of plain numbers, as data sets and programs write them."""

import re
from pathlib import Path

import numpy as np

from sotkit.core.boxes import Floats
from sotkit.core.errors import InputError
from sotkit.core.files import read_text

_SEPARATOR = re.compile(r"\s*[,;]\s*|\s+")


def read_lines(path: Path) -> list[tuple[int, str]]:
    """The lines that hold anything, with their numbers."""
    lines = (line.strip().rstrip(",; \t") for line in read_text(path).splitlines())
    return [(number, line) for number, line in enumerate(lines, 1) if line]


def read_names(path: Path) -> set[str]:
    """The lines of a list, if there is one."""
    return {line for _, line in read_lines(path)} if path.is_file() else set()


def parse_numbers(line: str, path: Path, number: int) -> list[float]:
    try:
        return [float(field) for field in _SEPARATOR.split(line)]
    except ValueError:
        raise InputError(f"{path}, line {number}: expected numbers, found {line[:60]!r}") from None


def read_rows(path: Path) -> list[tuple[int, list[float]]]:
    """The numbers on each line that has any, with the line's number."""
    return [(number, parse_numbers(line, path, number)) for number, line in read_lines(path)]


def read_numbers(path: Path) -> Floats:
    """All numbers, whether they stand in a row or in a column."""
    return np.array([value for _, row in read_rows(path) for value in row])


def read_table(path: Path, columns: str, extra_columns: bool = False) -> Floats:
    """A table of numbers whose `columns`, such as "first,last", each row must have."""
    width = len(columns.split(","))
    rows = read_rows(path)
    for number, row in rows:
        if len(row) < width or (len(row) > width and not extra_columns):
            raise InputError(f"{path}, line {number}: expected {columns}, found {len(row)} numbers")
    return np.array([row[:width] for _, row in rows], dtype=np.float64).reshape(-1, width)
