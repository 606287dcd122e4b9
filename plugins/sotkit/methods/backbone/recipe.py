"""Fine-tunes the ImageNet backbone for tracking, together with FCT's head."""

import sys
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor, nn, optim

from sotkit.data.pairs import PairSpec, make_pairs
from sotkit.features.backbone import Backbone
from sotkit.methods.fct.loss import fct_losses
from sotkit.methods.fct.network import FCTHead, Prediction
from sotkit.methods.head_recipe import pair_tensors
from sotkit.training.optimizers import head_optimizers
from sotkit.training.recipe import Job, Recipe

HUB_MODEL = "timm/mobilenetv3_large_100.ra_in1k"
# Small crops teach the most per second; the others keep the features good at every size that a tracker may use.
_SMALL, _MEDIUM, _LARGE = PairSpec(128, 38), PairSpec(192, 46), PairSpec(256, 56)
_CYCLE = (_SMALL, _MEDIUM, _SMALL, _MEDIUM, _SMALL, _MEDIUM, _SMALL, _LARGE)


def imagenet_weights() -> dict[str, Tensor]:
    from huggingface_hub import constants, hf_hub_download

    print(f"Loading {HUB_MODEL} (22 MB): from huggingface.co unless it is cached.", file=sys.stderr)
    users_choice, constants.HF_HUB_DISABLE_TELEMETRY = constants.HF_HUB_DISABLE_TELEMETRY, True
    try:
        return load_file(hf_hub_download(HUB_MODEL, "model.safetensors", token=False))
    finally:
        constants.HF_HUB_DISABLE_TELEMETRY = users_choice


class BackboneRecipe(Recipe):
    default_steps = 20000
    default_batch = 12
    pretraining = (f"ImageNet-1k (through {HUB_MODEL})",)

    def __init__(self, settings: Any, job: Job) -> None:
        backbone, head = Backbone(), FCTHead()
        backbone.load_timm(imagenet_weights())
        backbone.freeze_costly_layers()
        self.networks = nn.ModuleDict({"backbone": backbone, "weights": head}).to(job.device)
        pretrained = [parameter for parameter in backbone.stages.parameters() if parameter.requires_grad]
        neck = [backbone.coarse_norm, backbone.lateral, backbone.top_down, backbone.fuse]
        self.optimizers = [
            optim.AdamW(pretrained, lr=2.5e-4, weight_decay=0, fused=True),
            *head_optimizers([*neck, head], rate=2e-3),
        ]
        for module in self.networks.modules():
            if isinstance(module, nn.BatchNorm2d):
                module.momentum = 0.02  # average over all crop sizes

        def predict(crops: Tensor, boxes: Tensor, partner: Tensor) -> Prediction:
            return head.predict_pairs(backbone(crops), boxes, partner)

        self._predict, self._job = job.accelerate(predict), job

    def losses(self, step: int, rng: np.random.Generator) -> dict[str, Tensor]:
        job, spec = self._job, _CYCLE[step % len(_CYCLE)]
        pairs = make_pairs(job.sampler, max(round(job.batch * _MEDIUM.size / spec.size), 1), spec, rng)
        boxes, present, partner = pair_tensors(pairs, job.device)
        return fct_losses(
            self._predict(torch.from_numpy(pairs.crops).to(job.device), boxes, partner), boxes, present, partner
        )
