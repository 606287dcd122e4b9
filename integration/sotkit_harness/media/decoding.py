"""The pixels of a sequence's frames."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, repeat
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import JpegImagePlugin

from sotkit import Frame, InputError
from sotkit.core import boxes
from sotkit.core.boxes import Floats, Size
from sotkit.core.footage import read_frames
from sotkit.core.frames import MAX_SIDE, Pixels
from sotkit.core.image_pages import has_pages
from sotkit.core.levels import Levels
from sotkit.data.annotated import image_size
from sotkit.data.sequences import AnnotatedSequence


def pictures(sequence: AnnotatedSequence, keep_depth: bool = False) -> Iterator[Pixels]:
    """Pixels of over 8 bits are steadied, or with `keep_depth` left as they are, for a tracker to do that."""
    stored = _of_video(sequence, sequence.video) if sequence.video else (decode(file, True) for file in sequence.frames)
    return stored if keep_depth else (frame.pixels() for frame in steadied(map(Frame, stored), sequence.boxes))


def _of_video(sequence: AnnotatedSequence, video: Path) -> Iterator[Pixels]:
    """The last frame waits until the video has ended well, so whoever gets it has had the right ones."""
    count, last = 0, None
    for count, frame in enumerate(read_frames(video), 1):
        if count < sequence.length:
            yield _pixels(frame, keep_depth=True)
        last = frame
    if last is None or count != sequence.length:
        raise InputError(f"{sequence.source} has {sequence.length} boxes for {count} frames")
    yield _pixels(last, keep_depth=True)


def steadied(frames: Iterable[Frame], targets: Iterable[Floats] = ()) -> Iterator[Frame]:
    """Deep frames get levels that do not jump, and that show the target well. `targets` may end before the frames."""
    levels, target = None, None
    for frame, box in zip(frames, chain(targets, repeat(None)), strict=False):
        if (deep := frame.deep_pixels) is not None:
            target = box if box is not None and boxes.is_present(box) else target
            levels = levels.following(deep, target) if levels else Levels.of(deep, target)
            frame = Frame(deep, levels)
        yield frame


def is_deep(sequence: AnnotatedSequence) -> bool:
    """Whether its first frame has over 8 bits. One that cannot be read has not; whoever reads it will report that."""
    with suppress(InputError, StopIteration):
        is_jpeg = sequence.frames and sequence.frames[0].suffix.lower() in (".jpg", ".jpeg")
        return not is_jpeg and next(pictures(sequence, keep_depth=True)).dtype != np.uint8
    return False


def frame_sizes(sequence: AnnotatedSequence) -> list[Size]:
    if sequence.video:
        return [(pixels.shape[1], pixels.shape[0]) for pixels in pictures(sequence, keep_depth=True)]
    return [image_size(frame) for frame in sequence.frames]


def decode(file: Path, keep_depth: bool = False) -> Pixels:
    """The pixels of `Frame(file)`. For a sound JPEG, OpenCV gives the same ones without Pillow's two copies."""
    with suppress(OSError, SyntaxError, ValueError), JpegImagePlugin.JpegImageFile(file) as header:
        if header.mode in ("RGB", "L") and max(header.size) <= MAX_SIDE:
            pixels = cv2.imdecode(np.fromfile(file, np.uint8), cv2.IMREAD_COLOR_RGB)
            if pixels is not None:
                return np.asarray(pixels, np.uint8)
    if has_pages(file):
        raise InputError(f"{file} has several pages, and a file per frame is needed here")
    return _pixels(Frame(file), keep_depth)


def _pixels(frame: Frame, keep_depth: bool) -> NDArray[Any]:
    return frame.deep_pixels if keep_depth and frame.deep_pixels is not None else frame.pixels()
