"""Colour histograms. They survive a change of pose, and they tell shirts and cars apart where the backbone does not."""

import cv2
import numpy as np
from numpy.typing import NDArray

from sotkit.core.frames import Pixels

_BINS = 16
# To luma and two colour differences, in bins. The differences are doubled, because few colours are saturated.
_TO_BINS = (
    np.array([[0.299, 0.587, 0.114, 0], [1, -0.837, -0.163, 136], [-0.337, -0.663, 1, 136]]) * (_BINS - 1) / 255
).astype(np.float32)
_SMOOTHING = np.exp(-0.5 * (np.subtract.outer(*[np.arange(_BINS)] * 2) / 0.6) ** 2, dtype=np.float32)

Bins = NDArray[np.int16]
Histogram = NDArray[np.float32]


def colour_bins(picture: Pixels) -> Bins:
    levels = np.minimum(cv2.transform(picture, _TO_BINS), _BINS - 1).astype(np.int16)
    return (levels[..., 0] * _BINS + levels[..., 1]) * _BINS + levels[..., 2]


def histogram(bins: Bins, weights: NDArray[np.float64] | None = None) -> Histogram:
    counts = np.bincount(bins.ravel(), None if weights is None else weights.ravel(), _BINS**3).astype(np.float32)
    smooth = _SMOOTHING @ (_SMOOTHING @ counts.reshape(_BINS, _BINS, _BINS) @ _SMOOTHING).reshape(_BINS, -1)
    return np.asarray(smooth.ravel() / smooth.sum(), np.float32)


def likeness(a: Histogram, b: Histogram) -> float:
    """The Bhattacharyya coefficient: 1 for the same colours, 0 for none in common."""
    return float(np.sqrt(a * b).sum())


def evidence_map(picture: Pixels, target: Histogram) -> NDArray[np.float32]:
    """Per pixel, from 0 to 1: how much more usual its colour is on the target than in the picture."""
    bins = colour_bins(picture)
    return np.asarray((target / (target + histogram(bins) + 0.02 * (target @ target))).take(bins), np.float32)
