"""Repainting pictures in the style of paintings."""

from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from sotkit.core.errors import InputError
from sotkit.core.frames import Pixels
from sotkit.core.settings import Settings
from sotkit.core.weights import SHIPPED
from sotkit.data.styles import STYLE_SIDE, load_style
from sotkit.features import networks
from sotkit.features.devices import choose_device, low_precision
from sotkit.features.private_random import PrivateRandomness
from sotkit.methods.adain.network import STRIDE, Decoder, Encoder, Statistics, adain

DECODER = SHIPPED / "adain.safetensors"
_MAX_SIDE = 1280  # larger pictures are painted at this size


class DecoderSettings(Settings, frozen=True):
    weights: Path = DECODER
    crop_size: int = Field(176, ge=32, le=STYLE_SIDE, multiple_of=STRIDE)  # while training


class Stylizer:
    """`alpha` runs from 0, which only passes the picture through the networks, to 1."""

    def __init__(self, device: str = "auto", alpha: float = 1.0, decoder: Path = DECODER) -> None:
        if not 0 <= alpha <= 1:
            raise InputError(f"alpha must lie between 0 and 1, not {alpha}")
        self._device, self._alpha = choose_device(device), alpha
        self._decoder = networks.shared(Decoder, decoder, self._device)
        with PrivateRandomness():
            self._encoder = Encoder().to(self._device)
        self._statistics = lru_cache(4096)(lambda style: Statistics.of(self._encode(load_style(style))))

    def __call__(self, picture: Pixels, style: Path) -> Pixels:
        height, width = picture.shape[:2]
        zoom = min(_MAX_SIDE / max(height, width), 1)
        rows, columns = max(round(height * zoom), 1), max(round(width * zoom), 1)
        shrunk = np.asarray(cv2.resize(picture, (columns, rows), interpolation=cv2.INTER_AREA), np.uint8)
        # Padding, unlike resizing, to whole cells leaves every shape where its annotation is.
        padded = np.pad(shrunk, ((0, -rows % STRIDE), (0, -columns % STRIDE), (0, 0)), mode="edge")
        with torch.no_grad(), low_precision(self._device):
            content = self._encode(padded).float()
            painted = self._decoder(content.lerp(adain(content, self._statistics(style)), self._alpha))
        pixels = painted[0, :rows, :columns].round().clamp(0, 255).byte().contiguous().cpu().numpy()
        return np.asarray(cv2.resize(pixels, (width, height)), np.uint8)

    def _encode(self, picture: Pixels) -> Tensor:
        return self._encoder(torch.from_numpy(picture)[None].to(self._device))[-1]
