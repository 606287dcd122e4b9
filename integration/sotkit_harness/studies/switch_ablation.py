"""`sotkit ablate`: a DTNet's learned switch against fixed rules over the same experts."""

from collections import Counter
from functools import lru_cache
from typing import Any

import numpy as np

from sotkit import InputError
from sotkit.core.boxes import Floats
from sotkit.core.frames import Pixels
from sotkit.data.sequences import AnnotatedSequence
from sotkit.methods.dtnet import baselines
from sotkit.methods.dtnet.tracker import DTNet
from sotkit.methods.noisyotnet.tracker import NoisyOTNet
from sotkit_harness.evaluation.statistics import lead
from sotkit_harness.execution.running import run_sequence
from sotkit_harness.media.decoding import frame_sizes
from sotkit_harness.reports.tables import Column, Number, Table
from sotkit_harness.studies.component_ablation import ablate_components
from sotkit_harness.studies.study import Findings, Study, Trackers, interval_column

_LEARNED, _CONFIDENCE, _ORACLE = "learned switch", "confidence rule", "per-frame oracle"
_HANDICAPS = (-0.2, 0.0, 0.2, 0.4)  # tried on all experts but the first


class _Counted:
    """Counts the frames that each expert answers."""

    def __init__(self, tracker: DTNet) -> None:
        self.tracker = tracker
        self.frames: Counter[int] = Counter()

    def init(self, image: Pixels, box: Floats) -> None:
        self.tracker.init(image, box)

    def update(self, image: Pixels) -> Floats:
        box = self.tracker.update(image)
        self.frames[self.tracker.option] += 1
        return box


def _as_trackers_see(sequence: AnnotatedSequence) -> Floats:
    """The true boxes, with each frame scaled to the first one's size."""
    sizes = np.array(frame_sizes(sequence))
    return sequence.boxes * np.tile(sizes[0] / sizes, 2)


def _experts(trackers: Trackers, _: None) -> list[str]:
    """Their labels. A NoisyOTNet has none."""
    (tracker,) = trackers.values()
    if not isinstance(tracker, DTNet | NoisyOTNet):
        raise InputError(f"{tracker.label} is not a DTNet or a NoisyOTNet")
    return _expert_names(tracker) if isinstance(tracker, DTNet) else []


def _expert_names(tracker: DTNet) -> list[str]:
    """Namesakes are numbered."""
    labels = [expert.label for expert in tracker.experts]
    return [f"{label} ({number})" if labels.count(label) > 1 else label for number, label in enumerate(labels, 1)]


@lru_cache(maxsize=16)
def _ruled(tracker: DTNet) -> dict[str, baselines.RuleSwitched]:
    count = len(tracker.experts)
    rules = {f"pinned to {name}": baselines.pinned(index) for index, name in enumerate(_expert_names(tracker))}
    rules["random"] = baselines.at_random(count)
    for handicap in _HANDICAPS:
        rules[f"{_CONFIDENCE}, handicap {handicap}"] = baselines.most_confident([0, *[handicap] * (count - 1)])
    rules[_ORACLE] = baselines.pinned(0)  # until it gets a sequence's truth
    return {name: baselines.RuleSwitched(tracker.settings, rule) for name, rule in rules.items()}


def _measure(trackers: Trackers, sequence: AnnotatedSequence) -> dict[str, dict[str, Any]]:
    """For each switch, its AUC and the number of frames that it gave to each expert."""
    (tracker,) = trackers.values()
    assert isinstance(tracker, DTNet)
    ruled, options = _ruled(tracker), range(len(tracker.experts))
    ruled[_ORACLE].rule = baselines.oracle(_as_trackers_see(sequence))
    counted = {name: _Counted(variant) for name, variant in {_LEARNED: tracker, **ruled}.items()}
    return {
        name: {"auc": run.auc, "frames": [counted[name].frames[option] for option in options]}
        for name, run in run_sequence(counted, sequence).items()
    }


def ablate(study: Study) -> Findings:
    (experts,) = study.run(_experts, [None])
    if not experts:
        return ablate_components(study)
    figures = study.run(_measure, study.sequences)
    aucs = {name: np.array([result[name]["auc"] for result in figures]) for name in figures[0]}
    confidence_rules = [name for name in aucs if name.startswith(_CONFIDENCE)]
    for name in sorted(confidence_rules, key=lambda name: aucs[name].mean())[:-1]:
        del aucs[name]  # the rule is tuned on the very data that it is scored on

    leads = [Number() if name == _LEARNED else lead(aucs[_LEARNED], values) for name, values in aucs.items()]
    frames = [np.sum([result[name]["frames"] for result in figures], axis=0) for name in aucs]
    shares = [" / ".join(f"{count / max(counts.sum(), 1):.0%}" for count in counts) for counts in frames]
    columns = [
        Column("switch", list(aucs)),
        *study.mean_columns(list(aucs.values())),
        Column("learned switch's lead (95%)", leads, "+.3f"),
        Column(" / ".join(experts), shares),
        interval_column("all", list(aucs.values())),
    ]
    return Findings(Table(columns), study.sequences, figures)
