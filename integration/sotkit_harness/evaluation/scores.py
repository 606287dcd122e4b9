"""From a tracker's runs to its entry in scores.json."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np

from sotkit.core import boxes
from sotkit.core.boxes import Floats
from sotkit_harness import metrics
from sotkit_harness.evaluation.failures import Trace
from sotkit_harness.evaluation.rules import Rule, Tally, combined
from sotkit_harness.execution.passes import Pass
from sotkit_harness.execution.running import Run


@dataclass(frozen=True)
class Entrant:
    runs: Mapping[str, Sequence[Run]]  # by sequence: one from each start, or GOT-10k's repetitions
    facts: Mapping[str, Any]  # for scores.json, beside what the runs give


def summarise(runs: Sequence[Run]) -> dict[str, float]:
    """By the OTB rule."""
    return {
        "auc": fmean(run.auc for run in runs),
        "precision": fmean(metrics.precision(run.boxes, run.truth) for run in runs),
        "fps": 0.0,
    } | _speed(runs)


def _speed(runs: Sequence[Run]) -> dict[str, float]:
    updates, seconds = sum(len(run.rows) - 1 for run in runs), sum(run.update_seconds for run in runs)
    if not np.isfinite(seconds) or any(run.crowded for run in runs):
        return {}
    return {"fps": updates / seconds if seconds > 0 else 0.0}


def score(entrant: Entrant, judges: Sequence[Rule]) -> tuple[dict[str, Any], dict[str, Trace]]:
    """A tracker's entry in scores.json, and its course on each sequence."""
    tallies, by_sequence, traces, first_runs, first_measures = [], {}, {}, [], []
    by_attribute: dict[str, list[Tally]] = {}
    for judge in judges:
        name = judge.sequence.name
        runs = entrant.runs[name]
        answers = [judge.answers(run.boxes if "digest" in entrant.facts else run.rows, run.lost) for run in runs]
        measures = [_measures(judge, run.start, rows) for run, rows in zip(runs, answers, strict=True)]
        tallies.append(tally := _tally(judge, measures))
        by_sequence[name] = tally.scores | _speed(runs)
        for attribute, frames in judge.sequence.attributes.items():
            if np.any(frames):
                part = tally if frames is True else _tally(judge, [item[frames] for item in measures])
                by_attribute.setdefault(attribute, []).append(part)
        traces[name] = Trace(runs[0].rows, measures[0][:, 0], tally.weight)
        first_runs.append(runs[0])
        first_measures.append(measures[0])

    total, headline = combined(tallies), next(iter(judges[0].columns))
    entry = {**entrant.facts, **total.scores, **_speed(first_runs)}
    entry["interval"] = metrics.interval(*np.transpose([(item.scores[headline], item.weight) for item in tallies]))
    has_absence = not all(boxes.is_present(run.truth).all() for run in first_runs)
    if has_absence and not any(np.isnan(run.scores).any() for run in first_runs):
        entry["long_term"] = judges[0].long_term(first_runs, first_measures)
    entry["attributes"] = {key: _attribute_entry(parts) for key, parts in by_attribute.items()}
    entry["curves"] = {key: curve.tolist() for key, curve in total.curves.items()}
    return entry | {"sequences": by_sequence}, traces


def _attribute_entry(tallies: Sequence[Tally]) -> dict[str, Any]:
    total = combined(tallies)
    curves = {key: curve.round(5).tolist() for key, curve in total.curves.items()}
    return {**total.scores, "count": len(tallies), "curves": curves}


def _measures(judge: Rule, start: int, rows: Floats) -> Floats:
    """For all frames of the sequence. Those that a later start does not reach do not count."""
    if not start:
        return judge.measure(rows)
    frames, placed = list(Pass(judge.sequence, start).order), judge.sequence.boxes.copy()
    placed[frames] = rows
    measures, counted = judge.measure(placed), np.isin(np.arange(len(placed)), frames)
    # A rule takes the sequence's first box as given. The start counts or not as that one does.
    counted[start], counted[0] = not np.isnan(measures[0, 0]), False
    return np.where(counted[:, None], measures, np.nan)


def _tally(judge: Rule, repetitions: Sequence[Floats]) -> Tally:
    tally = combined([judge.tally(measures) for measures in repetitions])
    return tally._replace(weight=tally.weight / len(repetitions))
