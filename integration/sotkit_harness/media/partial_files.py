"""Keeping what a failed command had written so far."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from sotkit.core.files import replacing


@contextmanager
def keeping_partial(path: Path, what: str) -> Iterator[Path]:
    """`replacing`, except that whatever a failure leaves in the scratch file is kept. It replaces no earlier file."""
    place = None
    try:
        with replacing(path) as scratch:
            try:
                yield scratch
            except BaseException:
                with suppress(OSError):
                    if scratch != path and scratch.stat().st_size:
                        scratch.replace((free := _free_name(path)).resolve())
                        place = free
                raise
    except BaseException as error:  # out here, since `replacing` words some errors anew
        if place:
            error.add_note(f"{what} in {place}" + ("" if place == path else f", and {path} is unchanged"))
        raise


def _free_name(path: Path) -> Path:
    if not (path.exists() and path.stat().st_size):
        return path
    names = (path.with_stem(f"{path.stem}.partial{number if number > 1 else ''}") for number in count(1))
    return next(name for name in names if not os.path.lexists(name))
