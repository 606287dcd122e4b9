"""Anti-UAV: <split>/<sequence>/, with a JSON file of boxes and either frames or a video for each camera."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from sotkit.data.annotated import AnnotatedSequence
from sotkit.data.annotations import read_boxes
from sotkit.data.layouts.attribute_files import flagged_attributes
from sotkit.data.layouts.folder import Folder, named_split, read_apart
from sotkit.data.layouts.record import Layout, Listed

# By label file: the name of its video or its folder of frames, and the ending of its subset's name.
_CAMERAS = {
    "IR_label.json": ("IR", ""),
    "infrared.json": ("infrared", ""),
    "RGB_label.json": ("RGB", "-visible"),
    "visible.json": ("visible", "-visible"),
}
_ATTRIBUTES = (
    *("thermal crossover", "out of view", "scale variation", "fast motion", "occlusion"),
    *("dynamic background clutter", "tiny size", "small size", "medium size", "normal size"),
)


def _list(folder: Folder, videos: bool = False) -> Iterator[Listed]:
    for label in filter(folder.has, _CAMERAS):
        (camera, ending), path = _CAMERAS[label], folder.path / label
        if place := _place(folder, camera, videos):
            subset = (named_split(folder.path.resolve().parent) or "test") + ending
            yield Listed(folder.name, ANTI_UAV, place, [path], partial(_read, folder.name, place, path), subset)


def list_videos(folder: Folder) -> Iterator[Listed]:
    return _list(folder, videos=True)


def _place(folder: Folder, camera: str, videos: bool) -> Path | None:
    if folder.has(name := f"{camera}.mp4" if videos else camera):
        return folder.path / name
    has_frames = not videos and camera == "IR" and not folder.has("IR.mp4")
    return folder.path if has_frames else None


def _read(name: str, place: Path, path: Path) -> AnnotatedSequence:
    """Anti-UAV410's attributes are in its toolkit's annos/, which may be copied beside the splits."""
    if not place.is_dir():
        return AnnotatedSequence(name, [], read_boxes(path), path, video=place)
    split = path.parent.resolve().parent
    attributes = flagged_attributes(split.parent / "annos" / split.name / "att" / f"{name}.txt", _ATTRIBUTES)
    return read_apart(name, place, [path]).with_attributes(attributes)


ANTI_UAV = Layout(
    "Anti-UAV", _list, rule="antiuav", usual_subsets=("test", "val", "train"), training_subsets=("train",)
)
