"""The shared feature module: from a frame and windows to the backbone's features."""

from collections.abc import Sequence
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
        numbers = torch.from_numpy(self.window.to_crop(box).astype(np.float32)[None])
        return numbers.to(self.features.fine.device, non_blocking=True)


class FeatureExtractor:
    def __init__(self, weights: Path, backend: Backend) -> None:
        self.backend = backend
        self.use_backbone(networks.shared(Backbone, weights, backend.device))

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
        keys = [(self._identity, window.origin.tobytes(), window.zoom, window.size) for window in windows]
        if missing := {key: window for key, window in zip(keys, windows, strict=True) if key not in frame.cache}:
            crops = [crop(frame, [window]) for window in missing.values()]
            features = self.backbone.each([[torch.from_numpy(pixels)] for pixels in crops])
            for (key, window), pixels, maps in zip(missing.items(), crops, features, strict=True):
                frame.cache[key] = View(window, Features(*maps), is_blank(pixels[0], window.region, frame.size))
        return [frame.cache[key] for key in keys]


def is_blank(picture: Pixels, region: Floats, frame_size: Size) -> bool:
    """Whether a square picture of a `region` shows one colour where it shows the frame."""
    x, y, w, h = region.tolist()
    # The frame's outermost pixels blend with the padding.
    axes = (x, len(picture) / w, frame_size[0]), (y, len(picture) / h, frame_size[1])
    left, top = (max(int((1 - start) * zoom + 1), 0) for start, zoom, _ in axes)
    right, bottom = (max(int((end - 1 - start) * zoom - 1), 0) for start, zoom, end in axes)
    inside = picture[top:bottom, left:right]
    # One row nearly always settles it.
    return inside.size == 0 or all(cv2.meanStdDev(part)[1].max() < 0.5 for part in (inside[:1], inside))
