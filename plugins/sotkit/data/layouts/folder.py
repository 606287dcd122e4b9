"""A folder that may hold a sequence, and the ways of reading one that several layouts share."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from natsort import natsorted

from sotkit.core.errors import InputError
from sotkit.core.frame_files import list_frames, list_images
from sotkit.data.annotated import AnnotatedSequence
from sotkit.data.annotations import BOX_SUFFIXES, read_boxes
from sotkit.data.layouts.attribute_files import named_attributes
from sotkit.data.number_files import read_numbers

_ABSENCE_FILES = ("absence.label", "full_occlusion.txt", "out_of_view.txt")


def folder_name(folder: Path) -> str:
    """A link keeps its own name."""
    return folder.name if folder.name not in ("", "..") else folder.resolve().name


def named_split(folder: Path) -> str:
    """Test, val or train, where the name of a folder or of a link to it says so. Otherwise it is empty."""
    names = f"{folder.resolve().name} {folder.name}".lower()
    return next((split for split in ("test", "val", "train") if re.search(f"(?<![a-z]){split}(?!val)", names)), "")


class Folder:
    """Its entries are listed once for all layouts."""

    def __init__(self, path: Path) -> None:
        self.path, self.name = path, folder_name(path)
        self.entries = {name for name in os.listdir(path) if not name.startswith(".")}
        suffixes = tuple(BOX_SUFFIXES)
        self._box_files = [path / name for name in natsorted(n for n in self.entries if n.lower().endswith(suffixes))]

    def has(self, *names: str) -> bool:
        return not self.entries.isdisjoint(names)

    def box_files(self, stem: str = ".*") -> list[Path]:
        """Those whose stem matches a pattern, in either case."""
        return [path for path in self._box_files if re.fullmatch(stem, path.stem, re.IGNORECASE | re.DOTALL)]

    def with_labels(self, annotations: Sequence[Path]) -> list[Path]:
        return [*annotations, *(self.path / name for name in (*_ABSENCE_FILES, "attrs.txt") if self.has(name))]


def box_files_in(path: Path) -> list[Path]:
    return Folder(path).box_files() if path.is_dir() else []


def box_files_by_sequence(path: Path, stem: str) -> dict[str, list[Path]]:
    """The box files in a folder, by the group in the pattern of their stems."""
    found = defaultdict(list)
    for file in box_files_in(path):
        if named := re.fullmatch(stem, file.stem, re.IGNORECASE):
            found[named[1]].append(file)
    return found


def the_annotation(candidates: Sequence[Path]) -> Path:
    """The one file among `candidates`, or the first of several that hold the same boxes."""
    first, *others = candidates
    try:
        if all(np.array_equal(read_boxes(first), read_boxes(other), equal_nan=True) for other in others):
            return first
    except InputError:
        pass
    raise rival_annotations(candidates)


def rival_annotations(candidates: Sequence[Path]) -> InputError:
    names = " and ".join(path.name for path in candidates)
    return InputError(f"{candidates[0].parent} holds {names}, each of which could be the annotation; keep one there")


def read_sequence(name: str, candidates: Sequence[Path], first_frame: int | None = None) -> AnnotatedSequence:
    """Frames in img/ or beside the box file. With a `first_frame`, only a part of them need be annotated."""
    path = the_annotation(candidates)
    folder, boxes = path.parent, read_boxes(path)
    frames = list_frames(folder / "img" if (folder / "img").is_dir() else folder)
    if first_frame and len(frames) >= len(boxes) + first_frame - 1:
        frames = frames[first_frame - 1 :][: len(boxes)]
    for flags in filter(Path.exists, (folder / file for file in _ABSENCE_FILES)):
        boxes[1 + np.flatnonzero(read_numbers(flags)[1 : len(boxes)])] = np.nan  # the first box is always given
    sequence = AnnotatedSequence(name, frames, boxes, path, named_attributes(folder / "attrs.txt"))
    return sequence.without_empty_rows_after(len(frames))


def read_apart(name: str, images: Path, candidates: Sequence[Path]) -> AnnotatedSequence:
    """A folder of frames whose box file lies elsewhere."""
    frames, path = list_frames(images), the_annotation(candidates)
    return AnnotatedSequence(name, frames, read_boxes(path), path).without_empty_rows_after(len(frames))


def numbered_frames(folder: Path, first: float, last: float) -> list[Path]:
    return [path for path in list_images(folder) if path.stem.isdecimal() and first <= int(path.stem) <= last]
