"""Fine-tunes the ImageNet backbone for tracking, together with FCT's head."""

from typing import Any

import numpy as np
from torch import Tensor, nn, optim

from sotkit.data.pairs import Pairs, PairSpec, make_pairs
from sotkit.features.backbone import Backbone
from sotkit.features.hub import hub_weights
from sotkit.methods.fct.loss import fct_losses
from sotkit.methods.fct.network import FCTHead, Prediction
from sotkit.methods.head_recipe import pair_tensors
from sotkit.training.batches import Batches
from sotkit.training.optimizers import head_optimizers
from sotkit.training.recipe import Job, Recipe

HUB_MODEL = "timm/mobilenetv3_large_100.ra_in1k"
# Small crops teach the most per second; the others keep the features good at every size that a tracker may use.
_SMALL, _MEDIUM, _LARGE = PairSpec(128, 38), PairSpec(192, 46), PairSpec(256, 56)
_CYCLE = (_SMALL, _MEDIUM, _SMALL, _MEDIUM, _SMALL, _MEDIUM, _SMALL, _LARGE)


def imagenet_weights() -> dict[str, Tensor]:
    return hub_weights(HUB_MODEL, 22)


def joint_optimizers(backbone: Backbone, head: nn.Module, factor: float = 1) -> list[optim.Optimizer]:
    """For a backbone that learns with a head: slowly in its ImageNet layers."""
    pretrained = [p for layers in (backbone.stem, backbone.stages) for p in layers.parameters() if p.requires_grad]
    neck = [backbone.coarse_norm, backbone.lateral, backbone.top_down, backbone.fuse]
    return [
        optim.AdamW(pretrained, lr=factor * 2.5e-4, weight_decay=0, fused=True),
        *head_optimizers([*neck, head], rate=factor * 2e-3),
    ]


class BackboneRecipe(Recipe):
    default_steps = 20000
    default_batch = 12
    pretraining = (f"ImageNet-1k (through {HUB_MODEL})",)

    def __init__(self, settings: Any, job: Job) -> None:
        backbone, head = Backbone(), FCTHead()
        backbone.load_timm(imagenet_weights())
        backbone.freeze_costly_layers()
        self.networks = nn.ModuleDict({"backbone": backbone, "weights": head}).to(job.device)
        self.optimizers = joint_optimizers(backbone, head)
        for module in self.networks.modules():
            if isinstance(module, nn.BatchNorm2d):
                module.momentum = 0.02  # average over all crop sizes

        def predict(crops: Tensor, boxes: Tensor, partner: Tensor) -> Prediction:
            return head.predict_pairs(backbone(crops), boxes, partner)

        self._predict, self._job = job.accelerate(predict), job
        self._pairs = Batches(self._make_pairs, settings.seed, job.workers)

    def losses(self, step: int, rng: np.random.Generator) -> dict[str, Tensor]:
        crops, boxes, present, partner = pair_tensors(self._pairs(step), self._job.device)
        return fct_losses(self._predict(crops, boxes, partner), boxes, present, partner)

    def _make_pairs(self, step: int, rng: np.random.Generator) -> Pairs:
        job, spec = self._job, _CYCLE[step % len(_CYCLE)]
        return make_pairs(job.sampler, max(round(job.batch * _MEDIUM.size / spec.size), 1), spec, rng)
