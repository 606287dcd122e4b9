"""The one training loop: progress, checkpoints, resuming, and several processes under torchrun."""

import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import distributed
from tqdm import tqdm

from sotkit.core.errors import InputError
from sotkit.core.files import replacing
from sotkit.training.optimizers import rate_factor
from sotkit.training.recipe import Recipe

CHECKPOINT_FORMAT = 1
CHECKPOINT_SECONDS = 60.0
_MAX_GRADIENT_NORM = 5.0


def process_rank() -> int:
    return distributed.get_rank() if distributed.is_initialized() else 0


def run(recipe: Recipe, steps: int, seed: int, checkpoint: Path, identity: dict[str, Any]) -> float:
    """Train up to `steps` and return the seconds spent in all. A checkpoint of the same `identity` is resumed."""
    rates = [(group, group["lr"]) for optimizer in recipe.optimizers for group in optimizer.param_groups]
    first, earlier_seconds = _resume(recipe, checkpoint, identity) if checkpoint.exists() else (0, 0.0)
    if first > steps:
        raise InputError(f"{checkpoint} is already at step {first}, past the {steps} asked for")
    groups = [group for optimizer in recipe.optimizers for group in optimizer.param_groups]
    parameters = [parameter for group in groups for parameter in group["params"]]
    recipe.networks.train()
    started = saved = time.monotonic()
    recent: dict[str, float] = {}
    with tqdm(total=steps, initial=first, desc="training", mininterval=2, disable=process_rank() > 0) as progress:
        for step in range(first, steps):
            for group, (_, rate) in zip(groups, rates, strict=True):
                group["lr"] = rate * rate_factor(step, steps)
            losses = recipe.losses(step, np.random.default_rng([seed, step, process_rank()]))
            recipe.networks.zero_grad()
            if losses:
                torch.stack(list(losses.values())).sum().backward()
            _average_gradients(parameters)
            if torch.nn.utils.clip_grad_norm_(parameters, _MAX_GRADIENT_NORM).isfinite():
                for optimizer in recipe.optimizers:
                    optimizer.step()

            for name, loss in losses.items():
                mean = recent.get(name, loss.item())
                recent[name] = mean + (loss.item() - mean) / min(step - first + 1, 200)
            progress.set_postfix(recent, refresh=False)
            progress.update()
            if process_rank() == 0 and (time.monotonic() - saved >= CHECKPOINT_SECONDS or step + 1 == steps):
                saved = time.monotonic()
                _save(recipe, checkpoint, identity, step + 1, earlier_seconds + saved - started)
    return earlier_seconds + time.monotonic() - started


def _average_gradients(parameters: list[torch.Tensor]) -> None:
    if distributed.is_initialized():
        for parameter in parameters:  # a process may have had no loss for some of them
            parameter.grad = torch.zeros_like(parameter) if parameter.grad is None else parameter.grad
        gradients = [parameter.grad for parameter in parameters if parameter.grad is not None]
        flat = torch.cat([gradient.flatten() for gradient in gradients]) / distributed.get_world_size()
        distributed.all_reduce(flat)
        for gradient, part in zip(gradients, flat.split([g.numel() for g in gradients]), strict=True):
            gradient.copy_(part.view(gradient.shape))


def _save(recipe: Recipe, path: Path, identity: dict[str, Any], step: int, seconds: float) -> None:
    content = {
        "format": CHECKPOINT_FORMAT,
        "identity": identity,
        "step": step,
        "seconds": seconds,
        "networks": recipe.networks.state_dict(),
        "optimizers": [optimizer.state_dict() for optimizer in recipe.optimizers],
        "recipe": recipe.state(),
    }
    with replacing(path) as scratch:
        torch.save(content, scratch)


def _resume(recipe: Recipe, path: Path, identity: dict[str, Any]) -> tuple[int, float]:
    try:
        content = torch.load(path, map_location="cpu", weights_only=True)
        version, found = content["format"], content["identity"]
    except Exception as error:  # unpickling damaged bytes can raise nearly anything
        raise InputError(f"checkpoint {path} is damaged; delete it to start again") from error
    if version != CHECKPOINT_FORMAT:
        raise InputError(f"checkpoint {path} has format {version}; this release reads format {CHECKPOINT_FORMAT}")
    if changed := [key for key in identity if found.get(key) != identity[key]]:
        raise InputError(f"{path} belongs to a run with other {', '.join(changed)}; choose another --out")
    recipe.networks.load_state_dict(content["networks"])
    for optimizer, state in zip(recipe.optimizers, content["optimizers"], strict=True):
        optimizer.load_state_dict(state)
    recipe.restore(content["recipe"])
    return content["step"], content["seconds"]
