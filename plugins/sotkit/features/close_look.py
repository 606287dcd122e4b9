"""Running the refiner on boxes of a frame."""

import math
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional as F

from sotkit.core import boxes, masks, weights
from sotkit.core.boxes import Floats, Size
from sotkit.core.frames import Frame
from sotkit.core.masks import Mask
from sotkit.core.settings import Settings
from sotkit.features import networks
from sotkit.features.backbone import DETAIL_STRIDE, Backbone
from sotkit.features.blank import is_blank
from sotkit.features.crops import crop_box
from sotkit.features.devices import choose_device, limited_threads
from sotkit.features.refiner import BOX_SHARE, Reference, Refiner, box_region, mask_region, rough_edges
from sotkit.features.runtime import Backend, Runner

_SMALL_SIZE = 96


class CloseLook(NamedTuple):
    """What the refiner makes of a rough box."""

    rough: Floats
    moves: Floats  # of the left, top, right and bottom edge, in the frame's pixels
    spreads: Floats  # the deviation of each, as a share of the rough box's side
    presence_logit: float  # that this is the target
    overlap: float  # the IoU that the moved box should have, if it is
    mask_logits: Tensor
    reference: Reference  # the target as it looks here, at the moved box

    def chance(self, doubt: float = 0.0, sharpness: float = 1.0) -> float:
        """That this is the target. `doubt` is taken off the logit, and `sharpness` scales the rest."""
        return (1 + math.tanh(sharpness * (self.presence_logit - doubt) / 2)) / 2

    @property
    def score(self) -> float:
        return self.chance() * self.overlap

    def box(self, trust: Floats | float = 1.0) -> Floats:
        """The rough box, with each edge moved by a share of what was found."""
        corners = np.concatenate([self.rough[:2], self.rough[:2] + self.rough[2:]]) + trust * self.moves
        return boxes.from_centre(
            (corners[:2] + corners[2:]) / 2, np.maximum(corners[2:] - corners[:2], self.rough[2:] / 3)
        )

    def mask(self, within: Floats, frame_size: Size) -> Mask:
        """The target's pixels, of those `within` a box."""
        logits: NDArray[np.float32] = self.mask_logits.cpu().numpy()[0]
        region = _region(self.rough)
        return masks.from_map(logits, region, within, frame_size)


class Refining(nn.Module):
    """The backbone and the refiner as one graph."""

    def __init__(self, backbone: Backbone, refiner: Refiner) -> None:
        super().__init__()
        self.backbone, self.refiner, self.training = backbone, refiner, False

    def forward(self, crops: Tensor, *known: Tensor) -> tuple[Tensor, ...]:
        """Takes a `Reference`. Gives ten numbers, the mask's logits, and a new `Reference` from the box that it found.

        The numbers are the moves and the spreads of `Refinement`, the logit of the target's presence, and the IoU.
        """
        seen = self.refiner.describe(*self.backbone.with_detail(crops))
        found, side = self.refiner(seen, Reference(*known)), int(crops.shape[1])
        corners = (rough_edges(crops.device) + found.moves) * side
        box = torch.cat([corners[:, :2], (corners[:, 2:] - corners[:, :2]).clamp(min=DETAIL_STRIDE)], dim=1)
        region = F.avg_pool2d(found.mask_logits[:, None].sigmoid(), 3, 2, 1)
        presence_logit, overlap_logit = found.quality_logits.split(1, dim=1)
        numbers = torch.cat([found.moves, found.spreads, presence_logit, overlap_logit.sigmoid()], dim=1)
        return numbers, found.mask_logits, *self.refiner.reference(seen, box, region)

    def first_reference(self, crops: Tensor, masks: Tensor, has_mask: Tensor) -> Reference:
        """From crops about exact boxes, with the targets' masks where `has_mask` is 1."""
        side = int(crops.shape[1])
        box = (side * torch.tensor([(1 - BOX_SHARE) / 2] * 2 + [BOX_SHARE] * 2, device=crops.device))[None]
        region = torch.lerp(box_region(box, side // DETAIL_STRIDE), mask_region(masks), has_mask[:, None, None, None])
        return self.refiner.reference(self.refiner.describe(*self.backbone.with_detail(crops)), box, region)


_refining = cache(Refining)  # one object per pair of networks, so that it is compiled once


class SharedRefiner:
    """It keeps nothing of any target."""

    def __init__(self, path: Path, settings: Settings) -> None:
        device, backbone = choose_device(settings.device), weights.backbone_of(path)
        options = {key: value for key, value in settings if key in ("compiled", "precision")}  # where it has them
        with limited_threads(settings.threads):
            parts = networks.shared_backbone(backbone, device), networks.shared_head(Refiner, path, device, backbone)
            self._runner = Runner(_refining(*parts), Backend(device, settings.threads, **options))
            # Masks gain from the full size even on a small target, which may grow.
            self._sizes = settings.refiner_size if settings.masks else _SMALL_SIZE, settings.refiner_size
            # Compile now, so that harnesses do not time it.
            frame, box = Frame(np.eye(8, dtype=np.uint8)), np.array([2.0, 2, 4, 4])
            for size in set(self._sizes):
                self.look(frame, [(box, self.reference(frame, box, None, size))], size)

    def size_for(self, box: Floats) -> int:
        """Of a target's crops. A larger one would show no more of a small target."""
        return self._sizes[boxes.mean_side(box) > BOX_SHARE * _SMALL_SIZE]

    def reference(self, frame: Frame, box: Floats, mask: Mask | None, size: int) -> Reference:
        """Of a target whose box is known to be right."""
        region = _region(box)
        shape = np.zeros((size, size), np.uint8)
        if mask is not None:
            shape = crop_box(Frame(mask.astype(np.uint8) * 255), region, size, padding=(0, 0, 0))[..., 0].copy()
        inputs = _crop(frame, box, size), torch.from_numpy(shape[None]), torch.tensor([float(mask is not None)])
        return Reference(*self._runner.method("first_reference", light=False)(*inputs))

    def look(self, frame: Frame, queries: Sequence[tuple[Floats, Reference]], size: int) -> list[CloseLook]:
        crops = [_crop(frame, box, size) for box, _ in queries]
        outputs = self._runner.each([[crop, *known] for crop, (_, known) in zip(crops, queries, strict=True)])
        looks = []
        for (box, _), crop, (numbers, mask_logits, *reference) in zip(queries, crops, outputs, strict=True):
            *edges, presence_logit, overlap = values = numbers[0].tolist()
            if is_blank(crop.numpy()[0], _region(box), frame.size) or not math.isfinite(sum(values)):
                edges, presence_logit, overlap = [0.0] * 8, -math.inf, 0.0
            moves, spreads = np.reshape(edges, (2, 4)) / BOX_SHARE
            moves *= box[[2, 3, 2, 3]]
            looks.append(CloseLook(box, moves, spreads, presence_logit, overlap, mask_logits, Reference(*reference)))
        return looks


def _crop(frame: Frame, box: Floats, size: int) -> Tensor:
    return torch.from_numpy(crop_box(frame, _region(box), size)[None])


def _region(box: Floats) -> Floats:
    return boxes.from_centre(boxes.centre(box), box[2:] / BOX_SHARE)
