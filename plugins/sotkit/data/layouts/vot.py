"""VOT: a `sequence` file that says where the frames are, and a file of boxes, polygons or masks per object."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from sotkit.core import boxes
from sotkit.core.files import read_text
from sotkit.core.frame_files import list_frames, list_images
from sotkit.data.annotated import AnnotatedSequence
from sotkit.data.layouts.folder import Folder, rival_annotations
from sotkit.data.layouts.record import Layout, Listed
from sotkit.data.number_files import read_numbers
from sotkit.data.regions import enclosing_boxes, holds_shapes, starts_with_shapes

_CHANNELS = ("color", "ir", "depth")  # trackers get the first that a sequence has
_MARKS = ("sequence", "color", "camera_motion.tag", "camera_motion.label")


def _list(folder: Folder) -> Iterator[Listed]:
    properties = _properties(folder.path / "sequence") if folder.has("sequence") else {}
    main = folder.box_files(re.escape(Path(properties.get("groundtruth", "groundtruth")).stem))
    objects = [path for path in folder.box_files("groundtruth_(?!_ignore$|rect).*") if path not in main]
    if not (files := main + objects):
        return
    if not folder.has(*_MARKS) and (folder.box_files("groundtruth_rect.*") or not starts_with_shapes(files[0])):
        return
    if len(objects) > 1 and all(re.fullmatch(r"groundtruth_[a-z]*\d+", path.stem) for path in objects):
        main = []  # as in the toolkit, the objects' files replace the sequence's
    all_files = folder.box_files("groundtruth.*") + files
    if _are_rivals(main + objects):
        yield Listed(folder.name, VOT, folder.path, all_files, partial(_refuse, files))
        return
    for path in main + objects:
        name = folder.name + path.stem[len("groundtruth") :] if len(objects) > 1 else folder.name
        yield Listed(name, VOT, folder.path, all_files, partial(_read, name, path, properties))


def _properties(path: Path) -> dict[str, str]:
    lines = read_text(path).splitlines() if path.is_file() else []
    return {key.strip(): value.strip() for key, _, value in (line.partition("=") for line in lines)}


def _are_rivals(files: Sequence[Path]) -> bool:
    """Whether one's name is another's with more than digits added, as a backup's is."""
    stems = [path.stem.lower() for path in files]
    return any(
        longer.startswith(stem) and not longer[len(stem) :].isdecimal()
        for index, stem in enumerate(stems)
        for longer in stems[:index] + stems[index + 1 :]
    )


def _refuse(files: Sequence[Path]) -> AnnotatedSequence:
    raise rival_annotations(files)


def _frames(folder: Path, properties: Mapping[str, str]) -> list[Path]:
    for channel in filter(None, (properties.get(f"channels.{name}") for name in _CHANNELS)):
        pattern = folder / channel.replace("\\", "/")
        if not pattern.suffix:
            pattern /= "%08d.jpg"
        names = re.compile(r"\d+".join(map(re.escape, re.split(r"%\d*d", pattern.name))))
        candidates = list_images(pattern.parent) if pattern.parent.is_dir() else []
        if frames := [path for path in candidates if names.fullmatch(path.name)]:
            return frames
    return list_frames(next((folder / name for name in ("color", "img", "ir") if (folder / name).is_dir()), folder))


def _read(name: str, path: Path, properties: Mapping[str, str]) -> AnnotatedSequence:
    """An object that appears late is tracked from there."""
    folder, truth = path.parent, enclosing_boxes(path)
    frames = _frames(folder, properties)
    start = int(boxes.is_present(truth).argmax()) if len(truth) == len(frames) > 0 else 0
    tags = {
        file.stem: np.isin(np.arange(start, len(truth)), np.flatnonzero(read_numbers(file)))
        for file in sorted([*folder.glob("[!.]*.tag"), *folder.glob("[!.]*.label")])
    }
    shapes = path if holds_shapes(path) else None
    return AnnotatedSequence(name, frames[start:], truth[start:], path, tags, shapes=shapes, skipped_rows=start)


VOT = Layout("VOT", _list, rule="vot", is_test_only=True, index_file="list.txt")
