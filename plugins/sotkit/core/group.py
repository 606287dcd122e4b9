"""Several targets in one video."""

import os
from collections.abc import Iterable
from itertools import islice
from typing import Any

import numpy as np

from sotkit.core.boxes import Floats
from sotkit.core.errors import InputError
from sotkit.core.frames import Frame, ImageLike
from sotkit.core.registry import create
from sotkit.core.tracker import Search, Tracker

MAX_TARGETS = 1000


class TrackerGroup:
    """One tracker per target, all of one kind. It takes the arguments of `create`."""

    def __init__(self, name: str | os.PathLike[str] = "dtnet", /, **settings: Any) -> None:
        self._create = lambda: create(name, **settings)
        self._pool = [self._create()]
        self.name = self._pool[0].name
        self.trackers: list[Tracker] = []  # in the order of their targets; each has `score`, `lost` and `mask`

    def init(self, image: ImageLike, targets: Iterable[Any]) -> None:
        """Forget all targets and start on these boxes or masks."""
        self.trackers, frame, listed = [], Frame(image), list(islice(targets, MAX_TARGETS + 1))
        _check_count(len(listed))
        for number, target in enumerate(listed, 1):
            try:
                self.add(frame, target)
            except InputError as error:
                self.trackers = []
                raise InputError(f"target {number}: " * (len(listed) > 1) + str(error)) from None

    def add(self, image: ImageLike, target: Any) -> None:
        """Start on one more target, in the frame of the last `init` or `update`."""
        _check_count(len(self.trackers) + 1)
        if self.trackers:
            image = self.trackers[0].later_frame(image, "add")
        if len(self.trackers) == len(self._pool):
            self._pool.append(self._create())
        tracker = self._pool[len(self.trackers)]
        tracker.init(image, target)
        self.trackers.append(tracker)

    def update(self, image: ImageLike) -> Floats:
        """The targets' boxes in the next frame, as rows."""
        if not self.trackers:
            raise InputError("update was called before a successful init")
        frame = self.trackers[0].later_frame(image, "update")
        with self.trackers[0].running():
            alike: dict[str, list[Search]] = {}
            for tracker in self.trackers:
                search = tracker.first_search(frame)
                alike.setdefault(search.tracker.name, []).append(search)
            for searches in alike.values():
                searches[0].tracker.prepare(frame, searches)
            return np.array([tracker.advance(frame) for tracker in self.trackers])


def _check_count(targets: int) -> None:
    if targets > MAX_TARGETS:
        raise InputError(f"a group takes at most {MAX_TARGETS} targets")
