"""Choosing a device, and limiting threads without leaving a trace."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import cv2
import torch

from sotkit.core.errors import InputError


def choose_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise InputError(f"device {name} is not available: PyTorch sees {torch.cuda.device_count()} CUDA devices")
    if device.type == "mps" and not torch.backends.mps.is_available():
        raise InputError("device mps is not available")
    return device


def has_bfloat16(device: torch.device) -> bool:
    """In hardware, and not by emulation."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


def low_precision(device: torch.device) -> torch.autocast:
    """Eager PyTorch in bfloat16 where the device really has it, and in float16 on other CUDA devices."""
    if device.type == "cuda":
        return torch.autocast("cuda", torch.bfloat16 if has_bfloat16(device) else torch.float16)
    return torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16(device))


class _Limit(NamedTuple):
    """One caller inside `limited_threads`, with the settings from before the first of them came."""

    thread: int
    threads: int
    torch_threads: int
    opencv_threads: int


_lock = threading.Lock()
_limits: list[_Limit] = []


@contextmanager
def limited_threads(threads: int) -> Iterator[None]:
    """Hold PyTorch to `threads` and OpenCV, whose work here is small, to one. Both are then put back."""
    with _lock:
        own, thread = torch.get_num_threads(), threading.get_ident()
        limit = _Limit(thread, threads, *(_limits[0][2:] if _limits else (own, cv2.getNumThreads())))
        # A new thread starts with the number that was set last in any thread, which may be another caller's limit.
        if all(other.thread != thread for other in _limits) and any(other.threads == own for other in _limits):
            own = limit.torch_threads
        _limits.append(limit)
        cv2.setNumThreads(1)
        torch.set_num_threads(threads)
    try:
        yield
    finally:
        with _lock:
            torch.set_num_threads(own)
            _limits.remove(limit)
            if not _limits:
                cv2.setNumThreads(limit.opencv_threads)
