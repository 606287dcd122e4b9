"""The files that `sotkit track` writes: what they may replace, and what is left of them after a failure."""

import hashlib
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from sotkit import InputError
from sotkit.core.cache import cache_folder
from sotkit.core.files import sha256, write_text
from sotkit_harness.media.partial_files import keeping_partial

CSV_HEADER = "frame,x,y,w,h,score,lost"
_CSV_ROW = re.compile(rb"\d+(,-?\d+\.\d{3}){4},[01]\.\d{4},[01](,\d+)?\r?\n")


def check_outputs(outputs: Sequence[Path], inputs: Sequence[Path], annotations: Callable[[], list[Path]]) -> None:
    if len({output.resolve() for output in outputs}) < len(outputs):
        raise InputError(f"{outputs[0]} and {outputs[1]} are the same file")
    for output in filter(Path.is_file, outputs):
        if _is_among(output, inputs):
            raise InputError(f"{output} is the source or a file of the tracker; it would be overwritten")
        if output.stat().st_size and _is_among(output, annotations()) and not _is_own(output):
            raise InputError(f"{output} may be the source's annotation; it would be overwritten, so give another name")


def _is_among(output: Path, files: Sequence[Path]) -> bool:
    return any(file.exists() and output.samefile(file) for file in files)


@contextmanager
def claiming(output: Path, annotations: Callable[[], list[Path]]) -> Iterator[None]:
    """Record an output that has an annotation's name as sotkit's own, so that a later run may replace it."""
    try:
        yield
    finally:
        with suppress(OSError, InputError):
            if output.is_file() and _is_among(output, annotations()):
                write_text(_record(output), sha256(output))


def _is_own(output: Path) -> bool:
    """Bare rows look like any annotation, and need the record. A CSV shows by its form who wrote it last."""
    with suppress(OSError):
        return _record(output).read_text(encoding="utf-8") == sha256(output)
    with output.open("rb") as lines:
        return lines.readline(100).startswith(CSV_HEADER.encode()) and all(map(_CSV_ROW.fullmatch, lines))


def _record(output: Path) -> Path:
    return cache_folder() / "outputs" / hashlib.sha256(os.fsencode(output.resolve())).hexdigest()


@contextmanager
def row_writer(path: Path) -> Iterator[Callable[[str], None]]:
    """Yield a function that appends one frame's rows. A full disk leaves none of them half written."""
    with keeping_partial(path, "the rows so far are") as scratch, scratch.open("wb", buffering=0) as file:
        whole = 0

        def write(rows: str) -> None:
            nonlocal whole
            data = rest = rows.encode()
            while rest:
                rest = rest[file.write(rest) :]
            whole += len(data)

        try:
            yield write
        finally:
            if scratch.is_file():
                file.truncate(whole)
