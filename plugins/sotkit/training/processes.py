"""The processes of one run under torchrun. Without it, there is just one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

import torch
from torch import distributed, nn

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


def shared(step: nn.Module) -> nn.Module:
    """A step whose gradients are averaged over the processes, and which starts from the first one's statistics."""
    if not distributed.is_initialized():
        return step
    return nn.parallel.DistributedDataParallel(step, find_unused_parameters=True)
