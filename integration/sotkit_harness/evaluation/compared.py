"""Other trackers' results, as got10k, pysot, pytracking, vot-toolkit and sotkit leave them."""

import json
import logging
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from sotkit import InputError
from sotkit.core import boxes
from sotkit.core.boxes import Floats
from sotkit.core.files import read_text, sha256
from sotkit.core.frame_files import list_visible
from sotkit.data.annotations import BOX_SUFFIXES, read_boxes
from sotkit.data.columns import from_corners
from sotkit.data.layouts.folder import folder_name
from sotkit.data.number_files import read_rows
from sotkit.data.regions import enclose_regions
from sotkit.data.sequences import AnnotatedSequence
from sotkit_harness.evaluation.trajectories import is_trajectory, read_property, read_trajectory
from sotkit_harness.execution.running import Run
from sotkit_harness.execution.stored_runs import RECORD_FORMAT, RECORDS

_log = logging.getLogger(__name__)

# In a sequence's folder: a numbered repetition, or of VOT's runs from several anchors the one from the first frame.
_REPETITION = re.compile(r"(.*)_(\d{3}|0{8})\.(txt|bin)")
# pytracking names the last folder after the parameters, and vot-toolkit after the experiment.
_NO_TRACKERS_NAME = re.compile(r"default(_\d+)?|baseline|unsupervised|longterm|realtime")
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
            for named in filter(None, (_REPETITION.fullmatch(file.name) for file in sorted(path.glob("[!.]*_*")))):
                name = named[1] if named[1].startswith(f"{path.name}_") else path.name  # VOT adds an object's name
                files.setdefault(name, []).append(path / named[0])
        elif path.suffix.lower() in BOX_SUFFIXES and path.resolve() not in annotations:
            files.setdefault(path.stem, []).append(path)
    loose: dict[str, list[Path]] = {}
    for name, paths in files.items():
        loose.setdefault(_key(name), []).extend(paths)
    return {item.name: found for item in sequences if (found := files.get(item.name) or loose.get(_key(item.name)))}


def find_results(folder: Path, sequences: Sequence[AnnotatedSequence]) -> dict[str, Path]:
    """The folders with results, by name: `folder` itself, those up to two levels below it, or a VOT workspace's."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder")
    for pattern in ("", "*/", "*/*/", "results/*/*/"):
        below = sorted(path for path in folder.glob(pattern) if path.is_dir()) if pattern else [folder]
        if found := [path for path in below if _places(path, sequences)]:
            return {_label(path, folder): path.absolute() for path in found}
    raise InputError(f"{folder} holds no results for these sequences, such as {sequences[0].name}.txt")


def _label(path: Path, top: Path) -> str:
    name = "/".join(path.relative_to(top).parts[-2:]) or folder_name(path)
    return f"{path.resolve().parent.name}/{name}" if _NO_TRACKERS_NAME.fullmatch(name) else name


def read_results(folder: Path, sequences: Sequence[AnnotatedSequence]) -> dict[str, list[Run]]:
    places = _places(folder, sequences)
    if missing := [sequence.name for sequence in sequences if sequence.name not in places]:
        raise InputError(f"{folder} lacks {len(missing)} of the {len(sequences)} sequences, such as {missing[0]}")
    for name, paths in places.items():
        if len(paths) > 1 and any(path.parent == folder for path in paths):
            rivals = " and ".join(str(path.relative_to(folder)) for path in paths)
            raise InputError(f"{folder} holds {rivals}, each of which could be the result for {name}; keep one there")
    first = places[sequences[0].name][0]
    if is_trajectory(first) and any(is_mask or len(row) > 4 for is_mask, row in read_trajectory(first)):
        _log.warning("%s holds masks or polygons, which are scored by the boxes that enclose them", folder)
    return {item.name: [_read_run(path, item) for path in places[item.name]] for item in sequences}


def _read_run(path: Path, sequence: AnnotatedSequence) -> Run:
    is_vots = is_trajectory(path)
    rows = enclose_regions(read_trajectory(path)) if is_vots else read_boxes(path)
    if not is_vots and np.isnan(rows[sequence.length :]).all():  # a spreadsheet's empty rows
        rows = rows[: sequence.length]
    start = _first_row(len(rows), sequence)
    if start is None:
        raise InputError(f"{path} has {len(rows)} boxes for {sequence.length} frames")
    kept = slice(max(start, 0), start + sequence.length)
    skipped = max(-start, 0)
    if is_vots:
        rows[kept.start] = sequence.boxes[skipped]
    _check_convention(path, rows[kept], sequence.boxes[skipped])
    run = Run.of_boxes(sequence.boxes, np.concatenate([sequence.boxes[:skipped], rows[kept]]))
    run.seconds = np.concatenate([np.zeros(skipped), _read_seconds(path, len(rows))[kept]])
    if is_vots and not np.isnan(scores := read_property(path, "confidence", len(rows))[kept]).all():
        run.scores[skipped:] = np.nan_to_num(scores[1:])  # as in the toolkit, a missing one is 0
        run.lost = ~boxes.is_present(run.rows[1:])
    return _with_record(run, path)


def _read_seconds(path: Path, count: int) -> Floats:
    names = (f"{path.stem}_time.txt", f"times/{path.stem}_time.txt", f"{path.parent.name}_time.txt")
    file = next(filter(Path.is_file, (path.parent / name for name in names)), None)
    seconds = np.array([np.mean(row) for _, row in read_rows(file)] if file else [])
    return seconds if len(seconds) == count else read_property(path, "time", count)


def _with_record(run: Run, path: Path) -> Run:
    """With the times and scores that sotkit has stored beside these very boxes, if it has."""
    with suppress(OSError, ValueError, LookupError, TypeError):  # none, or damaged
        record = json.loads(read_text(path.parent / RECORDS / f"{path.stem}.json"))
        seconds, scores, lost = (np.array(record[key], float) for key in ("seconds", "scores", "lost"))
        if (record["format"], record["boxes"], len(seconds)) == (RECORD_FORMAT, sha256(path), len(run.rows)):
            return replace(run, seconds=seconds, scores=scores, lost=lost > 0, crowded=bool(record.get("crowded")))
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
