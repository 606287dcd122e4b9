"""The context that the phases of the loop share."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from sotkit.core.boxes import Floats
from sotkit.tracking.expert import Estimate, Expert

if TYPE_CHECKING:
    from sotkit.features.close_look import CloseLook


class Turn:
    """What is known of one target in one frame. Each phase reads what earlier ones set, and nothing outlives it."""

    # expect
    expected: Floats  # the box about which to look first
    attempt: int = 0  # see `Expert.locate_again`
    # look
    expert: Expert  # whose estimates count in this frame
    nearby: Estimate  # its estimate about the expected box
    candidate: Estimate  # the best so far, with its score weighed by the pursuit
    # look elsewhere
    distant: Sequence[Estimate] = ()  # its estimates about other places
    # choose
    is_new: bool = False  # whether the candidate has displaced the nearby estimate
    # refine
    close_look: "CloseLook | None" = None  # at the candidate, which it has then moved
    # judge
    answer: Estimate  # the candidate, with the verdict on it

    def alternatives(self) -> list[Estimate]:
        """Every estimate of the frame but the nearby one."""
        found = list(self.nearby.others)
        for best in self.distant:
            found += [best, *best.others]
        return found
