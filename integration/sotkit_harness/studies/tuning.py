"""`sotkit tune`: a search for the settings that score best, which ends as a tracker folder."""

import json
import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from statistics import fmean
from typing import Annotated, Any

import optuna
from optuna.distributions import BaseDistribution, FloatDistribution, IntDistribution
from pydantic import TypeAdapter, ValidationError
from pydantic.fields import FieldInfo

from sotkit import InputError, Settings
from sotkit.core.errors import explain
from sotkit.core.files import exclusive, read_text, write_text
from sotkit.core.frame_files import list_visible
from sotkit.core.registry import Entry
from sotkit.core.settings import HARDWARE_SETTINGS
from sotkit.training.export import Export
from sotkit.training.recipe import Part
from sotkit_harness.evaluation.command import Judged, by_sequence
from sotkit_harness.evaluation.datasets import raise_failures
from sotkit_harness.evaluation.scores import Entrant, score
from sotkit_harness.execution.collecting import Collected, workers_for
from sotkit_harness.execution.parallel import Parallelism, Workers
from sotkit_harness.execution.passes import Pass
from sotkit_harness.execution.tracker_specs import TrackerSpec, identify

_log = logging.getLogger(__name__)

RECORD, RECORD_FORMAT = "tuning.json", 1


class _EditedError(InputError):
    """Trials of different code cannot be compared."""


@dataclass(frozen=True)
class _DataSet:
    judged: Judged
    passes: list[Pass]
    folder: Path  # for its runs

    def score(self, workers: Workers, spec: TrackerSpec) -> float:
        """The score that ranks trackers under its rule."""
        collected = Collected(workers, self.passes, [spec], self.folder)
        collected.run_missing()
        raise_failures(collected.failed)
        (tracker,), judges = collected.identities, self.judged.judges
        entrant = Entrant(by_sequence(self.passes, collected.runs[tracker.name]), {"digest": tracker.digest})
        return score(entrant, judges)[0][next(iter(judges[0].columns))]


def tune(
    roots: Sequence[Path],
    spec: TrackerSpec,
    ranges: Sequence[tuple[str, str, str]],
    trials: int,
    starts: int,
    out: Path,
    parallelism: Parallelism,
) -> str:
    """A stopped search resumes by going through its trials again: they are seeded, and their runs are stored."""
    entry = Entry(spec.reference)
    settings = entry.settings(**dict(spec.settings))
    space = _space(settings, ranges)
    data = [_read(root, starts, out / "runs" / str(number)) for number, root in enumerate(roots, 1)]
    request = {
        "tracker": entry.name,
        "settings": {key: value for key, value in spec.settings if key not in HARDWARE_SETTINGS},
        "vary": {key: [low, high] for key, low, high in ranges},
        "data": [root.resolve().name for root in roots],
        "starts": starts,
    }
    passes = [course for item in data for course in item.passes]
    with exclusive(out), workers_for(parallelism, passes, trials) as workers:
        earlier = _earlier_trials(out, request)
        if not earlier:
            _write_record(out, request, [])
        done: list[dict[str, Any]] = []
        for trial in islice(_search(workers, spec, settings, space, data), max(trials, earlier)):
            done.append(trial)
            _log.info("Trial %d: %s", len(done), _describe(trial))
            if len(done) == earlier or (len(done) > earlier and trial is _best(done)):
                changes = dict(spec.settings) | ({} if _best(done) is done[0] else _best(done)["settings"])
                Export(_part(entry, entry.settings(**changes)), [], frozenset()).write(out, {})
            if len(done) >= earlier:
                _write_record(out, request, done)
    return f"Best: {_describe(_best(done))}. Unchanged: {done[0]['score']:.4f}. Use it with: --tracker {out}"


