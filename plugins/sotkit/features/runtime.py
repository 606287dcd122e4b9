"""Runs a frozen network: compiled by OpenVINO on the CPU, eagerly on other devices."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import Any, Generic, Literal, TypeVar

import torch
from torch import Tensor, nn

from sotkit.features.graphs import onnx_graph
from sotkit.features.openvino_import import openvino

Precision = Literal["auto", "f32"]
Network = TypeVar("Network", bound=nn.Module)


@dataclass(frozen=True)
class Backend:
    device: torch.device
    threads: int = 1
    compiled: bool = True
    precision: Precision = "auto"  # auto is bfloat16 on CPUs that have it


class Runner(Generic[Network]):
    """Calls `network.forward`, which takes and returns tensors. It keeps no state, so trackers can share it."""

    def __init__(self, network: Network, backend: Backend) -> None:
        self.network, self.backend = network, backend

    def __call__(self, *inputs: Tensor) -> Sequence[Tensor]:
        if self.backend.compiled and self.backend.device.type == "cpu":
            return _compiled(self.network, self.backend, tuple((x.shape, x.dtype) for x in inputs))(inputs)
        outputs = self.network(*inputs)
        return outputs if isinstance(outputs, tuple) else (outputs,)

    def method(self, name: str) -> "Runner[nn.Module]":
        """A runner for another method of the network. It works in float32, which box coordinates need."""
        return Runner(_method(self.network, name), replace(self.backend, precision="f32"))


class _Method(nn.Module):
    def __init__(self, network: nn.Module, name: str) -> None:
        super().__init__()
        self.network, self.name, self.training = network, name, network.training

    def extra_repr(self) -> str:
        return self.name

    def forward(self, *inputs: Tensor) -> Any:
        return getattr(self.network, self.name)(*inputs)


_method = lru_cache(maxsize=32)(_Method)  # one object each, so that it is compiled once


class _Compiled:
    def __init__(self, graph: bytes, backend: Backend) -> None:
        core = _core()
        low_precision = backend.precision == "auto" and "BF16" in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        options = {
            "INFERENCE_NUM_THREADS": backend.threads,
            "INFERENCE_PRECISION_HINT": "bf16" if low_precision else "f32",
            "ENABLE_CPU_PINNING": False,  # pinned, several processes would all share the first core
        }
        self._model = core.compile_model(core.read_model(graph), "CPU", options)
        self._per_thread = threading.local()

    def __call__(self, inputs: Sequence[Tensor]) -> list[Tensor]:
        if not hasattr(self._per_thread, "request"):
            self._per_thread.request = self._model.create_infer_request()
        outputs = self._per_thread.request.infer([x.contiguous().numpy() for x in inputs], share_inputs=True)
        return [torch.from_numpy(output) for output in outputs.to_tuple()]


@cache
def _core() -> Any:
    return openvino().Core()


@lru_cache(maxsize=64)
def _compiled(network: nn.Module, backend: Backend, signature: tuple[tuple[torch.Size, torch.dtype], ...]) -> _Compiled:
    return _Compiled(onnx_graph(network, [torch.ones(shape, dtype=dtype) for shape, dtype in signature]), backend)
