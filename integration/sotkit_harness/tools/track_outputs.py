"""The files that `sotkit track` writes: what they may replace, and what is left of them after a failure."""

import hashlib
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from sotkit import InputError
from sotkit.core.cache import cache_folder
from sotkit.core.files import exclusive, sha256, write_text
from sotkit.core.frame_files import list_visible
from sotkit.data.sequences import annotation_files
from sotkit_harness.media.partial_files import keeping_partial

Emit = Callable[[str], None]

CSV_HEADER = "frame,x,y,w,h,score,lost"
_CSV_ROW = re.compile(rb"\d+(,-?\d+\.\d{3}){4},[01]\.\d{4},[01](,\d+\.\d{6})?(,\d+)?\r?\n")
_SUFFIXES = {"txt": [".txt"], "csv": [".csv"], "coco": [".json"], "cvat": [".xml"], "mot": [".txt", ".csv"]}


def choose_format(named: str | None, out: Path | None, needs_ids: bool) -> str:
    """The format that was named, or else the first that has the output's ending."""
    if named == "yolo":
        if out is None:
            raise InputError("--format yolo writes a folder; give a new one with --out")
        _check_unused(out)
        return named
    if out is None:
        return named or ("csv" if needs_ids else "txt")
    for kind in [named] if named else _SUFFIXES:
        if out.suffix.lower() in _SUFFIXES[kind]:
            return kind
    endings = " or ".join(_SUFFIXES[named]) if named else ".txt or .csv, or in .json for COCO or .xml for CVAT"
    raise InputError(f"the output {out} must end in {endings}")


@contextmanager
def new_folder(folder: Path) -> Iterator[None]:
    with exclusive(folder):
        _check_unused(folder)
        yield


def _check_unused(folder: Path) -> None:
    if folder.is_dir() and list_visible(folder):
        raise InputError(f"{folder} is not empty; give a new folder")


def check_outputs(outputs: Sequence[Path], inputs: Sequence[Path], source: Path | None) -> None:
    if len({output.resolve() for output in outputs}) < len(outputs):
        raise InputError(f"{outputs[0]} and {outputs[1]} are the same file")
    for output in filter(Path.is_file, outputs):
        if _is_among(output, inputs):
            raise InputError(f"{output} is the source or a file of the tracker; it would be overwritten")
        if output.stat().st_size and _is_annotation(output, source) and not _is_own(output):
            raise InputError(f"{output} may be the source's annotation; it would be overwritten, so give another name")


def _is_among(output: Path, files: Sequence[Path]) -> bool:
    return any(file.exists() and output.samefile(file) for file in files)


def _is_annotation(output: Path, source: Path | None) -> bool:
    return source is not None and _is_among(output, annotation_files(source))


@contextmanager
def text_output(out: Path | None, source: Path | None) -> Iterator[Emit]:
    """Without a file it is standard output, where each row appears at once."""
    if out is None:
        yield lambda text: print(text, end="", flush=True)
        return
    with _claiming(out, source), _row_writer(out) as write:
        yield write


@contextmanager
def _claiming(output: Path, source: Path | None) -> Iterator[None]:
    """Record an output that has an annotation's name as sotkit's own, so that a later run may replace it."""
    try:
        yield
    finally:
        with suppress(OSError, InputError):
            if output.is_file() and _is_annotation(output, source):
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
def _row_writer(path: Path) -> Iterator[Emit]:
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
