"""Training a head on pairs, over the frozen backbone."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from sotkit.data.pairs import Pairs, PairSpec, make_pairs
from sotkit.features import networks
from sotkit.features.backbone import Features
from sotkit.methods.base import NetworkSettings, SharedFeatures
from sotkit.training.optimizers import head_optimizers
from sotkit.training.recipe import Job, Recipe

_TRAINING_CROP = 176


def pair_tensors(pairs: Pairs, device: torch.device) -> tuple[Tensor, Tensor, Tensor]:
    """For each crop: its box, whether that holds its partner's target, and the index of that partner."""
    partner = torch.arange(len(pairs.crops), device=device) ^ 1
    present = torch.from_numpy(pairs.present).to(device)
    return torch.from_numpy(pairs.boxes).to(device), present & present[partner], partner


class HeadRecipe(Recipe):
    head_class: ClassVar[type[nn.Module]]
    default_batch = 8

    def __init__(self, settings: NetworkSettings, job: Job) -> None:
        self.job, self.head = job, self.head_class()
        self.sources = [settings.backbone]
        if not job.scratch:
            networks.load_into(self.head, settings.weights, settings.backbone)
            self.sources = [settings.backbone, settings.weights]
        self.networks = nn.ModuleDict({"weights": self.head}).to(job.device)
        self.optimizers = head_optimizers([self.head], rate=3e-3 if job.scratch else 3e-4)
        # The heads are convolutional: smaller crops with the target at its tracking size teach the same for less.
        self.spec = PairSpec(min(settings.crop_size, _TRAINING_CROP), settings.crop_size / settings.context)
        self._features = SharedFeatures(settings)

    def losses(self, step: int, rng: np.random.Generator) -> dict[str, Tensor]:
        return self.losses_on(make_pairs(self.job.sampler, self.job.batch, self.spec, rng), rng)

    def losses_on(self, pairs: Pairs, rng: np.random.Generator) -> dict[str, Tensor]:
        features = self._features.of_crops(pairs.crops)
        features = Features(*(part.contiguous(memory_format=torch.channels_last) for part in features))
        return self.head_losses(features, *pair_tensors(pairs, self.job.device), rng)

    @abstractmethod
    def head_losses(
        self, features: Features, boxes: Tensor, present: Tensor, partner: Tensor, rng: np.random.Generator
    ) -> dict[str, Tensor]: ...
