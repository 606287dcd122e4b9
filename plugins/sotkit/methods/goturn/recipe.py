"""Trains GOTURN's head together with a backbone of its own, which starts from pretrained weights."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sotkit.features import networks
from sotkit.methods.base import NetworkSettings
from sotkit.methods.goturn.network import CROP_SIZE, GOTURNHead, Regression
from sotkit.methods.goturn.pairs import make_pairs
from sotkit.training.batches import Batches
from sotkit.training.losses import as_corners, weighted_mean
from sotkit.training.optimizers import joint_optimizers
from sotkit.training.recipe import Job, Recipe

_FINE_TUNING_RATE = 0.1


class GOTURNRecipe(Recipe):
    default_steps = 8000
    default_batch = 64
    extra_options = ("architecture",)

    def __init__(self, settings: NetworkSettings, job: Job) -> None:
        backbone = job.architecture.build_pretrained() if job.scratch else networks.load_backbone(settings.backbone)
        head = GOTURNHead(backbone.architecture.channels)
        if job.scratch:
            self.pretraining = job.architecture.pretrained_on
        else:
            networks.load_into(head, settings.weights, settings.backbone)
            self.sources = [settings.backbone, settings.weights]
        self.networks = nn.ModuleDict({"backbone": backbone, "weights": head}).to(job.device)
        self.optimizers = joint_optimizers(backbone, [head], job.device, 1 if job.scratch else _FINE_TUNING_RATE)

        def predict(crops: Tensor) -> Regression:
            fine, coarse = backbone(crops)
            return head.forward(fine[1::2], coarse[1::2], fine[::2], coarse[::2])

        self._predict, self._device = job.accelerate(predict), job.device
        self._pairs = Batches(lambda _, rng: make_pairs(job.sampler, job.batch, rng), settings.seed, job.workers)

    def losses(self, step: int, rng: np.random.Generator) -> dict[str, Tensor]:
        crops, boxes, present = (torch.as_tensor(part).to(self._device) for part in self._pairs(step))
        corners, presence_logits = self._predict(crops)
        errors, shown = (corners - as_corners(boxes[1::2]) / CROP_SIZE).abs().sum(1), present[1::2].float()
        return {
            "corners": 10 * weighted_mean(errors, shown),
            "presence": F.binary_cross_entropy_with_logits(presence_logits, shown),
        }
