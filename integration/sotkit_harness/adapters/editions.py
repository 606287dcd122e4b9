"""Harnesses' result folders that keep a tracker's plain name, and never hold two editions of it."""

import logging
from itertools import count
from pathlib import Path

from sotkit.core.files import exclusive, read_text, write_text
from sotkit_harness.execution.tracker_specs import harness_code

_log = logging.getLogger(__name__)

MARK = "sotkit-edition"


def edition(name: str) -> str:
    """A tracker's name follows its weights, settings and code. This also follows the adapters' code."""
    return f"{name}-{harness_code()[:8]}"


def claim(folder: Path, edition: str) -> bool:
    """Make `folder` this edition's. Results of any other move to a folder beside it; returns whether there were any."""
    with exclusive(folder.parent):
        if (folder / MARK).exists() and read_text(folder / MARK).strip() == edition:
            return False
        if moves := any(path.is_file() and path.name != MARK for path in folder.rglob("*")):
            # vot-toolkit reads NAME@VERSION as a version of that tracker, so the old results can still be analysed.
            stem = folder.name + ("-earlier" if "@" in folder.name else "@earlier")
            aside = next(path for number in count(1) if not (path := folder.with_name(f"{stem}{number}")).exists())
            folder.rename(aside)
            _log.warning("%s held results of other weights or code; they are now in %s", folder, aside)
        write_text(folder / MARK, edition + "\n")
    return moves
