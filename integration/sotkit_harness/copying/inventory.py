"""The files of a data set, with its pictures told apart from its masks and annotations."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from sotkit import InputError
from sotkit.core.files import stamp
from sotkit.core.frame_files import IMAGE_SUFFIXES, list_visible
from sotkit.data.corruptions import frame_label
from sotkit.data.layouts import VIDEO_SUFFIXES, Folder
from sotkit.data.readers import read_scenes, unknown_layout
from sotkit.data.scenes import Scene
from sotkit.data.sequences import AnnotatedSequence, list_sequences
from sotkit_harness.evaluation.datasets import read_benchmark
from sotkit_harness.media.decoding import is_deep

_ANNOTATION_FOLDER = re.compile(r"(?<![a-z])(annot|depth|ground|gt|label|mask|panoptic|segment|stuff)", re.IGNORECASE)
_LEFT_OUT = VIDEO_SUFFIXES | {".zip", ".tar", ".tgz", ".gz", ".7z", ".rar"}  # their pictures would stay as they were


@dataclass(frozen=True)
class Picture:
    file: Path
    name: Path  # in a copy
    clip: str  # the same for all frames of a clip; a still has its own
    label: str  # seeds its corruption


@dataclass
class Inventory:
    """Names are relative to a copy."""

    originals: list[Path] = field(default_factory=list)  # the folders that the data set takes up
    folders: list[Path] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)
    other_files: dict[Path, Path] = field(default_factory=dict)  # by name
    # By a picture's file: videos and deep frames, whose pictures cannot be read one by one.
    read_in_order: dict[Path, AnnotatedSequence] = field(default_factory=dict)

    def stamp(self) -> str:
        """It changes with the files."""
        files = {picture.name: picture.file for picture in self.pictures} | self.other_files
        for place, sequence in self.read_in_order.items():
            if place.is_dir():
                files |= {Path(sequence.name, stack.name): stack for stack in sequence.files}
        return stamp({name.as_posix(): file for name, file in files.items()})


def take_inventory(root: Path) -> Inventory:
    root = root.resolve()
    if listed := list_sequences(root):
        sequences = [item.read() for item in listed]
        if all(sequence.with_stack_as_video().video for sequence in sequences):
            return _of_videos(root)
        inventory = _of_folder(root, [Scene(sequence.frames) for sequence in sequences], is_video=True)
        inventory.read_in_order = {file: deep for deep in filter(is_deep, sequences) for file in deep.frames}
        return inventory
    if root.is_dir() and (dataset := read_scenes(root)):
        return _of_folder(root, dataset.scenes, dataset.is_video)
    if not list_sequences(root, videos=True):
        raise unknown_layout(root) if root.is_dir() else InputError(f"data set {root} is not a folder")
    return _of_videos(root)


def frame_names(sequence: AnnotatedSequence) -> list[Path]:
    """A video's frames get those of the OTB layout."""
    return sequence.frames or [Path(sequence.name, "img", f"{n:06d}.jpg") for n in range(1, sequence.length + 1)]


def _of_videos(root: Path) -> Inventory:
    inventory = Inventory([root], read_in_order={item.video: item for item in read_benchmark(root) if item.video})
    for video, sequence in inventory.read_in_order.items():
        inventory.folders.append(Path(sequence.name, "img"))
        inventory.pictures += [Picture(video, name, sequence.name, frame_label(name)) for name in frame_names(sequence)]
        inventory.other_files[Path(sequence.name, "groundtruth_rect.txt")] = sequence.source
        if sequence.source.stem.lower() != video.stem.lower():  # a folder of its own, which may hold labels of absence
            labels = Folder(sequence.source.parent).with_labels([])
            inventory.other_files |= {Path(sequence.name, file.name): file for file in labels}
    return inventory


def _of_folder(root: Path, scenes: Sequence[Scene], is_video: bool) -> Inventory:
    """Images without annotations count as pictures too, so that a copy keeps no clean frames."""
    masks = {mask for scene in scenes for mask in scene.masks}
    frames = {frame for scene in scenes for frame in scene.frames}
    frame_folders, mask_folders = {frame.parent for frame in frames}, {mask.parent for mask in masks}
    suffixes = {frame.suffix.lower() for frame in frames}

    def is_picture(file: Path, place: str) -> bool:
        if file.parent in frame_folders:
            return file.suffix.lower() in IMAGE_SUFFIXES and file not in masks
        return file.suffix.lower() in suffixes and not (file.parent in mask_folders or _ANNOTATION_FOLDER.search(place))

    inventory = Inventory([root], [Path()])
    for path in _walk(root, (root,)):
        name = path.relative_to(root)
        if path.is_dir():
            inventory.originals.append(path.resolve())
            inventory.folders.append(name)
        elif is_picture(path, place := name.parent.as_posix()):
            inventory.pictures.append(Picture(path, name, place if is_video else name.as_posix(), frame_label(path)))
        elif path.suffix.lower() not in _LEFT_OUT:
            inventory.other_files[name] = path
    if missed := frames.difference(picture.file for picture in inventory.pictures):
        raise InputError(f"cannot copy {min(missed)}: it is not a visible image file in {root}")
    return inventory


def _walk(folder: Path, above: tuple[Path, ...]) -> Iterator[Path]:
    """Links are followed, unless they lead back up."""
    for path in list_visible(folder):
        if path.is_file():
            yield path
        elif path.is_dir() and not any(other.is_relative_to(path.resolve()) for other in above):
            yield path
            yield from _walk(path, (*above, path.resolve()))
