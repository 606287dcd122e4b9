"""ONNX graphs, derived from the PyTorch networks and cached on disk."""

import hashlib
import inspect
import io
import warnings
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

import torch
from torch import Tensor, nn

from sotkit.core.cache import cache_folder
from sotkit.core.files import replacing

MAX_CACHE_BYTES = 2**30
_NAME_LENGTH = 32
_CHECKSUM_BYTES = hashlib.sha256().digest_size


def onnx_graph(
    network: nn.Module, inputs: Sequence[Tensor], input_names: Sequence[str] = (), output_names: Sequence[str] = ()
) -> bytes:
    """The network's graph for inputs of these shapes. A damaged or unwritable cache only costs time."""
    folder = cache_folder()
    path = folder / f"{_digest(network, inputs, [*input_names, *output_names])}.graph"
    with suppress(OSError):
        stored = path.read_bytes()
        if hashlib.sha256(graph := stored[_CHECKSUM_BYTES:]).digest() == stored[:_CHECKSUM_BYTES]:
            with suppress(OSError):
                path.touch()  # the cache drops what was used least lately
            return graph
    buffer = io.BytesIO()
    # The tracing exporter warns of its deprecation, but takes a fraction of a second where its successor takes many.
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network,
            tuple(inputs),
            buffer,  # type: ignore[arg-type]
            input_names=input_names,
            output_names=output_names,
            dynamo=False,
            opset_version=17,
        )
    graph = buffer.getvalue()
    with suppress(OSError):
        _make_room(folder, MAX_CACHE_BYTES - len(graph))
        with replacing(path) as scratch:
            scratch.write_bytes(hashlib.sha256(graph).digest() + graph)
    return graph


def _make_room(folder: Path, allowed_bytes: int) -> None:
    stored = [(path, path.stat()) for path in folder.glob("[0-9a-f]" * _NAME_LENGTH + ".graph")]
    for path, status in sorted(stored, key=lambda item: -item[1].st_mtime):
        allowed_bytes -= status.st_size
        if allowed_bytes < 0:
            path.unlink(missing_ok=True)


def _digest(network: nn.Module, inputs: Sequence[Tensor], names: list[str]) -> str:
    """Covers the weights, the input shapes and the code that defines the network."""
    digest = hashlib.sha256(repr([torch.__version__, network, names, [(x.shape, x.dtype) for x in inputs]]).encode())
    kinds = {type(module) for module in network.modules() if not type(module).__module__.startswith("torch.")}
    for source in sorted({inspect.getfile(kind) for kind in kinds}):
        digest.update(Path(source).read_bytes())
    digest.update(_own_code())
    for tensor in network.state_dict().values():
        digest.update(tensor.numpy().tobytes())
    return digest.hexdigest()[:_NAME_LENGTH]


@cache
def _own_code() -> bytes:
    return hashlib.sha256(b"".join(map(Path.read_bytes, sorted(Path(__file__).parents[1].rglob("*.py"))))).digest()
