"""Runs on disk: each sequence is stored as it finishes, and reused only for the same tracker on the same frames."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sotkit import InputError
from sotkit.core.files import read_text, sha256, stamp, write_text
from sotkit.data.annotations import format_boxes, read_boxes
from sotkit.data.sequences import AnnotatedSequence
from sotkit_harness.parallel import Failure, Parallelism
from sotkit_harness.running import Run, progress_bar, run_sequence
from sotkit_harness.tracker_specs import Identity, TrackerSpec, identify

RECORD_FORMAT = 1


class StoredRuns:
    """One sequence's boxes in trackers' folders. A record beside them says what made them."""

    def __init__(self, sequence: AnnotatedSequence) -> None:
        self._sequence = sequence
        files = [sequence.video] if sequence.video else sequence.frames
        self._input = stamp(files, sequence.boxes[0].tobytes() + str(sequence.length).encode())

    def boxes_file(self, folder: Path) -> Path:
        return folder / f"{self._sequence.name}.txt"

    def record_file(self, folder: Path) -> Path:
        return folder / ".records" / f"{self._sequence.name}.json"

    def _origin(self, folder: Path, tracker: str) -> dict[str, object]:
        boxes = sha256(self.boxes_file(folder))
        return {"format": RECORD_FORMAT, "tracker": tracker, "input": self._input, "boxes": boxes}

    def save(self, folder: Path, tracker: str, run: Run) -> None:
        if self.boxes_file(folder).resolve() == self._sequence.source.resolve():
            raise InputError(f"the results would overwrite {self._sequence.source}; choose another --out")
        write_text(self.boxes_file(folder), format_boxes(run.boxes))
        series = {"seconds": run.seconds.tolist(), "scores": run.scores.tolist(), "lost": run.lost.tolist()}
        write_text(self.record_file(folder), json.dumps(self._origin(folder, tracker) | series))

    def load(self, folder: Path, tracker: str) -> Run | None:
        with suppress(OSError, ValueError, LookupError, TypeError):  # none yet, or damaged
            record = json.loads(read_text(self.record_file(folder)))
            if all(record[key] == value for key, value in self._origin(folder, tracker).items()):
                seconds, scores, lost = (np.array(record[key], float) for key in ("seconds", "scores", "lost"))
                return Run(self._sequence.boxes, read_boxes(self.boxes_file(folder)), seconds, scores, lost > 0)
        return None


@dataclass(frozen=True)
class Collected:
    identities: list[Identity]
    runs: dict[str, dict[str, Run]]  # by tracker, then by sequence
    failed: dict[str, str]


@dataclass(frozen=True)
class _Task:
    sequence: AnnotatedSequence
    trackers: Mapping[TrackerSpec, Identity]


def collect(
    sequences: Sequence[AnnotatedSequence], specs: Sequence[TrackerSpec], out: Path, parallelism: Parallelism
) -> Collected:
    """Each tracker's run on each sequence: from `out`, or made now and stored there."""
    if not (specs and sequences):
        return Collected([], {}, {})
    stores = {sequence.name: StoredRuns(sequence) for sequence in sequences}
    with parallelism.workers(len(specs) * sum(item.length for item in sequences), len(sequences)) as workers:
        trackers = identify(workers, specs)
        out.mkdir(parents=True, exist_ok=True)
        runs: dict[str, dict[str, Run]] = {}
        for tracker in trackers.values():
            loaded = {name: store.load(out / tracker.name, tracker.digest) for name, store in stores.items()}
            runs[tracker.name] = kept = {name: run for name, run in loaded.items() if run}
            if present := sum(store.boxes_file(out / tracker.name).exists() for store in stores.values()):
                stale = (
                    f"; {present - len(kept)} are not known to be of this tracker and these frames, and are run again"
                )
                print(f"{tracker.name}: reusing {len(kept)} stored results{stale * (present > len(kept))}", flush=True)
        tasks = [
            _Task(sequence, wanted)
            for sequence in sorted(sequences, key=lambda item: -item.length)
            if (wanted := {spec: item for spec, item in trackers.items() if sequence.name not in runs[item.name]})
        ]
        failed = {}
        with progress_bar([task.sequence for task in tasks]) as progress:
            for task, result in workers.run(_track, tasks):
                name = task.sequence.name
                if isinstance(result, Failure):
                    failed[name] = result.message
                    progress.set_postfix(failed=len(failed))
                else:
                    for tracker in task.trackers.values():
                        stores[name].save(out / tracker.name, tracker.digest, result[tracker.name])
                        runs[tracker.name][name] = result[tracker.name]
                progress.update(task.sequence.length)
    return Collected(list(trackers.values()), runs, failed)


def _track(task: _Task) -> dict[str, Run]:
    trackers = {identity.name: spec.verified(identity) for spec, identity in task.trackers.items()}
    return run_sequence(trackers, task.sequence)
