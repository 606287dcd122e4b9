"""Cutting the sources into pieces that are labelled one by one."""

import hashlib
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from sotkit import Frame, InputError
from sotkit.core.boxes import Floats
from sotkit.core.footage import read_frames
from sotkit.core.frame_files import list_frames
from sotkit.data.layouts import VIDEO_SUFFIXES
from sotkit.data.readers import read_dataset, read_scenes
from sotkit.data.scenes import Scene
from sotkit.data.sequences import list_sequences
from sotkit.training.identity import Signatures
from sotkit_harness.media.decoding import steadied

MIN_FRAMES = 6  # of a piece and of a track, unless no more than that are asked for
_THUMBNAIL = (32, 32)
_CUT_ALWAYS, _CUT_IF_SUDDEN, _SUDDEN = 40, 12, 3  # mean changes of the pixels, and the ratio to the last change


@dataclass(frozen=True)
class Piece:
    name: str  # it ends in a digest of the pictures, and after a dot one of the boxes
    pictures: Sequence[Frame] | Sequence[Path]
    boxes: Floats | None = None  # as given: (objects, frames, 4)


def find_sources(path: Path) -> list[Path | Scene]:
    """The scenes of a data set with boxes, or else videos and folders of frames."""
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise InputError(f"{path} does not exist")
    if read_scenes(path) or list_sequences(path):
        scenes = read_dataset(path).scenes
        if any(scene.boxes is None for scene in scenes):
            raise InputError(f"{path} has masks already")
        return list(scenes)
    if videos := sorted(file for file in path.rglob("[!.]*") if file.suffix.lower() in VIDEO_SUFFIXES):
        return list(videos)
    if not list_frames(path / "img" if (path / "img").is_dir() else path):
        raise InputError(f"{path} holds no videos, no frames and no data set with boxes")
    return [path]


def cut(source: Path | Scene, every: int, length: int) -> Iterator[Piece]:
    """A scene stays whole. Of a video, each piece has up to `length` frames of one shot, `every` frames apart."""
    if isinstance(source, Scene):
        yield _of_scene(source)
        return
    for frames in split_at_cuts(steadied(read_frames(source)), every, length):
        content = b"".join(_thumbnail(frame).tobytes() for frame in frames)
        yield Piece(_name(source.resolve().stem, content), frames)


def _of_scene(scene: Scene) -> Piece:
    assert scene.boxes is not None
    first = scene.frames[0]
    boxes = scene.boxes * np.tile(Frame(first).size, 2) if scene.relative else scene.boxes
    name = _name(first.stem if len(scene.frames) == 1 else scene.name, Signatures().digest(scene.frames).encode())
    return Piece(f"{name}.{hashlib.sha256(boxes.tobytes()).hexdigest()[:8]}", scene.frames, boxes)


def _name(label: str, content: bytes) -> str:
    printable = "".join(letter if letter.isalnum() or letter in "-_" else "_" for letter in label[:40])
    return f"{printable}-{hashlib.sha256(content).hexdigest()[:12]}"


def split_at_cuts(frames: Iterable[Frame], every: int, length: int) -> Iterator[list[Frame]]:
    kept: list[Frame] = []
    last, last_change, since_start, least = None, math.inf, 0, min(MIN_FRAMES, length)
    for frame in frames:
        thumbnail = _thumbnail(frame)
        change = 0.0 if last is None else float(cv2.absdiff(thumbnail, last).mean())
        is_cut = change > min(_CUT_ALWAYS, max(_CUT_IF_SUDDEN, _SUDDEN * last_change))
        if is_cut or len(kept) == length or (kept and frame.size != kept[0].size):
            if len(kept) >= least:
                yield kept
            kept, since_start = [], 0
        if since_start % every == 0:
            kept.append(frame)
        last_change = last_change if last is None else change  # the first change has none to be compared with
        last, since_start = thumbnail, since_start + 1
    if len(kept) >= least:
        yield kept


def _thumbnail(frame: Frame) -> cv2.typing.MatLike:
    return cv2.resize(frame.pixels(), _THUMBNAIL, interpolation=cv2.INTER_AREA)
