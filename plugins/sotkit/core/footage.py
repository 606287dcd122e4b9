"""Frames from a video, a folder of frames, or an image file with several pages."""

import os
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from sotkit.core.errors import InputError
from sotkit.core.frame_files import IMAGE_SUFFIXES, list_frames
from sotkit.core.frames import Frame
from sotkit.core.image_pages import PAGED_SUFFIXES, has_pages, read_pages

if TYPE_CHECKING:
    from sotkit.core.video_file import Picture, VideoFile

DEFAULT_FPS = 30.0
_BUFFER_BYTES, _BUFFER_FRAMES = 2**28, 250


class Shot(NamedTuple):
    number: int  # from 1; the numbers of lost frames are left out
    time: float | None  # in seconds, as a player shows it, where the source says
    frame: Frame
    file: Path | None = None  # if the frame has one of its own


@dataclass(frozen=True)
class Footage:
    shots: Iterator[Shot]  # damage that it gets past is an InputError at its end
    files: Sequence[Path] = ()
    length: int | None = None  # an estimate
    fps: float = DEFAULT_FPS
    is_live: bool = False  # frames are skipped if they are not taken in time
    video: "VideoFile | None" = None


def read_frames(path: str | os.PathLike[str]) -> Iterator[Frame]:
    """Every frame in its turn. A missing one is an InputError, so a frame's place is always its number."""
    with open_footage(Path(path)) as footage:
        for expected, shot in enumerate(footage.shots, 1):
            if shot.number != expected:
                raise InputError(f"{path} is damaged: frame {expected} cannot be read")
            yield shot.frame


@contextmanager
def open_footage(path: Path) -> Iterator[Footage]:
    if not path.exists():
        raise InputError(f"{path} does not exist")
    if path.is_dir():
        if not (files := list_frames(path / "img" if (path / "img").is_dir() else path)):
            raise InputError(f"{path} holds no images")
    elif path.suffix.lower() in IMAGE_SUFFIXES | PAGED_SUFFIXES:
        files = [path]
    else:
        from sotkit.core.video_file import VideoFile, open_file  # `import sotkit` need not load FFmpeg

        video = VideoFile(str(path), partial(open_file, path))
        with closing(video), closing(as_shots(video.pictures())) as shots:
            yield Footage(shots, [path], video.length, usable_fps(video.fps), video=video)
        return
    with closing(_image_shots(files)) as shots:
        yield Footage(shots, files, len(files) if len(files) > 1 else None)


def as_shots(pictures: Iterable["Picture"]) -> Generator[Shot, None, None]:
    return (Shot(number, time, Frame(pixels)) for number, time, pixels in pictures)


def usable_fps(stated: float) -> float:
    return stated if 0 < stated < 1e5 else DEFAULT_FPS


def frames_to_hold(sample: Frame) -> int:
    """How many such frames a buffer may have in memory."""
    depth = 1 if sample.deep_pixels is None else sample.deep_pixels.itemsize
    return min(max(_BUFFER_BYTES // (3 * depth * sample.size[0] * sample.size[1]), 1), _BUFFER_FRAMES)


def backwards(footage: Footage, last: Shot) -> Iterator[Shot]:
    """From a shot that `footage.shots` has given down to the first. The files are read again, a stretch at a time."""
    step, is_paged = frames_to_hold(last.frame), cache(has_pages)
    for end in range(last.number, 0, -step):
        numbers = range(max(end - step, 0) + 1, end + 1)
        if footage.video:
            stretch = list(as_shots(footage.video.pictures_again(numbers)))
        else:
            stretch = list(islice(_image_shots(footage.files, numbers[0], is_paged), len(numbers)))
        while stretch:
            yield stretch.pop()


def _image_shots(
    files: Sequence[Path], first: int = 1, is_paged: Callable[[Path], bool] = has_pages
) -> Generator[Shot, None, None]:
    number = 0
    for file in files:
        is_single = not is_paged(file)
        if is_single and number + 1 < first:
            number += 1
            continue
        for frame in read_pages(file):
            if (number := number + 1) >= first:
                yield Shot(number, None, frame, file if is_single else None)
