"""What `ablate`, `cutaway` and `corrections` share: their sequences, their workers and their output."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
from tqdm import tqdm

from sotkit import InputError, Tracker
from sotkit.core.boxes import Floats
from sotkit.data.sequences import AnnotatedSequence
from sotkit_harness.evaluation.selection import DataSet
from sotkit_harness.evaluation.statistics import mean_interval
from sotkit_harness.execution.parallel import Failure, Parallelism, Workers
from sotkit_harness.execution.tracker_specs import Identity, TrackerSpec, identify
from sotkit_harness.reports.publishing import publishing
from sotkit_harness.reports.tables import Column, Number, Table

Case = TypeVar("Case")
Result = TypeVar("Result")
Trackers = dict[str, Tracker]  # by label

FINDINGS_FORMAT = 1
_PASSES = 4  # over each sequence, roughly; it decides how many jobs are worth starting


class Findings(NamedTuple):
    table: Table
    sequences: Sequence[AnnotatedSequence]  # those that were used
    figures: Sequence[Any]  # for each of them


@dataclass(frozen=True)
class Study:
    data: Sequence[DataSet]
    trackers: dict[TrackerSpec, Identity]
    workers: Workers

    @property
    def labels(self) -> list[str]:
        return [identity.name for identity in self.trackers.values()]

    @property
    def sequences(self) -> list[AnnotatedSequence]:
        return [sequence for item in self.data for sequence in item.sequences]

    def run(self, function: Callable[[Trackers, Case], Result], cases: Sequence[Case]) -> list[Result]:
        """The result for each case, in their order. `function` runs on a worker, and gets that worker's trackers."""
        finished = self.workers.run(partial(_with_trackers, function, self.trackers), enumerate(cases))
        results = {}
        for (index, _), result in tqdm(finished, total=len(cases), unit="sequence", leave=False, disable=None):
            if isinstance(result, Failure):
                raise InputError(result.message)
            results[index] = result
        return [results[index] for index in range(len(cases))]

    def mean_columns(self, aucs: Sequence[Floats]) -> Iterator[Column]:
        """The mean on each data set and on all. `aucs` has, for each row, a figure per sequence."""
        ends = np.cumsum([len(item.sequences) for item in self.data])
        for item, part in zip(self.data, np.split(np.array(aucs), ends[:-1], axis=1), strict=True):
            yield Column(item.name, [Number(float(row.mean())) for row in part])
        yield Column("all", [Number(float(row.mean())) for row in aucs])


def interval_column(title: str, aucs: Sequence[Floats]) -> Column:
    return Column(f"{title}, 95% interval", [Number(interval=mean_interval(row)) for row in aucs])


def _with_trackers(
    function: Callable[[Trackers, Case], Result], trackers: dict[TrackerSpec, Identity], task: tuple[int, Case]
) -> Result:
    return function({identity.name: spec.verified(identity) for spec, identity in trackers.items()}, task[1])


def conduct(
    name: str,
    find: Callable[[Study], Findings],
    data: Sequence[DataSet],
    specs: Sequence[TrackerSpec],
    parallelism: Parallelism,
    out: Path | None,
) -> Table:
    """With `out`, the table is also written there as NAME.tex and NAME.csv, and the sequences' figures as NAME.json."""
    lengths = [sequence.length for item in data for sequence in item.sequences]
    files = [f"{name}.{kind}" for kind in ("tex", "csv", "json")]
    with (
        publishing(out, files) if out else nullcontext() as draft,
        parallelism.workers(_PASSES * len(specs) * sum(lengths), len(lengths)) as workers,
    ):
        study = Study(data, identify(workers, specs), workers)
        findings = find(study)
        if draft:
            draft.add_table(name, findings.table)
            draft.add_text(f"{name}.json", json.dumps(_record(study, findings), indent=1, default=str) + "\n")
    return findings.table


def _record(study: Study, findings: Findings) -> dict[str, Any]:
    homes = {id(sequence): item.name for item in study.data for sequence in item.sequences}
    return {
        "format": FINDINGS_FORMAT,
        "trackers": {identity.name: identity.settings for identity in study.trackers.values()},
        "sequences": [
            {"dataset": homes[id(sequence)], "sequence": sequence.name, "figures": figures}
            for sequence, figures in zip(findings.sequences, findings.figures, strict=True)
        ],
    }
