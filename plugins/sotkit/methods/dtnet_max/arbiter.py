"""dtnet-max's choice between its experts' answers, and how one expert brings the other back."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from sotkit.core import boxes
from sotkit.core.boxes import Floats
from sotkit.core.frames import Frame
from sotkit.core.masks import Mask
from sotkit.core.tracker import Tracker
from sotkit.methods.dtnet_max.comparison import Comparison
from sotkit.tracking.confidence import Confidence
from sotkit.tracking.controller import Controller
from sotkit.tracking.expert import Correction, Estimate, Expert

if TYPE_CHECKING:
    from sotkit.methods.dtnet_max.tracker import DTNetMax

TRACKER, SEGMENTER = 0, 1  # the options
_AGREEMENT = 0.5  # the overlap from which two boxes are on the same thing
_OTHERS_SHARE = 0.3  # of the answer's box, if they are
_APART, _SURE_SCORE, _PATIENCE = 0.3, 0.5, 5  # an overlap; the chosen expert's score; frames
_SPREAD = 1.5  # a mask's mean side over the box's, from which it has left a marked part


def segmenters_mask(experts: Sequence[Tracker]) -> Mask:
    mask = experts[SEGMENTER].mask
    assert mask is not None
    return mask


class OnItsOwn(Expert):
    """A whole tracker, with its own path and its own idea of what to learn. `locate` takes it on by a frame."""

    def __init__(self, tracker: Tracker) -> None:
        super().__init__(tracker.settings)
        self._tracker = tracker

    def start(self, frame: Frame, box: Floats, rng: np.random.Generator) -> None:
        self._tracker.init(frame, box)

    def locate(self, frame: Frame, box: Floats) -> Estimate:
        tracker = self._tracker
        return Estimate(Tracker.update_together([tracker], frame)[0], tracker.score, tracker.lost, mask=tracker.mask)


class Arbiter(Controller):
    """Both experts look at every frame. The switch then keeps its option or ends it, as in any DTNet."""

    def __init__(self, dtnet: "DTNetMax", box: Floats) -> None:
        self._dtnet, self._looking = dtnet, [OnItsOwn(expert) for expert in dtnet.experts]
        self.begin(box)
        super().__init__(self._looking[self.option])

    def begin(self, box: Floats) -> None:
        """Once the experts have been given this box."""
        self._comparison = Comparison(box, segmenters_mask(self._dtnet.experts))
        self.option, self.values, self._frames_apart = SEGMENTER, [0.0, 0.0], 0
        self._were_lost: set[int] = set()  # the experts that were, since both last agreed

    def choose(self, confidence: Confidence) -> Expert:
        return self._looking[TRACKER]

    def second_opinions(self, first: Estimate) -> Sequence[Expert]:
        return [self._looking[SEGMENTER]]

    def settle(self, frame: Frame, searched: Floats, estimates: Sequence[Estimate]) -> Estimate:
        both = estimates[TRACKER], self._comparison.as_marked(estimates[SEGMENTER])
        self._decide(*both)
        chosen, other = both[self.option], both[1 - self.option]
        agreement = 0.0 if chosen.lost or other.lost else float(boxes.overlap(chosen.box, other.box))
        # After a loss an expert may have taken up a distractor, and must not drag the other one there.
        self._were_lost |= {option for option, estimate in enumerate(both) if estimate.lost}
        is_sure = self.option not in self._were_lost and chosen.score > _SURE_SCORE
        self._frames_apart = self._frames_apart + 1 if is_sure and agreement < _APART else 0
        if self._frames_apart >= _PATIENCE:
            self._bring_back(frame, chosen.box, other)
        if agreement < _AGREEMENT:
            return chosen
        self._were_lost = set()
        box = chosen.box + _OTHERS_SHARE * (other.box - chosen.box)
        return replace(chosen, box=boxes.confine(box, frame.size), mask=both[SEGMENTER].mask)

    def teach(self, frame: Frame, answer: Estimate) -> None:
        """Each expert has learned from its own answer."""

    def _decide(self, tracked: Estimate, segmented: Estimate) -> None:
        state = self._comparison.state_after(tracked, segmented)
        self.values, terminations = (output.tolist()[0] for output in self._dtnet.head(state))
        self.values[TRACKER] -= self._dtnet.settings.handicap
        if tracked.lost != segmented.lost:
            self.option = SEGMENTER if tracked.lost else TRACKER
        elif terminations[self.option] > 0.5:
            self.option = int(np.argmax(self.values))
        self.expert = self._looking[self.option]

    def _bring_back(self, frame: Frame, box: Floats, other: Estimate) -> None:
        """The other expert searches from the chosen box, and may refuse it. A mask that has spread is prompted anew."""
        expert, self._frames_apart = self._dtnet.experts[1 - self.option], 0
        has_spread = boxes.mean_side(other.box) > _SPREAD * boxes.mean_side(box) and boxes.overlap(other.box, box) > 0
        if self.option == TRACKER and has_spread and not other.lost:
            with expert.running():
                expert.believe(frame, Correction(box, None, share=0.5))
        expert.search_from(frame, box)
