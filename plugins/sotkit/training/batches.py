"""Batches that are made ahead of time in other processes, so that a GPU need not wait for them."""

import atexit
import signal
import sys
from collections.abc import Callable, Iterator
from typing import Any, Generic, TypeVar

import numpy as np
from torch.utils.data import DataLoader, Dataset

from sotkit.core.errors import InputError
from sotkit.training import processes
from sotkit.training.signals import STOP_SIGNALS

Batch = TypeVar("Batch")

_ahead: dict["Batches[Any]", Iterator[Any]] = {}


class Batches(Dataset[Any], Generic[Batch]):
    """A batch depends only on the seed, its number and the process. Its arrays may arrive as tensors."""

    def __init__(self, make: Callable[[int, np.random.Generator], Batch], seed: int, workers: int) -> None:
        self._make, self._seed, self._workers, self._rank = make, seed, workers, processes.rank()
        self._next: int | None = None

    def __getitem__(self, number: int) -> Batch | InputError:
        try:
            return self._make(number, np.random.default_rng([self._seed, number, self._rank, 1]))
        except InputError as error:  # raised in a worker, it would arrive with a traceback in its message
            return error

    def __call__(self, number: int) -> Batch:
        if self._workers and number != self._next:
            self._start_workers(number)
        self._next = number + 1
        if isinstance(batch := next(_ahead[self]) if self._workers else self[number], InputError):
            raise batch
        return batch

    def _start_workers(self, first: int) -> None:
        loader = DataLoader(
            self,
            batch_size=None,
            sampler=range(first, sys.maxsize),
            num_workers=self._workers,
            multiprocessing_context="fork",
            worker_init_fn=_ignore_signals,
        )
        _ahead[self] = iter(loader)
        atexit.register(end_workers)  # before multiprocessing tries to end them by a signal


def end_workers() -> None:
    while _ahead:
        _ahead.popitem()[1]._shutdown_workers()  # type: ignore[attr-defined]


def _ignore_signals(_: int) -> None:
    """Terminals and schedulers signal all processes, but the step in progress still needs its batch."""
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
