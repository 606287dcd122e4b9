"""Notices when torch.compile has cut layers off from the loss, which on a CPU it can do without any other sign."""

from torch import nn

from sotkit.core.errors import InputError
from sotkit.features.backbone import Backbone

PATIENCE = 36  # gradients of zero; behind an output layer that starts at zero, the first few rightly are


class GradientCheck:
    """Watches each matrix until its first gradient that is not zero. Steps that do not use a matrix do not count.

    Pretrained layers are left out: MobileNetV3 has a gate whose units never fire, and so rightly gets no gradient.
    """

    def __init__(self, networks: nn.Module) -> None:
        backbones = [module for module in networks.modules() if isinstance(module, Backbone)]
        pretrained = {p for backbone in backbones for p in backbone.pretrained_parameters()}
        self._watched = {name: p for name, p in networks.named_parameters() if p.ndim > 1 and p not in pretrained}
        self._zeros = dict.fromkeys(self._watched, 0)

    def after_backward(self) -> None:
        for name, matrix in list(self._watched.items()):
            if matrix.grad is None:
                continue
            if matrix.grad.any():
                del self._watched[name]
            else:
                self._zeros[name] += 1
        if dead := [name for name in self._watched if self._zeros[name] >= PATIENCE]:
            others = f" and {len(dead) - 1} more" if dead[1:] else ""
            raise InputError(
                f"training failed: under --compile, the first {PATIENCE} gradients of {dead[0]}{others} were exactly "
                "zero, so these weights would never learn; torch.compile can cause this, so train without --compile"
            )
