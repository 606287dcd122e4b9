"""DTNet with its decision module replaced by a fixed rule, for measuring what the learned switch is worth."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from sotkit.core import boxes
from sotkit.core.boxes import Floats
from sotkit.core.frames import Frame
from sotkit.methods.dtnet.settings import DTNetSettings
from sotkit.methods.dtnet.switch import Switch
from sotkit.methods.dtnet.tracker import DTNet
from sotkit.tracking.confidence import Confidence
from sotkit.tracking.expert import Estimate, Expert


class Situation(NamedTuple):
    frame_number: int
    forced: int | None  # the option that DTNet would have to take
    rng: np.random.Generator
    estimates: Sequence[Estimate] = ()  # of every expert, for a rule that `runs_all`


class Rule(NamedTuple):
    pick: Callable[[Situation], int]
    runs_all: bool = False  # whether it picks after every expert has looked, and not before any has


class RuleSwitched(DTNet):
    def __init__(self, settings: DTNetSettings, rule: Rule) -> None:
        self.rule = rule
        super().__init__(settings)

    def _make_switch(self, frame: Frame, box: Floats, rng: np.random.Generator) -> Switch:
        return _RuleSwitch(self, frame, box, rng)


class _RuleSwitch(Switch):
    def __init__(self, dtnet: RuleSwitched, frame: Frame, box: Floats, rng: np.random.Generator) -> None:
        super().__init__(dtnet, frame, box, rng)
        self._rule, self._now = dtnet.rule, Situation(0, None, rng)

    def choose(self, confidence: Confidence) -> Expert:
        self._now = Situation(self._now.frame_number + 1, self._forced_option(confidence), self._rng)
        return self._take(0 if self._rule.runs_all else self._rule.pick(self._now))

    def second_opinions(self, first: Estimate) -> Sequence[Expert]:
        return self._experts[1:] if self._rule.runs_all else ()

    def settle(self, frame: Frame, searched: Floats, estimates: Sequence[Estimate]) -> Estimate:
        if not self._rule.runs_all:
            return self._record(frame, searched, self.option, estimates[0])
        option = self._rule.pick(self._now._replace(estimates=estimates))
        return self._record(frame, searched, option, estimates[option])


def pinned(option: int) -> Rule:
    return Rule(lambda now: option)


def at_random(experts: int) -> Rule:
    """Random where DTNet is free to choose, so that the two differ by the learning alone."""
    return Rule(lambda now: int(now.rng.integers(experts)) if now.forced is None else now.forced)


def most_confident(handicaps: Sequence[float]) -> Rule:
    """Takes the best score, less that expert's handicap."""

    def pick(now: Situation) -> int:
        return int(np.subtract([estimate.score for estimate in now.estimates], handicaps).argmax())

    return Rule(pick, runs_all=True)


def oracle(truth: Floats) -> Rule:
    """Takes the box nearest the truth; the first expert's while the target is absent."""

    def pick(now: Situation) -> int:
        answers = np.array([estimate.box for estimate in now.estimates])
        return int(np.nan_to_num(boxes.overlap(answers, truth[now.frame_number])).argmax())

    return Rule(pick, runs_all=True)
