"""A network recorded as a CUDA graph for inputs of fixed shapes."""

import threading
import warnings
from collections.abc import Sequence

import torch
from torch import Tensor, nn

_WARM_UP_RUNS = 3  # TorchScript fuses kernels only after it has watched a few
_lock = threading.Lock()  # recording must not overlap with other work, and replays share their buffers


class CudaEngine:
    def __init__(self, network: nn.Module, examples: Sequence[Tensor], device: torch.device, half: bool) -> None:
        self._inputs = tuple(_channels_last(example.to(device)) for example in examples)
        with _lock, torch.cuda.device(device), torch.no_grad():
            self._frozen = _freeze(network, self._inputs, half)  # the graph reads its weights
            stream, self._graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
            stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(stream):
                for _ in range(_WARM_UP_RUNS):
                    self._frozen(*self._inputs)
            with torch.cuda.graph(self._graph, stream=stream, capture_error_mode="thread_local"):
                outputs = self._frozen(*self._inputs)
                self._outputs = [x.float() for x in (outputs if isinstance(outputs, tuple) else [outputs])]

    def __call__(self, inputs: Sequence[Tensor]) -> list[Tensor]:
        with _lock:
            for buffer, tensor in zip(self._inputs, inputs, strict=True):
                buffer.copy_(tensor, non_blocking=True)
            self._graph.replay()
            return [output.clone() for output in self._outputs]


def _channels_last(tensor: Tensor) -> Tensor:
    is_map = tensor.dim() == 4 and tensor.is_floating_point()
    return tensor.contiguous(memory_format=torch.channels_last) if is_map else tensor


def _freeze(network: nn.Module, inputs: tuple[Tensor, ...], half: bool) -> nn.Module:
    """Tracing and freezing fold the casts of the weights and the normalisations away."""
    with warnings.catch_warnings(action="ignore"):
        with torch.autocast("cuda", torch.float16, enabled=half, cache_enabled=False):
            traced = torch.jit.trace(network, inputs, check_trace=False)
        return torch.jit.freeze(traced.eval())
