"""Annotated pictures, and writing them as a video."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
from av.container import OutputContainer

from sotkit import Frame, InputError
from sotkit.core.boxes import Floats
from sotkit.core.frames import Pixels
from sotkit.core.masks import Mask
from sotkit_harness.media.partial_files import keeping_partial

_CONTAINERS = {".mp4": "mp4", ".avi": "avi", ".mkv": "matroska", ".mov": "mov"}
_H264 = {"preset": "veryfast", "crf": "20", "bf": "0", "colorspace": "smpte170m", "color_range": "tv"}
_COLOURS = ((60, 220, 60), (255, 170, 40), (80, 170, 255), (240, 90, 220))
_LOST_COLOUR = (255, 60, 60)


@dataclass(frozen=True)
class Mark:
    label: str
    box: Floats
    lost: bool = False
    detail: str = ""  # a second line
    mask: Mask | None = None


def annotate(frame: Frame, marks: Sequence[Mark], dashed: bool = False) -> Pixels:
    """With `dashed`, the boxes take turns along their edges, so that each shows where several coincide."""
    picture, weight = frame.pixels().copy(), max(1, min(frame.size) // 480)
    line = 0
    for index, mark in enumerate(marks):
        colour = _LOST_COLOUR if mark.lost else _COLOURS[index % len(_COLOURS)]
        if mark.mask is not None:
            picture[mark.mask] = picture[mark.mask] // 2 + np.array(colour, np.uint8) // 2
        if dashed:
            _draw_dashes(picture, mark.box, colour, 2 * weight, index, len(marks))
        else:
            cv2.rectangle(picture, np.rint(mark.box).astype(int).tolist(), colour, 2 * weight)
        for text in filter(None, (f"{mark.label} lost" if mark.lost else mark.label, mark.detail)):
            line += 1
            corner = (8 * weight, 20 * weight * line)
            cv2.putText(picture, text, corner, cv2.FONT_HERSHEY_SIMPLEX, 0.5 * weight, colour, weight, cv2.LINE_AA)
    return picture


def _draw_dashes(picture: Pixels, box: Floats, colour: Sequence[int], weight: int, turn: int, turns: int) -> None:
    """The picture is cut into diagonal stripes, and the box is drawn in one of every `turns` of them."""
    outline = cv2.rectangle(np.zeros(picture.shape[:2], np.uint8), np.rint(box).astype(int).tolist(), 1, weight)
    rows, columns = np.nonzero(outline)
    is_drawn = (rows + columns) // (3 * weight) % turns == turn
    picture[rows[is_drawn], columns[is_drawn]] = colour


@contextmanager
def video_writer(path: Path, fps: float) -> Iterator[Callable[[Pixels], None]]:
    """Yield a function that appends an RGB picture of the first one's size. A video that cannot be ended is dropped."""
    if (container := _CONTAINERS.get(path.suffix.lower())) is None:
        raise InputError(f"the video {path} must end in .mp4, .avi, .mkv or .mov")
    with keeping_partial(path, "the video so far is") as scratch:
        encoder = _Encoder(path, scratch, container, fps)
        try:
            yield encoder.write
        except BaseException:
            with suppress(InputError):
                encoder.finish()
            raise
        encoder.finish()


class _Encoder:
    """H.264 with 4:2:0 colour, as browsers play it."""

    def __init__(self, path: Path, scratch: Path, container: str, fps: float) -> None:
        self._path, self._scratch, self._count, self._has_failed = path, scratch, 0, False
        options = {"movflags": "+faststart"} if container in ("mp4", "mov") else {}
        self._file: OutputContainer = av.open(str(scratch.absolute()), "w", container, container_options=options)
        rate = Fraction(fps).limit_denominator(10_000)
        self._stream = self._file.add_stream("libx264", rate, dict(_H264), pix_fmt="yuv420p")

    def write(self, picture: Pixels) -> None:
        height, width = picture.shape[:2]
        if height % 2 or width % 2:  # 4:2:0 needs even sides
            picture = np.pad(picture, ((0, height % 2), (0, width % 2), (0, 0)), mode="edge")
        if not self._count:
            self._stream.height, self._stream.width = picture.shape[:2]
        frame = av.VideoFrame.from_ndarray(picture, "rgb24")
        frame.pts, self._count = self._count, self._count + 1
        with self._writing():
            self._file.mux(self._stream.encode(frame))

    def finish(self) -> None:
        is_whole = False
        try:
            with self._writing(), self._file:
                if self._count and not self._has_failed:
                    self._file.mux(self._stream.encode(None))
            is_whole = not self._has_failed
        finally:
            if not is_whole and self._scratch != self._path:
                self._scratch.unlink(missing_ok=True)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except av.FFmpegError as error:
            self._has_failed = True
            raise InputError(f"cannot write the video {self._path}: {error.strerror}") from error
