"""`sotkit ablate`: a DTNet's learned switch against fixed rules over the same experts."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sotkit import InputError, Tracker
from sotkit.core.boxes import Floats
from sotkit.core.frames import Pixels
from sotkit.data.sequences import AnnotatedSequence
from sotkit.methods.dtnet import baselines
from sotkit.methods.dtnet.tracker import DTNet
from sotkit.methods.noisyotnet.tracker import NoisyOTNet
from sotkit_harness import metrics
from sotkit_harness.evaluation.datasets import read_benchmark
from sotkit_harness.execution.running import progress_bar, run_sequence
from sotkit_harness.media.decoding import frame_sizes
from sotkit_harness.reports.tables import table
from sotkit_harness.studies.component_ablation import ablate_components

_LEARNED = "learned switch"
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


def ablate(roots: Sequence[Path], tracker: Tracker) -> str:
    if isinstance(tracker, NoisyOTNet):
        return ablate_components(roots, tracker)
    if not isinstance(tracker, DTNet):
        raise InputError(f"{tracker.label} is not a DTNet or a NoisyOTNet")
    groups = [read_benchmark(root) for root in roots]
    sequences, count = [sequence for group in groups for sequence in group], len(tracker.experts)
    confidence_rules = {
        f"confidence rule, handicap {handicap}": baselines.most_confident([0, *[handicap] * (count - 1)])
        for handicap in _HANDICAPS
    }
    rules = {f"pinned to {expert.label}": baselines.pinned(index) for index, expert in enumerate(tracker.experts)}
    rules |= {"random": baselines.at_random(count), **confidence_rules}
    oracle = baselines.RuleSwitched(tracker.settings, baselines.pinned(0))
    variants = {_LEARNED: tracker} | {
        name: baselines.RuleSwitched(tracker.settings, rule) for name, rule in rules.items()
    }
    counted = {name: _Counted(variant) for name, variant in (variants | {"per-frame oracle": oracle}).items()}

    results = []
    with progress_bar(sequences) as progress:
        for sequence in sequences:
            oracle.rule = baselines.oracle(_as_trackers_see(sequence))
            results.append({name: run.auc for name, run in run_sequence(counted, sequence, progress).items()})
    aucs = {name: np.array([result[name] for result in results]) for name in counted}
    for name in sorted(confidence_rules, key=lambda name: aucs[name].mean())[:-1]:
        del aucs[name]  # the rule is tuned on the very data that it is scored on

    rows = []
    for name, values in aucs.items():
        by_group = np.split(values, np.cumsum([len(group) for group in groups])[:-1])
        low, high = metrics.paired_interval(aucs[_LEARNED], values)
        lead = "" if name == _LEARNED else f"{(aucs[_LEARNED] - values).mean():+.3f} ({low:+.3f} to {high:+.3f})"
        frames = counted[name].frames
        shares = " / ".join(f"{frames[option] / max(frames.total(), 1):.0%}" for option in range(count))
        rows.append([name, *(f"{part.mean():.3f}" for part in (*by_group, values)), lead, shares])
    experts = " / ".join(expert.label for expert in tracker.experts)
    return table(
        ["switch", *(root.resolve().name for root in roots), "all", "learned switch's lead (95%)", experts], rows
    )
