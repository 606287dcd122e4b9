"""The measures from which the benchmarks' rules are built."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sotkit.core import boxes
from sotkit.core.boxes import Floats

OVERLAP_THRESHOLDS = np.linspace(0, 1, 21)
PIXEL_THRESHOLDS = np.arange(51.0)
PRECISION_PIXELS = 20


def measure(results: Floats, truth: Floats) -> Floats:
    """Per frame: IoU, centre error, and that error in the target's sides. Without two boxes, a frame is a miss."""
    with np.errstate(all="ignore"):
        overlaps = np.where(boxes.is_present(results) & boxes.is_present(truth), boxes.overlap(results, truth), 0)
        offsets = boxes.centre(results) - boxes.centre(truth)
        errors = np.linalg.norm([offsets, offsets / truth[:, 2:]], axis=2)
    return np.column_stack([overlaps, *np.nan_to_num(errors, nan=np.inf)])


def shares(hits: NDArray[np.bool_]) -> Floats:
    """Of the frames, along the first axis. No frames give 0."""
    return hits.sum(axis=0) / max(len(hits), 1)


def success_curve(overlaps: Floats) -> Floats:
    """The shares of frames whose IoU exceeds 0, 0.05 .. 1."""
    return shares(overlaps[:, None] > OVERLAP_THRESHOLDS)


def precision_curve(errors: Floats, thresholds: Floats = PIXEL_THRESHOLDS) -> Floats:
    return shares(errors[:, None] <= thresholds)


def curve_auc(success: Floats) -> float:
    """No IoU exceeds 1, so the best score is 20/21."""
    return float(success.mean())


def success_auc(results: Floats, truth: Floats) -> float:
    """Over the frames that show the target, as is `precision`."""
    return curve_auc(success_curve(measure(results, truth)[boxes.is_present(truth), 0]))


def precision(results: Floats, truth: Floats) -> float:
    return float(precision_curve(measure(results, truth)[boxes.is_present(truth), 1])[PRECISION_PIXELS])


class Scored(NamedTuple):
    """One sequence's frames, without the first, which is given."""

    results: Floats
    scores: Floats
    truth: Floats


def long_term(sequences: Sequence[Scored]) -> dict[str, float]:
    """VOT's tracking precision, recall and F-score, averaged over sequences, at the threshold with the best F-score.

    An answer counts if its score reaches the threshold. Precision is the mean IoU of those that count, with 0 where
    the target is absent; recall is their summed IoU over the number of frames that show the target.
    """
    thresholds = np.unique(np.concatenate([[0], *(np.floor(item.scores * 1000) / 1000 for item in sequences)]))
    judged = []
    for results, scores, truth in sequences:
        present = boxes.is_present(truth)
        judged.append((np.where(present, np.nan_to_num(boxes.overlap(results, truth)), 0), scores, int(present.sum())))
    return best_f_score(judged, thresholds)


def best_f_score(sequences: Sequence[tuple[Floats, Floats, int]], thresholds: Floats) -> dict[str, float]:
    """For each sequence's overlaps, scores and number of frames that show the target."""
    precisions, recalls = [], []
    for overlaps, scores, visible in sequences:
        order = np.argsort(-scores)
        counted = np.searchsorted(-scores[order], -thresholds, side="right")
        sums = np.concatenate([[0], overlaps[order].cumsum()])[counted]
        precisions.append(np.where(counted > 0, sums / np.maximum(counted, 1), 1))
        recalls.append(sums / max(visible, 1))
    mean_precision, mean_recall = np.mean(precisions, axis=0), np.mean(recalls, axis=0)
    f_scores = 2 * mean_precision * mean_recall / np.maximum(mean_precision + mean_recall, 1e-12)
    best = f_scores.argmax()
    return {
        "precision": float(mean_precision[best]),
        "recall": float(mean_recall[best]),
        "f_score": float(f_scores[best]),
        "threshold": float(thresholds[best]),
    }


def presence_auc(scores: Floats, present: NDArray[np.bool_]) -> float:
    """ROC AUC: the chance that a frame with the target outscores one without it. Ties count half."""
    absent = np.sort(scores[~present])
    below, at_most = (np.searchsorted(absent, scores[present], side=side) for side in ("left", "right"))
    return float((below + at_most).sum() / max(2 * len(absent) * present.sum(), 1))


def interval(scores: Floats, weights: Floats) -> tuple[float, float] | None:
    """A 95% bootstrap interval of the weighted mean of sequences' scores. One sequence gives none."""
    scores, weights = scores[weights > 0], weights[weights > 0]
    return _bootstrap(scores, weights) if len(scores) > 1 else None


def paired_interval(a: Floats, b: Floats) -> tuple[float, float]:
    """A 95% bootstrap interval of mean(a - b), for scores on the same sequences."""
    return _bootstrap(a - b, np.ones(len(a)))


def _bootstrap(values: Floats, weights: Floats) -> tuple[float, float]:
    rng = np.random.default_rng(0)
    draws = (rng.integers(len(values), size=(100, len(values))) for _ in range(100))  # in parts, to bound memory
    low, high = np.quantile([np.average(values[drawn], 1, weights[drawn]) for drawn in draws], [0.025, 0.975])
    return float(low), float(high)
