"""Box geometry. A box is x, y, w, h, in coordinates where pixel k spans k to k + 1."""

import math
import reprlib
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sotkit.core.errors import InputError

Floats = NDArray[np.float64]
Size = tuple[int, int]  # width, height

MIN_SIDE = 1.0
_LEAST_INSIDE = 0.75  # of the area of a box that could also be corners


def parse_box(value: Any, frame_size: Size) -> Floats:
    """Check a caller's box (any sequence, array or tensor) and return a copy of it."""
    numbers = value.tolist() if hasattr(value, "tolist") else value
    try:
        box = np.array(numbers, dtype=np.float64).squeeze()
    except (TypeError, ValueError, OverflowError):
        box = np.empty(0)
    shown = reprlib.repr(numbers)
    if box.shape != (4,) or not np.isfinite(box).all():
        raise InputError(f"box {shown} is not four finite numbers x, y, w, h")
    if (box[2:] <= 0).any():
        raise InputError(f"box {shown} has no area: w and h must be positive")
    if (box[:2] >= frame_size).any() or (box[:2] + box[2:] <= 0).any():
        raise InputError(f"box {shown} lies outside the {frame_size[0]}x{frame_size[1]} frame")
    if (box >= 0).all() and (box <= 1).all() and (box[2:] < 1).any():
        raise InputError(f"box {shown} seems to be scaled to 0..1; give x, y, w, h in pixels")
    if _looks_like_corners(box, frame_size):
        raise InputError(
            f"box {shown} overruns the {frame_size[0]}x{frame_size[1]} frame and seems to be corners x1, y1, x2, y2; "
            "give x, y, w, h, cut to the frame if it really lies that far outside"
        )
    return box


def _looks_like_corners(box: Floats, frame_size: Size) -> bool:
    """Whether the numbers fit the frame as corners, and as x, y, w, h lie outside it by more than annotations do."""
    start, rest = box[:2], box[2:]
    fits = (start >= 0).all() and (rest > start).all() and (rest <= frame_size).all()
    return bool(fits and np.minimum((frame_size - start) / rest, 1).prod() < _LEAST_INSIDE)


def centre(boxes: Floats) -> Floats:
    return boxes[..., :2] + boxes[..., 2:] / 2


def from_centre(centres: ArrayLike, sizes: ArrayLike) -> Floats:
    sides = np.asarray(sizes, dtype=np.float64)
    return np.concatenate([np.asarray(centres) - sides / 2, sides], axis=-1)


def mean_side(box: Floats) -> float:
    """The side of a square with the area of the box."""
    return math.sqrt(box[2] * box[3])


def distance(box: Floats, reference: Floats) -> float:
    """From centre to centre, in mean sides of the reference."""
    (x, y, w, h), (x0, y0, w0, h0) = box.tolist(), reference.tolist()
    return math.hypot(x - x0 + (w - w0) / 2, y - y0 + (h - h0) / 2) / math.sqrt(w0 * h0)


def enclose(points: Floats) -> Floats:
    low = points.min(axis=0)
    return np.concatenate([low, points.max(axis=0) - low])


def confine(box: Floats, frame_size: Size) -> Floats:
    """Keep a box no larger than the frame, with its centre inside the frame."""
    (x, y, w, h), (width, height) = box.tolist(), frame_size  # on four numbers, NumPy is several times slower
    x, y = min(max(x + w / 2, 0), width), min(max(y + h / 2, 0), height)
    w, h = min(max(w, MIN_SIDE), width), min(max(h, MIN_SIDE), height)
    return np.array([x - w / 2, y - h / 2, w, h])


def scatter(boxes: Floats, spreads: Floats, rng: np.random.Generator) -> Floats:
    """For boxes (n, 1, 4), a random copy per spread: the deviation of its centre, in sides. Its size varies less."""
    noise, sizes = rng.standard_normal((len(boxes), len(spreads), 4)), boxes[..., 2:]
    reach = spreads[:, None] * (sizes + np.sqrt(sizes.prod(axis=-1, keepdims=True))) / 2
    growth = np.exp(noise[..., 2:] * np.minimum(spreads, 0.2)[:, None])
    return from_centre(centre(boxes) + noise[..., :2] * reach, sizes * growth)


def is_present(boxes: Floats) -> NDArray[np.bool_]:
    """Annotations mark an absent target with NaN or with an empty box."""
    return np.asarray(np.isfinite(boxes).all(axis=-1) & (boxes[..., 2:] > 0).all(axis=-1))


def overlap(a: Floats, b: Floats) -> Floats:
    """Intersection over union, broadcast over leading axes."""
    sides = np.minimum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])
    common = np.maximum(sides, 0).prod(axis=-1)
    union = a[..., 2:].prod(axis=-1) + b[..., 2:].prod(axis=-1) - common
    return np.asarray(np.clip(common / np.maximum(union, 1e-12), 0, 1))


def cut_oversize(box: Floats, frame_size: Size) -> Floats:
    """Cut a box to the frame along each axis where it is the larger, or has its centre outside."""
    low, high = np.maximum(box[:2], 0), np.minimum(box[:2] + box[2:], frame_size)
    cut = (box[2:] > frame_size) | (centre(box) < 0) | (centre(box) > frame_size)
    return np.where(np.tile(cut, 2), np.concatenate([low, high - low]), box)
