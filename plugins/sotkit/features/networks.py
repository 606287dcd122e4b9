"""Loading trained networks: strictly, and once per process."""

from pathlib import Path
from typing import TypeVar, cast

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import nn

from sotkit.core import weights
from sotkit.core.errors import WeightsError

Network = TypeVar("Network", bound=nn.Module)

_loaded: dict[object, nn.Module] = {}


def load_into(network: Network, path: Path, backbone: Path | None = None) -> Network:
    """Fill a network from a file. A head must have been trained on `backbone`."""
    record = _check(type(network), path, backbone)
    try:
        network.load_state_dict(load_file(path))
    except (SafetensorError, RuntimeError) as error:
        reason = " ".join(str(error).split())[:300]
        raise WeightsError(f"weights {path} do not fit this {record.network}: {reason}") from None
    return network


def shared(
    kind: type[Network], path: Path, device: torch.device, backbone: Path | None = None, *arguments: int
) -> Network:
    """The process's one frozen `kind(*arguments)` with these weights, from whichever copy of the file."""
    key = (kind, _check(kind, path, backbone).sha256, device, arguments)
    if key not in _loaded:
        with torch.random.fork_rng(devices=[]):  # building layers draws from the caller's generator
            network = kind(*arguments)
        _loaded[key] = load_into(network, path, backbone).to(device).eval().requires_grad_(False)
    return cast(Network, _loaded[key])


def _check(kind: type, path: Path, backbone: Path | None) -> weights.Record:
    record = weights.verify(path)
    if record.network != kind.__name__:
        raise WeightsError(f"weights {path} are for {record.network}, not {kind.__name__}")
    if backbone is not None and record.backbone != weights.verify(backbone).sha256:
        raise WeightsError(f"weights {path} were trained on another backbone than {backbone}")
    return record
