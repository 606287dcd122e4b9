"""The critic's weights on the identity features, fitted per sequence by ridge regression."""

from collections import deque

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

from sotkit.core import boxes
from sotkit.core.boxes import Floats
from sotkit.methods import ridge
from sotkit.methods.noisyotnet.network import identity_features

FIRST_CROPS = 10
_FIRST_COUNTS = (250 // FIRST_CROPS, 2500 // FIRST_CROPS)  # positive and negative boxes in each
_SHORT_COUNTS, _LONG_COUNTS = (4, 36), (2, 18)
_SHORT_FRAMES, _LONG_FRAMES = 10, 30
_POSITIVE_ABOVE, _NEGATIVE_BELOW = 0.7, 0.3  # IoU
_POSITIVE_WEIGHT = 0.4  # on the rows of the least-squares problem
_FIRST_SHARE, _SHORT_SHARE, _TARGET_RATE = 0.3, 0.4, 0.3


class Adaptation:
    """Holds the normal equations of the first frame, and a slow copy of later ones as the target network."""

    weights: Tensor

    def __init__(self, maps: Tensor, targets: Floats, regularisation: float, rng: np.random.Generator) -> None:
        self._regularisation, self._rng = regularisation, rng
        self._frames: deque[tuple[Tensor, Floats]] = deque(maxlen=_LONG_FRAMES)
        self._first = self._target = self._first_equations(maps, targets)
        self.weights = ridge.solve(self._first.clone(), regularisation)

    def believe(self, maps: Tensor, targets: Floats, share: float) -> None:
        """Give these samples a share of the first frame's equations. Recent frames may show something else, and go."""
        given = self._first_equations(maps, targets)
        self._first, self._target = self._first.lerp(given, share), self._target.lerp(given, share)
        self._frames.clear()
        self.weights = ridge.solve(self._target.lerp(self._first, _FIRST_SHARE), self._regularisation)

    def remember(self, cells: Tensor, box: Floats) -> None:
        self._frames.appendleft((cells, box))

    def update(self, target_too: bool) -> None:
        frames = list(self._frames)
        if target_too:
            self._target = self._target.lerp(self._equations(frames, *_LONG_COUNTS), _TARGET_RATE)
        later = self._target.lerp(self._equations(frames[:_SHORT_FRAMES], *_SHORT_COUNTS), _SHORT_SHARE)
        self.weights = ridge.solve(later.lerp_(self._first, _FIRST_SHARE), self._regularisation)

    def _first_equations(self, maps: Tensor, targets: Floats) -> Tensor:
        return self._equations(list(zip(maps.split(1), targets, strict=True)), *_FIRST_COUNTS)

    def _equations(self, frames: list[tuple[Tensor, Floats]], positives: int, negatives: int) -> Tensor:
        """[X'X | X'y], averaged over so many boxes from each frame."""
        maps, targets = torch.cat([cells for cells, _ in frames]), np.array([box for _, box in frames])[:, None]
        near = boxes.scatter(targets, np.full(3 * positives, 0.05), self._rng)
        far = boxes.scatter(targets, self._rng.uniform(0.6, 1.6, 2 * negatives), self._rng)
        near = _first_rows(near, boxes.overlap(near, targets) > _POSITIVE_ABOVE, positives)
        far = _first_rows(far, boxes.overlap(far, targets) < _NEGATIVE_BELOW, negatives)
        rows = F.pad(identity_features(maps, maps.new_tensor(np.concatenate([near, far], axis=1))), (0, 1))
        rows[:, :positives, -1] = 1
        rows[:, :positives] *= _POSITIVE_WEIGHT * (negatives / positives) ** 0.5
        rows = rows.flatten(0, 1)
        return rows[:, :-1].T @ rows / len(rows)


def _first_rows(candidates: Floats, qualifies: NDArray[np.bool_], count: int) -> Floats:
    """Per frame, `count` boxes: those that qualify come first."""
    return np.take_along_axis(candidates, np.argsort(~qualifies, axis=1, kind="stable")[:, :count, None], axis=1)
