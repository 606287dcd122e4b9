"""Optimisers and the learning-rate schedule."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, cast

import torch
from torch import Tensor, nn, optim

from sotkit.features.backbone import Backbone
from sotkit.features.devices import has_bfloat16
from sotkit.features.layers import Pointwise


class Muon(optim.Muon):
    """PyTorch's takes one matrix at a time, which keeps a GPU waiting, and multiplies in bfloat16 even if emulated."""

    def __init__(self, matrices: Iterable[Tensor], rate: float, weight_decay: float) -> None:
        super().__init__(matrices, lr=rate, weight_decay=weight_decay, adjust_lr_fn="match_rms_adamw")

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            by_shape = defaultdict(list)
            for matrix in group["params"]:
                if matrix.grad is not None:
                    by_shape[matrix.shape].append(matrix)
            for matrices in by_shape.values():
                self._step_alike(matrices, group)

    def _step_alike(self, matrices: list[Tensor], group: dict[str, Any]) -> None:
        for matrix in matrices:
            if not self.state[matrix]:
                self.state[matrix]["momentum_buffer"] = torch.zeros_like(matrix)
        momenta = [self.state[matrix]["momentum_buffer"] for matrix in matrices]
        gradients = torch.stack([cast(Tensor, matrix.grad) for matrix in matrices])
        torch._foreach_lerp_(momenta, gradients.unbind(), 1 - group["momentum"])
        updates = _orthogonalised(gradients.lerp(torch.stack(momenta), group["momentum"]), group)
        torch._foreach_mul_(matrices, 1 - group["lr"] * group["weight_decay"])
        torch._foreach_add_(matrices, updates.unbind(), alpha=-0.2 * max(updates.shape[1:]) ** 0.5 * group["lr"])


def _orthogonalised(matrices: Tensor, group: dict[str, Any]) -> Tensor:
    """A batch of matrices, with their singular values brought near 1 by Newton-Schulz iteration."""
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonalised(matrices.mT, group).mT.contiguous()
    a, b, c = group["ns_coefficients"]
    result = matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp(min=group["eps"])
    result = result.bfloat16() if has_bfloat16(result.device) else result
    for _ in range(group["ns_steps"]):
        gram = result @ result.mT
        result = result.baddbmm(gram.baddbmm(gram, gram, beta=b, alpha=c), result, beta=a)
    return result.float()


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
        Muon(matrices, rate, weight_decay=0.05),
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
