"""AdaIN's encoder, normalisation and decoder. Pictures are (n, h, w, 3), from 0 to 255."""

from collections.abc import Mapping
from typing import NamedTuple

import torch
from torch import Tensor, nn

from sotkit.features.backbone import IMAGENET_DEVIATION, IMAGENET_MEAN
from sotkit.features.hub import hub_weights

HUB_MODEL = "timm/vgg16.tv_in1k"
STRIDE = 8
_VGG = (64, 64, None, 128, 128, None, 256, 256, 256, None, 512)  # None is a pooling
_STAGE_ENDS = (2, 7, 12, 19)  # relu1_1, relu2_1, relu3_1 and relu4_1
_DECODER = (192, None, 128, 128, None, 64, 64, None, 32)  # None doubles the size
_FEATURE_SCALE = 4.0


def _conv(inputs: int, outputs: int) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, 3, padding=1, padding_mode="replicate")  # zeros would paint a border


def _stack(inputs: int, widths: tuple[int | None, ...], resize: nn.Module) -> nn.Sequential:
    layers = nn.Sequential()
    for width in widths:
        layers += nn.Sequential(resize) if width is None else nn.Sequential(_conv(inputs, width), nn.ReLU(True))
        inputs = width or inputs
    return layers


def vgg_weights() -> Mapping[str, Tensor]:
    return hub_weights(HUB_MODEL, 553, "features.")


class Encoder(nn.Module):
    """VGG-16 up to relu4_1, frozen."""

    mean: Tensor
    deviation: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.features = _stack(3, _VGG, nn.MaxPool2d(2))
        pretrained = vgg_weights()
        self.load_state_dict({name: pretrained[name] for name in self.state_dict()})
        self.register_buffer("mean", 255 * torch.tensor(IMAGENET_MEAN))
        self.register_buffer("deviation", 255 * torch.tensor(IMAGENET_DEVIATION))
        self.requires_grad_(False)

    def forward(self, pictures: Tensor) -> list[Tensor]:
        stages = [((pictures - self.mean) / self.deviation).permute(0, 3, 1, 2)]
        for start, end in zip((0, *_STAGE_ENDS), _STAGE_ENDS, strict=False):
            stages.append(self.features[start:end](stages[-1]))
        return stages[1:]


class Statistics(NamedTuple):
    deviation: Tensor
    mean: Tensor

    @classmethod
    def of(cls, features: Tensor) -> "Statistics":
        variance, mean = torch.var_mean(features.float(), dim=(2, 3), keepdim=True, correction=0)
        return cls((variance + 1e-5).sqrt(), mean)


def adain(content: Tensor, style: Statistics) -> Tensor:
    """Give each channel the style's mean and deviation."""
    own = Statistics.of(content)
    return (content - own.mean) / own.deviation * style.deviation + style.mean


class Decoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Conv2d(512, 192, 1), nn.ReLU(True), *_stack(192, _DECODER, nn.Upsample(scale_factor=2)), _conv(32, 3)
        )
        for layer in list(self.layers)[:-1]:
            if isinstance(layer, nn.Conv2d):
                nn.init.kaiming_normal_(layer.weight)

    def forward(self, features: Tensor) -> Tensor:
        return 128 + 64 * self.layers(features / _FEATURE_SCALE).permute(0, 2, 3, 1).float()
