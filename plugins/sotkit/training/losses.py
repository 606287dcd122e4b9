"""Losses on score maps and boxes."""

import torch
from torch import Tensor
from torch.nn import functional as F


def weighted_mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / weights.sum().clamp(min=1e-6)


def focal_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Quality focal loss, summed over each map."""
    errors = F.binary_cross_entropy_with_logits(logits, labels, reduction="none")
    return (errors * (logits.sigmoid() - labels) ** 2).flatten(1).sum(1)


def ranking_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """KL divergence from each label map to the softmax of its logits; zero for an empty label."""
    wanted = F.normalize(labels.flatten(1), p=1)
    return F.kl_div(logits.flatten(1).log_softmax(1), wanted, reduction="none").sum(1)


def overlaps(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    """IoU and generalised IoU of boxes given as corners."""

    def area(low: Tensor, high: Tensor) -> Tensor:
        sides = (high - low).clamp(min=0)
        return sides[..., 0] * sides[..., 1]

    common = area(torch.maximum(a[..., :2], b[..., :2]), torch.minimum(a[..., 2:], b[..., 2:]))
    hull = area(torch.minimum(a[..., :2], b[..., :2]), torch.maximum(a[..., 2:], b[..., 2:]))
    union = area(a[..., :2], a[..., 2:]) + area(b[..., :2], b[..., 2:]) - common
    return common / union, common / union - (hull - union) / hull


def as_corners(boxes: Tensor) -> Tensor:
    return torch.cat([boxes[..., :2], boxes[..., :2] + boxes[..., 2:]], dim=-1)


def box_errors(corners: Tensor, boxes: Tensor) -> tuple[Tensor, Tensor]:
    """The IoU and the loss of predicted corners, (n, k, 4), against true boxes, (n, 4)."""
    wanted = as_corners(boxes)[:, None]
    iou, generalised_iou = overlaps(corners, wanted)
    edge_error = ((corners - wanted).abs() / boxes[:, None, 2:].repeat(1, 1, 2).clamp(min=16)).mean(-1)
    return iou, 2.5 * (1 - generalised_iou) + 2.5 * edge_error
