"""Several targets in one video."""

import os
from collections.abc import Iterable
from itertools import islice
from typing import Any

import numpy as np

from sotkit.core.boxes import Floats
from sotkit.core.errors import InputError
from sotkit.core.feed import Feed
from sotkit.core.frames import Frame, ImageLike
from sotkit.core.registry import create
from sotkit.core.tracker import Tracker

MAX_TARGETS = 1000


class TrackerGroup:
    """One tracker per target, all of one kind. It takes the arguments of `create`."""

    def __init__(self, name: str | os.PathLike[str] = "dtnet", /, **settings: Any) -> None:
        self._model = create(name, **settings)
        self.name, self.gives_masks = self._model.name, self._model.gives_masks
        self._spares = [self._model]
        self._by_id: dict[int, Tracker] = {}
        self._next_id = 0
        self._feed: Feed | None = None

    @property
    def ids(self) -> list[int]:
        """The targets' ids, in the order of the rows of `update`. They count from 0 after `init`, and never recur."""
        return list(self._by_id)

    @property
    def trackers(self) -> list[Tracker]:
        """In the order of `ids`. Each has `score`, `lost` and `mask`."""
        return list(self._by_id.values())

    def init(self, image: ImageLike, targets: Iterable[Any]) -> None:
        """Forget all targets and start on these boxes or masks, of which there may be none."""
        self._forget()
        frame, listed = Frame(image), list(islice(targets, MAX_TARGETS + 1))
        feed = Feed(frame.size)
        _check_count(len(listed))
        for number, target in enumerate(listed, 1):
            try:
                self._start(feed, frame, target)
            except InputError as error:
                self._forget()
                raise InputError(f"target {number}: {error}" if len(listed) > 1 else str(error)) from None
        self._feed = feed

    def add(self, image: ImageLike, target: Any) -> int:
        """Start on one more target, in the frame of the last `init` or `update`. Returns its id."""
        _check_count(len(self._by_id) + 1)
        frame = Frame(image)
        feed = self._feed or Feed(frame.size)
        target_id = self._start(feed, frame, target)
        self._feed = feed
        return target_id

    def remove(self, target_id: int) -> None:
        """Stop following a target. The others keep their ids."""
        del self._by_id[self._known(target_id)]

    def correct(self, target_id: int, image: ImageLike, box: Any) -> None:
        """`Tracker.correct` for one of the targets."""
        self._by_id[self._known(target_id)].correct(image, box)

    def update(self, image: ImageLike) -> Floats:
        """The targets' boxes in the next frame, as rows."""
        if self._feed is None:
            raise InputError("update was called before a successful init")
        frame = self._feed.take(Frame(image))
        return Tracker.update_together(self.trackers, frame) if self._by_id else np.empty((0, 4))

    def _start(self, feed: Feed, frame: Frame, target: Any) -> int:
        self._spares = self._spares or [self._model.sibling()]
        self._spares[0].init_within(feed, frame, target)
        self._by_id[self._next_id] = self._spares.pop(0)
        self._next_id += 1
        return self._next_id - 1

    def _forget(self) -> None:
        self._spares = self.trackers + self._spares
        self._by_id, self._next_id, self._feed = {}, 0, None

    def _known(self, target_id: int) -> int:
        if target_id not in self._by_id:
            raise InputError(f"the group has no target with the id {target_id!r}")
        return target_id


def _check_count(targets: int) -> None:
    if targets > MAX_TARGETS:
        raise InputError(f"a group takes at most {MAX_TARGETS} targets")
