"""Frames from a video, a folder of frames, or an image file with several pages."""

import os
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from sotkit.core.errors import InputError
from sotkit.core.frame_files import IMAGE_SUFFIXES, list_frames
from sotkit.core.frames import Frame
from sotkit.core.image_pages import PAGED_SUFFIXES, read_pages

DEFAULT_FPS = 30.0


class Shot(NamedTuple):
    number: int  # from 1; the numbers of lost frames are left out
    time: float | None  # in seconds from the first frame, where the source says
    frame: Frame


@dataclass(frozen=True)
class Footage:
    shots: Iterator[Shot]  # damage that it gets past is an InputError at its end
    files: Sequence[Path] = ()
    length: int | None = None  # an estimate
    fps: float = DEFAULT_FPS
    is_live: bool = False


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
        from sotkit.core.video_file import VideoFile  # `import sotkit` need not load FFmpeg

        with closing(VideoFile(path)) as video:
            shots = (Shot(number, time, Frame(pixels)) for number, time, pixels in video.pictures())
            with closing(shots):
                yield Footage(shots, [path], video.length, video.fps if 0 < video.fps < 1e5 else DEFAULT_FPS)
        return
    with closing(_image_shots(files)) as shots:
        yield Footage(shots, files, len(files) if len(files) > 1 else None)


def _image_shots(files: Sequence[Path]) -> Generator[Shot, None, None]:
    for number, frame in enumerate(chain.from_iterable(map(read_pages, files)), 1):
        yield Shot(number, None, frame)
