"""When the critic is updated: by the paper's upper confidence bound, or on its fixed schedule."""

import math
from collections import Counter, deque
from collections.abc import Sequence
from enum import Enum, auto

_WINDOW = 100  # t of Eq. 11, in frames
_SHORT_INTERVAL, _LONG_INTERVAL = 10, 100
_GAIN_SCALE = 5  # brings measured values to the range of the fixed ones


class Policy(Enum):
    NONE = auto()
    ONLINE = auto()
    ONLINE_AND_TARGET = auto()
    RELOCATE = auto()


# The score at which each policy is worth most. Its value Q is minus the distance from that score.
_BEST_SCORES = {Policy.NONE: 0.9, Policy.ONLINE: 0.7, Policy.ONLINE_AND_TARGET: 0.55, Policy.RELOCATE: 0.3}


class UpperConfidenceBound:
    def __init__(self, exploration: float) -> None:
        self._exploration = exploration
        self._recent: deque[Policy] = deque(maxlen=_WINDOW)

    def choose(self, score: float, allowed: Sequence[Policy]) -> Policy:
        """Eq. 11, with each count raised by one so that none is zero."""
        counts, log_frames = Counter(self._recent), math.log(len(self._recent) + 1)

        def bound(policy: Policy) -> float:
            return self._value(policy, score) + self._exploration * math.sqrt(log_frames / (counts[policy] + 1))

        self._recent.append(choice := max(allowed, key=bound))
        return choice

    def _value(self, policy: Policy, score: float) -> float:
        return -abs(score - _BEST_SCORES[policy])


class MeasuredBound(UpperConfidenceBound):
    """A policy's value is by how much the score has risen, on average, in the frames after its recent uses."""

    def __init__(self, exploration: float) -> None:
        super().__init__(exploration)
        self._gains, self._last_score = dict.fromkeys(Policy, 0.0), 0.0

    def choose(self, score: float, allowed: Sequence[Policy]) -> Policy:
        if self._recent:
            last = self._recent[-1]
            self._gains[last] += (score - self._last_score - self._gains[last]) / self._recent.count(last)
        self._last_score = score
        return super().choose(score, allowed)

    def _value(self, policy: Policy, score: float) -> float:
        return _GAIN_SCALE * self._gains[policy]


class Schedule:
    def __init__(self) -> None:
        self._frames = 0

    def choose(self, score: float, allowed: Sequence[Policy]) -> Policy:
        self._frames += 1
        due = {
            Policy.RELOCATE: True,
            Policy.ONLINE_AND_TARGET: self._frames % _LONG_INTERVAL == 0,
            Policy.ONLINE: self._frames % _SHORT_INTERVAL == 0,
        }
        return next((policy for policy in due if due[policy] and policy in allowed), Policy.NONE)
