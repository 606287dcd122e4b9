"""FCT's training loss, on pairs whose crops serve as each other's reference."""

import torch
from torch import Tensor
from torch.nn import functional as F

from sotkit.features.backbone import FINE_STRIDE
from sotkit.features.labels import centre_labels
from sotkit.methods import ridge
from sotkit.methods.fct.network import Prediction
from sotkit.training.losses import box_errors, focal_loss, ranking_loss, weighted_mean

_REGRESSED_CELLS = 12


def fct_losses(prediction: Prediction, boxes: Tensor, present: Tensor, partner: Tensor) -> dict[str, Tensor]:
    """`prediction[i]` was made with the template of crop `partner[i]`."""
    nearness = centre_labels(boxes, prediction.target_logits.shape[1], FINE_STRIDE, spread=0.14).flatten(1)
    nearness = nearness / nearness.amax(1, keepdim=True).clamp(min=1e-6) * present[:, None]
    logits = prediction.target_logits.flatten(1)

    closest, cells = nearness.topk(_REGRESSED_CELLS)
    weights = F.normalize(closest.sqrt(), p=1) * present[:, None]
    corners = prediction.boxes.flatten(1, 2).take_along_dim(cells[..., None], dim=1)
    iou, box_error = box_errors(corners, boxes)
    overlap_logits = prediction.overlap_logits.flatten(1).gather(1, cells)

    overlap_error = F.binary_cross_entropy_with_logits(overlap_logits, iou.detach(), reduction="none")
    return {
        "centre": (0.5 * focal_loss(logits, nearness) + 0.4 * ranking_loss(logits, nearness)).mean(),
        "box": weighted_mean(box_error, weights),
        "overlap": weighted_mean(overlap_error, weights),
        "online": transfer_loss(prediction.embedding, boxes, present, partner),
    }


def transfer_loss(embedding: Tensor, boxes: Tensor, present: Tensor, partner: Tensor) -> Tensor:
    """How badly a filter that is fitted to one crop finds the target in its partner."""
    rows, wanted = ridge.patches(embedding), ridge.labels(boxes, embedding.shape[2])
    response = (rows @ ridge.fit(rows, wanted)[partner])[..., 0]
    wanted = wanted * present[:, None]
    hinged = torch.where(wanted > 0.05, response, response.relu())
    return (0.5 * ((hinged - wanted) ** 2).sum(1) + 0.3 * ranking_loss(10 * response, wanted**2)).mean()
