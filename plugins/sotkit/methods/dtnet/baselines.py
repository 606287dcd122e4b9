"""DTNet with its decision module replaced by a fixed rule, for measuring what the learned switch is worth."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from sotkit.core import boxes
from sotkit.core.boxes import Floats
from sotkit.core.frames import Frame
from sotkit.core.tracker import Estimate
from sotkit.methods.dtnet.settings import DTNetSettings
from sotkit.methods.dtnet.tracker import DTNet


class Situation(NamedTuple):
    ask: Callable[[int], Estimate]  # runs an expert on this frame
    frame_number: int
    forced: int | None  # the option that DTNet would have to take
    rng: np.random.Generator


Rule = Callable[[Situation], int]


class RuleSwitched(DTNet):
    def __init__(self, settings: DTNetSettings, rule: Rule) -> None:
        self.rule = rule
        super().__init__(settings)

    def start(self, frame: Frame, box: Floats, rng: np.random.Generator) -> None:
        super().start(frame, box, rng)
        self._frame_number = 0

    def locate(self, frame: Frame, box: Floats) -> Estimate:
        estimates: dict[int, Estimate] = {}

        def ask(option: int) -> Estimate:
            if option not in estimates:
                estimates[option] = self.experts[option].propose(frame, box)
            return estimates[option]

        self._frame_number += 1
        self.option = self.rule(Situation(ask, self._frame_number, self._forced_option(), self._rng))
        return self._record(frame, box, ask(self.option))


def pinned(option: int) -> Rule:
    return lambda now: option


def at_random(experts: int) -> Rule:
    """Random where DTNet is free to choose, so that the two differ by the learning alone."""
    return lambda now: int(now.rng.integers(experts)) if now.forced is None else now.forced


def most_confident(handicaps: Sequence[float]) -> Rule:
    """Runs every expert and takes the best score, less that expert's handicap."""
    return lambda now: int(np.argmax([now.ask(i).score - handicap for i, handicap in enumerate(handicaps)]))


def oracle(experts: int, truth: Floats) -> Rule:
    """Runs every expert and takes the box nearest the truth; the first expert's while the target is absent."""

    def choose(now: Situation) -> int:
        answers = np.array([now.ask(option).box for option in range(experts)])
        return int(np.nan_to_num(boxes.overlap(answers, truth[now.frame_number])).argmax())

    return choose
