"""`sotkit cutaway`: does a tracker notice that its target has gone, and does it find it again elsewhere?"""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from sotkit import Frame, InputError, Tracker
from sotkit.core import boxes
from sotkit.core.boxes import Floats
from sotkit.core.frames import Pixels
from sotkit.data.sequences import AnnotatedSequence
from sotkit_harness.evaluation.datasets import read_benchmark
from sotkit_harness.reports.tables import table

_BEFORE, _GAP, _ALLOWED, _HELD = 20, 20, 20, 5  # frames
_NEEDED = _BEFORE + _GAP + _ALLOWED + _HELD - 1
_PAINT_SIDE = 32  # the target is painted out at this size, because inpainting is slow

Hide = Callable[[AnnotatedSequence, AnnotatedSequence, int], Pixels]


def other_footage(sequence: AnnotatedSequence, other: AnnotatedSequence, number: int) -> Pixels:
    return np.asarray(cv2.resize(Frame(other.frames[number]).pixels(), Frame(sequence.frames[number]).size), np.uint8)


def painted_out(sequence: AnnotatedSequence, other: AnnotatedSequence, number: int) -> Pixels:
    picture, box = Frame(sequence.frames[number]).pixels().copy(), sequence.boxes[number]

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


def cutaway(roots: Sequence[Path], trackers: Sequence[Tracker]) -> str:
    found = [sequence for root in roots for sequence in read_benchmark(root)]
    sequences = [item for item in found if len(item.boxes) >= _NEEDED and boxes.is_present(item.boxes[:_NEEDED]).all()]
    if len(sequences) < 2:
        raise InputError(f"the test needs two sequences that show their target in the first {_NEEDED} frames")
    # Neighbours in a sorted list are often parts of one video.
    pairs = list(zip(sequences, np.roll(np.array(sequences), len(sequences) // 2), strict=True))
    rows = []
    for label, hide in (("other footage", other_footage), ("target painted out", painted_out)):
        outcomes = [trial(trackers, *pair, hide) for pair in tqdm(pairs, label, leave=False, disable=None)]
        for tracker, (flagged, back) in zip(trackers, np.mean(outcomes, axis=0), strict=True):
            rows.append([tracker.label, label, str(len(pairs)), f"{flagged:.0%}", f"{back:.0%}"])
    return table(["tracker", "gap", "sequences", "loss flagged", f"back within {_ALLOWED} frames"], rows)


def trial(
    trackers: Sequence[Tracker], sequence: AnnotatedSequence, other: AnnotatedSequence, hide: Hide
) -> list[tuple[bool, bool]]:
    """Per tracker: was `lost` true for most of the gap, and did it then hold the target for five frames in a row?"""
    for tracker in trackers:
        tracker.init(sequence.frames[0], sequence.boxes[0])
    lost, held = [], []
    for picture, truth in _cut_frames(sequence, other, hide):
        held.append([boxes.overlap(tracker.update(picture), truth) > 0.5 for tracker in trackers])
        lost.append([tracker.lost for tracker in trackers])
    flagged = np.mean(lost[_BEFORE - 1 :][:_GAP], axis=0) > 0.5
    runs = np.lib.stride_tricks.sliding_window_view(held[_BEFORE + _GAP - 1 :], _HELD, axis=0)
    return list(zip(flagged, np.ravel(runs.all(axis=2).any(axis=0)), strict=True))


def _cut_frames(sequence: AnnotatedSequence, other: AnnotatedSequence, hide: Hide) -> Iterator[tuple[Pixels, Floats]]:
    """From the second frame on. After the gap the picture is rolled by a third, towards the side with more room."""
    width, returns = Frame(sequence.frames[0]).size[0], _BEFORE + _GAP
    shift = width // 3 * (1 if boxes.centre(sequence.boxes[returns:_NEEDED]).mean(axis=0)[0] < width / 2 else -1)
    for number in range(1, _NEEDED):
        offset = shift if number >= returns else 0
        shown = (
            hide(sequence, other, number) if _BEFORE <= number < returns else Frame(sequence.frames[number]).pixels()
        )
        yield np.roll(shown, offset, axis=1), sequence.boxes[number] + (offset, 0, 0, 0)
