"""DTNet's tracking loop: one expert runs per frame, until its option terminates."""

import copy
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from sotkit.core import masks
from sotkit.core.boxes import Floats
from sotkit.core.frames import Frame
from sotkit.core.masks import Mask
from sotkit.core.tracker import Estimate, Search, Tracker
from sotkit.features.runtime import Runner
from sotkit.methods.dtnet.budget import Budget
from sotkit.methods.dtnet.history import LOOK, History
from sotkit.methods.dtnet.network import DecisionModule
from sotkit.methods.dtnet.settings import DTNetSettings
from sotkit.methods.search.tracker import PursuingTracker

_LONG_DOUBT = 2  # frames


class DTNet(PursuingTracker):
    settings_class = DTNetSettings
    settings: DTNetSettings
    option: int  # the index of the expert that answered the last frame
    values: list[float]  # each option's Q before that frame
    terminations: list[float]  # and its probability of ending

    def __init__(self, settings: DTNetSettings) -> None:
        super().__init__(settings)
        self.experts = settings.create_experts()
        self._searchers = [index for index, expert in enumerate(self.experts) if expert.can_relocate]
        self._costliest = settings.costliest
        self.gives_masks = any(expert.gives_masks for expert in self.experts)
        self.head = self._load_decision_module()
        self._pool_look = Runner(LOOK, self.backend.light)
        self.warm_up()

    def start(self, frame: Frame, box: Floats, rng: np.random.Generator) -> None:
        self._start(frame, box, None, rng)

    def start_masked(self, frame: Frame, box: Floats, mask: Mask | None, rng: np.random.Generator) -> Mask:
        mask = self._start(frame, box, mask, rng)
        assert mask is not None
        self._shape = masks.Shape(mask, box)
        return mask

    def _start(self, frame: Frame, box: Floats, mask: Mask | None, rng: np.random.Generator) -> Mask | None:
        for expert in self.experts:  # each gets the generator that it would have on its own
            if expert.gives_masks:
                mask = expert.start_masked(frame, box.copy(), mask, copy.deepcopy(rng))
            else:
                expert.start(frame, box.copy(), copy.deepcopy(rng))
        super().start(frame, box, rng)
        self._rng, self._budget = rng, Budget(self.settings.max_share)
        self._history = History.begin(self._look(frame, box, box), box, len(self.experts))
        self._decide()
        self.option = int(np.argmax(self.values))
        return mask

    def follow(self, frame: Frame, box: Floats) -> Estimate:
        """On the frames of an expert without masks, the last mask moves with the box."""
        answer = super().follow(frame, box)
        if not self.gives_masks or answer.lost:
            return answer
        if answer.mask is None:
            return replace(answer, mask=self._shape.placed(answer.box, frame.size))
        self._shape = masks.Shape(answer.mask, answer.box)
        return answer

    def first_search(self, frame: Frame) -> Search:
        return Search(self._expert_for(frame), self._pursuit.expect(frame))

    def locate(self, frame: Frame, box: Floats) -> Estimate:
        estimate = self._expert_for(frame).propose(frame, box)
        if (successor := self._successor(self.option, estimate)) != self.option:
            self.option, estimate = successor, self.experts[successor].propose(frame, box)
        return self._record(frame, box, estimate)

    def accept(self, frame: Frame, estimate: Estimate) -> None:
        for option, expert in enumerate(self.experts):
            if option == self.option:
                expert.accept(frame, estimate)
            elif self.settings.cost(option) < self.settings.cost(self.option):
                expert.observe(frame, estimate.box)

    def resume(self, frame: Frame, box: Floats) -> None:
        super().resume(frame, box)
        self._history = self._history._replace(box=box)
        for expert in self.experts:
            expert.resume(frame, box.copy())

    def status(self) -> str:
        option, name = self.option, Path(self.settings.experts[self.option]).name
        return f"{name}  Q {self.values[option]:+.3f}  termination {self.terminations[option]:.2f}"

    def fingerprint(self) -> dict[str, Any]:
        return super().fingerprint() | {"experts": [[type(e).__name__, e.fingerprint()] for e in self.experts]}

    def _conclude(self, frame: Frame, nearby: Estimate) -> Estimate:
        return self._pursuit.conclude(frame, nearby, self.experts[self.option])

    def _load_decision_module(self) -> Runner[DecisionModule]:
        # Its state comes from the host and is tiny, and its values lie too close for a low precision.
        backend = replace(self.backend.light, device=torch.device("cpu"))
        network = self.load(DecisionModule, len(self.experts), backend=backend).network
        network.check_lineup(self.experts, self.settings.weights)
        return Runner(network, backend)

    def _expert_for(self, frame: Frame) -> Tracker:
        if self not in frame.cache:
            self._decide()
            option = self._choose() if (forced := self._forced_option()) is None else forced
            if not self._can_afford(option):
                option = max(filter(self._can_afford, range(len(self.experts))), key=self.values.__getitem__)
            frame.cache[self] = self.option = option
        return self.experts[self.option]

    def _decide(self) -> None:
        self.values, self.terminations = (output.tolist()[0] for output in self.head(self._history.state()))

    def _choose(self) -> int:
        return int(np.argmax(self.values)) if self.terminations[self.option] > 0.5 else self.option

    def _forced_option(self) -> int | None:
        """The options' initiation sets: the first expert that can relocate takes over a long doubt.

        If some expert cannot relocate, it takes over any doubt. Neither holds while a costlier expert may run.
        The reward looks barely beyond one frame, so it cannot teach that a search pays off later.
        """
        confidence = self._pursuit.confidence
        in_doubt = confidence.is_broken or self._history.last_score < self.settings.doubt_below
        is_forced = confidence.doubtful_frames >= _LONG_DOUBT or (in_doubt and len(self._searchers) < len(self.experts))
        if not (self._searchers and is_forced):
            return None
        searcher = self._searchers[0]
        has_stronger = self.settings.cost(self._costliest) > self.settings.cost(searcher) and self._budget.allows
        return None if has_stronger else searcher

    def _successor(self, option: int, estimate: Estimate) -> int:
        """Who answers the frame: in doubt, an expert hands it to the first that can relocate, if it is cheaper."""
        searcher = self._searchers[0] if self._searchers else option
        is_cheaper = self.settings.cost(option) < self.settings.cost(searcher) and self._can_afford(searcher)
        return searcher if is_cheaper and estimate.score < self.settings.doubt_below else option

    def _can_afford(self, option: int) -> bool:
        return option != self._costliest or self._budget.allows

    def _record(self, frame: Frame, box: Floats, estimate: Estimate) -> Estimate:
        self._budget.settle(self.option == self._costliest)
        self._history = self._history.after(self._look(frame, box, estimate.box), self.option, estimate)
        return estimate

    def _look(self, frame: Frame, searched: Floats, found: Floats) -> Floats | None:
        if not self.settings.sees_features:
            return None
        view = self.features.view(frame, searched)
        return self._pool_look(view.features.fine, view.tensor(found))[0].cpu().numpy()
