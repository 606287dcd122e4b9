"""Running trackers over one sequence."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from sotkit import Frame, InputError, Tracker
from sotkit.core.boxes import Floats
from sotkit.core.code import unforeseen_modules
from sotkit.core.frames import Pixels
from sotkit.data.sequences import AnnotatedSequence
from sotkit_harness import metrics
from sotkit_harness.media.decoding import pictures

_CHUNK_BYTES = 64 * 2**20


class Follower(Protocol):
    """The part of a tracker that evaluation needs."""

    def init(self, image: Pixels, box: Floats, /) -> None: ...
    def update(self, image: Pixels, /) -> Floats: ...


@dataclass
class Run:
    """One tracker's pass over one sequence. Times and scores are NaN where they are not known."""

    truth: Floats
    rows: Floats
    seconds: Floats
    scores: Floats  # from the second frame on, as is `lost`
    lost: NDArray[np.bool_]
    start: int = 0  # the index of its first frame in the sequence
    crowded: bool = False  # whether other jobs may have lengthened its times
    modules: dict[str, str] = field(default_factory=dict)  # see `unforeseen_modules`

    @classmethod
    def of_boxes(cls, truth: Floats, rows: Floats) -> "Run":
        unknown = np.full(len(rows), np.nan)
        return cls(truth, rows, unknown, unknown[1:].copy(), np.zeros(len(rows) - 1, np.bool_))

    @property
    def boxes(self) -> Floats:
        return np.round(self.rows, 3)  # as stored, so that the files give the same scores

    @property
    def auc(self) -> float:
        return metrics.success_auc(self.boxes, self.truth)

    @property
    def init_seconds(self) -> float:
        return float(self.seconds[0])

    @property
    def update_seconds(self) -> float:
        return float(self.seconds[1:].sum())


def progress_bar(sequences: Sequence[AnnotatedSequence]) -> "tqdm[Any]":
    return tqdm(total=sum(sequence.length for sequence in sequences), unit="frame", leave=False, disable=None)


def run_sequence(
    trackers: Mapping[str, Follower],
    sequence: AnnotatedSequence,
    progress: "tqdm[Any] | None" = None,
    chunk_bytes: int | None = None,
) -> dict[str, Run]:
    """Frames are decoded once for all trackers, up to `chunk_bytes` ahead."""
    try:
        frames = pictures(sequence, keep_depth=True)
        runs = run_frames(list(trackers.values()), sequence.boxes, sequence.length, frames, progress, chunk_bytes)
    except InputError as error:
        raise InputError(f"sequence {sequence.name}: {error}") from error
    return dict(zip(trackers, runs, strict=True))


def run_frames(
    trackers: Sequence[Follower],
    truth: Floats,
    length: int,
    frames: Iterator[Pixels],
    progress: "tqdm[Any] | None" = None,
    chunk_bytes: int | None = None,
) -> list[Run]:
    """Trackers take turns on stretches of the frames, so that each runs with warm caches."""
    runs = [Run.of_boxes(truth, np.tile(truth[0], (length, 1))) for _ in trackers]
    for chunk in _chunks(frames, _CHUNK_BYTES if chunk_bytes is None else chunk_bytes):
        for tracker, run in zip(trackers, runs, strict=True):
            for index, pixels in chunk:
                _step(tracker, run, index, pixels)
        if progress is not None:
            progress.update(len(chunk))
    for tracker, run in zip(trackers, runs, strict=True):
        run.modules = unforeseen_modules(tracker)
    return runs


def _step(tracker: Follower, run: Run, index: int, pixels: Pixels) -> None:
    # A peer's colour order is not part of its time.
    image = np.ascontiguousarray(Frame(pixels).pixels()[..., ::-1]) if getattr(tracker, "takes_bgr", False) else pixels
    started = time.perf_counter()
    if index:
        run.rows[index] = tracker.update(image)
    else:
        tracker.init(image, run.truth[0])
    run.seconds[index] = time.perf_counter() - started
    if index and isinstance(tracker, Tracker):
        run.scores[index - 1], run.lost[index - 1] = tracker.score, tracker.lost


def _chunks(stream: Iterator[Pixels], chunk_bytes: int) -> Iterator[list[tuple[int, Pixels]]]:
    """One list, refilled."""
    chunk: list[tuple[int, Pixels]] = []
    for index, pixels in enumerate(stream):
        chunk.append((index, pixels))
        if len(chunk) * pixels.nbytes >= chunk_bytes:
            yield chunk
            chunk.clear()
    yield chunk
