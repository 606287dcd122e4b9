"""DTNet with its decision module replaced by a fixed rule, for measuring what the learned switch is worth."""

from collections.abc import Callable, Sequence

import numpy as np

from sotkit.core import boxes
from sotkit.core.boxes import Floats
from sotkit.core.frames import Frame
from sotkit.core.tracker import Estimate
from sotkit.methods.dtnet.tracker import DTNet, DTNetSettings

# Picks an option, given a function that runs an expert on this frame, the frame's number and a generator.
Rule = Callable[[Callable[[int], Estimate], int, np.random.Generator], int]


class RuleSwitched(DTNet):
    def __init__(self, settings: DTNetSettings, rule: Rule) -> None:
        self.rule = rule
        super().__init__(settings)

    def start(self, frame: Frame, box: Floats, rng: np.random.Generator) -> None:
        super().start(frame, box, rng)
        self._rng, self._frame_number = rng, 0

    def locate(self, frame: Frame, box: Floats) -> Estimate:
        estimates: dict[int, Estimate] = {}

        def ask(option: int) -> Estimate:
            if option not in estimates:
                estimates[option] = self.experts[option].propose(frame, box)
            return estimates[option]

        self._frame_number += 1
        self.option = self.rule(ask, self._frame_number, self._rng)
        return ask(self.option)


def pinned(option: int) -> Rule:
    return lambda ask, number, rng: option


def at_random(experts: int) -> Rule:
    return lambda ask, number, rng: int(rng.integers(experts))


def most_confident(handicaps: Sequence[float]) -> Rule:
    """Runs every expert and takes the best score, less that expert's handicap."""
    return lambda ask, number, rng: int(np.argmax([ask(i).score - handicap for i, handicap in enumerate(handicaps)]))


def oracle(experts: int, truth: Floats) -> Rule:
    """Runs every expert and takes the box nearest the truth; the first expert's while the target is absent."""

    def choose(ask: Callable[[int], Estimate], number: int, rng: np.random.Generator) -> int:
        answers = np.array([ask(option).box for option in range(experts)])
        return int(np.nan_to_num(boxes.overlap(answers, truth[number])).argmax())

    return choose
