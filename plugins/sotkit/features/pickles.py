"""Reading the tensors of other projects' pickled checkpoints, without running any code that they name."""

import io
import pickletools
import warnings
import zipfile
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from sotkit.core.errors import WeightsError

MAX_BYTES = 2**31
_LEGACY_PICKLES = 4  # before PyTorch 1.6: a magic number, a version, system facts, and then the content


class _Inert:
    """Stands in for every class and function that a checkpoint names, other than those that build tensors."""

    def __init__(self, *arguments: object) -> None: ...

    def __setstate__(self, state: object) -> None: ...


def read_state(path: Path, key: str) -> dict[str, Tensor]:
    """The state dict that the file is, or that it holds under `key`, without DataParallel's prefix."""
    if not path.is_file():
        raise WeightsError(f"weights {path} do not exist")
    if path.stat().st_size > MAX_BYTES:
        raise WeightsError(f"weights {path} are over the limit of {MAX_BYTES // 2**30} GB")
    try:
        stand_ins: list[Any] = [(_Inert, name) for name in _named_objects(path)]
        with torch.serialization.safe_globals(stand_ins), warnings.catch_warnings(action="ignore"):
            content = torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # unpickling damaged bytes can raise nearly anything
        raise WeightsError(f"weights {path} are damaged, or not a PyTorch checkpoint that is safe to read") from error
    state = content.get(key, content) if isinstance(content, dict) else None
    if not isinstance(state, dict) or not all(isinstance(value, Tensor) for value in state.values()):
        raise WeightsError(f"weights {path} hold no state dict, neither bare nor under {key!r}")
    return {str(name).removeprefix("module."): tensor for name, tensor in state.items()}


def _named_objects(path: Path) -> set[str]:
    with path.open("rb") as file:
        pickles: list[Any] = [file] * _LEGACY_PICKLES
        if file.read(2) == b"PK":
            with zipfile.ZipFile(file) as archive:
                content = next(name for name in archive.namelist() if name.endswith("/data.pkl"))
                pickles = [io.BytesIO(archive.open(content).read(MAX_BYTES // 16))]
        file.seek(0)
        names = [str(name) for part in pickles for code, name, _ in pickletools.genops(part) if code.name == "GLOBAL"]
    return {name.replace("__builtin__ ", "builtins ").replace(" ", ".") for name in names}
