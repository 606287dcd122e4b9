"""Runs a frozen network: compiled by OpenVINO on the CPU, as a CUDA graph on a GPU, or eagerly."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Generic, Literal, NamedTuple, TypeVar

import torch
from torch import Tensor, nn

from sotkit.core.building import BUILDING
from sotkit.features.cpu_engine import CpuEngine
from sotkit.features.cuda_engine import CudaEngine
from sotkit.features.graphs import onnx_graph

Precision = Literal["auto", "f32"]
Network = TypeVar("Network", bound=nn.Module)
Signature = tuple[tuple[torch.Size, torch.dtype], ...]
Engine = Callable[[Sequence[Tensor]], Sequence[Tensor]]


@dataclass(frozen=True)
class Backend:
    device: torch.device
    threads: int = 1
    compiled: bool = True
    precision: Precision = "auto"  # auto is bfloat16 on CPUs that have it, and float16 on ARM and CUDA

    @property
    def exact(self) -> "Backend":
        """The same in float32, which box coordinates need."""
        return replace(self, precision="f32")

    @property
    def light(self) -> "Backend":
        """Exact and on one thread, for graphs so small that waking another costs more than it saves."""
        return replace(self.exact, threads=1)


class Runner(Generic[Network]):
    """Calls `network.forward`, which takes and returns tensors. It keeps no state, so trackers can share it."""

    def __init__(self, network: Network, backend: Backend) -> None:
        self.network, self.backend = network, backend
        self.engines: dict[Signature, Engine] = {}
        self._methods: dict[str, Runner[nn.Module]] = {}

    def __call__(self, *inputs: Tensor) -> Sequence[Tensor]:
        """The inputs may lie on the host; the outputs lie on the device."""
        signature = tuple([(x.shape, x.dtype) for x in inputs])
        if (engine := self.engines.get(signature)) is None:
            with BUILDING:
                engine = self.engines[signature] = _engine(self.network, self.backend, signature)
        return engine(inputs)

    def each(self, calls: Sequence[Sequence[Tensor]]) -> list[Sequence[Tensor]]:
        """The outputs of several calls, whose tensors are batches of one. A GPU takes them together."""
        if len(calls) < 2 or self.backend.device.type == "cpu":  # a CPU would gain little and compile each size anew
            return [self(*inputs) for inputs in calls]
        padded = [*calls, *calls[: (1 << (len(calls) - 1).bit_length()) - len(calls)]]  # few sizes to record
        outputs = self(*(torch.cat(column) for column in zip(*padded, strict=True)))
        return list(zip(*(output[: len(calls)].split(1) for output in outputs), strict=True))

    def method(self, name: str, light: bool = True) -> "Runner[nn.Module]":
        """A runner for another method of the network."""
        if name not in self._methods:
            self._methods[name] = Runner(_method(self.network, name), self.backend.light if light else self.backend)
        return self._methods[name]

    def once(self, name: str, *inputs: Tensor) -> Sequence[Tensor]:
        """Call a method eagerly: for what runs once per target, compiling would not pay."""
        return Runner(_method(self.network, name), replace(self.backend, compiled=False))(*inputs)


class _Method(nn.Module):
    def __init__(self, network: nn.Module, name: str) -> None:
        super().__init__()
        self.network, self.name, self.training = network, name, network.training

    def extra_repr(self) -> str:
        return self.name

    def forward(self, *inputs: Tensor) -> Any:
        return getattr(self.network, self.name)(*inputs)


_method = lru_cache(maxsize=32)(_Method)  # one object each, so that it is compiled once


class Call(NamedTuple):
    network: nn.Module
    inputs: Sequence[Tensor]
    outputs: Tensor | Sequence[Tensor]

    @property
    def results(self) -> Sequence[Tensor]:
        return (self.outputs,) if isinstance(self.outputs, Tensor) else self.outputs

    @property
    def function(self) -> Callable[..., Any]:
        network = self.network
        return getattr(network.network, network.name) if isinstance(network, _Method) else network.forward


_calls: ContextVar[list[Call] | None] = ContextVar("calls", default=None)


@contextmanager
def recorded_calls() -> Iterator[list[Call]]:
    """Collects what the runners that are not compiled do meanwhile."""
    calls: list[Call] = []
    token = _calls.set(calls)
    try:
        yield calls
    finally:
        _calls.reset(token)


@lru_cache(maxsize=64)
def _engine(network: nn.Module, backend: Backend, signature: Signature) -> Engine:
    def eager(inputs: Sequence[Tensor]) -> Sequence[Tensor]:
        call = Call(network, inputs, network(*(x.to(backend.device) for x in inputs)))
        if (calls := _calls.get()) is not None:
            calls.append(call)
        return call.results

    if not backend.compiled or backend.device.type == "mps":
        return eager
    examples, low_precision = [torch.ones(shape, dtype=dtype) for shape, dtype in signature], backend.precision != "f32"
    if backend.device.type == "cuda":
        return CudaEngine(network, examples, backend.device, low_precision)
    return CpuEngine(onnx_graph(network, examples), backend.threads, low_precision)
