"""Trains SiamFC's embedding to peak at the right place and at the right level of the pyramid."""

import numpy as np
import torch
from torch import Tensor

from sotkit.features.backbone import FINE_STRIDE
from sotkit.features.labels import centre_labels
from sotkit.methods.base import NetworkSettings
from sotkit.methods.head_recipe import Batch, HeadRecipe
from sotkit.methods.siamfc.network import SiamFCHead, cross_correlate, pyramid
from sotkit.training.losses import focal_loss, ranking_loss, weighted_mean
from sotkit.training.recipe import Job


class SiamFCRecipe(HeadRecipe):
    head_class = SiamFCHead
    head: SiamFCHead
    default_steps = 2800

    def __init__(self, settings: NetworkSettings, job: Job) -> None:
        super().__init__(settings, job)
        self._embed = job.accelerate(self.head.forward)

    def head_losses(self, batch: Batch, rng: np.random.Generator) -> dict[str, Tensor]:
        features, boxes, present, partner, _ = batch
        # Level 0 has the true size. The other two are too small and too large, in one direction or in both.
        axes = np.array([[1, 1], [1, 1], [1, 0], [0, 1]])[rng.integers(4, size=len(boxes))]
        errors = rng.uniform(0.12, 0.3, (len(boxes), 1, 1)) * np.array([0, -1, 1])[:, None] * axes[:, None]
        embedding = self._embed(*features)
        template = self.head.template(embedding[partner], boxes[partner])
        kernels = pyramid(*template, boxes[:, 2:], boxes.new_tensor(np.exp(errors)))
        logits = self.head.logits(cross_correlate(kernels, embedding))

        nearness = centre_labels(boxes, logits.shape[2], FINE_STRIDE, spread=0.1) * present[:, None, None]
        at_target = (logits * nearness[:, None]).sum((2, 3)) / nearness.sum((1, 2)).clamp(min=1e-6)[:, None]
        return {
            "centre": (0.3 * focal_loss(logits[:, 0], nearness) + ranking_loss(logits[:, 0], nearness)).mean(),
            "scale": weighted_mean(-torch.log_softmax(4 * at_target, dim=1)[:, 0], present.float()),
        }
