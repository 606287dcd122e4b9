"""FCT's training loss, on pairs whose crops serve as each other's reference."""

import torch
from torch import Tensor
from torch.nn import functional as F

from sotkit.features.backbone import FINE_STRIDE
from sotkit.methods import ridge
from sotkit.methods.fct.network import Prediction
from sotkit.training.losses import centre_labels, focal_loss, overlaps, ranking_loss, weighted_mean

_REGRESSED_CELLS = 12


def fct_losses(prediction: Prediction, boxes: Tensor, present: Tensor, partner: Tensor) -> dict[str, Tensor]:
    """`prediction[i]` was made with the template of crop `partner[i]`."""
    nearness = centre_labels(boxes, prediction.target_logits.shape[1], FINE_STRIDE, spread=0.14).flatten(1)
    nearness = nearness / nearness.amax(1, keepdim=True).clamp(min=1e-6) * present[:, None]
    logits = prediction.target_logits.flatten(1)

    closest, cells = nearness.topk(_REGRESSED_CELLS)
    weights = F.normalize(closest.sqrt(), p=1) * present[:, None]
    corners = prediction.boxes.flatten(1, 2).take_along_dim(cells[..., None], dim=1)
    wanted = torch.cat([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]], dim=1)[:, None]
    iou, generalised_iou = overlaps(corners, wanted)
    edge_error = ((corners - wanted).abs() / boxes[:, None, 2:].repeat(1, 1, 2).clamp(min=16)).mean(-1)
    overlap_logits = prediction.overlap_logits.flatten(1).gather(1, cells)

    rows, labels = ridge.patches(prediction.embedding), ridge.labels(boxes, prediction.embedding.shape[2])
    response = (rows @ ridge.fit(rows, labels)[partner])[..., 0]
    labels = labels * present[:, None]
    hinged = torch.where(labels > 0.05, response, response.relu())

    overlap_error = F.binary_cross_entropy_with_logits(overlap_logits, iou.detach(), reduction="none")
    return {
        "centre": (0.5 * focal_loss(logits, nearness) + 0.4 * ranking_loss(logits, nearness)).mean(),
        "box": weighted_mean(2.5 * (1 - generalised_iou) + 2.5 * edge_error, weights),
        "overlap": weighted_mean(overlap_error, weights),
        "online": (0.5 * ((hinged - labels) ** 2).sum(1) + 0.3 * ranking_loss(10 * response, labels**2)).mean(),
    }
