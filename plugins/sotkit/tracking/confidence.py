"""From scores to a verdict: held, lost, or found again but not yet trusted."""

from dataclasses import replace

from sotkit.tracking.expert import Estimate, Expert
from sotkit.tracking.settings import RelocationSettings

_USUAL_RATE = 0.2
_RECOVERED = 0.88  # the share of its usual score that a lost target must regain
_PATIENCE = 0.993  # per frame, by which that share falls
_BRIEF_DIP, _PROBATION = 3, 12  # frames


class Confidence:
    def __init__(self) -> None:
        self.doubtful_frames = 0
        self.is_settled = True  # whether the last answer was good enough to learn from
        self.is_lost, self._probation = False, 0
        self._usual: dict[Expert, float] = {}  # each expert has a scale of its own

    @property
    def is_broken(self) -> bool:
        """Whether the path from the first frame has a gap, so that the box may be on something else."""
        return self.is_lost or self._probation > 0

    def wants_search(self, score: float, settings: RelocationSettings) -> bool:
        return self.is_broken or score < settings.search_below

    def judge(self, answer: Estimate, settings: RelocationSettings, source: Expert, is_new: bool) -> Estimate:
        """Set `lost` and `provisional`. `is_new` says that the answer is not the candidate on the target's path."""
        score, usual = answer.score, self._usual.get(source, 0.0)
        if self.is_lost:
            needed = usual * _RECOVERED * _PATIENCE**self.doubtful_frames
            self.is_lost = score < max(needed, settings.search_below)
        else:
            self.is_lost = score < max(usual * settings.sudden_drop, settings.lost_below)
        # A brief dip is no gap: the target cannot have been exchanged in a frame or two.
        if (is_new or self.is_lost) and self.doubtful_frames >= _BRIEF_DIP:
            self._probation = _PROBATION
        else:
            self._probation = max(self._probation - 1, 0)
        self.doubtful_frames = self.doubtful_frames + 1 if self.wants_search(score, settings) else 0
        self.is_settled = not self.is_broken and score >= settings.update_above
        if not self.is_broken:
            self._usual[source] = usual + _USUAL_RATE * (score - usual) if usual else _RECOVERED * score
        return replace(answer, lost=self.is_lost, provisional=self.is_broken)
