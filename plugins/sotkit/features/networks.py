"""Loading trained networks: strictly, and once per process."""

from collections.abc import Callable, Hashable, Mapping
from pathlib import Path
from typing import TypeVar, cast

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from sotkit.core import weights
from sotkit.core.building import BUILDING
from sotkit.core.errors import WeightsError
from sotkit.core.files import sha256
from sotkit.features import architectures, pickles
from sotkit.features.backbone import Backbone
from sotkit.features.private_random import PrivateRandomness

Network = TypeVar("Network", bound=nn.Module)

_loaded: dict[object, nn.Module] = {}


def load_into(network: Network, path: Path, backbone: Path | None = None) -> Network:
    """Fill a network from a file. A head must have been trained on `backbone`."""
    _check(type(network), path, backbone)
    try:
        _fill(network, load_file(path), path)
    except SafetensorError as error:
        raise WeightsError(f"weights {path} do not fit this {type(network).__name__}: {error}") from None
    return network


def load_backbone(path: Path) -> Backbone:
    """A copy of its own, of the architecture that the manifest names."""
    return load_into(architectures.of(path).build(), path)


def shared(
    kind: type[Network], path: Path, device: torch.device, backbone: Path | None = None, *arguments: Hashable
) -> Network:
    """The process's one frozen `kind(*arguments)` with these weights, from whichever copy of the file."""
    key = (kind, _check(kind, path, backbone).sha256, arguments)
    return _once(key, device, lambda: load_into(kind(*arguments), path, backbone))


def shared_backbone(path: Path, device: torch.device) -> Backbone:
    record = _check(Backbone, path, None)
    return _once((record.architecture, record.sha256), device, lambda: load_backbone(path))


def shared_head(kind: type[Network], path: Path, device: torch.device, backbone: Path) -> Network:
    """As `shared`, for a network that is built from its backbone's channels."""
    return shared(kind, path, device, backbone, architectures.of(backbone).channels)


def shared_checkpoint(kind: type[Network], path: Path, entry: str, device: torch.device) -> Network:
    """As `shared`, from a pickled checkpoint of a method's authors, whose state dict may lie under `entry`."""

    def load() -> Network:
        _fill(network := kind(), pickles.read_state(path, entry), path)
        return network

    return _once((kind, sha256(path) if path.is_file() else None), device, load)


def recorded_name(kind: type) -> str:
    """What the manifest calls a class of network. Backbones are told apart by their architecture."""
    return Backbone.__name__ if issubclass(kind, Backbone) else kind.__name__


def _once(key: object, device: torch.device, load: Callable[[], Network]) -> Network:
    with BUILDING:
        if (key, device) not in _loaded:
            with PrivateRandomness():
                network = load()
            _loaded[key, device] = network.to(device).eval().requires_grad_(False)
    return cast(Network, _loaded[key, device])


def _fill(network: nn.Module, state: Mapping[str, Tensor], path: Path) -> None:
    try:
        network.load_state_dict(state)
    except RuntimeError as error:
        reason = " ".join(str(error).split())[:300]
        raise WeightsError(f"weights {path} do not fit this {type(network).__name__}: {reason}") from None


def _check(kind: type, path: Path, backbone: Path | None) -> weights.Record:
    record = weights.verify(path)
    if record.network != recorded_name(kind):
        raise WeightsError(f"weights {path} are for {record.network}, not {recorded_name(kind)}")
    if backbone is not None and record.backbone != weights.verify(backbone).sha256:
        raise WeightsError(f"weights {path} were trained on another backbone than {backbone}")
    return record
