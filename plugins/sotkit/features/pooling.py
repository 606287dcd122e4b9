"""Positions on feature maps, and RoI pooling."""

import torch
from torch import Tensor


def cell_centres(cells: int, stride: int, device: torch.device | None = None) -> Tensor:
    """Crop coordinates of the cells along one axis of a feature map."""
    return torch.arange(cells, dtype=torch.float32, device=device) * stride + 0.5


def scale_boxes(boxes: Tensor, factor: float) -> Tensor:
    """Grow boxes about their centres."""
    return torch.cat([boxes[..., :2] + boxes[..., 2:] * (1 - factor) / 2, boxes[..., 2:] * factor], dim=-1)


def roi_pool(features: Tensor, boxes: Tensor, bins: int, stride: int) -> Tensor:
    """Precise RoI pooling: the exact mean of the bilinearly interpolated map over each bin.

    `features` is (n, c, h, w) and `boxes` is (n, k, 4), in crop pixels; the result is (n, k, c, bins, bins).
    The map is zero outside. The integral separates into two matrix products, so it needs no custom
    kernel and is differentiable in the boxes too.
    """
    rows = _bin_weights(boxes[..., 1], boxes[..., 3], bins, features.shape[2], stride)
    columns = _bin_weights(boxes[..., 0], boxes[..., 2], bins, features.shape[3], stride)
    return torch.einsum("nkicw,nkjw->nkcij", torch.einsum("nkih,nchw->nkicw", rows, features), columns)


def _bin_weights(start: Tensor, length: Tensor, bins: int, cells: int, stride: int) -> Tensor:
    edges = start[..., None] + length[..., None] * torch.arange(bins + 1, device=start.device) / bins
    offset = ((edges[..., None] - cell_centres(cells, stride, start.device)) / stride).clamp(-1, 1)
    integral = offset - offset * offset.abs() / 2  # of the bilinear hat function
    return (integral[..., 1:, :] - integral[..., :-1, :]) * (bins * stride / length[..., None, None])
