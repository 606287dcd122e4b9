"""The report's part on the worst sequences: overlap over time, and the frame of failure."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

import cv2
import numpy as np
from markupsafe import Markup

from sotkit import Frame, InputError
from sotkit.core import boxes
from sotkit.core.boxes import Floats
from sotkit.data.sequences import AnnotatedSequence
from sotkit_harness.media.decoding import pictures
from sotkit_harness.media.video import Mark, annotate
from sotkit_harness.reports.plots import line_style, plot

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SHOWN = 5
LOST_BELOW, LOST_FOR = 0.1, 10  # IoU, frames
_PICTURE_SIZE = (420, 280)


class Trace(NamedTuple):
    boxes: Floats
    overlaps: Floats  # NaN on frames that do not count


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
    entries: Mapping[str, Any],
    key: str,
    sequences: Sequence[AnnotatedSequence],
    traces: Mapping[str, Mapping[str, Trace]],
) -> Iterator[Case]:
    """`entries` are those of scores.json, the best first, and `key` is the score that ranks them."""
    by_score = sorted(sequences, key=lambda item: sum(entry["sequences"][item.name][key] for entry in entries.values()))
    for sequence in by_score[:_SHOWN]:
        courses = {name: traces[name][sequence.name] for name in entries}
        present = boxes.is_present(sequence.boxes)
        failures = {name: failure_index(np.where(present, item.overlaps, np.nan)) for name, item in courses.items()}
        size = (6.8, max(2.8, 0.6 + 0.2 * len(courses)))  # with room for the legend
        overlaps = plot(partial(_draw, courses, failures), size, xlabel="frame", ylabel="IoU", ylim=(-0.03, 1.03))
        picture = None
        for name, at in failures.items():
            if at is not None:
                with suppress(InputError):  # with compared results alone, nothing has read the frames yet
                    picture = _picture(sequence, at, name, courses[name].boxes[at])
                break
        yield Case(sequence.name, failures, overlaps, picture)


def _draw(courses: Mapping[str, Trace], failures: Mapping[str, int | None], axes: "Axes") -> None:
    lines = []
    for index, (name, trace) in enumerate(courses.items()):
        lines += axes.plot(np.arange(len(trace.overlaps)) + 1, trace.overlaps, linewidth=1, **line_style(index))
        if (at := failures[name]) is not None:
            axes.plot(at + 1, trace.overlaps[at], "X", color=line_style(index)["color"], markersize=8, zorder=3)
    axes.legend(lines, [name[-24:] for name in courses], loc="upper left", bbox_to_anchor=(1, 1))


def _picture(sequence: AnnotatedSequence, index: int, name: str, box: Floats) -> bytes:
    alone = (
        sequence
        if sequence.video
        else replace(sequence, frames=[sequence.frames[index]], boxes=sequence.boxes[[index]])
    )
    pixels = next(islice(pictures(alone), index if sequence.video else 0, None))
    scale = float(np.min(np.divide(_PICTURE_SIZE, pixels.shape[1::-1])))
    size = np.ceil(np.multiply(pixels.shape[1::-1], scale)).astype(int).tolist()
    marks = [
        Mark(label, np.clip(np.nan_to_num(item * scale), -1e4, 1e4))
        for label, item in ((f"truth, frame {index + 1}", sequence.boxes[index]), (name, box))
    ]
    picture = annotate(Frame(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)), marks)
    return cv2.imencode(".jpg", picture[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()
