"""NoisyOTNet's actor and critic. Both read boxes that are pooled from one pass over the search region."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sotkit.features.backbone import COARSE_STRIDE, FINE_STRIDE, Features, Levels
from sotkit.features.layers import Pointwise, project
from sotkit.features.matcher import FINE_WIDTH, Template
from sotkit.features.pooling import roi_pool, scale_boxes
from sotkit.methods.fct.reuse import FrozenFCT

_INITIAL_SIGMA = 0.017
_ACTOR_CHANNELS, _ACTOR_BINS, _ACTOR_CONTEXT = 24, 7, 2.3
_CRITIC_CHANNELS, _CRITIC_BINS, _CRITIC_HIDDEN = 24, 4, 64
_IDENTITY_BINS = 3
_ACTION_LIMITS = (1.5, 1.5, 0.5, 0.5)
ACTION_NOISE = 0.04  # its deviation, where it takes the place of parameter noise
DISCOUNT = 0.3


class NoisyLinear(nn.Module):
    """Eq. 5: each weight and bias is mu + sigma * epsilon, with independent Gaussian epsilon and a learned sigma."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        bound = math.sqrt(3 / inputs)
        self.mu = nn.Parameter(torch.empty(outputs, inputs + 1).uniform_(-bound, bound))  # the bias comes last
        self.sigma = nn.Parameter(torch.full_like(self.mu, _INITIAL_SIGMA))

    def forward(self, inputs: Tensor, epsilon: Tensor | None = None) -> Tensor:
        weights = self.mu if epsilon is None else self.mu + self.sigma * epsilon
        return F.linear(inputs, weights[:, :-1], weights[:, -1])


class Maps(NamedTuple):
    """All that the actor and the critic see of a crop."""

    actor: Tensor
    critic: Tensor
    identity: Tensor  # at stride 16, and independent of the template


def move(boxes: Tensor, actions: Tensor) -> Tensor:
    """Eq. 1: shift the centres and change the sizes, in shares of each box."""
    shift, growth = (actions * torch.cat([boxes[..., 2:]] * 2, dim=-1)).chunk(2, dim=-1)
    return boxes + torch.cat([shift - growth / 2, growth], dim=-1)


class _Dense(Pointwise):
    def forward(self, input: Tensor) -> Tensor:
        return F.linear(input, self.weight, self.bias).relu()


class Actor(nn.Module):
    limits: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(_Dense(_ACTOR_CHANNELS * _ACTOR_BINS**2, 192), _Dense(192, 128))
        self.output = NoisyLinear(128, 4)
        self.register_buffer("limits", torch.tensor(_ACTION_LIMITS), persistent=False)

    def forward(self, cells: Tensor, boxes: Tensor, epsilon: Tensor | None = None) -> Tensor:
        """An action, dx, dy, dw, dh, for each of the boxes, (n, k, 4)."""
        pooled = roi_pool(cells, scale_boxes(boxes, _ACTOR_CONTEXT), _ACTOR_BINS, FINE_STRIDE)
        return self.limits * (self.output(self.layers(pooled.flatten(2)), epsilon) / (8 * self.limits)).tanh()


class Critic(nn.Module):
    """Q(s, a) is read from the box that the action leads to."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(_Dense(_CRITIC_CHANNELS * _CRITIC_BINS**2, 128), _Dense(128, _CRITIC_HIDDEN))
        self.output = NoisyLinear(_CRITIC_HIDDEN, 1)

    def forward(self, cells: Tensor, boxes: Tensor, epsilon: Tensor | None = None) -> Tensor:
        """The value, (n, k), of arriving at each box."""
        return self.output(self.layers(roi_pool(cells, boxes, _CRITIC_BINS, FINE_STRIDE).flatten(2)), epsilon)[..., 0]

    def chance(self, cells: Tensor, boxes: Tensor) -> Tensor:
        """The value on a scale from 0, for a reward of -1 on every step, to 1, for +1 on every step."""
        return ((self.forward(cells, boxes) * (1 - DISCOUNT) + 1) / 2).clamp(0, 1)


def identity_features(cells: Tensor, boxes: Tensor) -> Tensor:
    """More inputs for the critic's last layer. They tell objects apart, so they are weighted per sequence."""
    return roi_pool(cells, boxes, _IDENTITY_BINS, COARSE_STRIDE).flatten(2) / _IDENTITY_BINS


class NoisyOTHead(nn.Module):
    def __init__(self, channels: Levels) -> None:
        super().__init__()
        self.fct = FrozenFCT(channels)
        self.actor_input, self.critic_input = (
            project(FINE_WIDTH, _ACTOR_CHANNELS),
            project(FINE_WIDTH, _CRITIC_CHANNELS),
        )
        self.actor, self.critic = Actor(), Critic()

    def forward(self, fine: Tensor, coarse: Tensor, *template: Tensor) -> Maps:
        """The maps from which `step` pools its boxes."""
        matched = self.fct.match(Features(fine, coarse), Template(*template)).fine
        actor, critic = (layer(matched).relu().float() for layer in (self.actor_input, self.critic_input))
        return Maps(actor, critic, self.fct.embed(fine, coarse))

    def step(self, *inputs: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """One action, and the critic's view of where it leads.

        Takes `Maps`, boxes, the actor's parameter noise, and an offset and a factor for its actions.
        """
        actor_map, critic_map, identity, boxes, epsilon, offset, factor = inputs
        moved = move(boxes, factor * (self.actor(actor_map, boxes, epsilon) + offset))
        return moved, self.critic.chance(critic_map, moved), identity_features(identity, moved)
