"""Training data sets, recognised from their folders as published."""

import json
import logging
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from sotkit.core import boxes
from sotkit.core.errors import InputError
from sotkit.core.files import read_text
from sotkit.core.frame_files import list_images, list_visible
from sotkit.data.held_out import davis_training_clips, training_sequences
from sotkit.data.layouts import LAYOUTS
from sotkit.data.left_out import find_left_out
from sotkit.data.number_files import read_table
from sotkit.data.scenes import Dataset, Scene
from sotkit.data.sequences import choose_subset, list_sequences

_log = logging.getLogger(__name__)

MAX_COCO_BYTES = 2 * 2**30
MODEL_LABELS = "model-labelled.json"  # `sotkit label` says there how it made a data set
_DAVIS = "DAVIS"
_MOT_DISTRACTOR_CLASSES = 8  # classes from here on are occluders, reflections and the like
_MOT_MIN_VISIBILITY = 0.5


def read_dataset(root: Path) -> Dataset:
    """The part of a data set that may be trained on."""
    if (dataset := read_scenes(root)) is None:
        return _read_sequences(root)
    if dataset.layout == _DAVIS:
        clips = {scene.frames[0].parent.name: scene for scene in dataset.scenes}
        return replace(dataset, scenes=davis_training_clips(root, clips))
    return dataset


def read_scenes(root: Path) -> Dataset | None:
    """All of a data set for detection, segmentation or many targets, if `root` is one."""
    if not root.is_dir():
        raise InputError(f"data set {root} is not a folder")
    for layout, reader in _READERS.items():
        if scenes := list(reader(root)):
            return Dataset(root.resolve().name, layout, scenes, is_model_labelled=(root / MODEL_LABELS).exists())
    return None


def unknown_layout(root: Path) -> InputError:
    known = ", ".join([*_READERS, *(layout.name for layout in LAYOUTS)])
    return InputError(f"no annotated images in {root}; the known layouts are {known}")


def _read_sequences(root: Path) -> Dataset:
    if not (everything := list_sequences(root)):
        raise unknown_layout(root)
    listed, scenes = choose_subset(training_sequences(root, everything)), []
    for note in find_left_out(root, everything):
        _log.warning(f"in {root}, {note}")
    for item in listed:
        (sequence := item.read()).check()
        scenes.append(Scene(sequence.frames, sequence.boxes[None]))
    protocols = {item.protocol for item in listed}
    shared = protocols - {""} if len(protocols) == 1 else set()
    layouts = ", ".join(sorted({item.layout.name for item in listed}))
    return Dataset(root.resolve().name, layouts, scenes, frozenset(shared))


def _still(image: Path, objects: list[list[float]], relative: bool = False) -> Iterator[Scene]:
    if objects:
        yield Scene([image], np.array(objects, dtype=np.float64).reshape(len(objects), 1, 4), relative=relative)


def _by_stem(folder: Path) -> dict[str, Path]:
    return {path.stem: path for path in list_images(folder)} if folder.is_dir() else {}


def _subfolders(folder: Path) -> list[Path]:
    return [path for path in list_visible(folder) if path.is_dir()] if folder.is_dir() else []


def _voc(root: Path) -> Iterator[Scene]:
    for folder in (root, *sorted(root.glob("VOC*")), *sorted(root.glob("VOCdevkit/VOC*"))):
        for stem, image in _by_stem(folder / "JPEGImages").items():
            if (path := folder / "Annotations" / f"{stem}.xml").exists():
                try:
                    corners = [
                        [float(box.findtext(key, "")) for key in ("xmin", "ymin", "xmax", "ymax")]
                        for item in ElementTree.parse(path).findall("object")
                        if item.findtext("difficult", "0").strip() != "1"
                        for box in item.findall("bndbox")
                    ]
                except (ElementTree.ParseError, ValueError) as error:
                    raise InputError(f"{path} is not a VOC annotation: {error}") from error
                yield from _still(image, [[x - 1, y - 1, x2 - x + 1, y2 - y + 1] for x, y, x2, y2 in corners])


def _davis(root: Path) -> Iterator[Scene]:
    annotations = root / "Annotations"
    # DAVIS has a folder per resolution; YouTube-VOS, otherwise alike, has none.
    level = next((name for name in ("480p", "1080p", "Full-Resolution") if (annotations / name).is_dir()), "")
    for clip in _subfolders(annotations / level):
        images, masks = _by_stem(root / "JPEGImages" / level / clip.name), _by_stem(clip)
        if stems := [stem for stem in masks if stem in images]:
            yield Scene([images[stem] for stem in stems], masks=[masks[stem] for stem in stems])


def _mot(root: Path) -> Iterator[Scene]:
    for clip in (root, *_subfolders(root), *_subfolders(root / "train")):
        if not (path := clip / "gt" / "gt.txt").exists():
            continue
        frames = {int(stem): image for stem, image in _by_stem(clip / "img1").items() if stem.isdigit()}
        table = read_table(path, "frame,id,x,y,w,h,considered,class,visibility", extra_columns=True)
        # MOT15 has world coordinates or -1 in the last two columns.
        if ((table[:, 8] >= 0) & (table[:, 8] <= 1)).all():
            table = table[(table[:, 7] < _MOT_DISTRACTOR_CLASSES) & (table[:, 8] >= _MOT_MIN_VISIBILITY)]
        table = table[np.isin(table[:, 0], list(frames))]
        identities, rows = np.unique(table[:, 1], return_inverse=True)
        if len(identities):
            tracks = np.full((len(identities), len(frames), 4), np.nan)
            tracks[rows, np.searchsorted(list(frames), table[:, 0])] = table[:, 2:6] - (1, 1, 0, 0)
            yield Scene(list(frames.values()), tracks)


def _coco(root: Path) -> Iterator[Scene]:
    for path in (*sorted(root.glob("annotations/instances*.json")), *sorted(root.glob("*annotations*.json"))):
        split = path.stem.removeprefix("instances_")
        folder = next((p for p in (root / split, root / "images" / split, root / "images") if p.is_dir()), root)
        text = read_text(path, MAX_COCO_BYTES)
        try:
            content, objects = json.loads(text), defaultdict(list)
            for item in content["annotations"]:
                if not item.get("iscrowd"):
                    objects[item["image_id"]].append(item["bbox"])
            for image in content["images"]:
                if (file := folder / image["file_name"]).exists():
                    yield from _still(file, objects[image["id"]])
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{path} is not a COCO annotation: {error!r}") from error


def _yolo(root: Path) -> Iterator[Scene]:
    for split in ("", *(folder.name for folder in _subfolders(root / "labels"))):
        for stem, image in _by_stem(root / "images" / split).items():
            if (path := root / "labels" / split / f"{stem}.txt").exists():
                table = read_table(path, "class,cx,cy,w,h")
                yield from _still(image, boxes.from_centre(table[:, 1:3], table[:, 3:]).tolist(), relative=True)


def _masked_stills(root: Path) -> Iterator[Scene]:
    def named(*words: str) -> dict[str, Path]:
        matches = (folder for folder in _subfolders(root) if any(word in folder.name.lower() for word in words))
        return next(map(_by_stem, matches), {})

    masks = named("mask", "gt", "ground")
    for stem, image in named("image", "img").items():
        if stem in masks:
            yield Scene([image], masks=[masks[stem]])


_READERS: dict[str, Callable[[Path], Iterator[Scene]]] = {
    "VOC": _voc,
    _DAVIS: _davis,
    "MOT": _mot,
    "COCO": _coco,
    "YOLO": _yolo,
    "image + mask": _masked_stills,
}
