"""Trains ATOM's IoU network on jittered boxes."""

import numpy as np
from torch import Tensor
from torch.nn import functional as F

from sotkit.features.backbone import Features
from sotkit.methods.atom.network import ATOMHead
from sotkit.methods.base import NetworkSettings
from sotkit.methods.head_recipe import Batch, HeadRecipe
from sotkit.training.losses import as_corners, overlaps, weighted_mean
from sotkit.training.recipe import Job

_JITTER = np.repeat([0.03, 0.07, 0.12, 0.2, 0.35], 4)[:, None]  # one box for each


class ATOMRecipe(HeadRecipe):
    head_class = ATOMHead
    head: ATOMHead
    default_steps = 2160
    default_batch = 12

    def __init__(self, settings: NetworkSettings, job: Job) -> None:
        super().__init__(settings, job)
        iou_net = self.head.bb_regressor

        def predict(features: Features, boxes: Tensor, partner: Tensor, proposals: Tensor) -> Tensor:
            _, *maps = self.head.forward(*features, *(part[partner] for part in self.head.reference(*features, boxes)))
            return iou_net.predict(maps, proposals).float()

        self._predict = job.accelerate(predict)

    def head_losses(self, batch: Batch, rng: np.random.Generator) -> dict[str, Tensor]:
        features, boxes, present, partner, _ = batch
        noise = boxes.new_tensor(rng.normal(0, _JITTER, (len(boxes), len(_JITTER), 4)))
        sizes = boxes[:, None, 2:] * (1.2 * noise[..., 2:]).exp()
        proposals = noise.new_empty(noise.shape)
        proposals[..., :2] = boxes[:, None, :2] + boxes[:, None, 2:] * (0.5 + 0.6 * noise[..., :2]) - sizes / 2
        proposals[..., 2:] = sizes
        predicted = self._predict(features, boxes, partner, proposals)
        error = predicted - (2 * overlaps(as_corners(proposals), as_corners(boxes)[:, None])[0] - 1)
        # Ascent follows the differences between boxes, so those count more than a shift of all.
        spread = F.smooth_l1_loss(error, error.mean(1, keepdim=True).expand_as(error), beta=0.2, reduction="none")
        return {
            "overlap": weighted_mean((20 * spread + 5 * error.square()).mean(1), present.float()),
        }
