"""The state that DTNet decides on. It needs nothing from an expert but its `Estimate`."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from sotkit.core import boxes
from sotkit.core.boxes import Floats
from sotkit.features.backbone import FINE_STRIDE
from sotkit.features.layers import unit_length
from sotkit.features.pooling import roi_pool
from sotkit.tracking.expert import Estimate

_BINS = 5
_OBSERVATIONS = 14


def state_size(experts: int) -> int:
    return _OBSERVATIONS + 4 * experts


class History(NamedTuple):
    first_box: Floats
    first_look: Floats | None
    box: Floats
    look: Floats | None
    scores: list[float]  # per expert: its latest score
    mean_scores: list[float]
    idle_frames: list[int]
    observations: list[float]

    @classmethod
    def begin(cls, look: Floats | None, box: Floats, experts: int) -> "History":
        ones = [1.0] * experts
        blank = cls(box, look, box, look, ones, ones, [0] * experts, [0.0] * _OBSERVATIONS)
        return blank.after(look, 0, Estimate(box, 1.0))

    def after(self, look: Floats | None, option: int, estimate: Estimate) -> "History":
        """The history once expert number `option` has answered, with a box whose `LOOK` may be given."""
        box = estimate.box
        pace = [3 * math.sqrt(change) for change in (boxes.distance(box, self.box), *change_of_form(box, self.box))]
        observations = [
            *(0.7 * mean + 0.3 * latest for mean, latest in zip(self.observations, pace, strict=False)),
            *pace,
            *_likeness(look, self.first_look),
            *_likeness(look, self.look),
            *change_of_form(box, self.first_box),
            estimate.rival,
            estimate.lost,
        ]
        scores, means, idle_frames = self.scores.copy(), self.mean_scores.copy(), [n + 1 for n in self.idle_frames]
        scores[option], idle_frames[option] = estimate.score, 0
        means[option] = 0.8 * means[option] + 0.2 * estimate.score
        return History(self.first_box, self.first_look, box, look, scores, means, idle_frames, observations)

    def with_score(self, option: int, score: float) -> "History":
        """With the score that an expert would have had."""
        return self._replace(scores=[*self.scores[:option], score, *self.scores[option + 1 :]])

    @property
    def last_score(self) -> float:
        return self.scores[self.idle_frames.index(0)]

    def state(self) -> Tensor:
        """As a batch of one."""
        ran, recency = [n == 0 for n in self.idle_frames], [math.exp(-n / 5) for n in self.idle_frames]
        numbers = [*(min(x, 3) for x in self.observations), *self.scores, *self.mean_scores, *ran, *recency]
        return torch.from_numpy(np.array([numbers], np.float32))


def change_of_form(box: Floats, earlier: Floats) -> tuple[float, float]:
    """Of scale and of aspect, as absolute logarithms."""
    wider, taller = math.log(box[2] / earlier[2]), math.log(box[3] / earlier[3])
    return abs(wider + taller) / 2, abs(wider - taller)


def _likeness(look: Floats | None, earlier: Floats | None) -> tuple[float, float]:
    """The mean and the least cosine over the bins."""
    if look is None or earlier is None:
        return 0.5, 0.5
    cosines = np.vecdot(look.T, earlier.T).tolist()
    return sum(cosines) / len(cosines), min(cosines)


class _Look(nn.Module):
    def forward(self, fine: Tensor, box: Tensor) -> Tensor:
        """The shared features on a grid over the box: (channels, bins * bins)."""
        return unit_length(roi_pool(fine, box[None], _BINS, FINE_STRIDE)[0]).flatten(2)[0]


LOOK = _Look()
