"""The attributes of whole sequences: from files in a data set, or from the tables of sets that come without any."""

import csv
import re
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from sotkit.core.errors import InputError
from sotkit.core.files import read_text
from sotkit.data.number_files import read_numbers

_TABLES = Path(__file__).with_name("attributes")


def named_attributes(path: Path) -> dict[str, bool]:
    words = re.split(r"[,;\t\n]", read_text(path)) if path.exists() else []
    return {word.strip(): True for word in words if re.search(r"[^\W\d]", word)}


def flagged_attributes(path: Path, names: Sequence[str]) -> dict[str, bool]:
    """From a file with a 0 or 1 for each of the names, if there is one."""
    if not (path.exists() and len(flags := read_numbers(path))):
        return {}
    if len(flags) != len(names):
        raise InputError(f"{path} has {len(flags)} flags for {len(names)} attributes")
    return {name: True for name, flag in zip(names, flags, strict=True) if flag}


@cache
def published_attributes(table: str) -> Mapping[str, dict[str, bool]]:
    """By sequence."""
    lines = read_text(_TABLES / f"{table}.csv").splitlines()
    rows = csv.DictReader(line for line in lines if not line.startswith("#"))
    return {row["sequence"]: {name: True for name, flag in row.items() if flag == "1"} for row in rows}
