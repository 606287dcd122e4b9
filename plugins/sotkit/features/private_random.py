"""Building layers without drawing from PyTorch's global generator, which other threads may be using."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

_RANDOM_FUNCTIONS = frozenset({"uniform_", "normal_", "kaiming_uniform_", "rand", "randn"})


class PrivateRandomness(TorchFunctionMode):
    """A context that holds for the current thread alone."""

    def __init__(self) -> None:
        super().__init__()
        self._generator = torch.Generator()

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Sequence[Any] = (), kwargs: Mapping[str, Any] | None = None
    ) -> Any:
        private = {"generator": self._generator} if func.__name__ in _RANDOM_FUNCTIONS else {}
        return func(*args, **{**(kwargs or {}), **private})
