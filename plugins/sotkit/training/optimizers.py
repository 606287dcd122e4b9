"""Optimisers and the learning-rate schedule."""

from collections.abc import Iterable

from torch import nn, optim

from sotkit.features.layers import Pointwise


def head_optimizers(modules: Iterable[nn.Module], rate: float) -> list[optim.Optimizer]:
    """Muon for the 1x1 convolutions of new layers, AdamW for their other parameters."""
    together = nn.ModuleList(modules)
    matrices = [module.weight for module in together.modules() if isinstance(module, Pointwise)]
    matrices = [matrix for matrix in matrices if matrix.requires_grad]
    rest = [p for p in together.parameters() if p.requires_grad and all(p is not matrix for matrix in matrices)]
    return [
        optim.Muon(matrices, lr=rate, weight_decay=0.05, adjust_lr_fn="match_rms_adamw"),
        optim.AdamW(rest, lr=rate, weight_decay=0.01, fused=True),
    ]


def rate_factor(step: int, steps: int) -> float:
    """Warm up, hold, and fall to zero over the second half. A run in its first half can be lengthened freely."""
    return min((step + 1) / min(200, 1 + steps // 10), 1, 2 * (1 - step / steps))
