"""Building blocks of the neck and the heads."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class Pointwise(nn.Linear):
    """A 1x1 convolution. Its weight is a matrix, which is what the Muon optimiser takes."""

    def forward(self, input: Tensor) -> Tensor:
        return F.conv2d(input, self.weight[:, :, None, None], self.bias)


def project(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(Pointwise(inputs, outputs, bias=False), nn.BatchNorm2d(outputs))


class MixBlock(nn.Module):
    """A residual block that mixes over space, then over channels."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Conv2d(channels, channels, 3, padding=1, groups=channels, bias=False),
            nn.BatchNorm2d(channels),
            Pointwise(channels, 2 * channels),
            nn.ReLU(),
            Pointwise(2 * channels, channels),
        )

    def forward(self, x: Tensor) -> Tensor:
        return x + self.layers(x)


def mix_blocks(channels: int, depth: int) -> list[nn.Module]:
    return [MixBlock(channels) for _ in range(depth)]


def downsample(x: Tensor) -> Tensor:
    """Halve a map, keeping cell i of the result centred on cell 2i."""
    return F.avg_pool2d(x, 3, 2, 1)


def upsample(x: Tensor) -> Tensor:
    if not torch.compiler.is_compiling():
        return F.interpolate(x, scale_factor=2.0, mode="nearest")
    # torch.compile turns the gradient of `interpolate` into a scatter, which on a CPU can come out as zero.
    count, channels, height, width = x.shape
    repeated = x.permute(0, 2, 3, 1)[:, :, None, :, None].expand(-1, -1, 2, -1, 2, -1)
    return repeated.reshape(count, 2 * height, 2 * width, channels).permute(0, 3, 1, 2)


def correlate(keys: Tensor, template: Tensor) -> Tensor:
    """The cosine between every cell of a map and every row of a template, whose rows have length 1."""
    count, _, height, width = keys.shape
    cosines = unit_length(keys).flatten(2).transpose(1, 2) @ template.transpose(1, 2)
    return cosines.reshape(count, height, width, -1).permute(0, 3, 1, 2)


def unit_length(x: Tensor, dim: int = 1) -> Tensor:
    """Scale the feature vector of each cell to length 1."""
    return x * torch.rsqrt((x * x).sum(dim, keepdim=True) + 1e-4)
