"""The shared feature module: from a frame and windows to the backbone's features."""

from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from sotkit.core.boxes import Floats
from sotkit.core.frames import Frame, Pixels
from sotkit.features import networks
from sotkit.features.backbone import Features
from sotkit.features.blank import is_blank
from sotkit.features.crops import Window, crop
from sotkit.features.runtime import Backend, Runner


class View(NamedTuple):
    """A window of a frame, and its features as a batch of one."""

    window: Window
    features: Features
    is_blank: bool  # all of one colour, so that whatever a network finds in it is made up

    def tensor(self, box: Floats) -> Tensor:
        """A box of the frame in this view's coordinates, as a batch of one."""
        numbers = torch.from_numpy(self.window.to_crop(box).astype(np.float32)[None])
        return numbers.to(self.features.fine.device, non_blocking=True)


class _Views:
    """The views of one frame, by backbone and window."""

    def __init__(self, frame: Frame) -> None:
        self.known: dict[Hashable, View] = {}


class FeatureExtractor:
    def __init__(self, weights: Path, backend: Backend) -> None:
        self.backend = backend
        self.use_backbone(networks.shared_backbone(weights, backend.device))

    def use_backbone(self, network: nn.Module) -> None:
        """Replace the shared backbone by another network that maps crops to `Features`."""
        self.backbone = Runner(network, self.backend)
        self._identity = (network, repr(self.backend))

    def of_crops(self, crops: Pixels) -> Features:
        """Features of a batch of crops."""
        batch = torch.from_numpy(crops)
        if len(batch) == 1 or self.backend.device.type != "cpu":
            return Features(*self.backbone(batch))
        return Features(*map(torch.cat, zip(*self.backbone.each([[one] for one in batch.split(1)]), strict=True)))

    def of_windows(self, frame: Frame, windows: Sequence[Window]) -> list[View]:
        """Computed once per frame, however many trackers ask for the same window."""
        known = frame.derived(_Views).known
        keys = [(self._identity, window.origin.tobytes(), window.zoom, window.size) for window in windows]
        if missing := {key: window for key, window in zip(keys, windows, strict=True) if key not in known}:
            crops = [crop(frame, [window]) for window in missing.values()]
            features = self.backbone.each([[torch.from_numpy(pixels)] for pixels in crops])
            for (key, window), pixels, maps in zip(missing.items(), crops, features, strict=True):
                known[key] = View(window, Features(*maps), is_blank(pixels[0], window.region, frame.size))
        return [known[key] for key in keys]
