"""Trains AdaIN's decoder."""

from functools import lru_cache

import numpy as np
import torch
from torch import Tensor, nn, optim
from torch.nn import functional as F

from sotkit.core.errors import InputError
from sotkit.core.frames import Frame, Pixels
from sotkit.data.compositing import backdrop
from sotkit.data.styles import STYLE_SIDE, load_style
from sotkit.features import networks
from sotkit.methods.adain.network import HUB_MODEL, Decoder, Encoder, Statistics, adain
from sotkit.methods.adain.stylizer import DecoderSettings
from sotkit.training.batches import Batches
from sotkit.training.recipe import Job, Recipe

_STYLE_WEIGHT, _PIXEL_WEIGHT = 12.0, 0.2
_OWN_STYLE_EVERY = 4  # such a picture must come out unchanged, which keeps shapes in place and gives alpha its zero


class AdaINRecipe(Recipe):
    default_steps = 7000
    default_batch = 16
    pretraining = (f"ImageNet-1k (through {HUB_MODEL})",)

    def __init__(self, settings: DecoderSettings, job: Job) -> None:
        if not job.styles:
            raise InputError("adain needs paintings: give --styles")
        decoder, encoder = Decoder(), Encoder().to(job.device)
        if not job.scratch:
            networks.load_into(decoder, settings.weights)
            self.sources = [settings.weights]
        self.networks = nn.ModuleDict({"weights": decoder}).to(job.device)
        self.optimizers = [optim.AdamW(decoder.parameters(), lr=6e-4, betas=(0.9, 0.99), weight_decay=0, fused=True)]
        self._job, self._side, self._style = job, settings.crop_size, lru_cache(1024)(load_style)
        self._encode, self._decode = job.accelerate(encoder.forward), job.accelerate(decoder.forward)
        self._batches = Batches(self._pictures, settings.seed, job.workers)

    def losses(self, step: int, rng: np.random.Generator) -> dict[str, Tensor]:
        pictures = torch.as_tensor(self._batches(step)).to(self._job.device)
        content, style = zip(*(stage.chunk(2) for stage in self._encode(pictures)), strict=True)
        wanted = [Statistics.of(stage) for stage in style]
        target = adain(content[-1], wanted[-1])
        painted = self._decode(target)
        seen = self._encode(painted)
        errors = [
            F.mse_loss(torch.cat(Statistics.of(stage)), torch.cat(statistics))
            for stage, statistics in zip(seen, wanted, strict=True)
        ]
        unchanged = slice(0, len(painted), _OWN_STYLE_EVERY)
        return {
            "content": F.mse_loss(seen[-1].float(), target),
            "style": _STYLE_WEIGHT * torch.stack(errors).sum(),
            "pixels": _PIXEL_WEIGHT * F.l1_loss(painted[unchanged], pictures[unchanged].float()),
        }

    def _pictures(self, number: int, rng: np.random.Generator) -> Pixels:
        """Photographs, then a style for each."""
        job, size = self._job, (self._side, self._side)
        photographs = [
            backdrop(job.sampler.draw(rng).subject.frame, size, rng.uniform(1, 2), rng.random(2))
            for _ in range(job.batch)
        ]
        styles = [
            backdrop(Frame(self._style(job.styles[index])), size, STYLE_SIDE / self._side, rng.random(2))
            for index in rng.integers(len(job.styles), size=job.batch)
        ]
        styles[::_OWN_STYLE_EVERY] = photographs[::_OWN_STYLE_EVERY]
        return np.stack(photographs + styles)
