"""Trains FCT's head on the frozen backbone."""

import numpy as np
from torch import Tensor

from sotkit.methods.base import NetworkSettings
from sotkit.methods.fct.loss import fct_losses
from sotkit.methods.fct.network import FCTHead
from sotkit.methods.head_recipe import Batch, HeadRecipe
from sotkit.training.recipe import Job


class FCTRecipe(HeadRecipe):
    head_class = FCTHead
    head: FCTHead
    default_steps = 2000

    def __init__(self, settings: NetworkSettings, job: Job) -> None:
        super().__init__(settings, job)
        self._predict = job.accelerate(self.head.predict_pairs)

    def head_losses(self, batch: Batch, rng: np.random.Generator) -> dict[str, Tensor]:
        features, boxes, present, partner, _ = batch
        return fct_losses(self._predict(features, boxes, partner), boxes, present, partner)
