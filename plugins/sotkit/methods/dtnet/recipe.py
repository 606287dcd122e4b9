"""Trains DTNet's decision module by option-critic, on clips that its experts track."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from sotkit.core.registry import Entry
from sotkit.data.clips import Clip, make_clip
from sotkit.features import networks
from sotkit.methods.dtnet import option_critic
from sotkit.methods.dtnet.joint import JointTraining
from sotkit.methods.dtnet.network import DecisionModule, lineup_code
from sotkit.methods.dtnet.playback import Playback
from sotkit.methods.dtnet.rollout import Rollout
from sotkit.methods.dtnet.settings import DTNetSettings
from sotkit.training.recipe import Job, Part, Recipe
from sotkit.training.replay import Replay

_CLIP_FRAMES = 36
_STEPS_PER_CLIP = 4
_REPLAY_CAPACITY = 100_000


class DTNetRecipe(Recipe):
    default_steps = 2800
    default_batch = 512
    unused_options = ("workers", "compile")

    def __init__(self, settings: DTNetSettings, job: Job) -> None:
        self._job = job
        self._decide = DecisionModule(len(settings.experts))
        self._rollout = Rollout(settings, self._decide)
        experts = self._rollout.experts
        self.sources = [settings.backbone]
        if job.scratch:
            self._decide.lineup.fill_(lineup_code(experts))
        else:
            networks.load_into(self._decide, settings.weights, settings.backbone)
            self._decide.check_lineup(experts, settings.weights)
            self.sources = [settings.backbone, settings.weights]
        self.networks = nn.ModuleDict({"weights": self._decide}).to(job.device)
        self.optimizers = option_critic.optimizers(self._decide)
        entries = [Entry(name) for name in settings.experts]
        parts = [Part(entry, entry.settings(**settings.for_expert(entry))) for entry in entries]
        self._joint = JointTraining(parts, experts, job) if settings.joint else None
        if self._joint:
            recipes = self._joint.recipes
            parts = [replace(part, recipe=recipes.get(option)) for option, part in enumerate(parts)]
            self.networks["joint_heads"] = nn.ModuleList(recipe.networks for recipe in recipes.values())
            self.optimizers += [optimizer for recipe in recipes.values() for optimizer in recipe.optimizers]
        self.parts = {"experts": parts}
        self._replay, self._settings = Replay(_REPLAY_CAPACITY), settings
        self._playback = Playback(experts[settings.costliest])
        if settings.recorded_clips:
            experts[settings.costliest] = self._playback

    def losses(self, step: int, rng: np.random.Generator) -> dict[str, Tensor]:
        if step % _STEPS_PER_CLIP == 0:
            with torch.no_grad():
                self._play(epsilon=max(0.1, 1 - 3 * step / self._job.steps), rng=rng)
        if not self._replay:
            return {}
        states, options, rewards, next_states = (
            x.to(self._job.device) for x in self._replay.sample(self._job.batch, rng)
        )
        losses = option_critic.losses(self._decide(states)[0], options, rewards, *self._decide(next_states))
        return losses | (self._joint.losses(rng) if self._joint else {})

    def _play(self, epsilon: float, rng: np.random.Generator) -> None:
        played = self._rollout.play(self._clip(rng), epsilon, rng)
        if self._joint:
            self._joint.freeze_statistics()
        first_frame, first_box, _ = next(played)
        for frame, truth, transitions in played:
            for transition in transitions:
                self._replay.add(*transition)
            if self._joint:
                self._joint.collect([(first_frame, first_box), (frame, truth)], self._rollout.option, rng)

    def _clip(self, rng: np.random.Generator) -> Clip:
        if not self._settings.recorded_clips:
            return make_clip(self._job.sampler, _CLIP_FRAMES, rng)
        number = int(rng.integers(self._settings.recorded_clips))
        own_rng = np.random.default_rng([self._settings.seed, number, 0, 2])
        clip = list(make_clip(self._job.sampler, _CLIP_FRAMES, own_rng))
        self._playback.cue(number, clip)
        return iter(clip)

    def state(self) -> dict[str, Any]:
        return self._replay.state() | {"recordings": self._playback.recordings}

    def restore(self, state: dict[str, Any]) -> None:
        self._replay.restore(state)
        self._playback.recordings = state.get("recordings", {})
