"""A network compiled by OpenVINO for inputs of fixed shapes."""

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
        has_bfloat16 = "BF16" in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        options = {
            "INFERENCE_NUM_THREADS": threads,
            "INFERENCE_PRECISION_HINT": "bf16" if low_precision and has_bfloat16 else "f32",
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


@cache
def _core() -> Any:
    return openvino().Core()
