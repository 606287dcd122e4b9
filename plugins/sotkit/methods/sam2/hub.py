"""Finds a SAM 2.1 model, by hub name or folder, and loads it. `transformers` is imported no earlier."""

import importlib.util
import json
import sys
from pathlib import Path
from typing import Any

from safetensors.torch import load_file

from sotkit.core.errors import InputError, WeightsError
from sotkit.features.hub import without_telemetry
from sotkit.features.private_random import PrivateRandomness

CONFIG, WEIGHTS = "config.json", "model.safetensors"
STRIDE = 16


def find(model: str) -> Path:
    """The folder with the model's files. The hub is asked only for what is not cached."""
    if importlib.util.find_spec("transformers") is None:
        raise InputError('sam2 needs transformers; in the sotkit folder, run: pip install ".[sam2]"')
    if not Path(model).is_dir():
        return _from_hub(model)
    if missing := [name for name in (CONFIG, WEIGHTS) if not Path(model, name).is_file()]:
        raise WeightsError(f"the model folder {model} lacks {' and '.join(missing)}")
    return Path(model)


def _from_hub(model: str) -> Path:
    from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache

    try:
        paths = [try_to_load_from_cache(model, name) for name in (CONFIG, WEIGHTS)]
        if not all(isinstance(path, str) for path in paths):
            if not constants.HF_HUB_OFFLINE:
                print(f"Downloading {model} from huggingface.co into {constants.HF_HUB_CACHE}.", file=sys.stderr)
            with without_telemetry():
                paths = [hf_hub_download(model, name, token=False) for name in (CONFIG, WEIGHTS)]
    except Exception as error:  # the hub's client passes on whatever its transport raises
        raise WeightsError(
            f"model {model} is no folder, and cannot be fetched from huggingface.co ({type(error).__name__}); "
            f"put its {CONFIG} and {WEIGHTS} in a folder, and set model=FOLDER"
        ) from error
    return Path(str(paths[0])).parent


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
