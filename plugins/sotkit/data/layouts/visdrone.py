"""VisDrone-SOT: a folder per split, each with sequences/, annotations/ and attributes/."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from sotkit.data.annotated import AnnotatedSequence
from sotkit.data.layouts.attribute_files import flagged_attributes
from sotkit.data.layouts.folder import Folder, box_files_by_sequence, named_split, read_apart
from sotkit.data.layouts.record import Layout, Listed

_NAME = r"(uav\d+_\d+_s)"  # those of its sets for many objects end in _v
_ATTRIBUTES = (
    *("aspect ratio change", "background clutter", "camera motion", "fast motion", "full occlusion"),
    *("illumination variation", "low resolution", "out of view", "partial occlusion", "similar object"),
    *("scale variation", "viewpoint change"),
)


def _list(folder: Folder) -> Iterator[Listed]:
    if not folder.has("sequences"):
        return
    for name, files in box_files_by_sequence(folder.path / "annotations", _NAME).items():
        if (images := folder.path / "sequences" / name).is_dir():
            subset = named_split(folder.path) or "test"
            yield Listed(name, VISDRONE, images, files, partial(_read, name, images, files), subset)


def _read(name: str, images: Path, candidates: Sequence[Path]) -> AnnotatedSequence:
    attributes = flagged_attributes(images.parents[1] / "attributes" / f"{name}_attr.txt", _ATTRIBUTES)
    return read_apart(name, images, candidates).with_attributes(attributes)


VISDRONE = Layout("VisDrone-SOT", _list, rule="uav", usual_subsets=("test", "val"), training_subsets=("train",))
