"""Where to look for a target, and what to believe."""

from collections.abc import Sequence

import numpy as np

from sotkit.core import boxes
from sotkit.core.boxes import Floats
from sotkit.core.frames import Frame
from sotkit.tracking.confidence import Confidence
from sotkit.tracking.expert import Correction, Estimate
from sotkit.tracking.turn import Turn

_MISSED, _HELD = 0.2, 0.6  # overlaps of the last answer with a correction
_SHARE_IF_MISSED, _SHARE_IF_HELD = 0.9, 0.65


class Pursuit:
    """One target's path, with a method per phase. This one looks about the last box and believes the expert.

    `RelocatingPursuit` and `WideningPursuit` predict motion and search for a lost target.
    """

    def __init__(self, frame: Frame, box: Floats) -> None:
        self.resume(frame, box)

    def resume(self, frame: Frame, box: Floats) -> None:
        """Start a new path at a box that is known to be right."""
        self._last_box, self.confidence = box, Confidence()

    def share_of(self, given: Floats) -> float:
        """`Correction.share`. The worse the tracker was doing, the less its knowledge is worth."""
        agreement = 0.0 if self.confidence.is_lost else boxes.overlap(self._last_box, given)
        return float(np.interp(agreement, (_MISSED, _HELD), (_SHARE_IF_MISSED, _SHARE_IF_HELD)))

    def believe(self, frame: Frame, given: Correction) -> None:
        """Go on from a correction, and learn from it."""
        self.resume(frame, given.box)

    def expect(self, frame: Frame, turn: Turn) -> None:
        """Carry the path over to this frame, and set `turn.expected`."""
        turn.expected = self._last_box

    def weigh_nearby(self, frame: Frame, turn: Turn) -> Estimate:
        """`turn.nearby`, with its score lowered by whatever speaks against it."""
        return turn.nearby

    def other_places(self, frame: Frame, turn: Turn) -> Sequence[Floats]:
        """The boxes to search about besides the expected one."""
        return ()

    def challenger(self, frame: Frame, turn: Turn) -> Estimate | None:
        """The estimate that beats `turn.candidate`, if any."""
        return None

    def judge(self, frame: Frame, turn: Turn) -> Estimate:
        """The answer: the verdict on `turn.candidate`, with which the path goes on."""
        self._last_box = turn.candidate.box
        return turn.candidate

    def learn(self, frame: Frame, turn: Turn) -> None:
        """Learn from a trusted answer."""
