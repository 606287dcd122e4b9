"""The reward and the update rule of the DTNet paper."""

import numpy as np
import torch
from torch import Tensor, optim

from sotkit.core.boxes import Floats
from sotkit.methods.dtnet.network import DecisionModule

DISCOUNT = 0.2
# Q - V is never positive, so without a margin every option would learn to terminate always.
TERMINATION_MARGIN = 0.004
_TEMPERATURE = 0.004  # of an entropy bonus, which keeps the termination probability from saturating early
_SUCCESS = 0.5
_WEIGHTS = (1.0, 3.0, 2.0)  # when neither, one or both of the two experts succeed


def optimizers(network: DecisionModule) -> list[optim.Optimizer]:
    return [
        optim.AdamW(network.switch.parameters(), lr=1e-3, weight_decay=0.1),
        optim.AdamW(network.termination.parameters(), lr=3e-4, weight_decay=0.1),
    ]


def reward(overlaps: Floats, option: int) -> float:
    """Eq. 7: the weighted lead in IoU over the best expert that was not chosen."""
    own, other = float(overlaps[option]), float(np.delete(overlaps, option).max())
    return _WEIGHTS[(own > _SUCCESS) + (other > _SUCCESS)] * (own - other)


def losses(
    values: Tensor, options: Tensor, rewards: Tensor, next_values: Tensor, next_terminations: Tensor
) -> dict[str, Tensor]:
    """The critic's loss (Eq. 1-3, 8) and the loss whose gradient is the termination update (Eq. 9)."""
    rows = torch.arange(len(options), device=options.device)
    termination = next_terminations[rows, options]
    staying, best = next_values[rows, options].detach(), next_values.amax(1).detach()
    arrival = (1 - termination.detach()) * staying + termination.detach() * best
    chance = termination.clamp(1e-6, 1 - 1e-6)
    entropy = torch.special.entr(chance) + torch.special.entr(1 - chance)
    return {
        "switch": ((rewards + DISCOUNT * arrival - values[rows, options]) ** 2).mean(),
        "termination": (termination * (staying - best + TERMINATION_MARGIN) - _TEMPERATURE * entropy).mean(),
    }
