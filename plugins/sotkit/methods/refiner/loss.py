"""The refiner's training loss, on close-ups that serve as each other's reference."""

from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from sotkit.data.close_ups import CloseUps
from sotkit.features.backbone import DETAIL_STRIDE
from sotkit.features.refiner import MASK_STRIDE, Reference, Refinement, Refiner, box_region, mask_region, rough_edges
from sotkit.methods.head_recipe import pair_tensors
from sotkit.training.losses import as_corners, box_errors, weighted_mean

_MASKED_REFERENCES = 0.5  # the share of references that are given their mask, as a user may or may not


class CloseUpBatch(NamedTuple):
    crops: Tensor
    boxes: Tensor
    present: Tensor
    partner: Tensor
    masks: Tensor
    has_mask: Tensor
    shows_mask: Tensor  # when it serves as a reference

    @classmethod
    def of(cls, close_ups: CloseUps, device: torch.device, rng: np.random.Generator) -> Self:
        masks, has_mask = (torch.as_tensor(part).to(device) for part in close_ups[1:])
        chosen = torch.from_numpy(rng.random(len(masks)) < _MASKED_REFERENCES).to(device)
        return cls(*pair_tensors(close_ups.pairs, device), masks, has_mask, has_mask & chosen)


def refine_pairs(refiner: Refiner, maps: tuple[Tensor, Tensor, Tensor], batch: CloseUpBatch) -> Refinement:
    """Refine each crop by the reference from its partner."""
    seen, masked = refiner.describe(*maps), mask_region(batch.masks)
    region = torch.where(batch.shows_mask[:, None, None, None], masked, box_region(batch.boxes, masked.shape[2]))
    return refiner(seen, Reference(*(part[batch.partner] for part in refiner.reference(seen, batch.boxes, region))))


def refiner_losses(found: Refinement, batch: CloseUpBatch) -> dict[str, Tensor]:
    size, present = batch.masks.shape[1], batch.present.float()
    corners = (rough_edges(found.moves.device) + found.moves) * size
    iou, box_error = (part[:, 0] for part in box_errors(corners[:, None], batch.boxes))
    presence_logits, iou_logits = found.quality_logits.unbind(1)
    iou_error = F.binary_cross_entropy_with_logits(iou_logits, iou.detach(), reduction="none")
    return {
        "tight": 2 * weighted_mean(box_error, present),
        "edges": 0.25 * weighted_mean(_edge_errors(found.profiles, as_corners(batch.boxes)), present),
        "mask": 1.5 * weighted_mean(_mask_errors(found.mask_logits, batch), present),
        "presence": 0.7 * F.binary_cross_entropy_with_logits(presence_logits, present),
        "quality": weighted_mean(iou_error, present),
    }


def _edge_errors(profiles: Tensor, corners: Tensor) -> Tensor:
    """The cross-entropy against a label that is shared between the two cells beside each true edge."""
    cells = torch.arange(profiles.shape[2], device=profiles.device)
    places = ((corners - 0.5) / DETAIL_STRIDE).clamp(0, len(cells) - 1)
    wanted = (1 - (cells - places[..., None]).abs()).relu()
    return -(wanted * (profiles + 1e-6).log()).sum(2).mean(1)


def _mask_errors(logits: Tensor, batch: CloseUpBatch) -> Tensor:
    """A target with only a box still teaches: its mask lies within the box, and reaches each row and column of it."""
    wanted = F.avg_pool2d(batch.masks[:, None].float() / 255, MASK_STRIDE)[:, 0]
    chances = logits.sigmoid()
    errors = F.binary_cross_entropy_with_logits(logits, wanted, reduction="none")
    exact = 1.5 * errors.mean((1, 2)) + _dice_error(chances, wanted)
    columns, rows = wanted.amax(1), wanted.amax(2)
    outside = 1 - rows[:, :, None] * columns[:, None]
    reach = _dice_error(chances.amax(1), columns) + _dice_error(chances.amax(2), rows)
    return torch.where(batch.has_mask, exact, 0.5 * (errors * outside).mean((1, 2)) + 0.15 * reach)


def _dice_error(chances: Tensor, wanted: Tensor) -> Tensor:
    chances, wanted = chances.flatten(1), wanted.flatten(1)
    return 1 - (2 * (chances * wanted).sum(1) + 1) / ((chances + wanted).sum(1) + 1)
