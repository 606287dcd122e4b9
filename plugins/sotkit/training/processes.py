"""The processes of one run under torchrun. Without it, there is just one."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta

import torch
from torch import Tensor, distributed

_PATIENCE = timedelta(days=7)  # the first process paints and validates alone; torchrun ends all if one dies


@contextmanager
def joined(device: torch.device) -> Iterator[None]:
    """Join the other processes, if torchrun started this one."""
    if not distributed.is_torchelastic_launched():
        yield
        return
    if device.type == "cuda":
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    distributed.init_process_group(distributed.get_default_backend_for_device(device), timeout=_PATIENCE)
    try:
        yield
    finally:
        distributed.destroy_process_group()


def rank() -> int:
    return distributed.get_rank() if distributed.is_initialized() else 0


def count() -> int:
    return distributed.get_world_size() if distributed.is_initialized() else 1


def wait_for_all() -> None:
    if distributed.is_initialized():
        distributed.barrier()


def in_any(condition: bool, device: torch.device) -> bool:
    """Whether a condition holds in any process."""
    if not distributed.is_initialized():
        return condition
    votes = torch.tensor(int(condition), device=device)
    distributed.all_reduce(votes)
    return bool(votes)


def average_gradients(parameters: Sequence[Tensor]) -> None:
    if distributed.is_initialized():
        for parameter in parameters:  # a process may have had no loss for some of them
            parameter.grad = torch.zeros_like(parameter) if parameter.grad is None else parameter.grad
        gradients = [parameter.grad for parameter in parameters if parameter.grad is not None]
        _exchange(gradients, lambda flat: distributed.all_reduce(flat.div_(count())))


def copy_from_first(buffers: Iterable[Tensor]) -> None:
    """Keep statistics equal in all processes.

    DistributedDataParallel does the same, but needs all of a step to run within one `forward`.
    """
    if distributed.is_initialized():
        _exchange(list(buffers), lambda flat: distributed.broadcast(flat, 0))


def _exchange(tensors: Sequence[Tensor], operation: Callable[[Tensor], object]) -> None:
    """Run an operation in place on many tensors, with one message for each of their types."""
    for dtype in dict.fromkeys(tensor.dtype for tensor in tensors):
        alike = [tensor for tensor in tensors if tensor.dtype == dtype]
        operation(flat := torch.cat([tensor.flatten() for tensor in alike]))
        for tensor, part in zip(alike, flat.split([tensor.numel() for tensor in alike]), strict=True):
            tensor.copy_(part.view(tensor.shape))
