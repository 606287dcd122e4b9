"""The whole benchmark, from a data set to robustness.json and robustness.html."""

import json
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from sotkit.core.boxes import Floats
from sotkit.core.files import exclusive, write_text
from sotkit.data.corruptions import GROUPS, Corruption, library_version
from sotkit_harness.evaluation.rules import Rule
from sotkit_harness.evaluation.statistics import mean_interval
from sotkit_harness.execution.parallel import Parallelism
from sotkit_harness.execution.tracker_specs import TrackerSpec
from sotkit_harness.reports.replaceable import check_replaceable
from sotkit_harness.studies.robustness import entrants
from sotkit_harness.studies.robustness.footage import Footage
from sotkit_harness.studies.robustness.levels import intervals
from sotkit_harness.studies.robustness.report import html_report, sample_frames
from sotkit_harness.studies.robustness.runs import Condition, Store, run_missing

SCORES_FORMAT = 1
ROBUSTNESS_FILE, _PAGE = "robustness.json", "robustness.html"


def run_benchmark(
    dataset: str,
    sequences: Sequence[Footage],
    corruptions: Sequence[Corruption],
    specs: Sequence[TrackerSpec],
    peer_folder: Path | None,
    out: Path,
    parallelism: Parallelism,
    force: bool = False,
) -> dict[str, Any]:
    """Run what `out` does not hold yet, and write the scores and the report. Returns the scores."""
    with exclusive(out):
        check_replaceable(out / ROBUSTNESS_FILE, out / _PAGE)
        library, store = library_version(), Store(out / "runs", sequences)
        peers = [entrants.nanotrack(peer_folder)] if peer_folder else []
        passes = sum(footage.sequence.length for footage in sequences) * (1 + len(corruptions))
        names = list(dict.fromkeys(corruption.name for corruption in corruptions))
        with parallelism.workers(passes * (1 + len(specs)), len(sequences) * (1 + len(names))) as workers:
            everyone = entrants.trackers(workers, specs) + peers
            run_missing(workers, store, everyone, sequences, corruptions, force)
            samples = sample_frames(workers, sequences[0], corruptions)
        entries = {
            entrant.name: {
                "settings": entrant.settings,
                "origin": entrant.origin,
                "family": entrant.family,
                "training_resembles": entrant.resembles,
            }
            | score(partial(store.boxes, entrant), sequences, corruptions)
            for entrant in everyone
        }
        entries[entrants.STILL] = {"settings": {}, "training_resembles": ()} | score(_still, sequences, corruptions)
        scores = {
            "format": SCORES_FORMAT,
            "dataset": dataset,
            "rule": Rule.text,
            "library": f"imagecorruptions-imaug {library}",
            "sequences": {item.name: {"frames": item.sequence.length, "scale": item.scale} for item in sequences},
            "corruptions": names,
            "severities": sorted({corruption.severity for corruption in corruptions}),
            "trackers": entries,
        }
        write_text(out / ROBUSTNESS_FILE, json.dumps(scores, indent=1, default=str) + "\n")
        write_text(out / _PAGE, html_report(scores, samples))
    return scores


def _still(footage: Footage, condition: Condition) -> Floats:
    return np.tile(footage.sequence.boxes[0], (footage.sequence.length, 1))


def score(
    boxes: Callable[[Footage, Condition], Floats], sequences: Sequence[Footage], corruptions: Sequence[Corruption]
) -> dict[str, Any]:
    """Success curves are averaged over the sequences, then within each group, then over the groups."""

    def under(condition: Condition) -> dict[str, Any]:
        curves = {item.name: _success_curve(item, boxes(item, condition)) for item in sequences}
        return _mean(list(curves.values())) | {"sequences": {name: curve.mean() for name, curve in curves.items()}}

    def aucs(entry: dict[str, Any]) -> Floats:
        return np.array(list(entry["sequences"].values()))

    clean, severities = under(None), {}
    for severity in sorted({corruption.severity for corruption in corruptions}):
        single = {item.name: under(item) for item in corruptions if item.severity == severity}
        groups = {
            group: _mean(curves)
            for group, names in GROUPS.items()
            if (curves := [single[name]["curve"] for name in names if name in single])
        }
        level = _mean([entry["curve"] for entry in groups.values()])
        drop = round(1 - level["auc"] / clean["auc"], 12) + 0.0  # no -0; the given first box keeps the AUC above 0
        level |= intervals(aucs(clean), {name: aucs(entry) for name, entry in single.items()})
        severities[str(severity)] = level | {"drop": drop, "groups": groups, "corruptions": single}
    return {"clean": clean | {"interval": mean_interval(aucs(clean))}, "severities": severities}


def _success_curve(footage: Footage, boxes: Floats) -> Floats:
    rule = Rule(footage.sequence)
    return rule.tally(rule.measure(boxes)).curves["success"]


def _mean(curves: Sequence[Floats]) -> dict[str, Any]:
    curve = np.mean(curves, axis=0)
    return {"auc": float(curve.mean()), "curve": curve.tolist()}
