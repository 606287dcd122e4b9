"""GOTURN's head: it joins the features of two crops and regresses the target's corners in the second."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from sotkit.features.backbone import COARSE_STRIDE, FINE_STRIDE, Levels
from sotkit.features.layers import correlate, downsample, mix_blocks, project, unit_length

CROP_SIZE = 128
CONTEXT = 2  # a crop's sides over its box's
_TARGET_CELLS = slice(CROP_SIZE // FINE_STRIDE // 4, 3 * CROP_SIZE // FINE_STRIDE // 4 + 1)
_UNMOVED = (0.25, 0.25, 0.75, 0.75)


class Regression(NamedTuple):
    corners: Tensor  # (n, 4): x1, y1, x2, y2 as shares of the crop
    presence_logits: Tensor  # (n,)


class GOTURNHead(nn.Module):
    unmoved: Tensor

    def __init__(self, channels: Levels) -> None:
        super().__init__()
        matches = (_TARGET_CELLS.stop - _TARGET_CELLS.start) ** 2
        self.key = project(channels.fine, 32)
        self.fine = nn.Sequential(project(matches + channels.fine, 64), nn.ReLU(), *mix_blocks(64, 2))
        self.coarse = nn.Sequential(
            project(64 + 2 * channels.coarse, 96), *mix_blocks(96, 3), project(96, 24), nn.ReLU(), nn.Flatten()
        )
        cells = (CROP_SIZE // COARSE_STRIDE) ** 2
        self.dense = nn.Sequential(nn.Linear(24 * cells, 256), nn.SiLU(), nn.Linear(256, 256), nn.SiLU())
        self.output = nn.Linear(256, 5)
        self.register_buffer("unmoved", torch.tensor(_UNMOVED), persistent=False)

    def forward(self, fine: Tensor, coarse: Tensor, previous_fine: Tensor, previous_coarse: Tensor) -> Regression:
        """The corners as shares of the current crop, and the logit of the target's presence in it."""
        target = unit_length(self.key(previous_fine))[:, :, _TARGET_CELLS, _TARGET_CELLS].flatten(2).transpose(1, 2)
        detail = self.fine(torch.cat([correlate(self.key(fine), target), fine], dim=1))
        joined = self.coarse(torch.cat([downsample(detail), coarse, previous_coarse], dim=1))
        output = self.output(self.dense(joined)).float()
        return Regression(self.unmoved + 0.1 * output[:, :4], output[:, 4])
