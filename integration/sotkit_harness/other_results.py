"""Other trackers' results, as got10k, pysot, pytracking and sotkit leave them."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sotkit import InputError
from sotkit.core.frame_files import list_visible
from sotkit.data.annotations import folder_name, read_boxes, read_rows
from sotkit.data.sequences import AnnotatedSequence
from sotkit_harness.running import Run

_SKIPPED_FRAMES = {"Tiger1": 5}  # by pytracking


def _key(name: str) -> str:
    """The harnesses spell one sequence as Jogging.1 or Jogging_1, Human4 or Human4_2, bike1 or uav_bike1."""
    plain = re.sub(r"^(uav|nfs|tpl)_", "", re.sub(r"[.-]", "_", name.lower()))
    return "human4" if plain == "human4_2" else plain


def _places(folder: Path, sequences: Sequence[AnnotatedSequence]) -> dict[str, list[Path]]:
    """The box files of those sequences that have any. GOT-10k has one for each repetition."""
    files = {}
    for path in list_visible(folder):
        if path.is_dir():
            files[path.name] = sorted(path.glob("*_[0-9][0-9][0-9].txt"))
        elif path.suffix == ".txt":
            files[path.stem] = [path]
    loose = {_key(name): paths for name, paths in files.items() if paths}
    return {item.name: paths for item in sequences if (paths := files.get(item.name) or loose.get(_key(item.name)))}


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
    return {item.name: [_read_run(path, item) for path in places[item.name]] for item in sequences}


def _read_run(path: Path, sequence: AnnotatedSequence) -> Run:
    rows = read_boxes(path)
    if sequence.length - len(rows) == (skipped := _SKIPPED_FRAMES.get(sequence.name, 0)):
        rows = np.concatenate([sequence.boxes[:skipped], rows])
    else:
        raise InputError(f"{path} has {len(rows)} boxes for {sequence.length} frames")
    run = Run.of_boxes(sequence.boxes, rows)
    names = (f"{path.stem}_time.txt", f"times/{path.stem}_time.txt", f"{path.parent.name}_time.txt")
    if file := next(filter(Path.is_file, (path.parent / name for name in names)), None):
        seconds = [np.mean(row) for _, row in read_rows(file)]
        if len(seconds) == len(rows) - skipped:
            run.seconds = np.concatenate([np.zeros(skipped), seconds])
    return run
