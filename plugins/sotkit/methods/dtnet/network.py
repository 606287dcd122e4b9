"""DTNet's decision module."""

import zlib
from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from sotkit.core.errors import WeightsError
from sotkit.core.tracker import Tracker
from sotkit.methods.dtnet.history import state_size


def lineup_code(experts: Sequence[Tracker]) -> int:
    """Identifies the experts' classes and their order."""
    return zlib.crc32(" ".join(type(expert).__name__ for expert in experts).encode())


class DecisionModule(nn.Module):
    lineup: Tensor  # the `lineup_code` that it was trained for

    def __init__(self, experts: int, inputs: int | None = None) -> None:
        """`inputs` is the size of the state, if that is not a `History`'s."""
        super().__init__()
        inputs = inputs or state_size(experts)
        self.register_buffer("lineup", torch.tensor(0))
        self.switch = _perceptron(inputs, experts)
        self.termination = _perceptron(inputs, experts)

    def check_lineup(self, experts: Sequence[Tracker], weights: Path) -> None:
        if int(self.lineup) != lineup_code(experts):
            names = ", ".join(expert.label for expert in experts)
            raise WeightsError(
                f"weights {weights} were not trained to switch between {names}; train new ones with --scratch"
            )

    def forward(self, states: Tensor) -> tuple[Tensor, Tensor]:
        """Per option: its value Q, and the probability that it terminates."""
        centred = 3 * (states - 0.5)
        return 0.1 * self.switch(centred), self.termination(centred).sigmoid()


def count_experts(weights: Path) -> int:
    """That a file was trained for."""
    return len(load_file(weights)["switch.4.bias"])


def _perceptron(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, outputs))
