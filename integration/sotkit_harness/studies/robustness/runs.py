"""Tracking on corrupted frames, and the stored boxes from which a stopped run resumes."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from tqdm import tqdm

from sotkit import InputError
from sotkit.core.boxes import Floats
from sotkit.core.code import installed_version
from sotkit.data.corruptions import Corruption, library_version
from sotkit_harness.evaluation.datasets import raise_failures
from sotkit_harness.execution.parallel import Failure, Workers
from sotkit_harness.execution.passes import Pass
from sotkit_harness.execution.running import Run, run_frames
from sotkit_harness.execution.stored_runs import StoredRuns
from sotkit_harness.studies.robustness.entrants import Entrant
from sotkit_harness.studies.robustness.footage import Footage

Condition = Corruption | None  # None is the clean frames

_KEPT_BYTES = 256 * 2**20  # a sequence up to this size is decoded once for all severities


class Store:
    """A folder of results, as `sotkit eval` writes them, for each condition and tracker."""

    def __init__(self, folder: Path, sequences: Sequence[Footage]) -> None:
        self._folder = folder
        self._runs = {footage.name: StoredRuns(Pass(footage.sequence)) for footage in sequences}
        self._libraries = [library_version(), *map(installed_version, ("scikit-image", "scipy", "numba"))]

    def _place(self, entrant: Entrant, footage: Footage, condition: Condition) -> tuple[Path, str]:
        origin = f"{entrant.digest} {condition!r} {self._libraries} {footage.origin}"
        return self._folder / footage.part / str(condition or "clean") / entrant.name, origin

    def load(self, entrant: Entrant, footage: Footage, condition: Condition) -> Run | None:
        return self._runs[footage.name].reusable(*self._place(entrant, footage, condition))

    def boxes(self, entrant: Entrant, footage: Footage, condition: Condition) -> Floats:
        if not (run := self._runs[footage.name].load(*self._place(entrant, footage, condition))):
            raise InputError(f"the results in {self._folder} changed during the run; run it again")
        return run.boxes

    def save(self, entrant: Entrant, footage: Footage, condition: Condition, run: Run) -> None:
        self._runs[footage.name].save(*self._place(entrant, footage, condition), run)


@dataclass(frozen=True)
class _Task:
    """One corruption on one sequence, with the trackers that lack each severity."""

    footage: Footage
    wanted: Mapping[Condition, Sequence[Entrant]]

    @property
    def frames(self) -> int:
        return self.footage.sequence.length * sum(map(len, self.wanted.values()))

    def parts(self) -> list["_Task"]:
        return [
            _Task(self.footage, {condition: [entrant]})
            for condition, entrants in self.wanted.items()
            for entrant in entrants
        ]


def run_missing(
    workers: Workers,
    store: Store,
    entrants: Sequence[Entrant],
    sequences: Sequence[Footage],
    corruptions: Sequence[Corruption],
    force: bool,
) -> None:
    """A task that fails does not stop the others."""

    def lacking(footage: Footage, condition: Condition) -> list[Entrant]:
        return [entrant for entrant in entrants if force or not store.load(entrant, footage, condition)]

    longest_first = sorted(sequences, key=lambda footage: -footage.sequence.length)
    tasks, failed = [task for footage in longest_first for task in _tasks(footage, corruptions, lacking)], {}
    total = sum(footage.sequence.length for footage in sequences) * (1 + len(corruptions)) * len(entrants)
    done = total - sum(task.frames for task in tasks)
    with tqdm(total=total, initial=done, unit="frame", smoothing=0, leave=False, disable=None) as progress:
        for task, result in workers.run_divisible(_run, tasks, _Task.parts):
            if isinstance(result, Failure):
                ((entrant,),) = task.wanted.values()
                failed[task.footage.name] = f"{entrant.name} on {task.footage.name}: {result.message}"
            else:
                for condition, wanted in task.wanted.items():
                    for entrant, run in zip(wanted, result[condition], strict=True):
                        run.crowded = workers.is_concurrent
                        store.save(entrant, task.footage, condition, run)
            progress.update(task.frames)
    raise_failures(failed, "some runs failed, and the others are kept: ")


def _tasks(
    footage: Footage, corruptions: Sequence[Corruption], lacking: Callable[[Footage, Condition], Sequence[Entrant]]
) -> Iterator[_Task]:
    for _, conditions in groupby([None, *corruptions], lambda condition: condition and condition.name):
        if wanted := {condition: entrants for condition in conditions if (entrants := lacking(footage, condition))}:
            yield _Task(footage, wanted)


def _run(task: _Task) -> dict[Condition, list[Run]]:
    from sotkit.features.devices import limited_threads

    footage, truth, results = task.footage, task.footage.sequence.boxes, {}
    with limited_threads(1):
        kept = list(footage.pictures()) if len(truth) * next(footage.pictures()).nbytes <= _KEPT_BYTES else None
        for condition, entrants in task.wanted.items():
            frames = footage.corrupted(kept or footage.pictures(), condition)
            results[condition] = run_frames([entrant.follower() for entrant in entrants], truth, len(truth), frames)
    return results
