"""The shipped backbone: MobileNetV3-Large up to stride 16, and a small neck."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sotkit.features.backbone import IMAGENET_DEVIATION, IMAGENET_MEAN, Architecture, Backbone, Levels, Pretraining
from sotkit.features.hub import hub_weights
from sotkit.features.layers import MixBlock, project, upsample

_HUB_MODEL = "timm/mobilenetv3_large_100.ra_in1k"
_CHANNELS = Levels(24, 48, 112)


class _Block(NamedTuple):
    inputs: int
    hidden: int
    outputs: int
    kernel: int
    stride: int = 1
    squeezed: int = 0


_STAGES = (
    (_Block(16, 16, 16, 3),),
    (_Block(16, 64, 24, 3, 2), _Block(24, 72, 24, 3)),
    (_Block(24, 72, 40, 5, 2, 24), _Block(40, 120, 40, 5, 1, 32), _Block(40, 120, 40, 5, 1, 32)),
    (_Block(40, 240, 80, 3, 2), _Block(80, 200, 80, 3), *[_Block(80, 184, 80, 3)] * 2),
    (_Block(80, 480, 112, 3, 1, 120), _Block(112, 672, 112, 3, 1, 168)),
)


class _ScaledConv(nn.Conv2d):
    """A convolution with a fixed batch normalisation folded in, so it costs no pass of its own."""

    gain: Tensor

    def __init__(self, inputs: int, outputs: int, kernel: int = 1, stride: int = 1, groups: int = 1) -> None:
        super().__init__(inputs, outputs, kernel, stride, kernel // 2, groups=groups)
        self.register_buffer("gain", torch.ones(outputs, 1, 1, 1))

    def forward(self, input: Tensor) -> Tensor:
        if self.training and self.groups > 1 and self.stride[0] > 1 and input.requires_grad:
            # In bfloat16, PyTorch's CPU gradient of a strided depthwise convolution is 60 times slower.
            with torch.autocast("cpu", enabled=False):
                return self._conv_forward(input.float(), self.weight * self.gain, self.bias).to(input.dtype)
        return self._conv_forward(input, self.weight * self.gain, self.bias)

    def fold(self, state: Mapping[str, Tensor], conv: str, norm: str) -> None:
        gain = state[f"{norm}.weight"] / (state[f"{norm}.running_var"] + 1e-5).sqrt()
        bias = state[f"{norm}.bias"] - state[f"{norm}.running_mean"] * gain
        self.load_state_dict({"weight": state[f"{conv}.weight"], "bias": bias, "gain": gain.view(-1, 1, 1, 1)})


class _InvertedResidual(nn.Module):
    def __init__(self, block: _Block, activation: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        self.activation = activation
        self.residual = block.stride == 1 and block.inputs == block.outputs
        self.widen = _ScaledConv(block.inputs, block.hidden) if block.hidden != block.inputs else None
        self.spatial = _ScaledConv(block.hidden, block.hidden, block.kernel, block.stride, block.hidden)
        self.excite = None
        if block.squeezed:
            self.excite = nn.Sequential(
                nn.Conv2d(block.hidden, block.squeezed, 1),
                nn.ReLU(),
                nn.Conv2d(block.squeezed, block.hidden, 1),
                nn.Hardsigmoid(),
            )
        self.narrow = _ScaledConv(block.hidden, block.outputs)

    def forward(self, x: Tensor) -> Tensor:
        y = x if self.widen is None else self.activation(self.widen(x))
        y = self.activation(self.spatial(y))
        if self.excite is not None:
            y = y * self.excite(y.mean((2, 3), keepdim=True))
        y = self.narrow(y)
        return x + y if self.residual else y

    def load_timm(self, state: Mapping[str, Tensor], prefix: str) -> None:
        layers = {"conv_dw": self.spatial, "conv_pw": self.narrow}
        if self.widen is not None:
            layers = {"conv_pw": self.widen, "conv_dw": self.spatial, "conv_pwl": self.narrow}
        for number, (name, layer) in enumerate(layers.items(), 1):
            layer.fold(state, f"{prefix}.{name}", f"{prefix}.bn{number}")
        if self.excite is not None:
            for index, name in ((0, "conv_reduce"), (2, "conv_expand")):
                self.excite[index].load_state_dict(
                    {key: state[f"{prefix}.se.{name}.{key}"] for key in ("weight", "bias")}
                )


class MobileNet(Backbone):
    mean: Tensor
    deviation: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean", 255 * torch.tensor(IMAGENET_MEAN).view(1, 3, 1, 1))
        self.register_buffer("deviation", 255 * torch.tensor(IMAGENET_DEVIATION).view(1, 3, 1, 1))
        self.stem = _ScaledConv(3, 16, 3, 2)
        self.stages = nn.ModuleList(
            nn.Sequential(*(_InvertedResidual(block, F.relu if index < 3 else F.hardswish) for block in stage))
            for index, stage in enumerate(_STAGES)
        )
        self.coarse_norm = nn.BatchNorm2d(_CHANNELS.coarse)
        self.lateral = project(40, _CHANNELS.fine)
        self.top_down = project(_CHANNELS.coarse, _CHANNELS.fine)
        self.fuse = MixBlock(_CHANNELS.fine)

    def with_detail(self, crops: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        x = (crops.permute(0, 3, 1, 2).float() - self.mean) / self.deviation
        detail = self.stages[1](self.stages[0](F.hardswish(self.stem(x))))
        fine = self.stages[2](detail)
        coarse = self.coarse_norm(self.stages[4](self.stages[3](fine)))
        return detail, self.fuse(self.lateral(fine) + upsample(self.top_down(coarse))), coarse

    def load_timm(self, state: Mapping[str, Tensor]) -> None:
        """Take all but the neck from a state dict of timm's `mobilenetv3_large_100`."""
        self.stem.fold(state, "conv_stem", "bn1")
        for name, module in self.stages.named_modules():
            if isinstance(module, _InvertedResidual):
                module.load_timm(state, f"blocks.{name}")


def _load_imagenet(network: MobileNet) -> None:
    network.load_timm(hub_weights(_HUB_MODEL, 22))


MOBILENET = Architecture(
    name="mobilenetv3",
    network=MobileNet,
    channels=_CHANNELS,
    strides=Levels(4, 8, 16),
    pretraining=Pretraining(f"ImageNet-1k (through {_HUB_MODEL})", _load_imagenet),
    pretrained_layers=("stem", "stages"),
    # The gradients of the first blocks and of the 5x5 filters would double the cost of a step.
    costly_layers=("stem", "stages.0", "stages.1", "stages.2.0.widen", *(f"stages.2.{n}.spatial" for n in range(3))),
)
