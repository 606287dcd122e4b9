"""dtnet-max beside the cheaper DTNets, each of its experts alone, and fixed rules over their answers."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np

from sotkit import InputError, Tracker, create
from sotkit.core import boxes
from sotkit.core.boxes import Floats
from sotkit.data.annotations import read_boxes
from sotkit.methods.dtnet_max.tracker import DTNetMax
from sotkit_harness import metrics

from .batch import Batch
from .results import Figures, Row
from .session import Session

STRIDES = {"otb": 3, "aerial": 3, "people": 4, "objects": 1}  # every so many sequences, in the order of their names
_FRAMES = 80
_AGREEMENT, _FIRST_FRAMES = 0.7, 5


class _Answers(NamedTuple):
    boxes: Floats
    scores: Floats


def both_experts(session: Session, batch: Batch) -> Figures:
    ((variant, tracker),) = batch.trackers.items()
    if not isinstance(tracker, DTNetMax):
        raise InputError(f"{variant} is no dtnet-max")
    session.note(f"python -m scripts.figures measure max --tracker {variant} --dev dev")
    others = {name: create(name) for name in ("dtnet-sam2", "dtnet")}
    aucs: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for group, frames, truth in _sequences(session):
        tracked, segmented = (_run(expert, frames, truth[0]) for expert in tracker.experts)
        found = {"`dtnet-max`": _run(tracker, frames, truth[0]).boxes}
        found |= {f"`{name}`": _run(other, frames, truth[0]).boxes for name, other in others.items()}
        alone = zip(tracker.experts, (tracked, segmented), strict=True)
        found |= {f"`{expert.label}` alone": answers.boxes for expert, answers in alone}
        for name, answers in (found | _fixed_rules(tracked, segmented)).items():
            aucs[name][group].append(metrics.success_auc(answers, truth))
        print(frames[0].parents[1].name, *(f"{by_group[group][-1]:.3f}" for by_group in aucs.values()), flush=True)
    ours = np.concatenate(list(aucs["`dtnet-max`"].values()))
    rows: list[Row] = []
    for name, by_group in aucs.items():
        means = {group: fmean(values) for group, values in by_group.items()}
        row = {key: f"{value:.3f}" for key, value in (means | {"mean": fmean(means.values())}).items()}
        theirs = np.concatenate(list(by_group.values()))
        low, high = metrics.paired_interval(ours, theirs)
        lead = f"{(ours - theirs).mean():+.3f} ({low:+.3f} to {high:+.3f})" if rows else ""
        rows.append({"answer": name, **row, "lead": lead})
    return {variant: rows}


def _sequences(session: Session) -> Iterator[tuple[str, list[Path], Floats]]:
    for group, stride in STRIDES.items():
        for folder in sorted(session.work.glob(f"dev/{group}/*/"))[::stride]:
            truth = read_boxes(folder / "groundtruth_rect.txt")
            yield group, sorted((folder / "img").iterdir())[:_FRAMES], truth[:_FRAMES]


def _run(tracker: Tracker, frames: list[Path], box: Floats) -> _Answers:
    tracker.init(frames[0], box)
    rows = np.array([[*box, 1.0], *([*tracker.update(frame), tracker.score] for frame in frames[1:])])
    return _Answers(rows[:, :4], rows[:, 4])


def _fixed_rules(tracked: _Answers, segmented: _Answers) -> dict[str, Floats]:
    overlaps = boxes.overlap(tracked.boxes, segmented.boxes)
    agree_at_first = overlaps[1 : _FIRST_FRAMES + 1].mean() > _AGREEMENT
    mean = (tracked.boxes + segmented.boxes) / 2
    return {
        "The higher score": np.where((tracked.scores > segmented.scores)[:, None], tracked.boxes, segmented.boxes),
        "SAM if both agree on the first five frames": (segmented if agree_at_first else tracked).boxes,
        "The mean where both agree, else SAM": np.where((overlaps > 0.5)[:, None], mean, segmented.boxes),
    }
