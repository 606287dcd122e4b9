"""The folder layouts of the single-object benchmarks. Each function lists the sequences of one folder."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from sotkit.core.errors import InputError
from sotkit.core.files import read_text
from sotkit.core.frame_files import list_frames, list_images, list_visible
from sotkit.data.annotated import AnnotatedSequence, Listed
from sotkit.data.annotations import folder_name, read_boxes, read_lines, read_numbers, read_table
from sotkit.data.regions import enclosing_boxes

VIDEO_SUFFIXES = frozenset({".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".wmv"})
_ABSENCE_FILES = ("absence.label", "full_occlusion.txt", "out_of_view.txt")
# The sequences of OTB and LaSOT of which only a part is annotated, with the first frame of that part.
_FIRST_FRAME = {"David": 300, "Football1": 1, "Freeman3": 1, "Freeman4": 1, "Diving": 1, "monkey-17": 1}
# UAV123 cuts these videos into parts, which start at these frames at 30 fps.
_UAV_PARTS = {
    "bird1": (1, 775, 1573),
    "car1": (1, 751, 1627),
    "car6": (1, 487, 1807, 2953, 3925),
    "car8": (1, 1357),
    "car16": (1, 415),
    "group1": (1, 1333, 2515, 3925),
    "group2": (1, 907, 1771),
    "group3": (1, 1567, 2827, 4369),
    "person2": (1, 1189),
    "person4": (1, 1501),
    "person5": (1, 877),
    "person7": (1, 1249),
    "person8": (1, 1075),
    "person12": (1, 601),
    "person14": (1, 847, 1813),
    "person17": (1, 1501),
    "person19": (1, 1243, 2791),
    "truck4": (1, 577),
    "uav1": (1, 1555, 2473),
}
UAV_STARTS = {
    f"{video}_{part}": (video, start) for video, starts in _UAV_PARTS.items() for part, start in enumerate(starts, 1)
}
_UAV_ATTRIBUTES = (
    *("scale variation", "aspect ratio change", "low resolution", "fast motion", "full occlusion"),
    *("partial occlusion", "out of view", "background clutter", "illumination variation", "viewpoint change"),
    *("camera motion", "similar object"),
)


def otb(folder: Path) -> Iterator[Listed]:
    """Also DTB70. A folder may annotate several targets, and one of its files may be empty."""
    files, name = sorted(folder.glob("groundtruth_rect*.txt")), folder_name(folder)
    if len(files) > 1:
        files = [path for path in files if path.read_bytes().removeprefix(b"\xef\xbb\xbf").strip()] or files[:1]
    for path in files:
        target = name + path.stem.removeprefix("groundtruth_rect") * (len(files) > 1)
        yield Listed(target, "OTB", partial(_read_plain, target, path))


def plain(folder: Path) -> Iterator[Listed]:
    """GOT-10k, LaSOT, early VOT and users' own folders all call their file groundtruth.txt."""
    if not (path := folder / "groundtruth.txt").exists():
        return
    name, layout, subset = folder_name(folder), "frames with boxes", ""
    split = folder.parent.name if (folder.parent / "list.txt").exists() else ""
    if named := re.match(r"GOT-10k_(Train|Val|Test)_", name):
        layout, subset = "GOT-10k", named[1].lower()
    elif split in ("train", "val", "test") or (folder / "cover.label").exists():
        layout, subset = "GOT-10k", split
    elif (folder / "full_occlusion.txt").exists() or (re.fullmatch(r".+-\d+", name) and (folder / "img").is_dir()):
        layout = "LaSOT"
    yield Listed(name, layout, partial(_read_plain, name, path), subset)


def _read_plain(name: str, path: Path) -> AnnotatedSequence:
    folder, boxes = path.parent, read_boxes(path)
    frames = list_frames(folder / "img" if (folder / "img").is_dir() else folder)
    if len(frames) > len(boxes) and name in _FIRST_FRAME:
        frames = frames[_FIRST_FRAME[name] - 1 :][: len(boxes)]
    for flags in filter(Path.exists, (folder / file for file in _ABSENCE_FILES)):
        boxes[1 + np.flatnonzero(read_numbers(flags)[1 : len(boxes)])] = np.nan  # the first box is always given
    return AnnotatedSequence(name, frames, boxes, path, _named_attributes(folder / "attrs.txt"))


def _named_attributes(path: Path) -> dict[str, bool]:
    words = re.split(r"[,;\t\n]", read_text(path)) if path.exists() else []
    return {word.strip(): True for word in words if re.search(r"[^\W\d]", word)}


def vot(folder: Path) -> Iterator[Listed]:
    files = [path for path in sorted(folder.glob("groundtruth_*.txt")) if path.name != "groundtruth__ignore.txt"]
    files = files or list(folder.glob("groundtruth.txt"))
    marks = ("sequence", "color", "camera_motion.tag", "camera_motion.label")
    if files and (any((folder / mark).exists() for mark in marks) or _starts_with_a_shape(files[0])):
        for path in files:
            name = folder_name(folder) + path.stem.removeprefix("groundtruth") * (len(files) > 1)
            yield Listed(name, "VOT", partial(_read_vot, name, path))


