"""The true numbers of a video's frames, also behind a damaged stretch."""

from fractions import Fraction

_REORDERING = 20  # a decoder holds back at most 16 frames, so a gap shows within this many of its cause
_JITTER = 0.35  # of a frame's period
_LONGEST_HOLE = 100_000  # frames; a longer one is a damaged timestamp


class NumberUnknown(Exception):
    """Frames may have been lost, and nothing says how many."""


class Numbering:
    """Counts the frames that come out of a decoder, and those that should have.

    Healthy videos have pauses, and packets that give no frame. So either counts as a loss only near a sign of damage.
    """

    def __init__(self, period: Fraction | None, is_indexed: bool) -> None:
        """`period` is in ticks, or None if timestamps are made up. An index makes even a ruined packet arrive."""
        self.number = self._given = 0
        self.is_damaged = self._is_spoilt = False
        self._period, self._is_indexed = period, is_indexed
        self._awaited: list[int] = []  # the timestamps of packets that have given no frame yet
        self._last: int | None = None
        self._is_ordered = True
        self._is_steady = period is not None
        self._doubtful_frames = 0

    def expect(self, timestamp: int | None) -> None:
        if timestamp is not None:
            self._awaited.append(timestamp)

    def suspect(self) -> None:
        """The file has a seam here, which may be harmless."""
        self._doubtful_frames = _REORDERING

    def damage(self) -> None:
        self.suspect()
        self.is_damaged = True

    @property
    def missing(self) -> int:
        """The frames that were passed over, and those that are still awaited."""
        return self.number - self._given + len(self._awaited)

    def count(self, timestamp: int | None, is_key: bool) -> int | None:
        """The number of the decoder's next frame. None if it is spoilt, as are those between a loss and a key frame."""
        is_stale = timestamp is not None and self._last is not None and timestamp <= self._last
        if not is_key and (self._is_spoilt or (is_stale and self.is_damaged and self._is_ordered)):
            return None
        if timestamp is None or is_stale:
            self._is_ordered = self._is_steady = False
        step = self._step(timestamp)
        self.is_damaged |= step > 1
        self._is_spoilt = step > 1 and not is_key
        if self._is_spoilt:
            return None
        self._awaited = [other for other in self._awaited if timestamp is not None and other > timestamp]
        self._last, self._doubtful_frames = timestamp, max(self._doubtful_frames - 1, 0)
        self.number, self._given = self.number + step, self._given + 1
        return self.number

    def _step(self, timestamp: int | None) -> int:
        skipped, periods = 0, 1.0
        if timestamp is not None:
            skipped = sum(other < timestamp for other in self._awaited)
            if self._last is not None and self._period:
                periods = float((timestamp - self._last) / self._period)
        if not (self._doubtful_frames or (self.is_damaged and skipped)):
            self._is_steady &= abs(periods - 1) < _JITTER
            return 1
        if self._is_ordered and (self._is_indexed or self._last is None):
            return 1 + skipped if self.is_damaged else 1
        if self._is_steady and periods < _LONGEST_HOLE and abs(periods - max(round(periods), 1)) < _JITTER:
            return round(periods)
        self._is_steady = False
        if self.is_damaged or periods > 1 + _JITTER:
            raise NumberUnknown
        return 1
