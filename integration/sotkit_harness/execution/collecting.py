"""Getting each tracker's run of each pass: from the disk, or from the workers."""

import logging
import random
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, closing
from dataclasses import dataclass, replace
from math import prod
from pathlib import Path

import numpy as np
from tqdm import tqdm

from sotkit import InputError
from sotkit.core.files import exclusive
from sotkit_harness.execution.parallel import Failure, Parallelism, Workers
from sotkit_harness.execution.passes import Pass
from sotkit_harness.execution.running import Run, run_frames
from sotkit_harness.execution.stored_runs import EARLIER, StoredRuns, check_folder
from sotkit_harness.execution.tracker_specs import Identity, TrackerSpec, identify
from sotkit_harness.media.read_ahead import read_ahead

_log = logging.getLogger(__name__)

# The sample that is timed alone: the first frames of some passes, for a share of the time that the rest took.
_SAMPLE_FRAMES, _FEWEST_SAMPLES, _SAMPLE_SHARE, _SAMPLE_SECONDS = 100, 3, 0.03, 1.0


@dataclass(frozen=True)
class _Task:
    course: Pass
    trackers: Mapping[TrackerSpec, Identity]
    reads_ahead: bool = False

    def parts(self) -> list["_Task"]:
        return [replace(self, trackers=dict([item])) for item in self.trackers.items()]


class Collected:
    """Trackers' runs in `out`, which the caller holds. It begins with the stored ones that are still good."""

    def __init__(
        self, workers: Workers, passes: Sequence[Pass], specs: Sequence[TrackerSpec], out: Path, force: bool = False
    ) -> None:
        self._workers, self._out = workers, out
        self._passes = sorted(passes, key=lambda course: -len(course.order))
        self._stores = {course.name: StoredRuns(course) for course in passes}
        self._trackers = identify(workers, specs)
        self._seconds = 0.0
        self.identities = list(self._trackers.values())
        self.runs: dict[str, dict[str, Run]] = {}  # by tracker, then by pass
        self.failed: dict[str, str] = {}  # by sequence
        for tracker in self.identities:
            check_folder(folder := out / tracker.name)
            stores = {} if force else self._stores
            stored = {name: store.reusable(folder, tracker.digest) for name, store in stores.items()}
            self.runs[tracker.name] = {name: run for name, run in stored.items() if run}

    def announce(self, compared: Collection[Path] = ()) -> None:
        """Say what is reused and what is replaced. Nothing is replaced in the `compared` folders."""
        for name, runs in self.runs.items():
            folder = self._out / name
            stale = sum(store.boxes_file(folder).exists() for store in self._stores.values()) - len(runs)
            if stale and folder.resolve() in compared:
                raise InputError(f"new results would replace the compared ones in {folder}; give another --out")
            if stale:
                _log.info(
                    f"{name}: reusing {len(runs)} stored results; {stale} are not known to be of this tracker and "
                    f"these frames, and are run again. The old ones are kept in {folder / EARLIER}"
                )
            elif runs:
                _log.info("%s: reusing %d stored results", name, len(runs))

    def run_missing(self) -> None:
        tasks, started = list(self._tasks()), time.monotonic()
        total = sum(len(task.course.order) * len(task.trackers) for task in tasks)
        with tqdm(total=total, unit="frame", leave=False, disable=None) as progress:
            for task, result in self._workers.run_divisible(_track, tasks, _Task.parts):
                if isinstance(result, Failure):
                    self._note_failure(task, result)
                    progress.set_postfix(failed=len(self.failed))
                else:
                    for tracker, run in zip(task.trackers.values(), result, strict=True):
                        run.crowded = self._workers.is_concurrent and len(tasks) > 1
                        self._stores[task.course.name].save(self._out / tracker.name, tracker.digest, run)
                        self.runs[tracker.name][task.course.name] = run
                progress.update(len(task.course.order) * len(task.trackers))
        self._seconds = time.monotonic() - started

    def _tasks(self) -> Iterator[_Task]:
        for course in self._passes:
            if wanted := {key: item for key, item in self._trackers.items() if course.name not in self.runs[item.name]}:
                yield _Task(course, wanted, self._workers.reads_ahead)

    def _note_failure(self, task: _Task, failure: Failure) -> None:
        (tracker,), course = task.trackers.values(), task.course
        start = f" from frame {course.start + 1}" if course.start else ""
        name = course.sequence.name
        self.failed.setdefault(name, f"{tracker.name} on {name}{start}: {failure.message}")

    def correct_times(self) -> None:
        """Jobs slow each other down. Scale their times to those of a sample that is run with the others at rest."""
        for spec, tracker in self._trackers.items():
            crowded = {name: run for name, run in self.runs[tracker.name].items() if run.crowded}
            if crowded and (factor := self._time_alone(spec, crowded)):
                for name, run in crowded.items():
                    run.seconds, run.crowded = run.seconds * factor, False
                    self._stores[name].save_record(self._out / tracker.name, tracker.digest, run)

    def _time_alone(self, spec: TrackerSpec, crowded: Mapping[str, Run]) -> float | None:
        """As a share of the time in the crowd."""
        passes = [course for course in self._passes if course.name in crowded and len(course.order) > 1]
        random.Random(0).shuffle(passes)
        deadline = time.monotonic() + max(_SAMPLE_SECONDS, _SAMPLE_SHARE * self._seconds) / len(self._trackers)
        alone, together = [], []
        for course in sorted(passes, key=lambda course: course.start > 0):  # a video is slow to reach a later start
            task = _Task(replace(course, limit=_SAMPLE_FRAMES), {spec: self._trackers[spec]})
            ((_, result),) = self._workers.run(_track, [task])
            if not isinstance(result, Failure):
                alone.append(result[0].seconds[1:])
                together.append(crowded[course.name].seconds[1:_SAMPLE_FRAMES])
            if len(alone) >= _FEWEST_SAMPLES and time.monotonic() > deadline:
                break
        if not alone:
            return None
        # The crowd thins out towards the end, so the first frames may have been slowed more than the rest.
        overall = np.concatenate([run.seconds[1:] for run in crowded.values()]).mean()
        return min(float(np.concatenate(alone).mean() / min(np.concatenate(together).mean(), overall)), 1.0)


def workers_for(parallelism: Parallelism, passes: Sequence[Pass], repeats: int) -> AbstractContextManager[Workers]:
    return parallelism.workers(repeats * sum(len(course.order) for course in passes), len(passes))


def collect(
    passes: Sequence[Pass],
    specs: Sequence[TrackerSpec],
    out: Path,
    parallelism: Parallelism,
    force: bool = False,
    compared: Collection[Path] = (),
) -> Collected:
    """Each tracker's run of each pass, with the times of a single job: from `out`, or made now and stored there."""
    with exclusive(out), workers_for(parallelism, passes, len(specs)) as workers:
        collected = Collected(workers, passes, specs, out, force)
        collected.announce(compared)
        collected.run_missing()
        collected.correct_times()
    return collected


def _track(task: _Task) -> list[Run]:
    course, trackers = task.course, [spec.verified(identity) for spec, identity in task.trackers.items()]
    with ExitStack() as stack:
        frames = course.pictures()
        if task.reads_ahead:
            frames = stack.enter_context(closing(read_ahead(frames, lambda pixels: prod(pixels.shape[:2]))))
        runs = run_frames(trackers, course.truth, len(course.order), frames)
    return [replace(run, start=course.start) for run in runs]
