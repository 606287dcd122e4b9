"""Optimisers and the learning-rate schedule."""

from collections.abc import Iterable
from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor, nn, optim
from torch.overrides import TorchFunctionMode

from sotkit.features.backbone import Backbone
from sotkit.features.devices import has_bfloat16
from sotkit.features.layers import Pointwise


class _WithoutBfloat16(TorchFunctionMode):
    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return args[0].clone() if func is Tensor.bfloat16 else func(*args, **(kwargs or {}))


class Muon(optim.Muon):
    """PyTorch's always multiplies in bfloat16. A device that only emulates that is far quicker in float32."""

    def step(self, closure: Any = None) -> Any:
        with nullcontext() if has_bfloat16(self.param_groups[0]["params"][0].device) else _WithoutBfloat16():
            return super().step(closure)


def head_optimizers(
    modules: Iterable[nn.Module], rate: float, leave_out: Iterable[Tensor] = ()
) -> list[optim.Optimizer]:
    """Muon for the 1x1 convolutions of new layers, AdamW for their other parameters."""
    together = nn.ModuleList(modules)
    learning = {p for p in together.parameters() if p.requires_grad} - set(leave_out)
    matrices = [module.weight for module in together.modules() if isinstance(module, Pointwise)]
    matrices = [matrix for matrix in matrices if matrix in learning]
    rest = [p for p in together.parameters() if p in learning and all(p is not matrix for matrix in matrices)]
    return [
        Muon(matrices, lr=rate, weight_decay=0.05, adjust_lr_fn="match_rms_adamw"),
        optim.AdamW(rest, lr=rate, weight_decay=0.01, fused=True),
    ]


def joint_optimizers(
    backbone: Backbone, heads: Iterable[nn.Module], device: torch.device, factor: float = 1
) -> list[optim.Optimizer]:
    """For a backbone that learns with heads: slowly in its pretrained layers, and on a CPU not in its costly ones."""
    pretrained = backbone.pretrained_parameters()
    optimizers = head_optimizers([backbone, *heads], factor * 2e-3, leave_out=pretrained)
    if pretrained:
        optimizers.insert(0, optim.AdamW(pretrained, lr=factor * 2.5e-4, weight_decay=0, fused=True))
    if device.type == "cpu":  # only now, so that the optimisers of a checkpoint fit on every device
        backbone.freeze_costly_layers()
    return optimizers


def rate_factor(step: int, steps: int) -> float:
    """Warm up, hold, and fall to zero over the second half. A run in its first half can be lengthened freely."""
    return min((step + 1) / min(200, 1 + steps // 10), 1, 2 * (1 - step / steps))
