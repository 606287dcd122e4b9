"""The report's part on the worst sequences: overlap over time, and the frame of failure."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import cv2
import numpy as np
from markupsafe import Markup

from sotkit import InputError
from sotkit.core import boxes
from sotkit.core.boxes import Floats
from sotkit.data.sequences import AnnotatedSequence
from sotkit_harness.evaluation.comparison import Comparison
from sotkit_harness.reports.frames import Scene, fitted
from sotkit_harness.reports.lineup import Row
from sotkit_harness.reports.plots import Key, draw_line, plot

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SHOWN = 5
LOST_BELOW, LOST_FOR = 0.1, 10  # IoU, frames
_PLOT_SIZE, _PICTURE_SIDE = (6.0, 2.2), 420


class Trace(NamedTuple):
    boxes: Floats
    overlaps: Floats  # NaN on frames that do not count
    weight: float  # of the sequence, in the scores


class Case(NamedTuple):
    sequence: str
    failures: dict[str, int | None]  # by tracker: the index of the frame
    plot: Markup
    picture: bytes | None  # a JPEG of the best tracker's failure


def failure_index(overlaps: Floats) -> int | None:
    """Where the first long loss begins. One that lasts to the end may be shorter."""
    counted = np.flatnonzero(~np.isnan(overlaps))
    lost = np.concatenate([overlaps[counted] < LOST_BELOW, np.ones(LOST_FOR, bool)])
    first = int(np.lib.stride_tricks.sliding_window_view(lost, LOST_FOR).all(axis=1).argmax())
    return int(counted[first]) if first < len(counted) else None


def worst_sequences(
    comparison: Comparison, sequences: Sequence[AnnotatedSequence], traces: Mapping[str, Mapping[str, Trace]]
) -> Iterator[Case]:
    """`traces` are by stored tracker and sequence. A row shows its first run."""
    rows = comparison.rows
    by_score = sorted(
        sequences, key=lambda item: sum(row.score("sequences", item.name, comparison.key) for row in rows)
    )
    for sequence in by_score[:_SHOWN]:
        courses = [traces[next(iter(row.entries))][sequence.name] for row in rows]
        present = boxes.is_present(sequence.boxes)
        failures = [failure_index(np.where(present, trace.overlaps, np.nan)) for trace in courses]
        draw = partial(_draw, rows, courses, failures)
        overlaps = plot(draw, _PLOT_SIZE, xlabel="Frame", ylabel="IoU", ylim=(-0.03, 1.03)).inline()
        picture = None
        if (at := next((at for at in failures if at is not None), None)) is not None:
            with suppress(InputError):  # with compared results alone, nothing has read the frames yet
                picture = _picture(Scene(sequence, rows, np.array([trace.boxes for trace in courses])), at)
        yield Case(sequence.name, {row.name: at for row, at in zip(rows, failures, strict=True)}, overlaps, picture)


def _draw(rows: Sequence[Row], courses: Sequence[Trace], failures: Sequence[int | None], axes: "Axes") -> list[Key]:
    keys = []
    for rank, (row, (_, overlaps, _), at) in enumerate(zip(rows, courses, failures, strict=True)):
        line = draw_line(axes, np.arange(len(overlaps)) + 1, overlaps, row.look, rank, linewidth=1)
        keys.append(Key(line, row.marked_name))
        if at is not None:
            axes.plot(at + 1, overlaps[at], "X", color=row.look.colour, markersize=8, zorder=4)
    return keys


def _picture(scene: Scene, index: int) -> bytes:
    pixels = next(scene.pictures([index]))
    picture = scene.outlined(pixels, index, fitted(pixels, _PICTURE_SIDE))
    return cv2.imencode(".jpg", picture[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()
