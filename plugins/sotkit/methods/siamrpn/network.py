"""SiamRPN++'s heads on the shared backbone."""

import torch
from torch import Tensor, nn

from sotkit.features.backbone import COARSE_STRIDE, FINE_STRIDE, Features, Levels
from sotkit.features.layers import MixBlock, project, unit_length, upsample
from sotkit.features.matcher import FINE_WIDTH, MATCH_CHANNELS
from sotkit.features.pooling import roi_pool
from sotkit.methods.fct.network import EMBEDDING_CHANNELS, FCTHead
from sotkit.methods.siamrpn.rpn import BOX_CHANNELS, SCORE_CHANNELS, LevelFusion, Proposals, depthwise_correlation

_ANCHOR_SCALE = 6
_TARGET_SIDE = 46  # kernels show every target at this mean side, in crop pixels


class _Correlation(nn.Module):
    """One level's depthwise correlation. Each channel of the kernel learns which part of the box it looks at."""

    taps: Tensor

    def __init__(self, channels: int, cells: int, stride: int) -> None:
        super().__init__()
        self.cells, self.stride = cells, stride
        self.gate = nn.Sequential(nn.Conv2d(2, 24, 1), nn.Tanh(), nn.Conv2d(24, channels, 1))
        self.read = nn.Sequential(nn.BatchNorm2d(channels), project(channels, MATCH_CHANNELS), nn.ReLU())
        steps = (torch.arange(cells) - cells // 2) * stride / _TARGET_SIDE
        self.register_buffer("taps", torch.stack(torch.meshgrid(steps, steps, indexing="xy")), persistent=False)

    def kernel(self, keys: Tensor, boxes: Tensor) -> Tensor:
        sizes = boxes[:, 2:]
        side = sizes.prod(1, keepdim=True).sqrt()
        extent = side.expand(-1, 2) * (self.cells * self.stride / _TARGET_SIDE)
        square = torch.cat([boxes[:, :2] + (sizes - extent) / 2, extent], dim=1)
        places = 2 * self.taps * (side / sizes)[:, :, None, None]  # the box spans -1 to 1
        gate = (3 * self.gate(places) + 2 - 2 * places.square().amax(1, keepdim=True)).sigmoid()
        return unit_length(roi_pool(keys, square[:, None], self.cells, self.stride)[:, 0]) * gate

    def forward(self, keys: Tensor, kernel: Tensor) -> Tensor:
        match = depthwise_correlation(unit_length(keys), kernel, self.cells // 2)
        return self.read(match.contiguous(memory_format=torch.channels_last) if self.training else match)


class SiamRPNHead(nn.Module):
    """FCT's projections and towers, around depthwise correlations in place of its own, and with anchor outputs."""

    def __init__(self, channels: Levels) -> None:
        super().__init__()
        self.fct = FCTHead(channels)
        self.fine, self.coarse = (
            _Correlation(32, 7, FINE_STRIDE),
            _Correlation(64 + EMBEDDING_CHANNELS, 5, COARSE_STRIDE),
        )
        self.refine_coarse = nn.Sequential(MixBlock(FINE_WIDTH), nn.BatchNorm2d(FINE_WIDTH))
        self.outputs = nn.ModuleList(_anchor_output() for _ in range(2))
        self.fusion = LevelFusion(len(self.outputs), _ANCHOR_SCALE)

    def kernels(self, fine: Tensor, coarse: Tensor, boxes: Tensor) -> list[Tensor]:
        """What `forward` needs to know of the targets at `boxes`, (n, 4)."""
        fine, coarse = self._keys(Features(fine, coarse))
        aspect = (boxes[:, 2:3] / boxes[:, 3:4]).log().clamp(-2, 2)
        return [self.fine.kernel(fine, boxes), self.coarse.kernel(coarse, boxes), aspect]

    def forward(self, fine: Tensor, coarse: Tensor, *kernels: Tensor) -> Proposals:
        """Per anchor and cell at stride 8: the target's logit, and the centre and size of its box."""
        features, (fine_kernel, coarse_kernel, aspect) = Features(fine, coarse), kernels
        keys = self._keys(features)
        matches = Features(self.fine(keys.fine, fine_kernel), self.coarse(keys.coarse, coarse_kernel))
        detail, context = self.fct.towers(features, matches, aspect)
        levels = zip(self.outputs, (detail, self.refine_coarse(upsample(context))), strict=True)
        outputs = [output(level).split([SCORE_CHANNELS, BOX_CHANNELS], dim=1) for output, level in levels]
        return self.fusion.forward(*zip(*outputs, strict=True))

    def _keys(self, features: Features) -> Features:
        coarse = torch.cat([unit_length(self.fct.coarse_key(features.coarse)), self.fct.embed(*features)], dim=1)
        return Features(self.fct.fine_key(features.fine), coarse)


def _anchor_output() -> nn.Conv2d:
    output = nn.Conv2d(FINE_WIDTH, SCORE_CHANNELS + BOX_CHANNELS, 1)
    nn.init.normal_(output.weight, std=0.01)
    output.bias = nn.Parameter(torch.zeros(output.out_channels))
    output.bias.data[: SCORE_CHANNELS // 2] = 5  # nearly every anchor is background
    return output
