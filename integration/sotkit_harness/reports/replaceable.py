"""Telling sotkit's own scores and pages from other files that happen to have their names."""

import re
from pathlib import Path

from sotkit import InputError

_OPENINGS = {
    ".json": re.compile(rb'\{\s*"format": 1,\s*"dataset": '),
    ".html": re.compile(rb"<!doctype html>.*<title>(sotkit|Robustness) on "),
}


def check_replaceable(*paths: Path) -> None:
    for path in filter(Path.is_file, paths):
        with path.open("rb") as file:
            opening = file.read(1000)
        if opening and not _OPENINGS[path.suffix].match(opening):
            raise InputError(f"{path} is not a file that this release of sotkit writes; move it, or give another --out")
