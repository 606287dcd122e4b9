"""Loading trained networks: strictly, and once per process."""

from collections.abc import Mapping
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
from sotkit.features import pickles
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


def shared(
    kind: type[Network], path: Path, device: torch.device, backbone: Path | None = None, *arguments: int
) -> Network:
    """The process's one frozen `kind(*arguments)` with these weights, from whichever copy of the file."""
    key = (kind, _check(kind, path, backbone).sha256, device, arguments)
    with BUILDING:
        if key not in _loaded:
            _loaded[key] = load_into(_build(kind, *arguments), path, backbone).to(device).eval().requires_grad_(False)
    return cast(Network, _loaded[key])


def shared_checkpoint(kind: type[Network], path: Path, entry: str, device: torch.device) -> Network:
    """As `shared`, from a pickled checkpoint of a method's authors, whose state dict may lie under `entry`."""
    key = (kind, sha256(path) if path.is_file() else None, device)
    with BUILDING:
        if key not in _loaded:
            state, network = pickles.read_state(path, entry), _build(kind)
            _fill(network, state, path)
            _loaded[key] = network.to(device).eval().requires_grad_(False)
    return cast(Network, _loaded[key])


def _build(kind: type[Network], *arguments: int) -> Network:
    with PrivateRandomness():
        return kind(*arguments)


def _fill(network: nn.Module, state: Mapping[str, Tensor], path: Path) -> None:
    try:
        network.load_state_dict(state)
    except RuntimeError as error:
        reason = " ".join(str(error).split())[:300]
        raise WeightsError(f"weights {path} do not fit this {type(network).__name__}: {reason}") from None


def _check(kind: type, path: Path, backbone: Path | None) -> weights.Record:
    record = weights.verify(path)
    if record.network != kind.__name__:
        raise WeightsError(f"weights {path} are for {record.network}, not {kind.__name__}")
    if backbone is not None and record.backbone != weights.verify(backbone).sha256:
        raise WeightsError(f"weights {path} were trained on another backbone than {backbone}")
    return record
