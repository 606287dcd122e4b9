"""Finding objects to follow, with DETR (Carion et al., 2020)."""

from functools import cache
from typing import Any

import cv2
import numpy as np
import torch
from safetensors.torch import load_file

from sotkit import Frame
from sotkit.core import boxes
from sotkit.core.boxes import Floats
from sotkit.core.errors import WeightsError
from sotkit.features.devices import choose_device, limited_threads
from sotkit.features.hub import hub_folder

MODEL = "facebook/detr-resnet-50"
_MIN_CONFIDENCE = 0.9
_INPUT_PIXELS = 480 * 640
_MEAN, _DEVIATION = np.array([0.485, 0.456, 0.406], np.float32), np.array([0.229, 0.224, 0.225], np.float32)
# The published ResNet is timm's, which needs torchvision. That of transformers has the same layers under other names.
_RESNET_NAMES = {
    ".model.conv1.": ".model.embedder.embedder.convolution.",
    ".model.bn1.": ".model.embedder.embedder.normalization.",
    ".downsample.0.": ".shortcut.convolution.",
    ".downsample.1.": ".shortcut.normalization.",
    **{f".conv{n + 1}.": f".layer.{n}.convolution." for n in range(3)},
    **{f".bn{n + 1}.": f".layer.{n}.normalization." for n in range(3)},
    **{f".layer{n + 1}.": f".encoder.stages.{n}.layers." for n in range(4)},
}


def detect(frame: Frame, device_name: str, threads: int) -> Floats:
    """The boxes of the objects that DETR is sure of, the surest first."""
    device, zoom = choose_device(device_name), np.sqrt(_INPUT_PIXELS / np.prod(frame.size))
    size = np.ceil(zoom * np.array(frame.size)).astype(int).tolist()
    pixels = cv2.resize(frame.pixels(), size, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC)
    batch = torch.from_numpy((pixels.astype(np.float32) / 255 - _MEAN) / _DEVIATION).permute(2, 0, 1)[None]
    with limited_threads(threads), torch.no_grad():
        found = _network(device)(batch.to(device))
    confidence, order = found.logits[0].softmax(1)[:, :-1].amax(1).sort(descending=True)  # the last class is "none"
    places = found.pred_boxes[0, order[confidence >= _MIN_CONFIDENCE]].double().cpu().numpy() * np.tile(frame.size, 2)
    return boxes.from_centre(places[:, :2], places[:, 2:])


@cache
def _network(device: torch.device) -> Any:
    from transformers import DetrConfig, DetrForObjectDetection, ResNetConfig, logging

    folder = hub_folder(MODEL, "config.json", "model.safetensors", megabytes=167)
    logging.disable_progress_bar()
    config: Any = DetrConfig.from_pretrained(folder)
    config.backbone_config = ResNetConfig()  # ResNet-50, of which the last stage is given
    tensors = {
        _renamed(name): tensor
        for name, tensor in load_file(folder / "model.safetensors").items()
        if "num_batches" not in name
    }
    kind: Any = DetrForObjectDetection
    network, report = kind.from_pretrained(None, config=config, state_dict=tensors, output_loading_info=True)
    if report["missing_keys"]:
        raise WeightsError(f"{MODEL} does not fit this release of transformers: it lacks {min(report['missing_keys'])}")
    return network.to(device).eval()


def _renamed(name: str) -> str:
    for old, new in _RESNET_NAMES.items():
        name = name.replace(old, new)
    return name
