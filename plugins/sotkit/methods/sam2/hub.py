"""Finds a SAM 2.1 model, by hub name or folder, and loads it. `transformers` is imported no earlier."""

import json
from pathlib import Path
from typing import Any

from safetensors.torch import load_file

from sotkit.core.errors import WeightsError
from sotkit.core.extras import require_extra
from sotkit.features.hub import hub_folder
from sotkit.features.private_random import PrivateRandomness

CONFIG, WEIGHTS = "config.json", "model.safetensors"
STRIDE = 16


def find(model: str) -> Path:
    """The folder with the model's files."""
    require_extra("sam2", "sam2")
    if not Path(model).is_dir():
        return _from_hub(model)
    if missing := [name for name in (CONFIG, WEIGHTS) if not Path(model, name).is_file()]:
        raise WeightsError(f"the model folder {model} lacks {' and '.join(missing)}")
    return Path(model)


def _from_hub(model: str) -> Path:
    try:
        return hub_folder(model, CONFIG, WEIGHTS)
    except WeightsError as error:
        raise WeightsError(
            f"{error}, and it is no folder; put its {CONFIG} and {WEIGHTS} in a folder, and set model=FOLDER"
        ) from error


def load(folder: Path, size: int) -> Any:
    """A `Sam2VideoModel` for square inputs of `size` pixels, loaded strictly."""
    from transformers import Sam2VideoConfig, Sam2VideoModel

    try:
        values = json.loads((folder / CONFIG).read_bytes())
        if theta := values.pop("memory_attention_rope_theta", None):  # the published name, which draws a warning
            values["rope_parameters"] = {"rope_type": "axial", "rope_theta": theta}
        config: Any = Sam2VideoConfig(**values)
        config.prompt_encoder_config.image_size = size
        config.memory_attention_rope_feat_sizes = [size // STRIDE] * 2
        with PrivateRandomness():
            model = Sam2VideoModel(config)
        model.load_state_dict(load_file(folder / WEIGHTS))
    except Exception as error:  # the libraries' errors for bad files share no narrower class
        reason = " ".join(str(error).split())[:200]
        raise WeightsError(f"{folder} holds no SAM 2.1 video model: {reason}") from error
    return model.eval().requires_grad_(False)
