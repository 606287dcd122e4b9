"""Pretrained weights from the model hub."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from safetensors import SafetensorError, safe_open
from torch import Tensor

from sotkit.core.errors import WeightsError

_log = logging.getLogger(__name__)


@contextmanager
def _without_telemetry() -> Iterator[None]:
    from huggingface_hub import constants

    users_choice, constants.HF_HUB_DISABLE_TELEMETRY = constants.HF_HUB_DISABLE_TELEMETRY, True
    try:
        yield
    finally:
        constants.HF_HUB_DISABLE_TELEMETRY = users_choice


def hub_folder(model: str, *files: str, megabytes: int | None = None) -> Path:
    """The cached folder with these files of a model. The hub is asked only for what is not cached."""
    from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache

    try:
        paths = [try_to_load_from_cache(model, name) for name in files]
        if not all(isinstance(path, str) for path in paths):
            if not constants.HF_HUB_OFFLINE:
                named = f"{model} ({megabytes} MB)" if megabytes else model
                _log.warning("downloading %s from huggingface.co into %s", named, constants.HF_HUB_CACHE)
            with _without_telemetry():
                paths = [hf_hub_download(model, name, token=False) for name in files]
    except Exception as error:  # the hub's client passes on whatever its transport raises
        cause = getattr(error, "strerror", None) or type(error).__name__
        raise WeightsError(f"cannot download {model} from huggingface.co ({cause})") from error
    return Path(str(paths[0])).parent


def hub_weights(model: str, megabytes: int, prefix: str = "") -> dict[str, Tensor]:
    """A model's tensors whose names start with `prefix`."""
    path = hub_folder(model, "model.safetensors", megabytes=megabytes) / "model.safetensors"
    try:
        with safe_open(path, "pt") as file:
            return {name: file.get_tensor(name) for name in file.keys() if name.startswith(prefix)}  # noqa: SIM118
    except SafetensorError as error:
        raise WeightsError(f"{path.resolve()} is damaged; delete it to download {model} again") from error
