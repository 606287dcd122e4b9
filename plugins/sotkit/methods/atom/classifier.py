"""ATOM's classifier: a 1x1 projection and a 4x4 filter, learned online by Gauss-Newton and conjugate gradient."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from sotkit.features.backbone import COARSE_STRIDE
from sotkit.features.labels import centre_labels

_KERNEL = 4
CELL_SHIFT = COARSE_STRIDE / 2  # the filter is even, so its scores lie between the cells of its input
_LABEL_SPREAD = 0.25
_NEGATIVE_FLOOR = 0.05  # scores level off at minus this, so that easy background costs nothing
_FIRST_NEWTON_STEPS, _FIRST_CG_STEPS, _LATER_CG_STEPS = 6, 10, 5
_FIRST_SHARE = 0.25  # the least weight that the first frame's samples keep


class Regularisation(NamedTuple):
    filter: float
    projection: float


def conjugate_gradient(multiply: Callable[[Tensor], Tensor], right_side: Tensor, steps: int) -> Tensor:
    """Approach the x with `multiply(x) = right_side`, for a positive definite `multiply`."""
    solution, residual, direction = torch.zeros_like(right_side), right_side, right_side
    norm, earlier = residual.square().sum(), right_side.new_zeros(steps, right_side.numel())
    for step in range(steps):
        earlier[step] = residual.flatten() * norm.clamp(min=1e-30).rsqrt()
        product = multiply(direction)
        length = norm / (direction * product).sum().clamp(min=1e-30)
        solution, residual = solution + length * direction, residual - length * product
        # Residuals are orthogonal in theory. Unless they are kept so, each step magnifies the rounding errors.
        residual = residual - (earlier @ residual.flatten() @ earlier).view(residual.shape)
        norm, previous = residual.square().sum(), norm
        direction = residual + norm / previous.clamp(min=1e-30) * direction
    return solution


class OnlineClassifier:
    """Both layers are learned on the first frame. Later only the filter is, on a memory of projected samples."""

    def __init__(
        self,
        samples: Tensor,
        boxes: Tensor,
        channels: int,
        capacity: int,
        regularisation: Regularisation,
        rng: np.random.Generator,
    ) -> None:
        count, inputs, self._cells, _ = samples.shape
        self._regularisation, self._first_count, self._count = regularisation, count, count
        self._projection = samples.new_tensor(rng.normal(0, inputs**-0.5, (channels, inputs)))
        self._filter = samples.new_tensor(rng.normal(0, 0.1 / (_KERNEL * channels**0.5), (_KERNEL**2, channels)))
        self._samples = samples.new_zeros(count + capacity, channels, self._cells**2)
        self._labels = samples.new_zeros(count + capacity, self._cells + 1, self._cells + 1)
        self._weights = np.zeros(count + capacity)
        self._labels[:count], self._weights[:count] = self._label(boxes), 1 / count
        for _ in range(_FIRST_NEWTON_STEPS):
            self._fit_both_layers(samples.flatten(2))
        self._samples[:count] = self._projection @ samples.flatten(2)

    def respond(self, sample: Tensor) -> Tensor:
        """The score map of one crop: one cell larger than its input, and `CELL_SHIFT` pixels up and left of it."""
        return self._convolve(self._filter @ self._projection, sample.flatten(2))[0]

    def remember(self, sample: Tensor, box: Tensor, rate: float) -> None:
        """Store a sample in place of the lightest one. It gets the share `rate` of all weight."""
        first, weights = self._first_count, self._weights
        slot = first + int(weights[first:].argmin())
        weights *= 1 - rate
        weights[slot] = rate
        first_share = max(weights[:first].sum() / weights.sum(), _FIRST_SHARE)
        weights[first:] *= (1 - first_share) / weights[first:].sum()
        weights[:first] = first_share / first
        self._samples[slot], self._labels[slot] = self._projection @ sample[0].flatten(1), self._label(box)[0]
        self._count = max(self._count, slot + 1)

    def believe(self, samples: Tensor, boxes: Tensor, share: float) -> None:
        """These take the place of the oldest of the first samples, and later ones lose this share of their weight."""
        first = self._first_count
        for memory, new in ((self._samples, self._projection @ samples.flatten(2)), (self._labels, self._label(boxes))):
            memory[:first] = torch.cat([memory[len(new) : first], new])
        self._weights[first:] *= 1 - share
        self._weights[:first] = (1 - self._weights[first:].sum()) / first
        for _ in range(_FIRST_NEWTON_STEPS):
            self.refit()

    def refit(self) -> None:
        """One Gauss-Newton step on the filter."""
        samples, penalty = self._samples[: self._count], self._regularisation.filter
        error, curvature = self._linearise(self._convolve(self._filter, samples))
        self._filter = self._filter - conjugate_gradient(
            lambda step: self._spread(curvature * self._convolve(step, samples), samples) + penalty * step,
            self._spread(error, samples) + penalty * self._filter,
            _LATER_CG_STEPS,
        )

    def _fit_both_layers(self, samples: Tensor) -> None:
        """One Gauss-Newton step. The two layers act as one kernel, their product."""
        kernel, projection, penalty = self._filter, self._projection, self._regularisation
        error, curvature = self._linearise(self._convolve(kernel @ projection, samples))

        def split(both: Tensor) -> tuple[Tensor, Tensor]:
            return both[:, : _KERNEL**2].T, both[:, _KERNEL**2 :]

        def gradient(on_scores: Tensor, of_kernel: Tensor, of_projection: Tensor) -> Tensor:
            on_product = self._spread(on_scores, samples)
            on_kernel = on_product @ projection.T + penalty.filter * of_kernel
            return torch.cat([on_kernel.T, kernel.T @ on_product + penalty.projection * of_projection], dim=1)

        def multiply(step: Tensor) -> Tensor:
            of_kernel, of_projection = split(step)
            change = self._convolve(of_kernel @ projection + kernel @ of_projection, samples)
            return gradient(curvature * change, of_kernel, of_projection)

        step = split(conjugate_gradient(multiply, gradient(error, kernel, projection), _FIRST_CG_STEPS))
        self._filter, self._projection = kernel - step[0], projection - step[1]

    def _linearise(self, scores: Tensor) -> tuple[Tensor, Tensor]:
        """Per score: the gradient of the weighted squared error, and its Gauss-Newton curvature."""
        count = len(scores)
        slope = (scores.clamp(max=0) / _NEGATIVE_FLOOR).exp()
        activated = scores.relu() + _NEGATIVE_FLOOR * (slope - 1)
        weighted_slope = slope * scores.new_tensor(self._weights[:count, None, None])
        return weighted_slope * (activated - self._labels[:count]), weighted_slope * slope

    def _convolve(self, kernel: Tensor, samples: Tensor) -> Tensor:
        """A convolution with one output channel, as a matrix product and a sum of shifts, which is much faster."""
        return F.fold(kernel @ samples, (self._cells + 1,) * 2, _KERNEL, padding=1)[:, 0]

    @staticmethod
    def _spread(on_scores: Tensor, samples: Tensor) -> Tensor:
        """The transpose of `_convolve` in its kernel."""
        return (F.unfold(on_scores[:, None], _KERNEL, padding=1) @ samples.transpose(1, 2)).sum(0)

    def _label(self, boxes: Tensor) -> Tensor:
        shifted = torch.cat([boxes[:, :2] + CELL_SHIFT, boxes[:, 2:]], dim=1)
        return centre_labels(shifted, self._cells + 1, COARSE_STRIDE, _LABEL_SPREAD)
