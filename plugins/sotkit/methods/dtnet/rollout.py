"""DTNet as it tracks while it is trained: it explores, and it scores every expert against the truth."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from sotkit.core import boxes
from sotkit.core.boxes import Floats
from sotkit.core.frames import Frame
from sotkit.core.tracker import Estimate
from sotkit.data.clips import Clip
from sotkit.features.runtime import Runner
from sotkit.methods.dtnet import option_critic
from sotkit.methods.dtnet.history import History
from sotkit.methods.dtnet.network import DecisionModule
from sotkit.methods.dtnet.settings import DTNetSettings
from sotkit.methods.dtnet.tracker import DTNet

_GIVE_UP_AFTER = 4  # frames on which no expert touches the target


class Transition(NamedTuple):
    state: Tensor
    option: Tensor
    reward: Tensor
    next_state: Tensor


class Rollout(DTNet):
    def __init__(self, settings: DTNetSettings, network: DecisionModule) -> None:
        self._network, self._epsilon = network, 0.0
        super().__init__(settings)

    def play(
        self, clip: Clip, epsilon: float, rng: np.random.Generator
    ) -> Iterator[tuple[Frame, Floats, list[Transition]]]:
        """Per frame that shows the target, the first included: the truth, and a transition for every option."""
        frame, truth = next(clip)
        assert truth is not None
        self._epsilon = epsilon
        self.settings = self.settings.model_copy(update={"seed": int(rng.integers(2**31))})
        self.init(frame, boxes.confine(truth + truth[[2, 3, 2, 3]] * rng.normal(0, 0.02, 4), frame.size))
        yield frame, truth, []
        misses = 0
        for frame, truth in clip:
            before, is_free = self._history, self._forced_option() is None
            self.update(frame)
            if truth is None:
                continue
            overlaps = boxes.overlap(np.array([estimate.box for estimate in self._estimates]), truth)
            options = range(len(self.experts)) if is_free else ()  # a forced frame holds no decision to learn from
            yield frame, truth, [self._transition(before, frame, option, overlaps) for option in options]
            misses = 0 if overlaps.max() > 0.1 else misses + 1
            if misses >= _GIVE_UP_AFTER:
                return

    def _transition(self, before: History, frame: Frame, option: int, overlaps: Floats) -> Transition:
        answerer = self._successor(option, self._estimates[option])
        estimate, reached = self._estimates[answerer], overlaps.copy()
        reached[option] = overlaps[answerer]
        reward = option_critic.reward(reached, option) - sum(map(self.settings.cost, {option, answerer}))
        after = before.after(self._look(frame, self._searched, estimate.box), answerer, estimate)
        return Transition(before.state()[0], torch.tensor(option), torch.tensor(reward), after.state()[0])

    def _load_decision_module(self) -> Runner[DecisionModule]:
        return Runner(self._network.to(self.backend.device), replace(self.backend, compiled=False))

    def _choose(self) -> int:
        if self._rng.random() < self._epsilon:
            return int(self._rng.integers(len(self.experts)))
        return int(np.argmax(self.values)) if self._rng.random() < self.terminations[self.option] else self.option

    def _record(self, frame: Frame, box: Floats, estimate: Estimate) -> Estimate:
        self._searched = box
        self._estimates = [
            estimate if option == self.option else expert.propose(frame, box)
            for option, expert in enumerate(self.experts)
        ]
        return super()._record(frame, box, estimate)
