"""A network compiled by OpenVINO for inputs of fixed shapes."""

import platform
import threading
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from sotkit.features.openvino_import import openvino


class CpuEngine:
    def __init__(self, graph: bytes, threads: int, low_precision: bool) -> None:
        core = _core()
        options = {
            "INFERENCE_NUM_THREADS": threads,
            "INFERENCE_PRECISION_HINT": quickest_type() if low_precision else "f32",
            "ENABLE_CPU_PINNING": False,  # pinned, several processes would all share the first core
        }
        self._model = core.compile_model(core.read_model(graph), "CPU", options)
        self._per_thread = threading.local()

    def __call__(self, inputs: Sequence[Tensor]) -> list[Tensor]:
        if not hasattr(self._per_thread, "bound"):
            request = self._model.create_infer_request()
            self._per_thread.bound = request, [tensor.data for tensor in request.input_tensors]
        request, buffers = self._per_thread.bound
        for buffer, tensor in zip(buffers, inputs, strict=True):  # quicker than handing OpenVINO new tensors
            np.copyto(buffer, tensor.numpy())
        return [torch.from_numpy(output) for output in request.infer().values()]


def quickest_type() -> str:
    """The type of number that this CPU is quickest in."""
    abilities = _core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")
    if platform.machine().lower() in ("aarch64", "arm64"):
        return "f16" if "FP16" in abilities else "f32"
    return "bf16" if "BF16" in abilities else "f32"


@cache
def _core() -> Any:
    return openvino().Core()