def _search(
    workers: Workers, spec: TrackerSpec, own: Settings, space: dict[str, BaseDistribution], data: Sequence[_DataSet]
) -> Iterator[dict[str, Any]]:
    """Trials without end. The first is the unchanged tracker."""

    def outcome(changes: Mapping[str, float]) -> dict[str, Any]:
        settings = dict(spec.settings) | {key: str(value) for key, value in changes.items()}
        changed = replace(spec, settings=tuple(settings.items()))
        if identify(workers, [changed])[changed].code != code:
            raise _EditedError("the tracker's code was edited during the search; the same command starts it anew")
        scores = [item.score(workers, changed) for item in data]
        return {"score": fmean(scores), "scores": scores}

    code = identify(workers, [spec])[spec].code
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=own.seed % 2**32))
    values, result = {key: own.value_of(key) for key in space}, outcome({})
    with suppress(ValueError):  # the tracker's own values may lie outside the ranges
        study.add_trial(optuna.create_trial(params=values, distributions=space, value=result["score"]))
    while True:
        yield {"settings": values} | result
        trial = study.ask(space)
        try:
            values, result = trial.params, outcome(trial.params)
        except _EditedError:
            raise
        except InputError as error:
            values, result = trial.params, {"error": str(error)}
        study.tell(trial, result.get("score", 0.0))  # so it learns to avoid settings that fail


def _space(settings: Settings, ranges: Sequence[tuple[str, str, str]]) -> dict[str, BaseDistribution]:
    space: dict[str, BaseDistribution] = {}
    for key, *ends in ranges:
        holder, name = settings.holder_of(key)
        if name not in (fields := _numbers(holder)):
            raise InputError(f"cannot vary {key}; the settings that are numbers are {', '.join(fields)}")
        if key in space:
            raise InputError(f"--vary names {key} twice")
        allowed: Any = Annotated[fields[name].annotation, fields[name]]
        try:
            low, high = map(TypeAdapter(allowed).validate_python, ends)
        except ValidationError as error:
            raise InputError(f"bad range for {key}: {explain(error)}") from None
        if not 0 < high - low < float("inf"):
            raise InputError(f"bad range for {key}: give two finite numbers, the lower one first")
        space[key] = (IntDistribution if fields[name].annotation is int else FloatDistribution)(low, high)
    return space


def _numbers(settings: Settings) -> dict[str, FieldInfo]:
    return {
        key: field
        for key, field in type(settings).model_fields.items()
        if field.annotation in (int, float) and key not in HARDWARE_SETTINGS and not field.frozen
    }


def _read(root: Path, starts: int, folder: Path) -> _DataSet:
    raise_failures((judged := Judged.read(root)).failed)
    return _DataSet(judged, judged.passes(starts), folder)


def _earlier_trials(out: Path, request: Mapping[str, Any]) -> int:
    if not list_visible(out):
        return 0
    with suppress(ValueError, LookupError, TypeError):
        record = json.loads(read_text(out / RECORD))
        if record["format"] == RECORD_FORMAT and record["request"] == request:
            return len(record["trials"])
    raise InputError(f"{out} is not empty, and does not hold this same search; give a new folder")


def _write_record(out: Path, request: Mapping[str, Any], trials: Sequence[Mapping[str, Any]]) -> None:
    record = {"format": RECORD_FORMAT, "request": request, "trials": trials}
    write_text(out / RECORD, json.dumps(record, indent=1) + "\n")


def _best(trials: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """The first of equals, which may be the unchanged tracker."""
    return max(trials, key=lambda trial: trial.get("score", -1))


def _describe(trial: Mapping[str, Any]) -> str:
    settings = " ".join(f"{key}={value:.4g}" for key, value in trial["settings"].items())
    return f"{trial['score']:.4f} with {settings}" if "score" in trial else f"{settings} failed: {trial['error']}"


def _part(entry: Entry, settings: Settings) -> Part:
    experts = [
        _part(Entry(name), own)
        for name, (_, own) in zip(getattr(settings, "experts", ()), settings.of_experts(), strict=False)
    ]
    return Part(entry, settings, parts={"experts": experts} if experts else {})
