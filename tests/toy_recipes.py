"""Recipes that cost nothing, for tests of the training loop."""

import os
import signal
from pathlib import Path

import numpy as np
import torch
from torch import nn

import sotkit
from sotkit.core.settings import Settings
from sotkit.features import networks
from sotkit.training import processes
from sotkit.training.batches import Batches
from sotkit.training.recipe import Recipe


class Drift(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm, self.speed = nn.BatchNorm1d(1, affine=False), nn.Parameter(torch.zeros(()))


class DrifterSettings(Settings, frozen=True):
    weights: Path
    goal: float = 1.0


class Drifter(sotkit.Tracker):
    """Moves right by its one weight on every frame."""

    settings_class = DrifterSettings

    def __init__(self, settings):
        super().__init__(settings)
        self.speed = networks.load_into(Drift(), settings.weights).speed.item()

    def start(self, frame, box, rng):
        torch.rand(1)

    def locate(self, frame, box):
        return sotkit.Estimate(box + np.array([self.speed, 0, 0, 0]), 1.0)


class DriftRecipe(Recipe):
    """Plain descent towards `goal`, plus the process's rank, with some noise. The environment asks for mishaps."""

    default_steps, default_batch = 10, 2

    def __init__(self, settings, job):
        self.drift, self.goal, self.job = Drift(), settings.goal + processes.rank(), job
        if not job.scratch:
            networks.load_into(self.drift, settings.weights)
            self.sources = [settings.weights]
        self.networks = nn.ModuleDict({"weights": self.drift})
        self.optimizers = [torch.optim.SGD(self.drift.parameters(), lr=0.1, momentum=0.5)]
        self.noise = Batches(lambda _, rng: rng.normal(0, 0.01, (2, 1)).astype(np.float32), settings.seed, job.workers)

    def losses(self, step, rng):
        if os.environ.get("SIGNAL_AT") == f"{step} {processes.rank()}":
            os.killpg(0, signal.Signals[os.environ["SIGNAL"]])
        noise = torch.as_tensor(self.noise(step))
        if str(step) in os.environ.get("NAN_AT", "").split():
            noise = noise * np.nan
        if folder := os.environ.get("STATISTICS_IN"):
            Path(folder, f"mean-{processes.rank()}").write_text(repr(self.drift.norm.running_mean.item()))
        self.drift.norm(noise)
        if os.environ.get("NO_LOSS_AT") == f"{step} {processes.rank()}":
            return {}
        return {"miss": (self.drift.speed - self.goal - noise.mean()).square() / 2}


class RandomDriftRecipe(DriftRecipe):
    def losses(self, step, rng):
        return super().losses(step, rng) | {"noise": 0.01 * self.drift.speed * torch.rand(())}
