"""Scores by the OTB rule, as got10k applies it."""

import numpy as np

from sotkit.core import boxes
from sotkit.core.boxes import Floats

RULE = "OTB one-pass: frames without a target are left out, and sequences count equally"
_THRESHOLDS = np.linspace(0, 1, 21)
_PRECISION_PIXELS = 20


def success_auc(results: Floats, truth: Floats) -> float:
    """The mean share of frames whose IoU exceeds 0, 0.05 .. 1. No IoU exceeds 1, so the best score is 20/21."""
    present = boxes.is_present(truth)
    return float((boxes.overlap(results[present], truth[present])[:, None] > _THRESHOLDS).mean())


def precision(results: Floats, truth: Floats) -> float:
    present = boxes.is_present(truth)
    errors = np.linalg.norm(boxes.centre(results[present]) - boxes.centre(truth[present]), axis=1)
    return float((errors <= _PRECISION_PIXELS).mean())


def paired_interval(a: Floats, b: Floats) -> tuple[float, float]:
    """A 95% bootstrap interval of mean(a - b), for scores on the same sequences."""
    resampled = np.random.default_rng(0).choice(a - b, (10_000, len(a))).mean(axis=1)
    low, high = np.quantile(resampled, [0.025, 0.975])
    return float(low), float(high)
