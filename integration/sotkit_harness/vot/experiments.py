"""Experiment classes that run on vot-toolkit 0.9.0, with any tracker. The protocols and result files stay its own."""
# mypy: allow-subclassing-any

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from trax import TraxException
from vot.dataset.proxy import FrameMapSequence, ProxySequence
from vot.experiment import Experiment, multirun, multistart, transformer
from vot.region import Special
from vot.tracker import (
    ObjectQuery,
    ObjectStatus,
    OnlineTrackerRuntime,
    RealtimeTrackerRuntime,
    TrackerException,
    Trajectory,
)

from sotkit_harness.adapters.editions import claim
from sotkit_harness.vot import ABSENCE_PROPERTY, SERVER

_LONG_TERM = ("longterm", "redetection")  # what the official stacks call these experiments
_EDITION = "_sotkit_edition"  # on a tracker of ours, once its result folder is claimed
Reply = tuple[Any, float]  # objects, seconds


class _Relay(OnlineTrackerRuntime):
    """Stands between parts of the toolkit that disagree on whether objects come as None, singly or in a list."""

    def __init__(self, runtime: Any, singly: bool = False, properties: dict[str, str] | None = None) -> None:
        super().__init__(runtime.tracker)
        self._inner, self._singly, self._properties = runtime, singly, properties or {}
        self._started = False

    @property
    def multiobject(self) -> bool:
        return bool(self._inner.multiobject)

    def stop(self) -> None:
        self._inner.stop()

    def restart(self) -> None:
        self._inner.restart()

    def initialize(self, frame: Any, new: Any = None) -> Reply:
        self._started = bool(new)  # TraX cannot start without an object, so it waits for the first
        return self._send(self._inner.initialize, frame, new) if self._started else ([], 0.0)

    def update(self, frame: Any, new: Any = None) -> Reply:
        return self._send(self._inner.update, frame, new) if self._started else self.initialize(frame, new)

    def run(self, frames: Any, queries: Any) -> Any:
        result = super().run(frames, queries)
        for answers, query in zip(result.objects, queries, strict=True):  # a late object's given region is no answer
            answers[query.offset] = answers[query.offset]._replace(region=Special(Trajectory.INITIALIZATION))
        return result

    def _send(self, call: Callable[[Any, Any], Reply], frame: Any, new: Any) -> Reply:
        listed = [new] if isinstance(new, ObjectStatus) else new or []
        objects, seconds = call(frame, [ObjectStatus(region, given | self._properties) for region, given in listed])
        if (claimed := getattr(self.tracker, _EDITION, None)) and _edition(self._inner) not in (claimed, None):
            raise TrackerException("its weights or code changed during the run; evaluate again", tracker=self.tracker)
        return objects[0] if self._singly else objects, seconds


def _edition(runtime: Any) -> str | None:
    """As our server gave it when it connected. None for a runtime that only wraps another."""
    process = getattr(runtime, "_process", None)
    return process._client.tracker_name if process else None


def _ask_edition(tracker: Any) -> str:
    """The server may run in another Python than the toolkit, so only it knows."""
    with tracker.runtime() as runtime:
        try:
            runtime._connect()
        except TraxException as error:
            runtime._error(error)
        return str(_edition(runtime))


class _Repaired(Experiment):
    _reports_absence = False
    _answers_singly = False

    def _get_runtime(self, tracker: Any, sequence: Any, multiobject: bool = False) -> Any:
        runtime = super()._get_runtime(tracker, sequence, multiobject)
        if isinstance(runtime, RealtimeTrackerRuntime):
            runtime._runtime = _Relay(runtime._runtime)
        elif not isinstance(runtime, OnlineTrackerRuntime):
            return runtime
        asks = self._reports_absence and tracker.describe()["command"] == SERVER
        return _Relay(runtime, self._answers_singly, {ABSENCE_PROPERTY: "1"} if asks else {})

    def execute(self, tracker: Any, sequence: Any, force: bool = False, callback: Any = None) -> None:
        replaces = force
        if tracker.describe()["command"] == SERVER and not hasattr(tracker, _EDITION):
            setattr(tracker, _EDITION, edition := _ask_edition(tracker))
            replaces |= claim(Path((tracker.storage or self.storage).base, "results", tracker.reference), edition)
        if replaces:  # or `vot analysis` would go on showing the old results' scores
            shutil.rmtree(Path(self.storage.base, "cache", "analysis"), ignore_errors=True)
        self._run(tracker, sequence, force, callback)

    def _run(self, tracker: Any, sequence: Any, force: bool, callback: Any) -> None:
        super().execute(tracker, sequence, force, callback)


class Unsupervised(_Repaired, multirun.UnsupervisedExperiment):
    @property
    def _reports_absence(self) -> bool:  # type: ignore[override]
        return bool(self.multiobject) or self.identifier in _LONG_TERM


class Supervised(_Repaired, multirun.SupervisedExperiment):
    _answers_singly = True


class MultiStart(_Repaired, multistart.MultiStartExperiment):
    def _run(self, tracker: Any, sequence: Any, force: bool, callback: Any) -> None:
        complete, _, results = self.scan(tracker, sequence)  # it also refuses a sequence without anchors
        if complete and not force:
            return
        forward, backward = multistart.find_anchors(sequence, self.anchor)
        frames = list(range(len(sequence)))
        passes = [frames[anchor:] for anchor in forward] + [frames[anchor::-1] for anchor in backward]
        with self._get_runtime(tracker, sequence) as runtime:
            for done, order in enumerate(passes, 1):
                name = f"{sequence.name}_{order[0]:08d}"
                if force or not Trajectory.exists(results, name):
                    _one_pass(runtime, FrameMapSequence(sequence, order)).write(results, name)
                if callback:
                    callback(done / len(passes))


def _one_pass(runtime: Any, sequence: Any) -> Any:
    (answers,), times = runtime.run(sequence, [ObjectQuery(sequence.groundtruth(0), {}, 0)])
    trajectory = Trajectory(len(sequence))
    for row, ((region, properties), seconds) in enumerate(zip(answers, times, strict=True)):
        trajectory.set(row, region if row else Special(Trajectory.INITIALIZATION), properties | {"time": seconds})
    return trajectory


class Redetection(transformer.Redetection):
    """The toolkit makes both pictures, but ends the sequence before the one where the target has moved."""

    def __call__(self, sequence: Any) -> list[Any]:
        (cut_short,) = super().__call__(sequence)
        pictures = ProxySequence(cut_short._source, sequence.name)  # it is named after its cache folder
        return [FrameMapSequence(pictures, [int(row >= self.initialization) for row in range(self.length)])]


def is_repaired(experiment: Any) -> bool:
    return isinstance(experiment, _Repaired)


def repair(experiment: Any, stock: type) -> None:
    """Turn an experiment that has just got its workspace into our subclass of `stock`."""
    experiment.__class__ = next(kind for kind in (Unsupervised, Supervised, MultiStart) if issubclass(kind, stock))
    for step in experiment.transformers:
        if type(step) is transformer.Redetection:
            step.__class__ = Redetection
        if step._cache is None:  # they are built before the experiment has a storage
            step._cache = experiment.storage.substorage("cache").substorage("transformer")
