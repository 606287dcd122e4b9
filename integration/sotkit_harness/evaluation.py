"""Running trackers over annotated sequences."""

import json
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any, Protocol

import numpy as np
from tqdm import tqdm

from sotkit import Frame, InputError, Tracker
from sotkit.core import boxes
from sotkit.core.boxes import Floats
from sotkit.core.files import read_text, write_text
from sotkit.core.frames import Pixels
from sotkit.data.annotations import format_boxes
from sotkit.data.sequences import AnnotatedSequence, find_sequences
from sotkit_harness import metrics
from sotkit_harness.report import html_report

SCORES_FORMAT = 1
_HELD_ABOVE = 0.5  # IoU
_CHUNK_BYTES = 64 * 2**20


class Follower(Protocol):
    """The part of a tracker that evaluation needs."""

    def init(self, image: Pixels, box: Floats, /) -> None: ...
    def update(self, image: Pixels, /) -> Floats: ...


@dataclass
class Run:
    """One tracker's pass over one sequence."""

    truth: Floats
    rows: list[Floats] = field(default_factory=list)
    scores: list[float] = field(default_factory=list)  # from the second frame on, as is `lost`
    lost: list[bool] = field(default_factory=list)
    init_seconds: float = 0.0
    update_seconds: float = 0.0

    @property
    def boxes(self) -> Floats:
        return np.round(self.rows, 3)  # as stored, so that the files give the same scores

    @property
    def auc(self) -> float:
        return metrics.success_auc(self.boxes, self.truth)


def read_benchmark(root: Path) -> list[AnnotatedSequence]:
    if not root.is_dir():
        raise InputError(f"{root} is not a folder")
    if not (sequences := find_sequences(root)):
        raise InputError(f"no sequences in {root}: each needs a folder with img/ and groundtruth_rect.txt")
    name, count = Counter(sequence.name for sequence in sequences).most_common(1)[0]
    if count > 1:
        raise InputError(f"{root} holds {count} sequences called {name}")
    for sequence in sequences:
        if not boxes.is_present(sequence.boxes[0]):
            raise InputError(f"sequence {sequence.name} has no box in its first frame")
    return sequences


def progress_bar(sequences: Sequence[AnnotatedSequence]) -> "tqdm[Any]":
    return tqdm(total=sum(len(sequence.frames) for sequence in sequences), unit="frame", leave=False, disable=None)


def run_sequence(
    trackers: Mapping[str, Follower], sequence: AnnotatedSequence, progress: "tqdm[Any]"
) -> dict[str, Run]:
    """Frames are decoded once. Trackers take turns on stretches of them, so that each runs with warm caches."""
    runs = {name: Run(sequence.boxes) for name in trackers}
    try:
        for chunk in _decoded_chunks(sequence.frames):
            for name, tracker in trackers.items():
                run = runs[name]
                for pixels in chunk:
                    # A peer's colour order is not part of its time.
                    image = np.ascontiguousarray(pixels[..., ::-1]) if getattr(tracker, "takes_bgr", False) else pixels
                    started = time.perf_counter()
                    if run.rows:
                        run.rows.append(tracker.update(image))
                        run.update_seconds += time.perf_counter() - started
                        if isinstance(tracker, Tracker):
                            run.scores.append(tracker.score)
                            run.lost.append(tracker.lost)
                    else:
                        tracker.init(image, sequence.boxes[0])
                        run.init_seconds = time.perf_counter() - started
                        run.rows.append(sequence.boxes[0])
            progress.update(len(chunk))
    except InputError as error:
        raise InputError(f"sequence {sequence.name}: {error}") from error
    return runs


def _decoded_chunks(files: Sequence[Path]) -> Iterator[list[Pixels]]:
    chunk: list[Pixels] = []
    for number, file in enumerate(files, 1):
        chunk.append(Frame(file).pixels())
        if len(chunk) * chunk[0].nbytes >= _CHUNK_BYTES or number == len(files):
            yield chunk
            chunk = []


def summarise(runs: Sequence[Run]) -> dict[str, float]:
    updates, seconds = sum(len(run.rows) - 1 for run in runs), sum(run.update_seconds for run in runs)
    return {
        "auc": fmean(run.auc for run in runs),
        "precision": fmean(metrics.precision(run.boxes, run.truth) for run in runs),
        "fps": updates / seconds if updates else 0.0,
    }


def summarise_absence(runs: Sequence[Run]) -> dict[str, dict[str, float]]:
    """The long-term scores, if the annotations mark any frame as without the target."""
    present = boxes.is_present(truth := np.concatenate([run.truth[1:] for run in runs]))
    if present.all():
        return {}
    scored = [metrics.Scored(run.boxes[1:], np.array(run.scores), run.truth[1:]) for run in runs]
    held = present & (boxes.overlap(np.concatenate([item.results for item in scored]), truth) > _HELD_ABOVE)
    lost = np.concatenate([run.lost for run in runs])
    extra = {
        "presence_auc": metrics.presence_auc(np.concatenate([item.scores for item in scored]), present),
        "lost_while_held": float(lost[held].sum() / max(held.sum(), 1)),
    }
    return {"long_term": metrics.long_term(scored) | extra}


def evaluate(root: Path, trackers: Sequence[Tracker], out: Path) -> dict[str, Any]:
    """Write each tracker's boxes, then scores.json and report.html. Returns the scores."""
    sequences, named = read_benchmark(root), {tracker.name: tracker for tracker in trackers}
    out.mkdir(parents=True, exist_ok=True)
    runs: dict[str, dict[str, Run]] = {name: {} for name in named}
    with progress_bar(sequences) as progress:
        for sequence in sequences:
            for name, run in run_sequence(named, sequence, progress).items():
                write_text(out / name / f"{sequence.name}.txt", format_boxes(run.boxes))
                runs[name][sequence.name] = run
    entries = {
        name: summarise(list(runs[name].values()))
        | summarise_absence(list(runs[name].values()))
        | {"settings": tracker.fingerprint(), "sequences": {key: summarise([run]) for key, run in runs[name].items()}}
        for name, tracker in named.items()
    }
    entries = _earlier_entries(out / "scores.json", [sequence.name for sequence in sequences], root) | entries
    scores = {"format": SCORES_FORMAT, "dataset": root.resolve().name, "rule": metrics.RULE, "trackers": entries}
    write_text(out / "scores.json", json.dumps(scores, indent=1, default=str) + "\n")
    write_text(out / "report.html", html_report(scores))
    return scores


def _earlier_entries(path: Path, sequence_names: list[str], root: Path) -> dict[str, Any]:
    """The trackers that an earlier run scored on the same sequences stay in the comparison."""
    with suppress(ValueError, LookupError, TypeError, AttributeError):  # no file, or not one of ours
        scores = json.loads(read_text(path))
        if (scores["format"], scores["dataset"]) == (SCORES_FORMAT, root.resolve().name):
            return {
                name: entry for name, entry in scores["trackers"].items() if list(entry["sequences"]) == sequence_names
            }
    return {}
