"""Positions on feature maps, and RoI pooling."""

from typing import NamedTuple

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
    columns, rows = _axes(features, boxes, bins, stride)
    return torch.einsum("nkicw,nkjw->nkcij", _pool_rows(features, rows.weights), columns.weights)


def roi_pool_gradient(features: Tensor, boxes: Tensor, stride: int, upstream: Tensor) -> Tensor:
    """The gradient of `(roi_pool(...) * upstream).sum()` in the boxes. Unlike autograd's, it can be compiled."""
    columns, rows = _axes(features, boxes, int(upstream.shape[-1]), stride)
    by_columns = torch.einsum("nkcij,nkicw->nkjw", upstream, _pool_rows(features, rows.weights))
    by_rows = torch.einsum("nkcij,nkjch->nkih", upstream, _pool_rows(features.transpose(2, 3), columns.weights))
    (x, w), (y, h) = columns.gradient(by_columns), rows.gradient(by_rows)
    return torch.stack([x, y, w, h], dim=-1)


def _pool_rows(features: Tensor, weights: Tensor) -> Tensor:
    return torch.einsum("nkih,nchw->nkicw", weights, features)


class _Axis(NamedTuple):
    """The bins of boxes along one axis."""

    weights: Tensor  # (n, k, bins, cells): each cell's share of each bin
    offsets: Tensor  # (n, k, bins + 1, cells): from each cell to each edge of a bin, in cells, at most 1
    edges: Tensor  # (bins + 1,): as shares of the box
    length: Tensor

    def gradient(self, upstream: Tensor) -> tuple[Tensor, Tensor]:
        """The gradient of `(weights * upstream).sum()` in the start and in the length."""
        hats, bins = 1 - self.offsets.abs(), int(self.weights.shape[2])
        by_start = bins * _steps(hats)
        by_length = bins * _steps(hats * self.edges[:, None]) - self.weights
        return (by_start * upstream).sum((2, 3)) / self.length, (by_length * upstream).sum((2, 3)) / self.length


def _axes(features: Tensor, boxes: Tensor, bins: int, stride: int) -> tuple[_Axis, _Axis]:
    edges = torch.arange(bins + 1, device=boxes.device) / bins

    def axis(start: Tensor, length: Tensor, cells: int) -> _Axis:
        places = start[..., None] + length[..., None] * edges
        offsets = ((places[..., None] - cell_centres(cells, stride, boxes.device)) / stride).clamp(-1, 1)
        integral = offsets - offsets * offsets.abs() / 2  # of the bilinear hat function
        return _Axis(_steps(integral) * (bins * stride / length[..., None, None]), offsets, edges, length)

    return axis(boxes[..., 0], boxes[..., 2], features.shape[3]), axis(boxes[..., 1], boxes[..., 3], features.shape[2])


def _steps(at_edges: Tensor) -> Tensor:
    return at_edges[..., 1:, :] - at_edges[..., :-1, :]
