"""UAV123, its 10 fps version, and UAV20L, which shares its frames: anno/ beside data_seq/."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from sotkit.data.annotated import AnnotatedSequence
from sotkit.data.annotations import read_boxes
from sotkit.data.layouts.attribute_files import flagged_attributes
from sotkit.data.layouts.folder import Folder, box_files_in, numbered_frames
from sotkit.data.layouts.record import Layout, Listed

# UAV123 cuts these videos into parts, which start at these frames at 30 fps.
_PARTS = {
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
    f"{video}_{part}": (video, start) for video, starts in _PARTS.items() for part, start in enumerate(starts, 1)
}
_ATTRIBUTES = (
    *("scale variation", "aspect ratio change", "low resolution", "fast motion", "full occlusion"),
    *("partial occlusion", "out of view", "background clutter", "illumination variation", "viewpoint change"),
    *("camera motion", "similar object"),
)


def _list(folder: Folder) -> Iterator[Listed]:
    for subset, videos, step in (("UAV123", "UAV123", 1), ("UAV20L", "UAV123", 1), ("UAV123_10fps", "UAV123_10fps", 3)):
        for path in box_files_in(folder.path / "anno" / subset):
            video, start = UAV_STARTS.get(path.stem, (path.stem, 1))
            if (images := folder.path / "data_seq" / videos / video).is_dir():
                read = partial(_read, path, images, (start - 1) // step + 1)
                yield Listed(path.stem, UAV123, images, [path], read, subset)


def _read(path: Path, images: Path, start: int) -> AnnotatedSequence:
    boxes, attributes = read_boxes(path), flagged_attributes(path.parent / "att" / path.name, _ATTRIBUTES)
    return AnnotatedSequence(path.stem, numbered_frames(images, start, start + len(boxes) - 1), boxes, path, attributes)


UAV123 = Layout("UAV123", _list, usual_subsets=("UAV123",), is_test_only=True)
