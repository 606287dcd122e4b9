"""Fine-tunes a pretrained backbone for tracking, together with FCT's head and the refiner."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn, optim

from sotkit.core import weights
from sotkit.data.close_ups import CloseUps, make_close_ups
from sotkit.data.pairs import Pairs, PairSpec, make_pairs
from sotkit.features import networks
from sotkit.features.backbone import Backbone
from sotkit.features.refiner import Refinement, Refiner
from sotkit.methods.fct.loss import fct_losses
from sotkit.methods.fct.network import FCTHead, Prediction
from sotkit.methods.fct.reuse import load_fct_layers
from sotkit.methods.head_recipe import pair_tensors
from sotkit.methods.refiner.loss import CloseUpBatch, refine_pairs, refiner_losses
from sotkit.training.batches import Batches
from sotkit.training.optimizers import joint_optimizers
from sotkit.training.recipe import BACKBONE_FILE, Job, Recipe

# Small crops teach the most per second; the others keep the features good at every size that a tracker may use.
_TINY, _SMALL, _MEDIUM, _LARGE = PairSpec(96, 32), PairSpec(128, 38), PairSpec(192, 46), PairSpec(256, 56)
# A number stands for the refiner's close-ups of that size.
_CYCLE = (
    *(128, _SMALL, 96, _MEDIUM, 128, _TINY, 96, _SMALL, 128, _LARGE),
    *(96, _SMALL, 128, _MEDIUM, 128, _TINY, 128, _MEDIUM, 96, 128),
)
# Making a batch costs as much as learning from it, so every other step mirrors one that was made this many before.
_REUSE_GAP = 45


class BackboneRecipe(Recipe):
    default_steps = 32000
    default_batch = 12
    starts_from_tracker = False
    unused_options = ("scratch",)
    extra_options = ("start", "architecture")

    def __init__(self, settings: Any, job: Job) -> None:
        self._job, start = job, job.start and job.start / BACKBONE_FILE
        backbone = networks.load_backbone(start) if start else job.architecture.build_pretrained()
        head, refiner = FCTHead(backbone.architecture.channels), Refiner(backbone.architecture.channels)
        if start:
            self.sources = [start, load_fct_layers(head, start)]
            if path := weights.head_of(start, Refiner.__name__):  # without one, it starts anew
                networks.load_into(refiner, path)
                self.sources.append(path)
        else:
            self.pretraining = job.architecture.pretrained_on
            self._measure_norms(backbone, np.random.default_rng(settings.seed))
        self.networks = nn.ModuleDict({"backbone": backbone, "weights": head, "refiner": refiner}).to(job.device)
        self.optimizers = joint_optimizers(backbone, [head, refiner], job.device)
        for module in self.networks.modules():
            if isinstance(module, nn.BatchNorm2d):
                module.momentum = 0.02  # average over all crop sizes
        self._neck_norms = [module for module in backbone.modules() if isinstance(module, nn.BatchNorm2d)]

        def search(crops: Tensor, boxes: Tensor, partner: Tensor) -> Prediction:
            return head.predict_pairs(backbone(crops), boxes, partner)

        def refine(batch: CloseUpBatch) -> Refinement:
            return refine_pairs(refiner, backbone.with_detail(batch.crops), batch)

        self._search, self._refine = job.accelerate(search), job.accelerate(refine)
        self._batches = Batches(self._make_batch, settings.seed, job.workers)
        self._recent: dict[int, Pairs | CloseUps] = {}

    def losses(self, step: int, rng: np.random.Generator) -> dict[str, Tensor]:
        # Search crops and close-ups differ in their statistics, and tracking must normalise both as training did.
        for norm in self._neck_norms:
            norm.eval()
        if isinstance(made := self._batch_for(step), CloseUps):
            batch = CloseUpBatch.of(made, self._job.device, rng)
            return refiner_losses(self._refine(batch), batch)
        crops, boxes, present, partner = pair_tensors(made, self._job.device)
        return fct_losses(self._search(crops, boxes, partner), boxes, present, partner)

    def _batch_for(self, step: int) -> Pairs | CloseUps:
        """New batches are asked for in order and at an even pace, so that the workers never wait."""
        newest, is_reuse = divmod(step, 2)
        numbers = range(max(newest - _REUSE_GAP, 0), newest + 1)
        self._recent = {n: self._recent.get(n) or self._on_device(self._batches(n)) for n in numbers}
        if not is_reuse:
            return self._recent[newest]
        return self._recent.get(newest - _REUSE_GAP, self._recent[newest]).mirrored()

    def _on_device(self, made: Pairs | CloseUps) -> Any:
        if isinstance(made, CloseUps):
            return made._replace(pairs=self._on_device(made.pairs), masks=self._moved(made.masks))
        return made._replace(crops=self._moved(made.crops))

    def _moved(self, pictures: Any) -> Any:
        return torch.as_tensor(pictures).to(self._job.device)

    def _make_batch(self, number: int, rng: np.random.Generator) -> Pairs | CloseUps:
        job, kind = self._job, _CYCLE[number % len(_CYCLE)]
        size = kind.size if isinstance(kind, PairSpec) else kind
        count = max(round(job.batch * _MEDIUM.size / max(size, _SMALL.size)), 1)
        if isinstance(kind, PairSpec):
            return make_pairs(job.sampler, count, kind, rng)
        return make_close_ups(job.sampler, count, size, rng)

    def _measure_norms(self, backbone: Backbone, rng: np.random.Generator) -> None:
        """Set the neck's statistics once, from both kinds of crop."""
        sampler, count = self._job.sampler, 2 * self._job.batch
        batches = make_pairs(sampler, count, _SMALL, rng), make_close_ups(sampler, count, _SMALL.size, rng).pairs
        optim.swa_utils.update_bn([torch.from_numpy(np.concatenate([pairs.crops for pairs in batches]))], backbone)
