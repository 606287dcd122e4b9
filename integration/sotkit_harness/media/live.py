"""Keeping up with a source that does not wait."""

import logging
from collections import deque
from collections.abc import Generator
from contextlib import closing
from threading import Condition, Thread
from time import monotonic

from sotkit.core.footage import Shot, frames_to_hold

_log = logging.getLogger(__name__)

LONGEST_LAG = 0.5  # seconds behind the newest frame


def keeping_up(shots: Generator[Shot, None, None]) -> Generator[Shot, None, None]:
    """The first shot, and then those that are not stale when they are asked for. A thread reads and closes `shots`."""
    first = next(shots)
    reader, taken, last = _Reader(shots, frames_to_hold(first.frame)), 1, first
    reader.start()
    try:
        yield first
        while shot := reader.take():
            taken, last = taken + 1, shot
            yield shot
    finally:
        reader.is_wanted = False
        reader.join(timeout=1)  # it may be waiting for a source that has stalled
        if last.number > taken:
            _log.warning("%d of %d frames were skipped to keep up with the source", last.number - taken, last.number)


class _Reader(Thread):
    def __init__(self, shots: Generator[Shot, None, None], capacity: int) -> None:
        super().__init__(daemon=True)
        self.is_wanted, self._shots = True, shots
        self._waiting: deque[tuple[float, Shot]] = deque(maxlen=capacity)  # with the times of their arrival
        self._changed, self._has_ended = Condition(), False
        self._error: BaseException | None = None

    def run(self) -> None:
        try:
            with closing(self._shots):
                while self.is_wanted and (shot := next(self._shots, None)):
                    self._put(shot)
        except BaseException as error:
            self._error = error
        with self._changed:
            self._has_ended = True
            self._changed.notify()

    def _put(self, shot: Shot) -> None:
        with self._changed:
            self._waiting.append((now := monotonic(), shot))
            while self._waiting[0][0] < now - LONGEST_LAG:
                self._waiting.popleft()
            self._changed.notify()

    def take(self) -> Shot | None:
        """The oldest shot that waits. After the last one, the source's error is raised if it had one."""
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._has_ended)
            if self._waiting:
                return self._waiting.popleft()[1]
        if self._error:
            raise self._error
        return None
