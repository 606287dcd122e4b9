"""The result files of vot-toolkit: a region per frame, as text or binary, and a file for each property."""

import struct
from math import nan
from pathlib import Path

import numpy as np

from sotkit import InputError
from sotkit.core.boxes import Floats
from sotkit.core.extras import require_extra
from sotkit.core.files import read_text
from sotkit.data.number_files import parse_numbers
from sotkit.data.regions import Region, parse_regions

_START, _FAILURE = (False, [1.0]), (False, [2.0])


def is_trajectory(path: Path) -> bool:
    """One begins with a code, where a box file has the first box."""
    return path.suffix == ".bin" or read_text(path).lstrip().partition("\n")[0].strip() in ("0", "1")


def read_trajectory(path: Path) -> list[Region]:
    regions = parse_regions(_binary_lines(path) if path.suffix == ".bin" else read_text(path).splitlines(), path)
    if _FAILURE in regions or regions.count(_START) > 1:
        raise InputError(f"{path} is a run with resets, which cannot be compared; give an experiment without them")
    return regions


def _binary_lines(path: Path) -> list[str]:
    require_extra("vot", f"reading {path}")
    from vot.region.io import read_trajectory_binary

    try:
        with path.open("rb") as file:
            return [str(region) for region in read_trajectory_binary(file)]
    except (struct.error, OSError, ValueError, AssertionError) as error:
        raise InputError(f"cannot read {path} as a result of vot-toolkit: {error}") from error


def read_property(trajectory: Path, name: str, count: int) -> Floats:
    """A value for each of `count` frames. NaN stands for an empty line, and for all if the file does not fit."""
    path = trajectory.with_name(f"{trajectory.stem}_{name}.value")
    lines = read_text(path).splitlines() if path.is_file() else []
    if len(lines) != count:
        return np.full(count, nan)
    numbered = enumerate(map(str.strip, lines), 1)
    return np.array([parse_numbers(line, path, number)[0] if line else nan for number, line in numbered])
