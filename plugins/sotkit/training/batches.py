"""Batches that are made ahead of time in other processes, so that a GPU need not wait for them."""

import sys
from collections.abc import Callable, Iterator
from typing import Any, Generic, TypeVar

import numpy as np
from torch.utils.data import DataLoader, Dataset

from sotkit.core.errors import InputError
from sotkit.training.loop import process_rank

Batch = TypeVar("Batch")


class Batches(Dataset[Any], Generic[Batch]):
    """A batch depends only on the seed, its number and the process. Its arrays may arrive as tensors."""

    def __init__(self, make: Callable[[int, np.random.Generator], Batch], seed: int, workers: int) -> None:
        self._make, self._seed, self._workers, self._rank = make, seed, workers, process_rank()
        self._next: int | None = None

    def __getitem__(self, number: int) -> Batch | InputError:
        try:
            return self._make(number, np.random.default_rng([self._seed, number, self._rank, 1]))
        except InputError as error:  # raised in a worker, it would arrive with a traceback in its message
            return error

    def __call__(self, number: int) -> Batch:
        if self._workers and number != self._next:
            numbers = range(number, sys.maxsize)
            loader = DataLoader(self, None, sampler=numbers, num_workers=self._workers, multiprocessing_context="fork")
            self._ahead: Iterator[Batch | InputError] = iter(loader)
        self._next = number + 1
        if isinstance(batch := next(self._ahead) if self._workers else self[number], InputError):
            raise batch
        return batch
