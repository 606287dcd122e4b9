"""Evidence, from all boxes of a sequence, that they are not x, y, w, h in pixels."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from sotkit.core import boxes
from sotkit.core.boxes import Floats, Size
from sotkit.core.errors import InputError
from sotkit.data.annotations import has_header

_EDGE_SLACK = 2  # pixels by which a corner may lie outside the frame
_FAR_OUTSIDE = 0.1  # of the box's side
_SHARE_OUTSIDE = 0.25  # of the boxes
_SAMPLED_FRAMES = 5


def check_convention(rows: Floats, path: Path, frame_size: Callable[[int], Size]) -> None:
    """`frame_size` gives the size of a row's frame. It is called only for boxes that could be corners."""
    if not len(given := rows[boxes.is_present(rows)]):
        return
    if np.abs(given).max() <= 1:
        raise InputError(f"{path} seems to hold boxes scaled to 0..1; give x,y,w,h in pixels")
    if not (given[:, 2:] > given[:, :2]).all():
        return
    if _sizes_follow_places(given):
        evidence = "their last two numbers move with the first two"
    elif _fit_only_as_corners(given, frame_size(0)) and _fit_only_as_corners(given, _largest(frame_size, len(rows))):
        evidence = "as x,y,w,h they overrun the frame"
    else:
        return
    if not has_header(path):
        raise InputError(
            f"{path} seems to hold corners x1,y1,x2,y2: {evidence}. "
            "Put the header x1,y1,x2,y2 above them if they are corners, or x,y,w,h if they are not"
        )


def _largest(frame_size: Callable[[int], Size], frames: int) -> Size:
    """Frames may change their size."""
    widths, heights = zip(*(frame_size(int(i)) for i in np.linspace(0, frames - 1, _SAMPLED_FRAMES)), strict=True)
    return max(widths), max(heights)


def _fit_only_as_corners(given: Floats, frame_size: Size) -> bool:
    overrun = (given[:, :2] + given[:, 2:] - frame_size) / given[:, 2:]
    corners_fit = (given[:, 2:] <= np.add(frame_size, _EDGE_SLACK)).all()
    return bool(corners_fit and (overrun > _FAR_OUTSIDE).any(axis=1).mean() > _SHARE_OUTSIDE)


def _sizes_follow_places(given: Floats) -> bool:
    """As corners, the target travels further than its own size, and both corners take much the same steps."""
    steps = np.diff(given, axis=0)
    if not (np.ptp(given[:, :2], axis=0) > np.median(given[:, 2:] - given[:, :2], axis=0)).any():
        return False
    return bool(np.abs(steps[:, 2:] - steps[:, :2]).sum() < np.abs(steps[:, 2:]).sum() / 2)
