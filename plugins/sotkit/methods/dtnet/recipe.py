"""Trains DTNet's decision module by option-critic, on clips that its experts track."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn, optim

from sotkit.core import boxes
from sotkit.core.registry import Entry
from sotkit.data.clips import make_clip
from sotkit.features import networks
from sotkit.methods.base import SharedFeatures
from sotkit.methods.dtnet import option_critic
from sotkit.methods.dtnet.history import History
from sotkit.methods.dtnet.joint import JointTraining
from sotkit.methods.dtnet.network import DecisionModule, lineup_code
from sotkit.methods.dtnet.tracker import DTNetSettings, forced_option, start_experts
from sotkit.training.recipe import Job, Part, Recipe
from sotkit.training.replay import Replay

_CLIP_FRAMES = 36
_STEPS_PER_CLIP = 4
_REPLAY_CAPACITY = 100_000
_GIVE_UP_AFTER = 4  # frames on which no expert touches the target


class DTNetRecipe(Recipe):
    default_steps = 2800
    default_batch = 512

    def __init__(self, settings: DTNetSettings, job: Job) -> None:
        self._settings, self._job = settings, job
        self._experts, self._features = settings.create_experts(), SharedFeatures(settings)
        self._decide = DecisionModule(len(self._experts))
        self.sources = [settings.backbone]
        if job.scratch:
            self._decide.lineup.fill_(lineup_code(self._experts))
        else:
            networks.load_into(self._decide, settings.weights, settings.backbone)
            self._decide.check_lineup(self._experts, settings.weights)
            self.sources = [settings.backbone, settings.weights]
        self.networks = nn.ModuleDict({"weights": self._decide}).to(job.device)
        self.optimizers = [
            optim.AdamW(self._decide.switch.parameters(), lr=1e-3, weight_decay=0.1),
            optim.AdamW(self._decide.termination.parameters(), lr=3e-4, weight_decay=0.1),
        ]
        entries = [Entry(name) for name in settings.experts]
        parts = [Part(entry, entry.settings(**settings.for_expert(entry))) for entry in entries]
        self._joint = JointTraining(parts, self._experts, job) if settings.joint else None
        if self._joint:
            parts = [replace(part, recipe=recipe) for part, recipe in zip(parts, self._joint.recipes, strict=True)]
            self.networks["joint_heads"] = nn.ModuleList(recipe.networks for recipe in self._joint.recipes)
            self.optimizers += [optimizer for recipe in self._joint.recipes for optimizer in recipe.optimizers]
        self.parts = {"experts": parts}
        self._replay = Replay(_REPLAY_CAPACITY)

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
        """Track one clip. The reward needs every expert's answer, so each frame yields a transition per option."""
        clip = make_clip(self._job.sampler, _CLIP_FRAMES, rng)
        frame, truth = next(clip)
        assert truth is not None
        box = boxes.confine(truth + truth[[2, 3, 2, 3]] * rng.normal(0, 0.02, 4), frame.size)
        start_experts(self._experts, frame, box, int(rng.integers(2**31)))
        if self._joint:
            self._joint.begin(frame, truth)
        history = History.begin(self._features.view(frame, box), box, len(self._experts))
        option, misses = None, 0
        for frame, truth in clip:
            state = history.state()
            values, terminations = self._decide(state[None].to(self._job.device))
            if (forced := forced_option(self._experts, history, self._settings.doubt_below)) is not None:
                option = forced
            elif option is None or rng.random() < max(float(terminations[0, option]), epsilon):
                option = int(rng.integers(len(self._experts)) if rng.random() < epsilon else values.argmax())
            estimates = [expert.propose(frame, box) for expert in self._experts]
            view = self._features.view(frame, box)
            outcomes = [history.after(view, index, estimate) for index, estimate in enumerate(estimates)]
            if truth is not None:
                overlaps = boxes.overlap(np.array([estimate.box for estimate in estimates]), truth)
                if forced is None:  # a forced frame holds no decision to learn from
                    for index, outcome in enumerate(outcomes):
                        reward = torch.tensor(option_critic.reward(overlaps, index))
                        self._replay.add(state, torch.tensor(index), reward, outcome.state())
                if self._joint:
                    self._joint.collect(frame, truth, option, rng)
                misses = 0 if overlaps.max() > 0.1 else misses + 1
            if misses >= _GIVE_UP_AFTER:
                return
            if not estimates[option].lost:
                self._experts[option].accept(frame, estimates[option])
            history, box = outcomes[option], estimates[option].box

    def state(self) -> dict[str, Any]:
        return self._replay.state()

    def restore(self, state: dict[str, Any]) -> None:
        self._replay.restore(state)
