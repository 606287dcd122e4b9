"""The shared feature module: from a frame and windows to the backbone's features."""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from sotkit.core.boxes import Floats, Size
from sotkit.core.frames import Frame, Pixels
from sotkit.features import networks
from sotkit.features.backbone import Backbone, Features
from sotkit.features.crops import Window, crop
from sotkit.features.runtime import Backend, Runner


class View(NamedTuple):
    """A window of a frame, and its features as a batch of one."""

    window: Window
    features: Features
    is_blank: bool  # all of one colour, so that whatever a network finds in it is made up

    def tensor(self, box: Floats) -> Tensor:
        """A box of the frame in this view's coordinates, as a batch of one."""
        return torch.tensor(self.window.to_crop(box)[None], dtype=torch.float32, device=self.features.fine.device)


class FeatureExtractor:
    def __init__(self, weights: Path, backend: Backend) -> None:
        self.backend = backend
        self._backbone: Runner[nn.Module] = Runner(networks.shared(Backbone, weights, backend.device), backend)

    def use_backbone(self, network: nn.Module) -> None:
        """Replace the shared backbone by another network that maps crops to `Features`."""
        self._backbone = Runner(network, self.backend)

    def of_crops(self, crops: Pixels) -> Features:
        """Features of a batch of crops."""
        batch = torch.from_numpy(crops).to(self.backend.device)
        if len(batch) == 1 or batch.device.type != "cpu":
            return Features(*self._backbone(batch))
        # A CPU gains nothing from batching, and each batch size would be compiled anew.
        return Features(*map(torch.cat, zip(*map(self._backbone, batch.split(1)), strict=True)))

    def of_window(self, frame: Frame, window: Window) -> View:
        """Computed once per frame, however many trackers ask for the same window."""
        key = (self._backbone.network, self.backend, window.origin.tobytes(), window.zoom, window.size)
        if key not in frame.cache:
            crops = crop(frame, [window])
            frame.cache[key] = View(window, self.of_crops(crops), is_blank(crops[0], window, frame.size))
        view: View = frame.cache[key]
        return view


def is_blank(picture: Pixels, window: Window, frame_size: Size) -> bool:
    # The frame's outermost pixels blend with the padding.
    left, top = np.maximum((1 - window.origin) * window.zoom + 1, 0).astype(int)
    right, bottom = np.maximum((np.subtract(frame_size, 1) - window.origin) * window.zoom - 1, 0).astype(int)
    inside = picture[top:bottom, left:right]
    return inside.size == 0 or bool(cv2.meanStdDev(inside)[1].max() < 0.5)
