"""How far a figure can be trusted, when sequences are taken as a sample."""

from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from sotkit.core.boxes import Floats
from sotkit_harness import metrics
from sotkit_harness.reports.tables import Number

_MOST_EXACT = 14  # sequences: all their 2^14 swaps are tried, and as many are drawn where there are more
_BATCHES = 128  # of swaps, to bound memory


def mean_interval(values: Floats) -> tuple[float, float] | None:
    return metrics.interval(values, np.ones(len(values)))


def lead(a: Floats, b: Floats, weights: Floats | None = None) -> Number:
    """The mean of a - b over the same sequences, with its 95% bootstrap interval."""
    weights = np.ones(len(a)) if weights is None else weights
    return Number(float(weights @ (a - b) / max(weights.sum(), 1)), interval=metrics.interval(a - b, weights))


def paired_p_value(a: Floats, b: Floats, weights: Floats) -> float:
    """A two-sided permutation test: how often is the lead as large, if each sequence's scores may be swapped?"""
    leads = (a - b) * weights
    leads = leads[leads != 0]
    seen = abs(leads.sum()) - 1e-9 * np.abs(leads).sum()  # rounding must not break a tie
    if len(leads) <= _MOST_EXACT:
        swaps = np.arange(2 ** len(leads))[:, None] >> np.arange(len(leads)) & 1
        return float(np.mean(np.abs((1 - 2 * swaps) @ leads) >= seen))
    rng, count = np.random.default_rng(0), 2**_MOST_EXACT
    signs = (rng.choice([-1.0, 1.0], (count // _BATCHES, len(leads))) for _ in range(_BATCHES))
    return (1 + sum(int((np.abs(batch @ leads) >= seen).sum()) for batch in signs)) / (1 + count)


def holm(p_values: Sequence[float]) -> list[float]:
    """Corrected for the number of tests."""
    order = np.argsort(p_values)
    corrected = np.maximum.accumulate(np.take(p_values, order) * np.arange(len(order), 0, -1))
    return np.minimum(corrected, 1)[np.argsort(order)].tolist()


def share_interval(share: float, count: int) -> tuple[float, float]:
    """Wilson's 95% interval. Unlike a bootstrap's, it has a width when all trials agree."""
    prior = NormalDist().inv_cdf(0.975) ** 2
    centre = (share * count + prior / 2) / (count + prior)
    radius = np.sqrt(prior * (share * (1 - share) * count + prior / 4)) / (count + prior)
    return max(float(centre - radius), 0.0), min(float(centre + radius), 1.0)
