"""TrackingNet: TRAIN_0/ to TRAIN_11/ and TEST/, each with anno/ and frames/."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from sotkit.core.frame_files import list_frames
from sotkit.data.annotated import AnnotatedSequence
from sotkit.data.annotations import read_boxes
from sotkit.data.layouts.folder import Folder, box_files_in
from sotkit.data.layouts.record import Layout, Listed, Submission


def _list(folder: Folder) -> Iterator[Listed]:
    if not folder.has("anno"):
        return
    subset = "test" if "TEST" in (folder.name.upper(), folder.path.resolve().name.upper()) else "train"
    for path in box_files_in(folder.path / "anno"):
        if (images := folder.path / "frames" / path.stem).is_dir():
            yield Listed(path.stem, TRACKINGNET, images, [path], partial(_read, path, images), subset)


def _read(path: Path, images: Path) -> AnnotatedSequence:
    return AnnotatedSequence(path.stem, list_frames(images), read_boxes(path), path)


TRACKINGNET = Layout(
    "TrackingNet",
    _list,
    rule="trackingnet",
    usual_subsets=("train",),
    training_subsets=("train",),
    submissions=(Submission("TrackingNet", 511, name_pattern=".*", matches_parts_of_names=True),),
)
