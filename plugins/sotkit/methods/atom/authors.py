"""The network of pytracking's `atom_default.pth`: a ResNet-18 and a wider IoU network."""

import torch
from torch import Tensor, nn

from sotkit.features.backbone import IMAGENET_DEVIATION, IMAGENET_MEAN, Features
from sotkit.features.resnet import Residual, ResNet, Spatial
from sotkit.methods.atom.network import IoUNet, Shape, conv_block

# The values of the authors' default parameter file.
SETTINGS = {
    "crop_size": 288,
    "context": 5.0,
    "first_samples": 30,
    "memory": 250,
    "projected_channels": 64,
    "filter_regularisation": 0.1,
    "projection_regularisation": 1e-4,
    "learning_rate": 0.01,
    "update_interval": 10,
    "predict_motion": False,
    "relocation": False,
    "update_above": 0.25,
    "motion_prior": 0.0,
    "lost_below": 0.25,
    "proposals": 10,
    "ascent_steps": 5,
    "step_length": 0.0175,
    "step_decay": 1.0,
    "size_bias": 1.0,
    "size_rate": 1.0,
}


def _stage(inputs: int, width: int) -> list[Residual]:
    stride = width // inputs
    shortcut = Spatial(1, stride, 0) if stride > 1 else None
    first = Residual(inputs, [(Spatial(stride=stride), width), (Spatial(), width)], shortcut)
    return [first, Residual(width, [(Spatial(), width)] * 2)]


class ResNet18(ResNet):
    def __init__(self) -> None:
        super().__init__(3, [_stage(64, 64), _stage(64, 128), _stage(128, 256), _stage(256, 512)])
        self.fc = nn.Linear(512, 1000)  # in the checkpoint, but unused, as is the fourth stage

    def forward(self, images: Tensor) -> Features:
        mean, deviation = (torch.tensor(values, device=images.device) for values in (IMAGENET_MEAN, IMAGENET_DEVIATION))
        return Features(*super().forward(((images.float() / 255 - mean) / deviation).permute(0, 3, 1, 2)))


class AuthorsATOM(nn.Module):
    """It answers as `ATOMHead` does, on the features of its own `feature_extractor`."""

    def __init__(self) -> None:
        super().__init__()
        self.feature_extractor = ResNet18()
        self.bb_regressor = IoUNet(Shape((128, 256), (128, 256), (128, 256), 256, (5, 3), 256), conv_block)

    def reference(self, fine: Tensor, coarse: Tensor, boxes: Tensor) -> tuple[Tensor, ...]:
        return self.bb_regressor.modulation(fine, coarse, boxes)

    def embed(self, fine: Tensor, coarse: Tensor) -> Tensor:
        """The third stage, scaled so that its cells have length 1 on average."""
        return coarse * (coarse.square().sum(1, keepdim=True).mean((2, 3), keepdim=True) + 1e-10).rsqrt()

    def forward(self, fine: Tensor, coarse: Tensor, *modulation: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        return self.embed(fine, coarse), *self.bb_regressor.maps(fine, coarse, modulation)