def _starts_with_a_shape(path: Path) -> bool:
    with path.open("rb") as file:
        row = file.readline(4096)
    return row.strip(b",\r\n").count(b",") >= 7 or re.match(rb"m-?\d", row) is not None


def _read_vot(name: str, path: Path) -> AnnotatedSequence:
    folder, boxes = path.parent, enclosing_boxes(path)
    frames = list_frames(folder / "color" if (folder / "color").is_dir() else folder)
    tags = {
        file.stem: np.isin(np.arange(len(boxes)), np.flatnonzero(read_numbers(file)))
        for file in sorted([*folder.glob("[!.]*.tag"), *folder.glob("[!.]*.label")])
    }
    return AnnotatedSequence(name, frames, boxes, path, tags)


def tcolor(folder: Path) -> Iterator[Listed]:
    def read(path: Path, stem: str) -> AnnotatedSequence:
        span = read_table(folder / f"{stem}_frames.txt", "first,last")
        if len(span) != 1 or not np.isfinite(span).all():
            raise InputError(f"{folder / stem}_frames.txt must hold one row: first,last")
        frames = _numbered(folder / "img", *span[0])
        attributes = _named_attributes(folder / f"{stem}_att.txt")
        return AnnotatedSequence(folder_name(folder), frames, read_boxes(path), path, attributes)

    for path in folder.glob("[!.]*_gt.txt"):
        if (folder / "img").is_dir():
            yield Listed(folder_name(folder), "TColor128", partial(read, path, path.name.removesuffix("_gt.txt")))


def _numbered(folder: Path, first: float, last: float) -> list[Path]:
    return [path for path in list_images(folder) if path.stem.isdecimal() and first <= int(path.stem) <= last]


def uav123(folder: Path) -> Iterator[Listed]:
    """Also UAV20L, which shares its frames, and the 10 fps version."""

    def read(path: Path, images: Path, start: int) -> AnnotatedSequence:
        boxes, listing = read_boxes(path), path.parent / "att" / path.name
        flags = read_numbers(listing) if listing.exists() else np.zeros(0)
        attributes = {name: True for name, flag in zip(_UAV_ATTRIBUTES, flags, strict=False) if flag}
        return AnnotatedSequence(path.stem, _numbered(images, start, start + len(boxes) - 1), boxes, path, attributes)

    for subset, videos, step in (("UAV123", "UAV123", 1), ("UAV20L", "UAV123", 1), ("UAV123_10fps", "UAV123_10fps", 3)):
        for path in _text_files(folder / "anno" / subset):
            video, start = UAV_STARTS.get(path.stem, (path.stem, 1))
            if (images := folder / "data_seq" / videos / video).is_dir():
                yield Listed(path.stem, "UAV123", partial(read, path, images, (start - 1) // step + 1), subset)


def _text_files(folder: Path) -> list[Path]:
    return [path for path in list_visible(folder) if path.suffix == ".txt"] if folder.is_dir() else []


def nfs(folder: Path) -> Iterator[Listed]:
    def read(path: Path) -> AnnotatedSequence:
        frames, lines = list_frames(path.with_suffix("")), read_lines(path)
        try:
            boxes = np.array([line.split()[1:5] for _, line in lines], np.float64).reshape(len(lines), 4)
        except ValueError:
            raise InputError(f"{path}: expected rows that start with id left top right bottom") from None
        boxes[:, 2:] -= boxes[:, :2]
        if 7 * len(frames) < len(boxes) < 9 * len(frames):  # 30 fps folders may carry the 240 fps rows
            boxes = boxes[::8]
        if abs(len(frames) - len(boxes)) == 1:
            frames, boxes = frames[: len(boxes)], boxes[: len(frames)]
        return AnnotatedSequence(path.stem, frames, boxes, path)

    for rate in ("30", "240"):
        for path in _text_files(folder / rate):
            if path.with_suffix("").is_dir():
                yield Listed(path.stem, "NfS", partial(read, path), rate)


def trackingnet(folder: Path) -> Iterator[Listed]:
    def read(path: Path, images: Path) -> AnnotatedSequence:
        return AnnotatedSequence(path.stem, list_frames(images), read_boxes(path), path)

    subset = "test" if folder_name(folder).upper() == "TEST" else "train"
    for path in _text_files(folder / "anno"):
        if (images := folder / "frames" / path.stem).is_dir():
            yield Listed(path.stem, "TrackingNet", partial(read, path, images), subset)


def videos(place: Path) -> Iterator[Listed]:
    """One video or a folder of them, each with a box file of the same name."""

    def read(video: Path, path: Path) -> AnnotatedSequence:
        return AnnotatedSequence(video.stem, [], read_boxes(path), path, video=video)

    for video in list_visible(place) if place.is_dir() else [place]:
        candidates = (video.with_suffix(suffix) for suffix in (".txt", ".csv"))
        if video.suffix.lower() in VIDEO_SUFFIXES and (path := next(filter(Path.exists, candidates), None)):
            yield Listed(video.stem, "videos with boxes", partial(read, video, path))
