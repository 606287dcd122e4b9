"""The pixels of a sequence's frames."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import JpegImagePlugin

from sotkit import Frame, InputError
from sotkit.core.footage import read_frames
from sotkit.core.frames import MAX_SIDE, Pixels
from sotkit.core.image_pages import has_pages
from sotkit.data.sequences import AnnotatedSequence


def pictures(sequence: AnnotatedSequence, keep_depth: bool = False) -> Iterator[Pixels]:
    """With `keep_depth`, pixels of over 8 bits stay as they are: a tracker maps them steadily, and by its target."""
    if not sequence.video:
        yield from (decode(file, keep_depth) for file in sequence.frames)
        return
    count = 0
    for count, frame in enumerate(read_frames(sequence.video), 1):
        if count <= sequence.length:
            yield _pixels(frame, keep_depth)
    if count != sequence.length:
        raise InputError(f"{sequence.source} has {sequence.length} boxes for {count} frames")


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
