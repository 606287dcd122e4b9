"""DTNet as it tracks while it is trained: it explores, and it scores every expert against the truth."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from sotkit.core import boxes
from sotkit.core.boxes import Floats
from sotkit.core.frames import Frame
from sotkit.data.clips import Clip
from sotkit.features.close_look import CloseLook
from sotkit.features.runtime import Runner
from sotkit.methods.dtnet import option_critic
from sotkit.methods.dtnet.network import DecisionModule
from sotkit.methods.dtnet.settings import DTNetSettings
from sotkit.methods.dtnet.switch import Switch
from sotkit.methods.dtnet.tracker import DTNet
from sotkit.tracking.confidence import Confidence
from sotkit.tracking.expert import Estimate, Expert
from sotkit.tracking.refinement import Refinement

_GIVE_UP_AFTER = 4  # frames on which no expert touches the target


class Transition(NamedTuple):
    state: Tensor
    option: Tensor
    reward: Tensor
    next_state: Tensor


class ExploringSwitch(Switch):
    """It chooses epsilon-greedily, and lets every expert look."""

    epsilon = 0.0
    refinement: Refinement | None = None
    estimates: list[Estimate]  # of the last frame, by option
    answers: Floats  # the boxes that the user would get from them

    def choose(self, confidence: Confidence) -> Expert:
        self._before, self._was_free = self.history, self._forced_option(confidence) is None
        return super().choose(confidence)

    def second_opinions(self, first: Estimate) -> Sequence[Expert]:
        return [expert for expert in self._experts if expert is not self.expert]

    def settle(self, frame: Frame, searched: Floats, estimates: Sequence[Estimate]) -> Estimate:
        chosen, *self.estimates = estimates
        self.estimates.insert(self.option, chosen)
        self._foresee(frame)
        self._searched, answerer = searched, self._successor(self.option, chosen)
        return self._record(frame, searched, answerer, self.estimates[answerer])

    def transitions(self, frame: Frame, overlaps: Floats) -> list[Transition]:
        """One per option, given each estimate's overlap with the truth. A forced frame holds no decision, so none."""
        options = range(len(self._experts)) if self._was_free else ()
        return [self._transition(frame, option, overlaps) for option in options]

    def _foresee(self, frame: Frame) -> None:
        """Before the frame's answer has changed the refinement."""
        self.answers = np.array([estimate.box for estimate in self.estimates])
        self._looks: dict[int, CloseLook] = {}
        if refinement := self.refinement:
            for option, (expert, estimate) in enumerate(zip(self._experts, self.estimates, strict=True)):
                if expert.looks_closely:
                    self._looks[option] = estimate.evidence
                elif self._is_refined(option):
                    [self._looks[option]] = refinement.looks(frame, [(refinement, estimate.box)])
                self.answers[option] = refinement.answer_box(estimate.box, self._looks.get(option))

    def _transition(self, frame: Frame, option: int, overlaps: Floats) -> Transition:
        answerer = self._successor(option, self.estimates[option])
        estimate, reached = self.estimates[answerer], overlaps.copy()
        reached[option] = overlaps[answerer]
        reward = option_critic.reward(reached, option) - sum(map(self._settings.cost, {option, answerer}))
        after = self._before.after(self._dtnet.look_of(frame, self._searched, estimate.box), answerer, estimate)
        after = self._reviewed(after, look) if (look := self._looks.get(answerer)) else after
        return Transition(self._before.state()[0], torch.tensor(option), torch.tensor(reward), after.state()[0])

    def _free_option(self) -> int:
        if self._rng.random() < self.epsilon:
            return int(self._rng.integers(len(self._experts)))
        return int(np.argmax(self.values)) if self._rng.random() < self.terminations[self.option] else self.option


class Rollout(DTNet):
    switch: ExploringSwitch

    def __init__(self, settings: DTNetSettings, network: DecisionModule) -> None:
        self._network = network
        super().__init__(settings)

    def play(
        self, clip: Clip, epsilon: float, rng: np.random.Generator
    ) -> Iterator[tuple[Frame, Floats, list[Transition]]]:
        """Per frame that shows the target, the first included: the truth, and a transition for every option."""
        frame, truth = next(clip)
        assert truth is not None
        self.settings = self.settings.model_copy(update={"seed": int(rng.integers(2**31))})
        self.init(frame, boxes.confine(truth + truth[[2, 3, 2, 3]] * rng.normal(0, 0.02, 4), frame.size))
        self.switch.epsilon = epsilon
        yield frame, truth, []
        misses = 0
        for frame, truth in clip:
            self.update(frame)
            if truth is None:
                continue
            overlaps = boxes.overlap(self.switch.answers, truth)
            yield frame, truth, self.switch.transitions(frame, overlaps)
            misses = 0 if overlaps.max() > 0.1 else misses + 1
            if misses >= _GIVE_UP_AFTER:
                return

    def attach(self, refinement: Refinement) -> None:
        super().attach(refinement)
        self.switch.refinement = refinement

    def _make_switch(self, frame: Frame, box: Floats, rng: np.random.Generator) -> Switch:
        return ExploringSwitch(self, frame, box, rng)

    def _load_decision_module(self) -> Runner[DecisionModule]:
        return Runner(self._network.to(self.backend.device), replace(self.backend, compiled=False))
