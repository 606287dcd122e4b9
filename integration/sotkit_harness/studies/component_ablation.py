"""`sotkit ablate` for NoisyOTNet: the paper's Table III, and the tracker with its actor silenced."""

from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from sotkit.core.registry import Entry
from sotkit.methods.noisyotnet.tracker import NoisyOTNet
from sotkit_harness.evaluation.datasets import read_benchmark
from sotkit_harness.execution.running import progress_bar, run_sequence
from sotkit_harness.reports.tables import table

_SEEDS = 3


def ablate_components(roots: Sequence[Path], tracker: NoisyOTNet) -> str:
    """Rows without parameter noise use the weights of `act`, which was trained without it."""
    groups, settings = [read_benchmark(root) for root in roots], tracker.settings
    baseline = Entry("act").settings().model_dump(include={"weights", "backbone"})
    rows: dict[tuple[str, ...], list[dict[str, Any]]] = {}
    for switches in sorted(product((False, True), repeat=3), key=lambda on: (sum(on), on[::-1])):
        changes = dict(zip(("parameter_noise", "ucb", "relocation"), switches, strict=True))
        changes |= {} if switches[0] else baseline
        rows[*("yes" if on else "" for on in switches), "yes"] = [
            changes | {"seed": settings.seed + offset} for offset in range(_SEEDS)
        ]
    rows["yes", "yes", "yes", ""] = [{"action_scale": 0.0}]
    variants = {
        str((label, index)): NoisyOTNet(settings.model_copy(update=changes))
        for label, seeds in rows.items()
        for index, changes in enumerate(seeds)
    }
    sequences = [sequence for group in groups for sequence in group]
    with progress_bar(sequences) as progress:
        results = [{name: run.auc for name, run in run_sequence(variants, s, progress).items()} for s in sequences]

    lines = []
    for label, seeds in rows.items():
        aucs = np.array([[result[str((label, index))] for result in results] for index in range(len(seeds))])
        parts = np.split(aucs, np.cumsum([len(group) for group in groups])[:-1], axis=1)
        spread = f"{aucs.mean(axis=1).min():.3f} to {aucs.mean(axis=1).max():.3f}" if len(seeds) > 1 else "one seed"
        lines.append([*label, *(f"{part.mean():.3f}" for part in (*parts, aucs)), spread])
    names = [root.resolve().name for root in roots]
    return table(["parameter noise", "UCB", "relocation", "actor", *names, "all", "over seeds"], lines)
