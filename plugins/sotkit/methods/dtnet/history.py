"""The state that DTNet decides on. It needs nothing from an expert but its `Estimate`."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from sotkit.core import boxes
from sotkit.core.boxes import Floats
from sotkit.core.tracker import Estimate
from sotkit.features.backbone import FINE_STRIDE
from sotkit.features.layers import unit_length
from sotkit.features.pooling import roi_pool

_BINS = 5
_OBSERVATIONS = 14


def state_size(experts: int) -> int:
    return _OBSERVATIONS + 4 * experts


@dataclass(frozen=True)
class History:
    first_box: Floats
    first_look: Floats
    box: Floats
    look: Floats
    scores: Floats  # per expert: its latest score
    mean_scores: Floats
    idle_frames: Floats
    observations: Floats

    @classmethod
    def begin(cls, look: Floats, box: Floats, experts: int) -> "History":
        ones = np.ones(experts)
        blank = cls(box, look, box, look, ones, ones, np.zeros(experts), np.zeros(_OBSERVATIONS))
        return blank.after(look, 0, Estimate(box, 1.0))

    def after(self, look: Floats, option: int, estimate: Estimate) -> "History":
        """The history once expert number `option` has answered, with a box whose `LOOK` is given."""
        box = estimate.box
        like_first, like_last = (look * self.first_look).sum(0), (look * self.look).sum(0)
        step, since_first = np.log(box[2:] / self.box[2:]), np.log(box[2:] / self.first_box[2:])
        travel = boxes.distance(box, self.box)
        pace = np.array([travel, abs(step.mean()), abs(step[0] - step[1])]) ** 0.5 * 3
        observations = [
            *(0.7 * self.observations[:3] + 0.3 * pace),
            *pace,
            like_first.mean(),
            like_first.min(),
            like_last.mean(),
            like_last.min(),
            abs(since_first.mean()),
            abs(since_first[0] - since_first[1]),
            estimate.rival,
            estimate.lost,
        ]
        ran = np.arange(len(self.scores)) == option
        scores = np.where(ran, estimate.score, self.scores)
        mean_scores = np.where(ran, 0.8 * self.mean_scores + 0.2 * scores, self.mean_scores)
        idle_frames = np.where(ran, 0, self.idle_frames + 1)
        return History(
            self.first_box, self.first_look, box, look, scores, mean_scores, idle_frames, np.array(observations)
        )

    @property
    def last_score(self) -> float:
        return float(self.scores[self.idle_frames.argmin()])

    def state(self) -> Tensor:
        parts = [self.observations, self.scores, self.mean_scores, self.idle_frames == 0, np.exp(-self.idle_frames / 5)]
        return torch.from_numpy(np.concatenate(parts).clip(-3, 3).astype(np.float32))


class _Look(nn.Module):
    def forward(self, fine: Tensor, box: Tensor) -> Tensor:
        """The shared features on a grid over the box: (channels, bins * bins)."""
        return unit_length(roi_pool(fine, box[None], _BINS, FINE_STRIDE)[0]).flatten(2)[0]


LOOK = _Look()
