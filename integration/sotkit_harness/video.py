"""Frames in from videos, folders and cameras; annotated video out."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from sotkit import Frame, InputError
from sotkit.core.boxes import Floats
from sotkit.core.files import replacing
from sotkit.core.frame_files import list_frames
from sotkit.core.frames import Pixels
from sotkit.core.masks import Mask

DEFAULT_FPS = 30.0
_COLOURS = ((60, 220, 60), (255, 170, 40), (80, 170, 255), (240, 90, 220))
_LOST_COLOUR = (255, 60, 60)


@dataclass(frozen=True)
class Source:
    frames: Iterator[Frame]
    length: int | None
    fps: float = DEFAULT_FPS
    is_live: bool = False


def open_source(name: str) -> Source:
    """A folder of frames, a video file, or a camera's number."""
    path = Path(name)
    if path.is_dir():
        if not (files := list_frames(path / "img" if (path / "img").is_dir() else path)):
            raise InputError(f"{path} holds no images")
        return Source(map(Frame, files), len(files))
    is_live = not path.exists()
    if is_live and not name.isdecimal():
        raise InputError(f"{name} does not exist")
    capture = cv2.VideoCapture(int(name)) if is_live else cv2.VideoCapture(str(path.resolve()), cv2.CAP_FFMPEG)
    if not capture.isOpened():
        raise InputError(f"cannot open camera {name}" if is_live else f"cannot read {name} as a video")
    length, fps = int(capture.get(cv2.CAP_PROP_FRAME_COUNT)), capture.get(cv2.CAP_PROP_FPS)
    return Source(
        _decode(capture, name, length), length if length > 0 else None, fps if 0 < fps < 1000 else DEFAULT_FPS, is_live
    )


def _decode(capture: cv2.VideoCapture, name: str, announced: int) -> Iterator[Frame]:
    count = 0
    try:
        while (result := capture.read())[0]:
            count += 1
            yield Frame(result[1][..., ::-1])
    finally:
        capture.release()
    if not count:
        raise InputError(f"{name} holds no frames that can be decoded")
    if count < announced - 1:  # some containers only estimate the count
        print(
            f"sotkit: warning: {name} announces {announced} frames, but only {count} could be decoded", file=sys.stderr
        )


@dataclass(frozen=True)
class Mark:
    label: str
    box: Floats
    lost: bool = False
    detail: str = ""  # a second line
    mask: Mask | None = None


def annotate(frame: Frame, marks: Sequence[Mark]) -> Pixels:
    picture, weight = frame.pixels().copy(), max(1, min(frame.size) // 480)
    line = 0
    for index, mark in enumerate(marks):
        colour = _LOST_COLOUR if mark.lost else _COLOURS[index % len(_COLOURS)]
        if mark.mask is not None:
            picture[mark.mask] = picture[mark.mask] // 2 + np.array(colour, np.uint8) // 2
        cv2.rectangle(picture, np.rint(mark.box).astype(int).tolist(), colour, 2 * weight)
        for text in filter(None, (mark.label + " lost" * mark.lost, mark.detail)):
            line += 1
            corner = (8 * weight, 20 * weight * line)
            cv2.putText(picture, text, corner, cv2.FONT_HERSHEY_SIMPLEX, 0.5 * weight, colour, weight, cv2.LINE_AA)
    return picture


@contextmanager
def video_writer(path: Path, fps: float) -> Iterator[Callable[[Pixels], None]]:
    """Yield a function that appends an RGB picture. The file appears only when all went well."""
    if path.suffix.lower() not in (".mp4", ".avi", ".mkv", ".mov"):
        raise InputError(f"the video {path} must end in .mp4, .avi, .mkv or .mov")
    with replacing(path) as scratch:
        writer = cv2.VideoWriter()

        def write(picture: Pixels) -> None:
            size = picture.shape[1::-1]
            if not writer.isOpened() and not writer.open(str(scratch), cv2.VideoWriter.fourcc(*"mp4v"), fps, size):
                raise InputError(f"cannot write a {size[0]}x{size[1]} video to {path}")
            writer.write(cv2.cvtColor(picture, cv2.COLOR_RGB2BGR))

        try:
            yield write
        finally:
            writer.release()
