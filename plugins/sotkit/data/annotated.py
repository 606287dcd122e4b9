"""A sequence with its annotations."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from sotkit.core.boxes import Floats, Size
from sotkit.core.errors import InputError
from sotkit.core.footage import open_footage, read_frames
from sotkit.core.frame_files import list_frames
from sotkit.core.frames import MAX_SIDE, Frame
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
    video: Path | None = None  # or a stack of pages, or a folder of stacks
    shapes: Path | None = None  # a file of VOT's, which may hold polygons or masks
    skipped_rows: int = 0  # of the annotation files, before the target appears
    ignores_extra_results: bool = False  # its benchmark scores results with more rows than there are boxes

    @property
    def length(self) -> int:
        return len(self.frames) or len(self.boxes)

    @property
    def files(self) -> list[Path]:
        """Those that hold its pictures."""
        if not self.video:
            return self.frames
        return list_frames(self.video) if self.video.is_dir() else [self.video]

    def with_attributes(self, more: Mapping[str, bool]) -> "AnnotatedSequence":
        return replace(self, attributes={**more, **self.attributes})

    def with_stack_as_video(self) -> "AnnotatedSequence":
        """A folder's images may hold several frames each."""
        if len(self.frames) == len(self.boxes) > 1 or not any(map(has_pages, self.frames)):
            return self
        if self.frames != list_frames(folder := self.frames[0].parent):
            return self
        stack = replace(self, frames=[], video=folder if len(self.frames) > 1 else self.frames[0])
        return stack.without_empty_rows_after_video()

    def without_empty_rows_after_video(self) -> "AnnotatedSequence":
        if self.video and self.length and np.isnan(self.boxes[-1]).all():
            with open_footage(self.video) as footage:
                if footage.length != self.length:  # only an estimate, so the frames are counted
                    return self.without_empty_rows_after(sum(1 for _ in footage.shots))
        return self

    def without_empty_rows_after(self, frames: int) -> "AnnotatedSequence":
        """Spreadsheets save empty rows below their last one."""
        return replace(self, boxes=self.boxes[:frames]) if frames and np.isnan(self.boxes[frames:]).all() else self

    def check(self, may_withhold: bool = False) -> None:
        if not len(self.boxes):
            raise InputError(f"{self.source} holds no boxes")
        if len(self.boxes) != len(self.frames) and not self.video:
            if stack := next(filter(has_pages, self.frames), None):
                raise InputError(f"{stack} has several pages, and a file per frame is needed here")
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
            if self.video:
                return next(islice(read_frames(self.video), index, None)).size
            return image_size(self.frames[index])
        except (InputError, StopIteration):  # whoever decodes the frame reports it
            return MAX_SIDE, MAX_SIDE


def image_size(path: Path) -> Size:
    """That of the upright image, from its header where that can be read."""
    try:
        with Image.open(path) as image:
            width, height = image.size
            is_turned = image.getexif().get(ExifTags.Base.Orientation) in _QUARTER_TURNS
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return Frame(path).size  # it reads more kinds, or names the fault
    return (height, width) if is_turned else (width, height)
