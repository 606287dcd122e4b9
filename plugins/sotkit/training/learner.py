"""One step of learning, and the state that it changes."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn, optim

from sotkit.core.errors import InputError
from sotkit.features.devices import low_precision
from sotkit.training import processes
from sotkit.training.gradient_check import GradientCheck
from sotkit.training.optimizers import rate_factor
from sotkit.training.recipe import Job, Recipe

_MAX_GRADIENT_NORM = 5.0
_MAX_FAILURES = 25  # in a row; float16's loss scale may need some steps to settle


class _Step(nn.Module):
    """All that a step computes as one `forward`, which is how DistributedDataParallel needs it."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        self._recipe, self.networks = recipe, recipe.networks

    def forward(self, number: int, rng: np.random.Generator) -> tuple[Tensor | None, dict[str, Tensor]]:
        """The total loss, if there is anything to learn from, and its terms."""
        if losses := self._recipe.losses(number, rng):
            return torch.stack([loss.sum() for loss in losses.values()]).sum(), losses
        if processes.count() == 1:
            return None, {}
        # The other processes may have a loss, and then wait for this one's gradients.
        return 0 * next(parameter for parameter in self.parameters() if parameter.requires_grad).sum(), {}


class Learner:
    """`rate` replaces the recipe's highest learning rate, and its other rates keep their ratio to that."""

    def __init__(self, recipe: Recipe, job: Job, seed: int, rate: float | None) -> None:
        self.recipe, self.job, self._seed = recipe, job, seed
        own_rates = [group["lr"] for group in self._groups()]
        self.rates = [own * (rate / max(own_rates) if rate else 1) for own in own_rates]
        self._parameters = [p for group in self._groups() for p in group["params"] if p.requires_grad]
        self._scaler = torch.amp.GradScaler(job.device.type, 2.0**10, enabled=_uses_float16(job.device))
        self._failures = 0
        self._check = GradientCheck(recipe.networks) if job.compile else None
        self._step = processes.shared(_Step(recipe))
        recipe.networks.train()

    def step(self, number: int) -> dict[str, float]:
        """Gives the losses. A step whose gradient is not finite changes nothing, and gives none."""
        recipe, scaler = self.recipe, self._scaler
        for group, rate in zip(self._groups(), self.rates, strict=True):
            group["lr"] = rate * rate_factor(number, self.job.steps)
        statistics = [(buffer, buffer.clone()) for buffer in recipe.networks.buffers()]
        recipe.networks.zero_grad()
        total, losses = self._step(number, np.random.default_rng([self._seed, number, processes.rank()]))
        if total is None:
            return {}
        scaler.scale(total).backward()
        if self._check:
            self._check.after_backward()
        for optimizer in recipe.optimizers:
            scaler.unscale_(optimizer)
        is_finite = bool(nn.utils.clip_grad_norm_(self._parameters, _MAX_GRADIENT_NORM).isfinite())
        scaler.update()
        if not is_finite:
            self._skip(statistics)
            return {}
        self._failures = 0
        for optimizer in recipe.optimizers:
            optimizer.step()
        return {name: loss.item() for name, loss in losses.items()}

    def _skip(self, statistics: list[tuple[Tensor, Tensor]]) -> None:
        for buffer, earlier in statistics:  # the forward pass may have put NaN in them
            buffer.copy_(earlier)
        self._failures += 1
        if self._failures >= min(_MAX_FAILURES, self.job.steps):
            raise InputError(
                f"training failed: the gradient was NaN or infinite in {self._failures} steps in a row; "
                "check the data, or lower --lr"
            )

    def _groups(self) -> list[dict[str, Any]]:
        return [group for optimizer in self.recipe.optimizers for group in optimizer.param_groups]

    def state(self) -> dict[str, Any]:
        return {
            "networks": self.recipe.networks.state_dict(),
            "optimizers": [optimizer.state_dict() for optimizer in self.recipe.optimizers],
            "recipe": self.recipe.state(),
            "scaler": self._scaler.state_dict(),
            "failures": self._failures,
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.recipe.networks.load_state_dict(state["networks"])
        for optimizer, saved in zip(self.recipe.optimizers, state["optimizers"], strict=True):
            _restore_moments(optimizer, saved)
        self.recipe.restore(state["recipe"])
        if state.get("scaler"):
            self._scaler.load_state_dict(state["scaler"])
        self._failures = state.get("failures", 0)


def _uses_float16(device: torch.device) -> bool:
    with low_precision(device):
        return torch.is_autocast_enabled(device.type) and torch.get_autocast_dtype(device.type) == torch.float16


def _restore_moments(optimizer: optim.Optimizer, saved: dict[str, Any]) -> None:
    """Release 0.3.0 left frozen layers out, and had no refiner. An optimiser with more to teach starts anew."""
    parameters = [parameter for group in optimizer.param_groups for parameter in group["params"]]
    count, places = sum(len(group["params"]) for group in saved["param_groups"]), list(range(len(parameters)))
    if count != len(places):
        places = [place for place in places if parameters[place].requires_grad]
    if count == len(places):
        moments = {places[index]: values for index, values in saved["state"].items()}
        optimizer.load_state_dict(optimizer.state_dict() | {"state": moments})
