"""DTNet's choice among its experts: one runs per frame, until its option terminates."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from sotkit.core.boxes import Floats
from sotkit.core.frames import Frame
from sotkit.methods.dtnet.budget import Budget
from sotkit.methods.dtnet.history import History
from sotkit.tracking.confidence import Confidence
from sotkit.tracking.controller import Controller
from sotkit.tracking.expert import Estimate, Expert

if TYPE_CHECKING:
    from sotkit.features.close_look import CloseLook
    from sotkit.methods.dtnet.tracker import DTNet

_LONG_DOUBT = 2  # frames


class Switch(Controller):
    """One target's state of the decision module. The networks are the `DTNet`'s."""

    option: int  # the index of the expert that answered the last frame
    values: list[float]  # each option's Q before that frame
    terminations: list[float]  # and its probability of ending

    def __init__(self, dtnet: "DTNet", frame: Frame, box: Floats, rng: np.random.Generator) -> None:
        self._dtnet, self._rng = dtnet, rng
        self._settings, self._experts = dtnet.settings, dtnet.experts
        self._searchers = [index for index, expert in enumerate(self._experts) if expert.can_relocate]
        self._lookers = [index for index, expert in enumerate(self._experts) if expert.looks_closely]
        self._costliest, self._budget = self._settings.costliest, Budget(self._settings.max_share)
        self.resume(frame, box)

    def resume(self, frame: Frame, box: Floats) -> None:
        """Begin a new history at a box that is known to be right. The budget runs on."""
        self.history = History.begin(self._dtnet.look_of(frame, box, box), box, len(self._experts))
        self._evaluate()
        self._take(int(np.argmax(self.values)))

    def choose(self, confidence: Confidence) -> Expert:
        self._evaluate()
        option = self._free_option() if (forced := self._forced_option(confidence)) is None else forced
        if not self._can_afford(option):
            option = max(filter(self._can_afford, range(len(self._experts))), key=self.values.__getitem__)
        return self._take(option)

    def second_opinions(self, first: Estimate) -> Sequence[Expert]:
        successor = self._successor(self.option, first)
        return () if successor == self.option else [self._experts[successor]]

    def settle(self, frame: Frame, searched: Floats, estimates: Sequence[Estimate]) -> Estimate:
        return self._record(frame, searched, self._successor(self.option, estimates[0]), estimates[-1])

    def is_worth_refining(self) -> bool:
        """Not on the frames of a cheap expert, whose gain in speed the refiner would undo, nor of a segmenter."""
        return self._is_refined(self.option)

    def review(self, look: "CloseLook") -> None:
        self.history = self._reviewed(self.history, look)

    def teach(self, frame: Frame, answer: Estimate) -> None:
        for option, expert in enumerate(self._experts):
            if option == self.option:
                expert.accept(frame, answer)
            elif self._settings.cost(option) < self._settings.cost(self.option):
                expert.observe(frame, answer.box)

    def _take(self, option: int) -> Expert:
        self.option, self.expert = option, self._experts[option]
        return self.expert

    def _evaluate(self) -> None:
        self.values, self.terminations = (output.tolist()[0] for output in self._dtnet.head(self.history.state()))

    def _free_option(self) -> int:
        return int(np.argmax(self.values)) if self.terminations[self.option] > 0.5 else self.option

    def _forced_option(self, confidence: Confidence) -> int | None:
        """The options' initiation sets: the first expert that can relocate takes over a long doubt.

        If some expert cannot relocate, it takes over any doubt. It also runs when `search_every` says so.
        None of this holds while a costlier expert may run.
        The reward looks barely beyond one frame, so it cannot teach that a search pays off later.
        """
        in_doubt = confidence.is_broken or self.history.last_score < self._settings.doubt_below
        all_relocate = len(self._searchers) == len(self._experts)
        is_forced = confidence.doubtful_frames >= _LONG_DOUBT or (in_doubt and not all_relocate)
        if not self._searchers:
            return None
        searcher = self._searchers[0]
        if not (is_forced or 0 < self._settings.search_every <= self.history.idle_frames[searcher] + 1):
            return None
        has_stronger = self._settings.cost(self._costliest) > self._settings.cost(searcher) and self._budget.allows
        return None if has_stronger else searcher

    def _successor(self, option: int, estimate: Estimate) -> int:
        """Who answers the frame: in doubt, an expert hands it to the first that can relocate, if it is cheaper."""
        is_doubtful = estimate.score < self._settings.doubt_below and self._is_cheap(option)
        return self._searchers[0] if is_doubtful and self._can_afford(self._searchers[0]) else option

    def _is_cheap(self, option: int) -> bool:
        return bool(self._searchers) and self._settings.cost(option) < self._settings.cost(self._searchers[0])

    def _is_refined(self, option: int) -> bool:
        return option in self._lookers or not (self._is_cheap(option) or self._experts[option].gives_masks)

    def _reviewed(self, history: History, look: "CloseLook") -> History:
        """The look at another expert's box tells how the refiner would fare on its own."""
        for option in self._lookers:
            history = history.with_score(option, look.score)
        return history

    def _can_afford(self, option: int) -> bool:
        return option != self._costliest or self._budget.allows

    def _record(self, frame: Frame, searched: Floats, option: int, estimate: Estimate) -> Estimate:
        """Note that expert number `option` has answered the frame."""
        self._take(option)
        self._budget.settle(option == self._costliest)
        self.history = self.history.after(self._dtnet.look_of(frame, searched, estimate.box), option, estimate)
        return estimate
