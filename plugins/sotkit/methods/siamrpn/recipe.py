"""Trains SiamRPN++'s heads. Targets lie anywhere in their crops, which is the paper's shift augmentation."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from sotkit.features.backbone import FINE_STRIDE, Features
from sotkit.features.labels import centre_labels
from sotkit.methods.base import NetworkSettings
from sotkit.methods.head_recipe import Batch, HeadRecipe
from sotkit.methods.siamrpn.network import SiamRPNHead
from sotkit.methods.siamrpn.rpn import Proposals
from sotkit.training.losses import box_errors, focal_loss, ranking_loss, weighted_mean
from sotkit.training.recipe import Job

_REGRESSED_ANCHORS = 32


class SiamRPNRecipe(HeadRecipe):
    head_class = SiamRPNHead
    head: SiamRPNHead
    default_steps = 5040
    default_batch = 12
    scratch_rate = 1.2e-3

    def __init__(self, settings: NetworkSettings, job: Job) -> None:
        super().__init__(settings, job)

        def propose(features: Features, boxes: Tensor, partner: Tensor) -> Proposals:
            return self.head.forward(*features, *(kernel[partner] for kernel in self.head.kernels(*features, boxes)))

        self._propose = job.accelerate(propose)

    def head_losses(self, batch: Batch, rng: np.random.Generator) -> dict[str, Tensor]:
        features, boxes, present, partner, _ = batch
        logits, centres, sizes = self._propose(features, boxes, partner)
        # An anchor answers for a target that is near it and of about its shape.
        anchors = self.head.fusion.anchors
        misfit = (boxes[:, 2] / boxes[:, 3]).log()[:, None, None, None] - (anchors[0] / anchors[1]).log()
        fit = torch.exp(-(misfit.square() - misfit.square().amin(1, keepdim=True)) / 0.4)
        labels = (centre_labels(boxes, logits.shape[2], FINE_STRIDE, spread=0.14)[:, None] * fit).flatten(1)
        labels = labels / labels.amax(1, keepdim=True).clamp(min=1e-6) * present[:, None]

        closest, chosen = labels.topk(_REGRESSED_ANCHORS)
        corners = torch.cat([centres - sizes / 2, centres + sizes / 2], dim=1).flatten(2).transpose(1, 2)
        _, errors = box_errors(corners.take_along_dim(chosen[..., None], dim=1), boxes)
        return {
            "score": (0.3 * focal_loss(logits.flatten(1), labels) + 0.4 * ranking_loss(logits, labels)).mean(),
            "box": weighted_mean(errors, F.normalize(closest, p=1)),
        }
