"""Figures from the runs of `sotkit eval`, which stay in the work folder and are reused."""

import json
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sotkit.core import boxes
from sotkit.core.boxes import Floats
from sotkit.core.files import read_text
from sotkit.data.annotations import read_boxes
from sotkit_harness import metrics
from sotkit_harness.evaluation.datasets import read_benchmark

from .batch import Batch
from .results import AUC_GROUPS, PRECISION_GROUP, Figures, Row
from .session import Session

_OUT = "results"
_STARTS = "5"


class _Frames(NamedTuple):
    """Of one sequence, without its first."""

    group: str
    sequence: str
    present: NDArray[np.bool_]
    overlaps: Floats
    scores: Floats
    lost: NDArray[np.bool_]


def accuracy(session: Session, batch: Batch) -> Figures:
    return {variant: [_by_group(session, scores)] for variant, scores in _evaluate(session, batch).items()}


def starts(session: Session, batch: Batch) -> Figures:
    """The lead is that of the batch's first tracker, over the sequences of the groups that are scored by AUC."""
    scored = _evaluate(session, batch, "--starts", _STARTS)
    names = [name for group in AUC_GROUPS for name in _sequence_names(session, group)]
    aucs = {variant: np.array([scores[name]["auc"] for name in names]) for variant, scores in scored.items()}
    first, figures = batch.variants[0], {}
    for variant, scores in scored.items():
        row = _by_group(session, scores) | {"all": f"{aucs[variant].mean():.3f}", "lead": ""}
        if variant != str(first):
            lead, (low, high) = (
                aucs[str(first)] - aucs[variant],
                metrics.paired_interval(aucs[str(first)], aucs[variant]),
            )
            row["lead"] = f"`{first.name}` {lead.mean():+.3f} ({low:+.3f} to {high:+.3f})"
        figures[variant] = [row]
    return figures


def lost(session: Session, batch: Batch) -> Figures:
    _evaluate(session, batch)
    return {
        variant: [_lost_shares(list(_stored_frames(session, session.work / _OUT / tracker.label)))]
        for variant, tracker in batch.trackers.items()
    }


def _evaluate(session: Session, batch: Batch, *options: str) -> dict[str, dict[str, Any]]:
    """The scores of each variant on each sequence."""
    (session.work / _OUT / "scores.json").unlink(missing_ok=True)  # or all earlier trackers would be scored again
    session.sotkit("eval", "dev", "--rule", "otb", *batch.options, *options, "--out", _OUT)
    entries = json.loads(read_text(session.work / _OUT / "scores.json"))["trackers"]
    return {variant: entries[tracker.label]["sequences"] for variant, tracker in batch.trackers.items()}


def _sequence_names(session: Session, group: str) -> list[str]:
    return [path.parent.name for path in sorted(session.work.glob(f"dev/{group}/*/groundtruth_rect.txt"))]


def _by_group(session: Session, scores: dict[str, Any]) -> Row:
    keys = dict.fromkeys(AUC_GROUPS, "auc") | {PRECISION_GROUP: "precision"}
    return {
        group: f"{fmean(scores[name][key] for name in names):.3f}"
        for group, key in keys.items()
        if (names := _sequence_names(session, group))
    }


def _stored_frames(session: Session, folder: Path) -> Iterator[_Frames]:
    for root in session.groups(AUC_GROUPS):
        for sequence in read_benchmark(session.work / root):
            record = json.loads(read_text(folder / ".records" / f"{sequence.name}.json"))
            found, truth = read_boxes(folder / f"{sequence.name}.txt")[1:], sequence.boxes[1:]
            series = metrics.measure(found, truth)[:, 0], np.array(record["scores"]), np.array(record["lost"], bool)
            yield _Frames(Path(root).name, sequence.name, boxes.is_present(truth), *series)


def _lost_shares(sequences: list[_Frames]) -> Row:
    flags = {
        "held": [item.lost[item.overlaps > 0.5] for item in sequences],
        "held on book": [item.lost[item.overlaps > 0.5] for item in sequences if item.sequence == "book"],
        "missed": [item.lost[item.present & (item.overlaps == 0)] for item in sequences],
        "absent": [item.lost[~item.present] for item in sequences],
    }
    row = {key: f"{np.concatenate(parts).mean():.1%}" for key, parts in flags.items() if sum(map(len, parts))}
    aerial = [item for item in sequences if item.group == "aerial"]
    if not all(item.present.all() for item in aerial):
        scores, present = np.concatenate([i.scores for i in aerial]), np.concatenate([i.present for i in aerial])
        row["presence_auc"] = f"{metrics.presence_auc(scores, present):.2f}"
    return row
