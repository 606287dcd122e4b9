"""Which expert looks at a frame, and which learn from it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from sotkit.core.boxes import Floats
from sotkit.core.frames import Frame
from sotkit.tracking.confidence import Confidence
from sotkit.tracking.expert import Estimate, Expert

if TYPE_CHECKING:
    from sotkit.features.close_look import CloseLook


class Controller:
    """This one always takes the same expert. DTNet's switch and NoisyOTNet's choice of policy extend it."""

    def __init__(self, expert: Expert) -> None:
        self.expert = expert  # the one whose estimate counts

    def choose(self, confidence: Confidence) -> Expert:
        """The expert that looks first."""
        return self.expert

    def second_opinions(self, first: Estimate) -> Sequence[Expert]:
        """The experts that look at the same place after it."""
        return ()

    def settle(self, frame: Frame, searched: Floats, estimates: Sequence[Estimate]) -> Estimate:
        """The estimate that counts, of the first and the second opinions. Its maker becomes `expert`."""
        return estimates[0]

    def decide_on_search(self, score: float, confidence: Confidence) -> bool:
        """Whether other places may be searched, given the score of that estimate. It is called once per frame."""
        return True

    def is_worth_refining(self) -> bool:
        """Whether the frame's answer is, if the tracker refines its answers."""
        return True

    def review(self, look: "CloseLook") -> None:
        """Take note of what the refiner made of the frame's candidate."""

    def teach(self, frame: Frame, answer: Estimate) -> None:
        """Let the experts learn from a trusted answer."""
        self.expert.accept(frame, answer)
