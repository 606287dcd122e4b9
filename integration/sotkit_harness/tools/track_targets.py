"""Targets under the user's ids: they start, are corrected and end while a group follows them."""

import pickle
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from tempfile import TemporaryFile
from typing import IO, NamedTuple

from sotkit import InputError, Tracker, TrackerGroup
from sotkit.core import boxes
from sotkit.core.boxes import Floats, Size
from sotkit.core.footage import Shot
from sotkit.core.masks import Mask
from sotkit_harness.tools.track_boxes import Given

_EDGE = 0.5  # in the box's sides; nearer than this to the frame's edge, a target may leave unseen
_JUMP = 2.0  # in the box's sides; what is found this far from where a target left is another object
_RETURN = 0.8  # of its usual score, which a target must reach to be back
_SCORE_RATE = 0.05  # per frame, at which the usual score follows


class Sighting(NamedTuple):
    target: int
    box: Floats
    score: float
    lost: bool
    mask: Mask | None
    status: str


@dataclass
class _Target:
    group_id: int
    held: Floats  # the last box that was not lost
    frames_outside: int = 0
    usual_score: float | None = None


class Follower:
    """A target ends once it has been outside the frame for `patience` frames; with None, it never does."""

    def __init__(self, group: TrackerGroup, given: Given, patience: int | None) -> None:
        self.unused = dict(given)
        self._group, self._patience = group, patience
        self._targets: dict[int, _Target] = {}
        self._has_begun = False

    def follow(self, shot: Shot) -> list[Sighting]:
        """All running targets in the next shot, in the order of their ids."""
        with _naming(f"frame {shot.number}"):
            found = self._update(shot)
            given = self.unused.pop(shot.number, {})
            for target, box in given.items():
                with _naming(f"target {target}"):
                    self._place(shot, target, box)
        trackers = dict(zip(self._group.ids, self._group.trackers, strict=True))
        sightings = []
        for target, state in sorted(self._targets.items()):
            tracker, box, lost = trackers[state.group_id], state.held, False
            if target not in given:
                box, lost = self._judge(state, found[state.group_id], tracker, shot.frame.size)
            mask = tracker.mask if tracker.mask is not None and not lost and tracker.mask.any() else None
            sightings.append(Sighting(target, box, tracker.score, lost, mask, tracker.status()))
            if state.frames_outside == self._patience:
                self._group.remove(self._targets.pop(target).group_id)
        return sightings

    def _update(self, shot: Shot) -> dict[int, Floats]:
        if self._has_begun:
            return dict(zip(self._group.ids, self._group.update(shot.frame), strict=True))
        self._group.init(shot.frame, [])
        self._has_begun = True
        return {}

    def _place(self, shot: Shot, target: int, box: Floats) -> None:
        if target in self._targets:
            self._group.correct(group_id := self._targets[target].group_id, shot.frame, box)
        else:
            group_id = self._group.add(shot.frame, box)
        self._targets[target] = _Target(group_id, box)

    def _judge(self, state: _Target, box: Floats, tracker: Tracker, size: Size) -> tuple[Floats, bool]:
        """The box, and whether it is lost. A tracker searches on for a target that has left, and finds look-alikes."""
        usual = tracker.score if state.usual_score is None else state.usual_score
        if self._patience and _is_at_edge(state.held, size):
            is_weak = state.frames_outside > 0 and tracker.score < _RETURN * usual
            if tracker.lost or is_weak or boxes.distance(box, state.held) > _JUMP:
                state.frames_outside += 1
                return state.held, True
        if not tracker.lost:
            state.held, state.frames_outside = box, 0
            state.usual_score = usual + _SCORE_RATE * (tracker.score - usual)
        return box, tracker.lost


def _is_at_edge(box: Floats, size: Size) -> bool:
    reach = _EDGE * box[2:]
    return bool((box[:2] < reach).any() or (box[:2] + box[2:] + reach > size).any())


@contextmanager
def _naming(place: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from error


class Spool:
    """Sightings that wait on the disk for their turn in the output."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._places: dict[int, tuple[int, int]] = {}

    def put(self, number: int, sightings: list[Sighting]) -> None:
        """All frames are put before the first is taken."""
        self._places[number] = self._file.tell(), self._file.write(zlib.compress(pickle.dumps(sightings), 1))

    def take(self, number: int) -> list[Sighting]:
        if number not in self._places:
            return []
        start, length = self._places.pop(number)
        self._file.seek(start)
        return pickle.loads(zlib.decompress(self._file.read(length)))


@contextmanager
def spooling() -> Iterator[Spool]:
    with TemporaryFile() as file:
        yield Spool(file)
