"""Training a head on pairs, over the frozen backbone."""

from abc import abstractmethod
from functools import lru_cache
from typing import ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from sotkit.data.pairs import Pairs, PairSpec, make_pairs
from sotkit.features import architectures, networks
from sotkit.features.backbone import Features
from sotkit.methods.base import NetworkSettings, SharedFeatures
from sotkit.methods.fct.network import FCTHead
from sotkit.methods.fct.reuse import load_fct_layers
from sotkit.training.batches import Batches
from sotkit.training.optimizers import head_optimizers
from sotkit.training.recipe import Job, Recipe

_TRAINING_CROP = 176
_FINE_TUNING_RATE = 1e-4
# Making a batch costs more than learning from it, so each is used several times, this many steps apart.
_PASSES, _REUSE_GAP = 3, 120


class Batch(NamedTuple):
    features: Features
    boxes: Tensor  # these three come from `pair_tensors`
    present: Tensor
    partner: Tensor
    pairs: Pairs


def pair_tensors(pairs: Pairs, device: torch.device) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """For each crop: its pixels, its box, whether that holds its partner's target, and the index of that partner."""
    partner = torch.arange(len(pairs.crops), device=device) ^ 1
    crops, boxes, present = (torch.as_tensor(part).to(device) for part in pairs)
    return crops, boxes, present & present[partner], partner


class HeadRecipe(Recipe):
    """A head that holds FCT's layers as its attribute `fct` gets trained ones, even from scratch."""

    head_class: ClassVar[type[nn.Module]]
    default_batch = 8
    scratch_rate: ClassVar[float] = 3e-3

    def __init__(self, settings: NetworkSettings, job: Job) -> None:
        self.job, self.head = job, self.head_class(architectures.of(settings.backbone).channels)
        self.sources = [settings.backbone]
        if not (job.scratch or job.is_restored):
            networks.load_into(self.head, settings.weights, settings.backbone)
            self.sources = [settings.backbone, settings.weights]
        elif not job.is_restored and isinstance(layers := getattr(self.head, "fct", None), FCTHead):
            self.sources = [settings.backbone, load_fct_layers(layers, settings.backbone)]
        self.networks = nn.ModuleDict({"weights": self.head}).to(job.device)
        self.optimizers = head_optimizers([self.head], rate=self.scratch_rate if job.scratch else _FINE_TUNING_RATE)
        # The heads are convolutional: smaller crops with the target at its tracking size teach the same for less.
        self.spec = PairSpec(min(settings.crop_size, _TRAINING_CROP), settings.crop_size / settings.context)
        self._features = SharedFeatures(settings)
        pairs = Batches(lambda _, rng: make_pairs(job.sampler, job.batch, self.spec, rng), settings.seed, job.workers)
        self._batch = lru_cache(_REUSE_GAP)(lambda number: self._describe(Pairs(*map(np.asarray, pairs(number)))))

    def losses(self, step: int, rng: np.random.Generator) -> dict[str, Tensor]:
        return self.head_losses(self._batch(step // (_PASSES * _REUSE_GAP) * _REUSE_GAP + step % _REUSE_GAP), rng)

    def losses_on(self, pairs: Pairs, rng: np.random.Generator) -> dict[str, Tensor]:
        return self.head_losses(self._describe(pairs), rng)

    def _describe(self, pairs: Pairs) -> Batch:
        features = self._features.of_crops(pairs.crops)
        features = Features(*(part.contiguous(memory_format=torch.channels_last) for part in features))
        return Batch(features, *pair_tensors(pairs, self.job.device)[1:], pairs)

    @abstractmethod
    def head_losses(self, batch: Batch, rng: np.random.Generator) -> dict[str, Tensor]: ...
