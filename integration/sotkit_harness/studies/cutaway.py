"""`sotkit cutaway`: does a tracker notice that its target has gone, and does it find it again elsewhere?"""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice, product

import cv2
import numpy as np

from sotkit import InputError, Tracker
from sotkit.core import boxes
from sotkit.core.boxes import Floats
from sotkit.core.frames import Pixels
from sotkit.data.sequences import AnnotatedSequence
from sotkit_harness.evaluation.statistics import share_interval
from sotkit_harness.media.decoding import pictures
from sotkit_harness.reports.tables import Column, Number, Table
from sotkit_harness.studies.study import Findings, Study, Trackers

_BEFORE, _GAP, _ALLOWED, _HELD = 20, 20, 20, 5  # frames
_NEEDED = _BEFORE + _GAP + _ALLOWED + _HELD - 1
_PAINT_SIDE = 32  # the target is painted out at this size, because inpainting is slow

Hide = Callable[[Pixels, Floats, Pixels], Pixels]  # from a picture, its target's box, and a picture of other footage


def other_footage(picture: Pixels, box: Floats, other: Pixels) -> Pixels:
    return np.asarray(cv2.resize(other, picture.shape[1::-1]), np.uint8)


def painted_out(picture: Pixels, box: Floats, other: Pixels) -> Pixels:
    picture = picture.copy()

    def cells(factor: float) -> tuple[slice, slice]:
        grown = boxes.from_centre(boxes.centre(box), factor * box[2:] + 4)
        (left, top), (right, bottom) = np.maximum([grown[:2], grown[:2] + grown[2:] + 1], 0).astype(int)
        return slice(top, bottom), slice(left, right)

    hole = np.zeros(picture.shape[:2], np.uint8)
    hole[cells(1.15)] = 255
    if (region := picture[cells(1.6)]).size:
        small, small_hole = (cv2.resize(part, (_PAINT_SIDE,) * 2) for part in (region, hole[cells(1.6)]))
        paint = cv2.resize(cv2.inpaint(small, small_hole, 3, cv2.INPAINT_TELEA), region.shape[1::-1])
        np.copyto(region, paint, where=hole[cells(1.6)][..., None] > 0)
    return picture


_GAPS = {"other footage": other_footage, "target painted out": painted_out}
_OUTCOMES = {"flagged": "loss flagged", "back": f"back within {_ALLOWED} frames"}  # and their titles


def _measure(trackers: Trackers, pair: Sequence[AnnotatedSequence]) -> dict[str, dict[str, dict[str, bool]]]:
    """The outcomes by gap and tracker."""
    return {
        gap: {
            label: dict(zip(_OUTCOMES, map(bool, outcome), strict=True))
            for label, outcome in zip(trackers, trial(list(trackers.values()), pair[0], pair[1], hide), strict=True)
        }
        for gap, hide in _GAPS.items()
    }


def cutaway(study: Study) -> Findings:
    sequences = [item for item in study.sequences if boxes.is_present(item.boxes[:_NEEDED]).sum() == _NEEDED]
    if (count := len(sequences)) < 2:
        raise InputError(f"the test needs two sequences that show their target in the first {_NEEDED} frames")
    # Neighbours in a sorted list are often parts of one video.
    figures = study.run(_measure, [(item, sequences[index - count // 2]) for index, item in enumerate(sequences)])
    rows = list(product(_GAPS, study.labels))
    shares = {key: [sum(item[gap][label][key] for item in figures) / count for gap, label in rows] for key in _OUTCOMES}
    intervals = {key: [Number(interval=share_interval(share, count)) for share in shares[key]] for key in _OUTCOMES}
    columns = [
        Column("tracker", [label for _, label in rows]),
        Column("gap", [gap for gap, _ in rows]),
        Column("sequences", [Number(count)] * len(rows), "d"),
        *(Column(title, list(map(Number, shares[key])), ".0%") for key, title in _OUTCOMES.items()),
        *(Column(f"{key}, 95% interval", intervals[key], ".0%") for key in _OUTCOMES),
    ]
    return Findings(Table(columns), sequences, figures)


def trial(
    trackers: Sequence[Tracker], sequence: AnnotatedSequence, other: AnnotatedSequence, hide: Hide
) -> list[tuple[bool, bool]]:
    """Per tracker: was `lost` true for most of the gap, and did it then hold the target for five frames in a row?"""
    frames = _cut_frames(sequence, other, hide)
    first = next(frames)
    for tracker in trackers:
        tracker.init(*first)
    lost, held = [], []
    for picture, truth in frames:
        held.append([boxes.overlap(tracker.update(picture), truth) > 0.5 for tracker in trackers])
        lost.append([tracker.lost for tracker in trackers])
    flagged = np.mean(lost[_BEFORE - 1 :][:_GAP], axis=0) > 0.5
    runs = np.lib.stride_tricks.sliding_window_view(held[_BEFORE + _GAP - 1 :], _HELD, axis=0)
    return list(zip(flagged, np.ravel(runs.all(axis=2).any(axis=0)), strict=True))


def _cut_frames(sequence: AnnotatedSequence, other: AnnotatedSequence, hide: Hide) -> Iterator[tuple[Pixels, Floats]]:
    """After the gap the picture is rolled by a third, towards the side with more room."""
    returns, others, side = _BEFORE + _GAP, islice(pictures(other), _BEFORE, None), 0
    for number, (picture, box) in enumerate(zip(islice(pictures(sequence), _NEEDED), sequence.boxes, strict=False)):
        width = picture.shape[1]
        if number == returns:
            side = 1 if boxes.centre(sequence.boxes[returns:_NEEDED]).mean(axis=0)[0] < width / 2 else -1
        shown = hide(picture, box, next(others)) if _BEFORE <= number < returns else picture
        offset = side * (width // 3)
        yield np.roll(shown, offset, axis=1), box + np.array([offset, 0, 0, 0])
