"""The ResNets that the authors' checkpoints of ATOM and SiamRPN++ bring with them, under torchvision's names."""

from typing import NamedTuple

from torch import Tensor, nn
from torch.nn import functional as F


class Spatial(NamedTuple):
    """The geometry of a convolution."""

    kernel: int = 3
    stride: int = 1
    padding: int = 1
    dilation: int = 1

    def conv(self, inputs: int, outputs: int) -> nn.Conv2d:
        return nn.Conv2d(inputs, outputs, self.kernel, self.stride, self.padding, self.dilation, bias=False)


POINT = Spatial(1, padding=0)


class Residual(nn.Module):
    def __init__(self, inputs: int, layers: list[tuple[Spatial, int]], shortcut: Spatial | None = None) -> None:
        """`layers` gives each convolution with its output channels."""
        super().__init__()
        self._layers, channels = [], inputs
        for number, (spatial, outputs) in enumerate(layers, 1):
            self._layers.append((spatial.conv(channels, outputs), nn.BatchNorm2d(outputs)))
            self.add_module(f"conv{number}", self._layers[-1][0])
            self.add_module(f"bn{number}", self._layers[-1][1])
            channels = outputs
        self.downsample: nn.Module = nn.Identity()
        if shortcut is not None:
            self.downsample = nn.Sequential(shortcut.conv(inputs, channels), nn.BatchNorm2d(channels))

    def forward(self, x: Tensor) -> Tensor:
        y = x
        for index, (conv, norm) in enumerate(self._layers):
            y = norm(conv(y.relu() if index else y))
        return (y + self.downsample(x)).relu()


class ResNet(nn.Module):
    def __init__(self, stem_padding: int, stages: list[list[Residual]]) -> None:
        super().__init__()
        self.conv1, self.bn1 = Spatial(7, 2, stem_padding).conv(3, 64), nn.BatchNorm2d(64)
        self.layer1, self.layer2, self.layer3, self.layer4 = (nn.Sequential(*stage) for stage in stages)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """The outputs of the second and third stage."""
        second = self.layer2(self.layer1(F.max_pool2d(self.bn1(self.conv1(images)).relu(), 3, 2, 1)))
        return second, self.layer3(second)
