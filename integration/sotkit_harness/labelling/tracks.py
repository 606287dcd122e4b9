"""Masks from a mask tracker, without those that are in doubt."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from sotkit import Frame, Tracker
from sotkit.core import boxes, masks
from sotkit.core.boxes import Floats
from sotkit.core.masks import Mask
from sotkit_harness.labelling.pieces import MIN_FRAMES

_MIN_SIDE, _MAX_FRAME_SHARE = 12, 0.6
_SAME_OBJECT = 0.6  # the IoU of two detections
_MIN_AGREEMENT = 0.75  # the IoU of a mask's box with the box that was given
_MAX_FILL = 0.97  # a mask that fills the given box is the tracker's stand-in for none
_MIN_SCORE, _MAX_AREA_JUMP = 0.7, 1.6
_MIN_MAIN_PART = 0.8  # a mask that falls apart may have covered two objects
_MIN_RETURN = 0.75  # the IoU of the first mask with the one that tracking backwards arrives at


class Cutout(NamedTuple):
    """A mask, without the empty space about it."""

    window: tuple[slice, slice]
    pixels: Mask

    @classmethod
    def of(cls, mask: Mask) -> "Cutout":
        x, y, w, h = masks.enclosing_box(mask).astype(int)
        window = slice(y, y + h), slice(x, x + w)
        return cls(window, mask[window].copy())


Track = dict[int, Cutout]  # by the frame's index in its piece


def worth_following(detections: Floats, frames: Sequence[Frame], count: int) -> list[Floats]:
    """Distinct objects of a fair size. Those that change most teach most."""
    size, distinct = frames[0].size, list[Floats]()
    for box in (boxes.confine(box, size) for box in detections):
        fits = box[2:].min() >= _MIN_SIDE and box[2:].prod() <= _MAX_FRAME_SHARE * np.prod(size)
        if fits and all(boxes.overlap(box, other) < _SAME_OBJECT for other in distinct):
            distinct.append(box)
    change = cv2.absdiff(frames[0].pixels(), frames[len(frames) // 2].pixels())

    def change_within(box: Floats) -> float:
        x, y, w, h = box.clip(0).astype(int)
        return float(change[y : y + h, x : x + w].mean())

    return sorted(distinct, key=change_within, reverse=True)[:count]


def follow(tracker: Tracker, frames: Sequence[Frame], box: Floats) -> Track:
    """The masks up to the first doubt, if they are enough and lead back to the first one. Otherwise none."""
    if (first := _outline(tracker, frames[0], box)) is None:
        return {}
    found = [first]
    for frame in frames[1:]:
        tracker.update(frame)
        mask = _mask(tracker)
        is_steady = 1 / _MAX_AREA_JUMP <= mask.sum() / found[-1].sum() <= _MAX_AREA_JUMP
        if tracker.lost or tracker.score < _MIN_SCORE or not is_steady or not _is_whole(mask):
            break
        found.append(mask)
    if len(found) < min(MIN_FRAMES, len(frames)):
        return {}
    tracker.init(frames[len(found) - 1], found[-1])
    for frame in reversed(frames[: len(found) - 1 : 2]):  # every other one, to save time
        tracker.update(frame)
    if (_mask(tracker) & first).sum() < _MIN_RETURN * (_mask(tracker) | first).sum():
        return {}
    return dict(enumerate(map(Cutout.of, found)))


def outline_boxes(tracker: Tracker, pictures: Sequence[Frame] | Sequence[Path], given: Floats) -> list[Track]:
    """For each object, the masks that agree with its `given` boxes, (objects, frames, 4)."""
    tracks: list[Track] = [{} for _ in given]
    for index in np.flatnonzero(boxes.is_present(given).any(0)).tolist():
        frame = Frame(pictures[index])
        for track, box in zip(tracks, given[:, index], strict=True):
            if boxes.is_present(box) and (mask := _outline(tracker, frame, box)) is not None:
                track[index] = Cutout.of(mask)
    return tracks


def _outline(tracker: Tracker, frame: Frame, box: Floats) -> Mask | None:
    low, high = np.clip([box[:2], box[:2] + box[2:]], 0, frame.size)
    if (high - low).min() < _MIN_SIDE:
        return None
    tracker.init(frame, visible := np.concatenate([low, high - low]))
    mask = _mask(tracker)
    agrees = mask.any() and boxes.overlap(masks.enclosing_box(mask), visible) >= _MIN_AGREEMENT
    return mask if agrees and mask.sum() < _MAX_FILL * visible[2:].prod() else None


def _is_whole(mask: Mask) -> bool:
    areas = cv2.connectedComponentsWithStats(mask.astype(np.uint8))[2][1:, cv2.CC_STAT_AREA]
    return bool(areas.max() >= _MIN_MAIN_PART * areas.sum())


def _mask(tracker: Tracker) -> Mask:
    assert tracker.mask is not None
    return tracker.mask
