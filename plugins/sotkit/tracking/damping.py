"""Letting a box follow a measurement only part of the way, so that errors do not add up."""

import numpy as np

from sotkit.core.boxes import Floats

_LARGEST_FACTOR = 2  # by which a network may ask to grow or shrink a side in one frame


def trust(score: float, sure_from: float) -> float:
    """From 0 to 1: how much of a measurement to take at this score."""
    return min(1.0, score / sure_from) ** 2


def towards(size: Floats, goal: Floats, rate: float) -> Floats:
    """Go the share `rate` of the way, on a logarithmic scale."""
    return size * (goal / size) ** rate


def scaled(size: Floats, factors: Floats, rate: float) -> Floats:
    """The same for the factors that a network asks for, which are bounded first."""
    return size * np.minimum(np.maximum(factors, 1 / _LARGEST_FACTOR), _LARGEST_FACTOR) ** rate
