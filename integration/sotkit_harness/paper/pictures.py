"""Choosing the sequences and frames that a report shows, and finding their boxes."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from sotkit import InputError
from sotkit.core import boxes
from sotkit.data.sequences import AnnotatedSequence
from sotkit_harness.evaluation.compared import read_results
from sotkit_harness.evaluation.comparison import Comparison
from sotkit_harness.evaluation.selection import Selection
from sotkit_harness.paper.document import Document, file_stem
from sotkit_harness.reports.frames import Scene, frame_grid, write_video
from sotkit_harness.reports.lineup import Row

_SEQUENCES, _PANELS, _CLIP_FRAMES = 3, 4, 90  # where the user names none
MOST_PANELS = 120


def find_scenes(comparison: Comparison, folder: Path, root: Path | None, names: Sequence[str]) -> list[Scene]:
    """The named sequences, or else those on which the trackers differ most. A row shows its first run."""
    if not (root := root or comparison.scores.get("root")):
        raise InputError(f"the scores in {folder} do not say where their data set is; give it with --data")
    if not Path(root).exists():
        raise InputError(f"the data set {root} is not there; give its place with --data")
    if not names:
        scores = np.array([comparison.by_sequence(row) for row in comparison.rows])
        order = np.lexsort([scores.mean(axis=0), -scores.std(axis=0)])  # of equal ones, the hardest
        names = [comparison.sequences[index] for index in order[:_SEQUENCES]]
    subset = comparison.scores["subset"]
    (data,) = Selection("" if ", " in subset else subset, names).read(Path(root))
    sequences = sorted(data.sequences, key=lambda sequence: names.index(sequence.name))
    runs = [read_results(_results_folder(row, folder), sequences) for row in comparison.rows]
    return [Scene(item, comparison.rows, np.array([found[item.name][0].rows for found in runs])) for item in sequences]


def _results_folder(row: Row, folder: Path) -> Path:
    label, entry = next(iter(row.entries.items()))
    if not (place := Path(entry.get("results", folder / label))).is_dir():
        raise InputError(f"the boxes of {label} are no longer in {place}")
    return place


def add_pictures(document: Document, prefix: str, scenes: Sequence[Scene], shown: Mapping[str, Sequence[int]]) -> None:
    """A figure of all scenes, and a video of each. Only a sequence that was asked for is played whole."""
    strips = [(scene, _panels(scene.sequence, shown.get(scene.sequence.name, ()))) for scene in scenes]
    choice = "" if shown else " These are the sequences on which the trackers' scores differ most."
    document.add_plots(f"The trackers' boxes and the ground truth.{choice}", {f"{prefix}/frames": frame_grid(strips)})
    stems: list[str] = []
    for scene in scenes:
        stems.append(file_stem(scene.sequence.name, stems))
        indices = range(scene.sequence.length) if shown else _clip(scene)
        write_video(document.draft.path(f"{prefix}/videos/{stems[-1]}.mp4"), scene, indices)


def _panels(sequence: AnnotatedSequence, numbers: Sequence[int]) -> list[int]:
    """The indices of the frames with these numbers, or else of evenly spaced ones that show the target."""
    if outside := [number for number in numbers if not 1 <= number <= sequence.length]:
        raise InputError(f"{sequence.name} has no frame {outside[0]}; its frames count from 1 to {sequence.length}")
    if numbers:
        return sorted({number - 1 for number in numbers})
    present = np.flatnonzero(boxes.is_present(sequence.boxes))
    return sorted({int(present[(len(present) - 1) * part // _PANELS]) for part in range(1, _PANELS + 1)})


def _clip(scene: Scene) -> range:
    """The stretch in which the trackers part ways: their overlaps differ more in its second half than in its first."""
    length, half = scene.sequence.length, _CLIP_FRAMES // 2
    if length <= _CLIP_FRAMES:
        return range(length)
    spread = np.nan_to_num([boxes.overlap(rows, scene.sequence.boxes) for rows in scene.boxes]).std(axis=0)
    start = int(np.correlate(spread, np.repeat([-1, 1], half)).argmax())
    return range(start, start + _CLIP_FRAMES)
