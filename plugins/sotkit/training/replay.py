"""A replay buffer."""

from typing import Any

import numpy as np
import torch
from torch import Tensor


class Replay:
    """The latest `capacity` transitions. A transition is a tuple of tensors."""

    def __init__(self, capacity: int) -> None:
        self._capacity, self._added = capacity, 0
        self._columns: list[Tensor] = []

    def __len__(self) -> int:
        return min(self._added, self._capacity)

    def add(self, *transition: Tensor) -> None:
        if not self._columns:
            self._columns = [torch.zeros(self._capacity, *value.shape, dtype=value.dtype) for value in transition]
        for column, value in zip(self._columns, transition, strict=True):
            column[self._added % self._capacity] = value
        self._added += 1

    def sample(self, count: int, rng: np.random.Generator) -> list[Tensor]:
        rows = torch.from_numpy(rng.integers(len(self), size=count))
        return [column[rows] for column in self._columns]

    def state(self) -> dict[str, Any]:
        return {"added": self._added, "columns": self._columns}

    def restore(self, state: dict[str, Any]) -> None:
        self._added, self._columns = state["added"], state["columns"]
