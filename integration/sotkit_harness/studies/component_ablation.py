"""`sotkit ablate` for NoisyOTNet: the paper's Table III, and the tracker with its actor silenced."""

from functools import lru_cache
from itertools import product

import numpy as np

from sotkit import Tracker
from sotkit.core.registry import Entry
from sotkit.data.sequences import AnnotatedSequence
from sotkit.methods.noisyotnet.tracker import NoisyOTNet
from sotkit_harness.evaluation.statistics import lead
from sotkit_harness.execution.running import run_sequence
from sotkit_harness.reports.tables import Column, Number, Table
from sotkit_harness.studies.study import Findings, Study, Trackers, interval_column

_SEEDS = 3
_SWITCHES = {"parameter noise": "parameter_noise", "UCB": "ucb", "relocation": "relocation"}  # and their settings
_ACTOR = "actor"
_PARTS = (*_SWITCHES, _ACTOR)


def _rows() -> dict[str, list[str]]:
    """The parts that each row has, by its name."""
    states = sorted(product((False, True), repeat=len(_SWITCHES)), key=lambda on: (sum(on), on[::-1]))
    chosen = [[*(part for part, is_on in zip(_SWITCHES, on, strict=True) if is_on), _ACTOR] for on in states]
    return {", ".join(parts): parts for parts in [*chosen, list(_SWITCHES)]}


@lru_cache(maxsize=16)
def _variants(tracker: Tracker) -> dict[tuple[str, int], NoisyOTNet]:
    """By row and seed. Rows without parameter noise use the weights of `act`, which was trained without it."""
    assert isinstance(tracker, NoisyOTNet)
    settings, variants = tracker.settings, {}
    baseline = Entry("act").settings().model_dump(include={"weights", "backbone"})
    for name, parts in _rows().items():
        if _ACTOR not in parts:
            variants[name, 0] = NoisyOTNet(settings.model_copy(update={"action_scale": 0.0}))
            continue
        changes = {setting: part in parts for part, setting in _SWITCHES.items()}
        changes |= {} if changes["parameter_noise"] else baseline
        for offset in range(_SEEDS):
            variants[name, offset] = NoisyOTNet(settings.model_copy(update=changes | {"seed": settings.seed + offset}))
    return variants


def _measure(trackers: Trackers, sequence: AnnotatedSequence) -> dict[str, list[float]]:
    """Each row's AUC with each seed."""
    variants, aucs = _variants(*trackers.values()), dict[str, list[float]]()
    runs = run_sequence({str(key): variant for key, variant in variants.items()}, sequence)
    for (name, _), run in zip(variants, runs.values(), strict=True):
        aucs.setdefault(name, []).append(run.auc)
    return aucs


def ablate_components(study: Study) -> Findings:
    figures, rows = study.run(_measure, study.sequences), _rows()
    by_seed = [np.array([result[name] for result in figures]) for name in rows]
    aucs, whole = [values.mean(axis=1) for values in by_seed], list(rows).index(", ".join(_PARTS))
    ranges = [(means.min(), means.max()) if len(means := values.mean(axis=0)) > 1 else None for values in by_seed]
    leads = [Number() if index == whole else lead(aucs[whole], values) for index, values in enumerate(aucs)]
    columns = [
        *(Column(part, ["yes" if part in parts else "" for parts in rows.values()]) for part in _PARTS),
        *study.mean_columns(aucs),
        Column("over seeds", [Number(interval=ends) for ends in ranges]),
        Column("lead of all parts (95%)", leads, "+.3f"),
        interval_column("all", aucs),
    ]
    return Findings(Table(columns), study.sequences, figures)
