"""Pretrained weights from the model hub."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from safetensors import safe_open
from torch import Tensor

from sotkit.core.errors import WeightsError


@contextmanager
def without_telemetry() -> Iterator[None]:
    from huggingface_hub import constants

    users_choice, constants.HF_HUB_DISABLE_TELEMETRY = constants.HF_HUB_DISABLE_TELEMETRY, True
    try:
        yield
    finally:
        constants.HF_HUB_DISABLE_TELEMETRY = users_choice


def hub_weights(model: str, megabytes: int, prefix: str = "") -> dict[str, Tensor]:
    """A model's tensors whose names start with `prefix`."""
    from huggingface_hub import hf_hub_download

    print(f"Loading {model} ({megabytes} MB): from huggingface.co unless it is cached.", file=sys.stderr)
    try:
        with without_telemetry():
            path = hf_hub_download(model, "model.safetensors", token=False)
    except OSError as error:
        raise WeightsError(f"cannot download {model}: {error}") from error
    with safe_open(path, "pt") as file:
        return {name: file.get_tensor(name) for name in file.keys() if name.startswith(prefix)}  # noqa: SIM118
