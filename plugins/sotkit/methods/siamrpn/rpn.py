"""What both forms of SiamRPN++ are built from: depthwise correlation, anchors, and the fusion of levels."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sotkit.features.backbone import FINE_STRIDE
from sotkit.features.pooling import cell_centres

ANCHOR_RATIOS = (0.33, 0.5, 1, 2, 3)  # height over width
SCORE_CHANNELS, BOX_CHANNELS = 2 * len(ANCHOR_RATIOS), 4 * len(ANCHOR_RATIOS)


class Proposals(NamedTuple):
    logits: Tensor  # (n, anchors, h, w)
    centres: Tensor  # (n, 2, anchors, h, w), in the crop
    sizes: Tensor


def depthwise_correlation(search: Tensor, kernel: Tensor, padding: int = 0) -> Tensor:
    """Slide each channel of each sample's kernel over the same channel of its search map."""
    count, channels, height, width = map(int, search.shape)
    taps = kernel.reshape(count * channels, 1, int(kernel.shape[2]), int(kernel.shape[3]))
    with torch.autocast("cpu", enabled=False):  # in bfloat16, the gradient is many times slower
        maps = search.reshape(1, -1, height, width).float()
        result = F.conv2d(maps, taps.float(), padding=padding, groups=count * channels)
    return result.view(count, channels, *result.shape[2:])


class LevelFusion(nn.Module):
    """Adds the levels' outputs by learned weights and applies them to the anchors."""

    anchors: Tensor  # (2, anchors, 1, 1): widths and heights

    def __init__(self, levels: int, anchor_scale: int, first_cell: float = 0) -> None:
        """`first_cell` is how far the outputs' first cell lies from that of a padded map, in crop pixels."""
        super().__init__()
        self.first_cell = first_cell
        self.cls_weight, self.loc_weight = nn.Parameter(torch.ones(levels)), nn.Parameter(torch.ones(levels))
        widths = [int(FINE_STRIDE / math.sqrt(ratio)) for ratio in ANCHOR_RATIOS]  # rounded as in pysot
        heights = [int(width * ratio) for width, ratio in zip(widths, ANCHOR_RATIOS, strict=True)]
        anchors = anchor_scale * torch.tensor([widths, heights], dtype=torch.float32)
        self.register_buffer("anchors", anchors[:, :, None, None], persistent=False)

    def forward(self, score_maps: Sequence[Tensor], box_maps: Sequence[Tensor]) -> Proposals:
        scores = _fuse(score_maps, self.cls_weight).unflatten(1, (2, -1))
        deltas = _fuse(box_maps, self.loc_weight).unflatten(1, (4, -1))
        steps = cell_centres(int(score_maps[0].shape[3]), FINE_STRIDE, deltas.device) + self.first_cell
        cells = torch.stack(torch.meshgrid(steps, steps, indexing="xy"))[:, None]
        centres, sizes = cells + deltas[:, :2] * self.anchors, deltas[:, 2:].clamp(-8, 8).exp() * self.anchors
        return Proposals(scores[:, 1] - scores[:, 0], centres, sizes)


def _fuse(maps: Sequence[Tensor], weights: Tensor) -> Tensor:
    first, *rest = (part.float() * share for part, share in zip(maps, weights.softmax(0).unbind(), strict=True))
    return sum(rest, first)
