"""The score maps that training and the online solvers both aim at."""

import torch
from torch import Tensor

from sotkit.features.pooling import cell_centres


def centre_labels(boxes: Tensor, cells: int, stride: int, spread: float) -> Tensor:
    """Gaussians, (n, cells, cells), about the centres of boxes. `spread` is sigma as a share of the box."""
    sigma = spread * (boxes[:, 2:] * boxes[:, 2:].prod(1, keepdim=True).sqrt()).sqrt()
    offsets = cell_centres(cells, stride, boxes.device) - (boxes[:, :2] + boxes[:, 2:] / 2)[..., None]
    profile = torch.exp(-0.5 * (offsets / sigma.clamp(min=0.45 * stride)[..., None]) ** 2)
    return profile[:, 1, :, None] * profile[:, 0, None, :]
