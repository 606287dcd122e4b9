"""Box files and frame folders."""

import re
from pathlib import Path

import numpy as np
from natsort import natsorted

from sotkit.core.boxes import Floats
from sotkit.core.errors import InputError
from sotkit.core.files import read_text

IMAGE_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff", ".pgm", ".ppm"})
_SEPARATOR = re.compile(r"\s*[,;]\s*|\s+")


def list_visible(folder: Path) -> list[Path]:
    """A folder's entries in numeric order, without the hidden files that file managers leave."""
    return natsorted((path for path in folder.iterdir() if not path.name.startswith(".")), key=lambda path: path.name)


def list_images(folder: Path) -> list[Path]:
    return [path for path in list_visible(folder) if path.suffix.lower() in IMAGE_SUFFIXES]


def read_rows(path: Path) -> list[tuple[int, list[float]]]:
    """The numbers on each line that has any, with the line's number."""
    rows = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if text := line.strip().rstrip(",; \t"):
            try:
                rows.append((number, [float(field.strip('"')) for field in _SEPARATOR.split(text)]))
            except ValueError:
                raise InputError(f"{path}, line {number}: expected numbers, found {line[:60]!r}") from None
    return rows


def read_table(path: Path, columns: str, extra_columns: bool = False) -> Floats:
    """A table of numbers whose `columns`, such as "x,y,w,h", each row must have."""
    width = len(columns.split(","))
    rows = read_rows(path)
    for number, row in rows:
        if len(row) < width or (len(row) > width and not extra_columns):
            raise InputError(f"{path}, line {number}: expected {columns}, found {len(row)} numbers")
    return np.array([row[:width] for _, row in rows], dtype=np.float64).reshape(-1, width)


def read_boxes(path: Path) -> Floats:
    return read_table(path, "x,y,w,h")


def format_boxes(boxes: Floats) -> str:
    return "".join(",".join(f"{value:.3f}" for value in box) + "\n" for box in boxes)
