"""Trains the actor and the critic: a supervised warm start, then DDPG."""

import copy
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sotkit.core import boxes
from sotkit.features.backbone import Features
from sotkit.methods.head_recipe import Batch, HeadRecipe
from sotkit.methods.noisyotnet.network import ACTION_NOISE, DISCOUNT, NoisyLinear, NoisyOTHead, move
from sotkit.methods.noisyotnet.tracker import NoisyOTSettings
from sotkit.training.losses import as_corners, overlaps, weighted_mean
from sotkit.training.recipe import Job
from sotkit.training.replay import Replay

_TARGET_RATE = 0.01
_STARTS = np.repeat([0.03, 0.07, 0.12, 0.2, 0.35, 0.6], 2)  # how far off each episode's first box is
_REPLAYED_CROPS, _REPLAY_CAPACITY = 24, 600


class NoisyOTRecipe(HeadRecipe):
    head_class = NoisyOTHead
    head: NoisyOTHead
    default_steps = 3240
    default_batch = 12

    def __init__(self, settings: NoisyOTSettings, job: Job) -> None:
        super().__init__(settings, job)
        self._settings, self._replay = settings, Replay(_REPLAY_CAPACITY)
        self._warming = True
        self._online = nn.ModuleList([self.head.actor, self.head.critic])
        self._targets = copy.deepcopy(self._online).requires_grad_(False)
        self.networks["targets"] = self._targets

        def maps(features: Features, targets: Tensor, partner: Tensor) -> tuple[Tensor, Tensor]:
            template = self.head.fct.template(*features, targets)
            return self.head.forward(*features, *(part[partner] for part in template))[:2]

        self._maps = job.accelerate(maps)

    def losses(self, step: int, rng: np.random.Generator) -> dict[str, Tensor]:
        self._warming = step < self._settings.warm_start * self.job.steps
        with torch.no_grad():
            for target, online in zip(self._targets.parameters(), self._online.parameters(), strict=True):
                target.lerp_(online, 1.0 if self._warming else _TARGET_RATE)
        return super().losses(step, rng)

    def head_losses(self, batch: Batch, rng: np.random.Generator) -> dict[str, Tensor]:
        actor_map, critic_map = self._maps(batch.features, batch.boxes, batch.partner)
        truth, present = batch.boxes[:, None], batch.present[:, None]
        starts = truth.new_tensor(boxes.scatter(batch.pairs.boxes[:, None].astype(np.float64), _STARTS, rng))
        if not self._warming:  # DDPG works on the maps that the warm start has left, so that replayed ones stay true
            actor_map, critic_map = actor_map.detach(), critic_map.detach()

        actions = self.head.actor(actor_map, starts)
        arrived = move(starts, actions)
        miss = (as_corners(arrived) - as_corners(truth)).abs() / truth[..., 2:].repeat(1, 1, 2).clamp(min=16)
        imitation = 5 * weighted_mean(miss.mean(2).add(0.05).sqrt().mean(1), batch.present.float())
        if self._warming:
            judged = torch.cat([starts, arrived.detach()], dim=1)
            returns = self._reward(judged, truth, present) / (1 - DISCOUNT)  # of staying there
            return {"imitation": imitation, "critic": F.mse_loss(self.head.critic(critic_map, judged), returns)}

        with torch.no_grad():
            self._play(actor_map, critic_map, starts, truth, present, rng)
        return {"imitation": self._settings.imitation * imitation, **self._ddpg(rng)}

    def _play(
        self,
        actor_map: Tensor,
        critic_map: Tensor,
        starts: Tensor,
        truth: Tensor,
        present: Tensor,
        rng: np.random.Generator,
    ) -> None:
        """Two steps from each start. A row of the replay holds one crop's maps and all its transitions."""
        path = [starts]
        for _ in range(2):
            actions = self.head.actor(actor_map, path[-1], self._epsilon(self.head.actor.output, rng))
            if not self._settings.parameter_noise:
                actions = actions + actions.new_tensor(rng.normal(0, ACTION_NOISE, actions.shape))
            path.append(move(path[-1], actions))
        # Staying put is a transition too, and teaches the critic what a poor box is worth.
        states, arrivals = torch.cat(path[:-1], dim=1), torch.cat([starts[:, ::2], path[1], path[2][:, ::2]], dim=1)
        rewards = self._reward(arrivals, truth, present)
        for row in zip(actor_map, critic_map, states[:, ::2], arrivals, rewards, strict=True):
            self._replay.add(*row)

    def _ddpg(self, rng: np.random.Generator) -> dict[str, Tensor]:
        """Eq. 10, with independent noise for each network, and the deterministic policy gradient."""
        actor_map, critic_map, states, arrivals, rewards = (
            column.to(self.job.device) for column in self._replay.sample(_REPLAYED_CROPS, rng)
        )
        actor, critic, (target_actor, target_critic) = self.head.actor, self.head.critic, self._targets
        with torch.no_grad():
            onward = move(arrivals, target_actor(actor_map, arrivals, self._epsilon(actor.output, rng)))
            wanted = rewards + DISCOUNT * target_critic(critic_map, onward, self._epsilon(critic.output, rng))
        values = critic(critic_map, arrivals, self._epsilon(critic.output, rng))

        chosen = move(states, actor(actor_map, states, self._epsilon(actor.output, rng)))
        fixed = {name: parameter.detach() for name, parameter in critic.named_parameters()}
        gain = torch.func.functional_call(critic, fixed, (critic_map, chosen))
        return {"critic": F.mse_loss(values, wanted), "actor": -0.1 * gain.mean()}

    def _reward(self, arrivals: Tensor, truth: Tensor, present: Tensor) -> Tensor:
        """Eq. 2."""
        iou, _ = overlaps(as_corners(arrivals), as_corners(truth))
        return torch.where((iou > self._settings.reward_above) & present, 1.0, -1.0)

    def _epsilon(self, layer: NoisyLinear, rng: np.random.Generator) -> Tensor | None:
        return layer.mu.new_tensor(rng.standard_normal(layer.mu.shape)) if self._settings.parameter_noise else None

    def state(self) -> dict[str, Any]:
        return self._replay.state()

    def restore(self, state: dict[str, Any]) -> None:
        self._replay.restore(state)
