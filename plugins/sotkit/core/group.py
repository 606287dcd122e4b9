"""Several targets in one video."""

import os
from collections.abc import Iterable
from typing import Any

import numpy as np

from sotkit.core.boxes import Floats
from sotkit.core.errors import InputError
from sotkit.core.frames import Frame, ImageLike
from sotkit.core.registry import create
from sotkit.core.tracker import Search, Tracker


class TrackerGroup:
    """One tracker per target, all of one kind. It takes the arguments of `create`."""

    def __init__(self, name: str | os.PathLike[str] = "dtnet", /, **settings: Any) -> None:
        self._create = lambda: create(name, **settings)
        self._pool = [self._create()]
        self.name, self.gives_masks = self._pool[0].name, self._pool[0].gives_masks
        self.trackers: list[Tracker] = []  # in the order of their targets; each has `score`, `lost` and `mask`

    def init(self, image: ImageLike, targets: Iterable[Any]) -> None:
        """Forget all targets and start on these boxes or masks."""
        self.trackers, frame = [], Frame(image)
        for target in targets:
            self.add(frame, target)

    def add(self, image: ImageLike, target: Any) -> None:
        """Start on one more target, in the frame of the last `init` or `update`."""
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
