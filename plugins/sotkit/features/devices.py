"""Choosing a device, and limiting threads without leaving a trace."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import cv2
import torch

from sotkit.core.errors import InputError

_lock = threading.Lock()
_opencv_threads: list[int] = []  # one entry per caller inside `limited_threads`; OpenCV's setting is process-wide


def choose_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise InputError(f"device {name} is not available: PyTorch sees {torch.cuda.device_count()} CUDA devices")
    if device.type == "mps" and not torch.backends.mps.is_available():
        raise InputError("device mps is not available")
    return device


def low_precision(device: torch.device) -> torch.autocast:
    """Eager PyTorch in bfloat16, where the device has it."""
    has_it = torch.cuda.is_bf16_supported() if device.type == "cuda" else torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, enabled=has_it)


@contextmanager
def limited_threads(threads: int) -> Iterator[None]:
    """Hold PyTorch to `threads` and OpenCV, whose work here is small, to one. Both are then put back."""
    with _lock:
        _opencv_threads.append(_opencv_threads[0] if _opencv_threads else cv2.getNumThreads())
        cv2.setNumThreads(1)
    torch_threads = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        yield
    finally:
        torch.set_num_threads(torch_threads)
        with _lock:
            original = _opencv_threads.pop()
            if not _opencv_threads:
                cv2.setNumThreads(original)
