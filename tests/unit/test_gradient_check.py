"""The check that, under --compile, every matrix gets a gradient. Nothing is compiled here."""

import pytest
import torch
from torch import nn

import sotkit
from sotkit.features import architectures
from sotkit.training.gradient_check import PATIENCE, GradientCheck
from sotkit.training.learner import Learner
from sotkit.training.recipe import Job, Recipe


class Towers(Recipe):
    """Two towers whose output layers start at zero. `choose` names the one of a step, and `faulty` is cut off."""

    def __init__(self, choose, faulty):
        self.choose, self.faulty = choose, faulty
        self.networks = nn.ModuleDict(
            {name: nn.Sequential(nn.Linear(2, 2), nn.Linear(2, 2), nn.Linear(2, 1)) for name in ("fine", "coarse")}
        )
        for tower in self.networks.values():
            nn.init.zeros_(tower[2].weight)
        self.optimizers = [torch.optim.SGD(self.networks.parameters(), lr=0.01)]

    def losses(self, step, rng):
        tower = self.networks[name := self.choose(step)]
        hidden = tower[:2](torch.ones(2))
        if name == self.faulty:
            hidden.register_hook(torch.zeros_like)
        return {name: (tower[2](hidden) - 5).square().sum()}


def learn(steps, choose, faulty=None, compile=True):
    job = Job(None, torch.device("cpu"), steps, batch=1, scratch=True, compile=compile)
    learner = Learner(Towers(choose, faulty), job, seed=0, rate=None)
    return [learner.step(number) for number in range(steps)]


def in_turn(step):
    return ("fine", "coarse")[step % 2]


def test_a_tower_without_a_gradient_ends_the_run():
    assert all(learn(2 * PATIENCE - 1, in_turn, faulty="coarse"))
    with pytest.raises(
        sotkit.InputError, match=r"of coarse\.0\.weight and 1 more were exactly zero.*without --compile"
    ):
        learn(2 * PATIENCE, in_turn, faulty="coarse")


def test_a_run_without_compile_is_not_checked():
    assert all(learn(2 * PATIENCE, in_turn, faulty="coarse", compile=False))


@pytest.mark.parametrize("first", [0, PATIENCE - 1, PATIENCE + 5])
def test_a_tower_may_start_at_zero_and_rest_for_long(first):
    """Its one early step leaves the inner layers with a gradient of zero."""
    losses = learn(4 * PATIENCE, lambda step: "coarse" if step == first or step > 3 * PATIENCE else "fine")
    assert losses[-1]["coarse"] < losses[first]["coarse"]


def test_only_the_new_layers_of_a_backbone_need_a_gradient():
    networks = nn.ModuleDict({"backbone": (backbone := architectures.DEFAULT.build())})
    for parameter in backbone.parameters():
        parameter.grad = torch.zeros_like(parameter)
    new = {p for p in backbone.parameters() if p.ndim > 1} - set(backbone.pretrained_parameters())
    check = GradientCheck(networks)
    for _ in range(PATIENCE - 1):
        check.after_backward()
    with pytest.raises(sotkit.InputError, match=f" and {len(new) - 1} more were"):
        check.after_backward()
