"""A sequence with its annotations."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from sotkit.core.boxes import Floats, Size
from sotkit.core.errors import InputError
from sotkit.core.footage import read_frames
from sotkit.core.frames import MAX_SIDE, open_image
from sotkit.core.image_pages import has_pages
from sotkit.data.conventions import check_convention

_QUARTER_TURNS = (5, 6, 7, 8)  # EXIF orientations


@dataclass(frozen=True)
class AnnotatedSequence:
    name: str
    frames: list[Path]  # empty for a video
    boxes: Floats  # NaN or empty where the target is absent; only the first, where a test set withholds the rest
    source: Path = Path()  # the annotation file
    attributes: Mapping[str, bool | NDArray[np.bool_]] = field(default_factory=dict)  # of all frames, or of each
    video: Path | None = None
    shapes: Path | None = None  # a file of VOT's, which may hold polygons or masks
    skipped_rows: int = 0  # of the annotation files, before the target appears
    ignores_extra_results: bool = False  # its benchmark scores results with more rows than there are boxes

    @property
    def length(self) -> int:
        return len(self.frames) or len(self.boxes)

    def with_stack_as_video(self) -> "AnnotatedSequence":
        """A folder's only image may hold all its frames."""
        is_stack = len(self.frames) == 1 and has_pages(self.frames[0])
        return replace(self, frames=[], video=self.frames[0]) if is_stack else self

    def without_empty_rows_after(self, frames: int) -> "AnnotatedSequence":
        """Spreadsheets save empty rows below their last one."""
        return replace(self, boxes=self.boxes[:frames]) if frames and np.isnan(self.boxes[frames:]).all() else self

    def check(self, may_withhold: bool = False) -> None:
        if not len(self.boxes):
            raise InputError(f"{self.source} holds no boxes")
        if len(self.boxes) != len(self.frames) and not self.video:
            if self.frames and has_pages(self.frames[0]):
                raise InputError(f"{self.frames[0]} has several pages, and a file per frame is needed here")
            mismatch = f"{self.source} has {len(self.boxes)} boxes for {len(self.frames)} frames"
            if len(self.boxes) > len(self.frames) > 0 and (empty := np.isnan(self.boxes).all(axis=1).sum()):
                raise InputError(f"{mismatch}, counting {empty} empty rows, which mark frames without the target")
            if len(self.boxes) > 1 or not self.frames:
                raise InputError(mismatch)
            if not may_withhold:
                raise InputError(f"{mismatch}; a test set that withholds the rest is for `sotkit submit`")
        elif self.shapes != self.source:
            check_convention(self.boxes, self.source, self._frame_size)

    def _frame_size(self, index: int) -> Size:
        try:
            return next(read_frames(self.video)).size if self.video else image_size(self.frames[index])
        except InputError:  # whoever decodes the frame reports it
            return MAX_SIDE, MAX_SIDE


def image_size(path: Path) -> Size:
    """That of the upright image, from its header where that can be read."""
    try:
        with Image.open(path) as image:
            width, height = image.size
            is_turned = image.getexif().get(ExifTags.Base.Orientation) in _QUARTER_TURNS
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return open_image(path).size  # it names the fault
    return (height, width) if is_turned else (width, height)
