"""The network of pysot's `siamrpn_r50_l234_dwxcorr`, and the crops that it expects."""

import numpy as np
from numpy.typing import NDArray
from torch import Tensor, nn

from sotkit.core import boxes
from sotkit.core.boxes import Floats
from sotkit.features.backbone import FINE_STRIDE
from sotkit.features.crops import Window
from sotkit.features.resnet import POINT, Residual, ResNet, Spatial
from sotkit.methods.siamrpn.rpn import BOX_CHANNELS, SCORE_CHANNELS, LevelFusion, Proposals, depthwise_correlation

SETTINGS = {
    "size_penalty": 0.05,
    "window_influence": 0.42,
    "size_rate": 0.38,
    "min_side": 10.0,
    "size_bias": 1.0,
    "voting_reach": 0,
    "lost_below": 0.0,
    "predict_motion": False,
    "relocation": False,
}
TEMPLATE_SIZE, SEARCH_SIZE = 127, 255
_TEMPLATE_CELLS, _WIDTH, _ANCHOR_SCALE = 7, 256, 8


def padded_side(sizes: NDArray[np.floating]) -> NDArray[np.floating]:
    """The side of the square that SiamRPN takes as a target with its context. The first axis is w, h."""
    return np.asarray(np.sqrt((sizes + sizes.mean(axis=0)).prod(axis=0)))


def window(box: Floats, size: int) -> Window:
    zoom = TEMPLATE_SIZE / float(padded_side(box[2:]))
    return Window(boxes.centre(box) - size / zoom / 2, zoom, size)


def _stage(inputs: int, width: int, blocks: int, first: Spatial, later: Spatial, shortcut: Spatial) -> list[Residual]:
    def layers(spatial: Spatial) -> list[tuple[Spatial, int]]:
        return [(POINT, width), (spatial, width), (POINT, 4 * width)]

    return [Residual(inputs, layers(first), shortcut), *(Residual(4 * width, layers(later)) for _ in range(blocks - 1))]


def _adjust(inputs: int, kernel: int) -> list[nn.Module]:
    return [nn.Conv2d(inputs, _WIDTH, kernel, bias=False), nn.BatchNorm2d(_WIDTH)]


class _Branch(nn.Module):
    def __init__(self, outputs: int) -> None:
        super().__init__()
        self.conv_kernel, self.conv_search = (nn.Sequential(*_adjust(_WIDTH, 3), nn.ReLU()) for _ in range(2))
        self.head = nn.Sequential(*_adjust(_WIDTH, 1), nn.ReLU(), nn.Conv2d(_WIDTH, outputs, 1))

    def forward(self, search: Tensor, kernel: Tensor) -> Tensor:
        return self.head(depthwise_correlation(self.conv_search(search), kernel))


class AuthorsSiamRPN(nn.Module):
    """Takes RGB crops, uint8 of shape (n, side, side, 3)."""

    def __init__(self) -> None:
        super().__init__()
        plain, halving, by_two, by_four = Spatial(), Spatial(3, 2, 0), Spatial(3, 1, 2, 2), Spatial(3, 1, 4, 4)
        stages = [
            _stage(64, 64, 3, plain, plain, POINT),
            _stage(256, 128, 4, halving, plain, halving),
            _stage(512, 256, 6, plain, by_two, plain),
            _stage(1024, 512, 3, by_two, by_four, by_two),
        ]
        self.backbone = ResNet(0, stages)
        self.neck = nn.ModuleDict(
            {f"downsample{n}": nn.ModuleDict({"downsample": nn.Sequential(*_adjust(128 << n, 1))}) for n in (2, 3, 4)}
        )
        # The middle one of the 25 cells lies on the middle of the crop.
        self.rpn_head = LevelFusion(3, _ANCHOR_SCALE, first_cell=SEARCH_SIZE // 2 - 12 * FINE_STRIDE)
        self._branches = [_Branch(outputs) for outputs in (SCORE_CHANNELS, BOX_CHANNELS) * 3]
        for level in range(3):
            scores, offsets = self._branches[2 * level : 2 * level + 2]
            self.rpn_head.add_module(f"rpn{level + 2}", nn.ModuleDict({"cls": scores, "loc": offsets}))

    def kernels(self, crops: Tensor) -> list[Tensor]:
        levels = self._levels(crops)
        middle = slice(start := (levels[0].shape[2] - _TEMPLATE_CELLS) // 2, start + _TEMPLATE_CELLS)
        return [branch.conv_kernel(levels[i // 2][:, :, middle, middle]) for i, branch in enumerate(self._branches)]

    def forward(self, crops: Tensor, *kernels: Tensor) -> Proposals:
        levels = self._levels(crops)
        outputs = [branch(levels[i // 2], kernels[i]) for i, branch in enumerate(self._branches)]
        return self.rpn_head.forward(outputs[0::2], outputs[1::2])

    def _levels(self, crops: Tensor) -> list[Tensor]:
        second, third = self.backbone(crops.float().flip(3).permute(0, 3, 1, 2))  # BGR, not normalised
        stages = zip(self.neck.values(), (second, third, self.backbone.layer4(third)), strict=True)
        return [adjust.get_submodule("downsample")(stage) for adjust, stage in stages]
