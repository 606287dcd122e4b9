"""Other trackers' results, as got10k, pysot, pytracking and sotkit leave them."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sotkit import InputError
from sotkit.core.boxes import Floats
from sotkit.core.frame_files import list_visible
from sotkit.data.annotations import BOX_SUFFIXES, read_boxes
from sotkit.data.columns import from_corners
from sotkit.data.layouts.folder import folder_name
from sotkit.data.number_files import read_rows
from sotkit.data.sequences import AnnotatedSequence
from sotkit_harness.execution.running import Run

_OPTIONAL_FRAMES = {"Tiger1": 5}  # at the start: some toolkits skip them


def _key(name: str) -> str:
    """The harnesses spell one sequence as Jogging.1 or Jogging_1, Human4 or Human4_2, bike1 or uav_bike1."""
    plain = re.sub(r"^(uav|nfs|tpl)_", "", re.sub(r"[.-]", "_", name.lower()))
    return "human4" if plain == "human4_2" else plain


def _places(folder: Path, sequences: Sequence[AnnotatedSequence]) -> dict[str, list[Path]]:
    """The box files of those sequences that have any. GOT-10k has one for each repetition."""
    files: dict[str, list[Path]] = {}
    annotations = {item.source.resolve() for item in sequences}
    for path in list_visible(folder):
        if path.is_dir():
            files.setdefault(path.name, []).extend(sorted(path.glob("*_[0-9][0-9][0-9].txt")))
        elif path.suffix.lower() in BOX_SUFFIXES and path.resolve() not in annotations:
            files.setdefault(path.stem, []).append(path)
    loose: dict[str, list[Path]] = {}
    for name, paths in files.items():
        loose.setdefault(_key(name), []).extend(paths)
    return {item.name: found for item in sequences if (found := files.get(item.name) or loose.get(_key(item.name)))}


def find_results(folder: Path, sequences: Sequence[AnnotatedSequence]) -> dict[str, Path]:
    """The folders with results, by name: `folder` itself, or those up to two levels below it."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder")
    for pattern in ("", "*/", "*/*/"):
        below = sorted(path for path in folder.glob(pattern) if path.is_dir()) if pattern else [folder]
        if found := [path for path in below if _places(path, sequences)]:
            return {_label(path, folder): path.absolute() for path in found}
    raise InputError(f"{folder} holds no results for these sequences, such as {sequences[0].name}.txt")


def _label(path: Path, top: Path) -> str:
    name = "/".join(path.relative_to(top).parts) or folder_name(path)
    # pytracking names the last folder after the parameters.
    return f"{path.resolve().parent.name}/{name}" if re.fullmatch(r"default(_\d+)?", name) else name


def read_results(folder: Path, sequences: Sequence[AnnotatedSequence]) -> dict[str, list[Run]]:
    places = _places(folder, sequences)
    if missing := [sequence.name for sequence in sequences if sequence.name not in places]:
        raise InputError(f"{folder} lacks {len(missing)} of the {len(sequences)} sequences, such as {missing[0]}")
    for name, paths in places.items():
        if len(paths) > 1 and any(path.parent == folder for path in paths):
            rivals = " and ".join(str(path.relative_to(folder)) for path in paths)
            raise InputError(f"{folder} holds {rivals}, each of which could be the result for {name}; keep one there")
    return {item.name: [_read_run(path, item) for path in places[item.name]] for item in sequences}


def _read_run(path: Path, sequence: AnnotatedSequence) -> Run:
    rows = read_boxes(path)
    if np.isnan(rows[sequence.length :]).all():  # a spreadsheet's empty rows
        rows = rows[: sequence.length]
    start = _first_row(len(rows), sequence)
    if start is None:
        raise InputError(f"{path} has {len(rows)} boxes for {sequence.length} frames")
    kept = slice(max(start, 0), start + sequence.length)
    skipped = max(-start, 0)
    _check_convention(path, rows[kept], sequence.boxes[skipped])
    run = Run.of_boxes(sequence.boxes, np.concatenate([sequence.boxes[:skipped], rows[kept]]))
    names = (f"{path.stem}_time.txt", f"times/{path.stem}_time.txt", f"{path.parent.name}_time.txt")
    if file := next(filter(Path.is_file, (path.parent / name for name in names)), None):
        seconds = [np.mean(row) for _, row in read_rows(file)]
        if len(seconds) == len(rows):
            run.seconds = np.concatenate([np.zeros(skipped), seconds[kept]])
    return run


def _first_row(count: int, sequence: AnnotatedSequence) -> int | None:
    """Which of `count` rows is that of the first frame: negative if they start later, None if they do not fit."""
    surplus, optional = count - sequence.length, _OPTIONAL_FRAMES.get(sequence.name, 0)
    if surplus > 0 and sequence.ignores_extra_results:
        return 0
    return surplus if count and surplus in (0, optional, -optional, sequence.skipped_rows) else None


def _check_convention(path: Path, rows: Floats, given: Floats) -> None:
    """A run starts with the box that it was given."""
    if np.allclose(rows[0], given, atol=1):
        return
    if np.allclose(from_corners(rows[:1])[0], given, atol=1):
        raise InputError(f"{path} holds corners; put the header x1,y1,x2,y2 above them")
    if 0 < np.abs(np.nan_to_num(rows)).max() <= 1:
        raise InputError(f"{path} seems to hold boxes scaled to 0..1; give x,y,w,h in pixels")
