"""The formats in which `sotkit track` writes its boxes. None keeps them in memory."""

import json
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, NamedTuple

import cv2
import numpy as np
from PIL import Image

from sotkit import Frame
from sotkit.core import boxes
from sotkit.core.boxes import Floats, Size
from sotkit.core.footage import Shot
from sotkit.core.masks import Mask
from sotkit_harness.tools.track_outputs import CSV_HEADER, Emit, new_folder
from sotkit_harness.tools.track_targets import Sighting

Write = Callable[[Shot, Sequence[Sighting]], None]

_CLASS = "target"
_CVAT_HEAD = """<?xml version="1.0" encoding="utf-8"?>
<annotations>
<version>1.1</version>
<meta><task>
  <size>{0}</size><mode>interpolation</mode><start_frame>0</start_frame><stop_frame>{1}</stop_frame>
  <labels><label><name>{2}</name><attributes/></label></labels>
  <original_size><width>{3}</width><height>{4}</height></original_size>
</task></meta>
"""


class Layout(NamedTuple):
    targets: Sequence[int]
    has_ids: bool
    has_masks: bool
    has_times: bool


@contextmanager
def _plain(emit: Emit, layout: Layout) -> Iterator[Write]:
    """A row's place is its frame's, so a frame that was lost and a target that is not running get NaN."""
    last, targets, nowhere = 0, layout.targets, np.full(4, np.nan)

    def write(shot: Shot, sightings: Sequence[Sighting]) -> None:
        nonlocal last
        found = {seen.target: seen.box for seen in sightings}
        gap = f"{_numbers(np.tile(nowhere, len(targets)))}\n" * (shot.number - last - 1) if last else ""
        emit(f"{gap}{_numbers(np.concatenate([found.get(target, nowhere) for target in targets]))}\n")
        last = shot.number

    yield write


@contextmanager
def _csv(emit: Emit, layout: Layout) -> Iterator[Write]:
    lines = [CSV_HEADER + (",time" if layout.has_times else "") + (",target" if layout.has_ids else "")]

    def write(shot: Shot, sightings: Sequence[Sighting]) -> None:
        for seen in sightings:
            cells = [str(shot.number), _numbers(seen.box), f"{seen.score:.4f}", f"{seen.lost:d}"]
            if layout.has_times:
                cells.append("nan" if shot.time is None else f"{shot.time:.6f}")
            if layout.has_ids:
                cells.append(str(seen.target))
            lines.append(",".join(cells))
        emit("".join(f"{line}\n" for line in lines))
        lines.clear()

    yield write


@contextmanager
def _mot(emit: Emit, layout: Layout) -> Iterator[Write]:
    """MOTChallenge counts pixels from 1."""

    def write(shot: Shot, sightings: Sequence[Sighting]) -> None:
        found = [(seen, _numbers(np.add(seen.box, [1, 1, 0, 0]))) for seen in sightings if not seen.lost]
        emit("".join(f"{shot.number},{seen.target},{box},{seen.score:.4f},-1,-1,-1\n" for seen, box in found))

    yield write


@contextmanager
def _coco(emit: Emit, layout: Layout) -> Iterator[Write]:
    """The file is closed after a failure too, so that the part that is kept can be read."""
    head = f'{{"info": {{}}, "categories": [{{"id": 1, "name": "{_CLASS}"}}], "annotations": ['
    count = 0

    def write(shot: Shot, sightings: Sequence[Sighting]) -> None:
        nonlocal count
        if not images.tell():
            emit(head)
        name, (width, height) = shot.file.name if shot.file else f"{shot.number:06}.jpg", shot.frame.size
        image = {"id": shot.number, "file_name": name, "width": width, "height": height, "time": shot.time}
        images.write((",\n" if images.tell() else "\n") + json.dumps(image))
        for seen in _visible(sightings, shot.frame.size):
            entry = {"id": count + 1, "image_id": shot.number, "category_id": 1, "iscrowd": 0} | _coco_entry(seen)
            emit((",\n" if count else "\n") + json.dumps(entry))
            count += 1

    with TemporaryFile("w+", encoding="ascii") as images:
        try:
            yield write
        finally:
            if images.tell():
                images.seek(0)
                emit('\n], "images": [')
                for line in images:
                    emit(line)
                emit("\n]}\n")


def _coco_entry(seen: Sighting) -> dict[str, Any]:
    entry = {"track_id": seen.target, "score": round(seen.score, 4), "bbox": seen.box.round(3).tolist()}
    if seen.mask is None:
        return entry | {"area": round(float(seen.box[2:].prod()), 3), "segmentation": []}
    return entry | {"area": int(seen.mask.sum()), "segmentation": run_lengths(seen.mask)}


def run_lengths(mask: Mask) -> dict[str, list[int]]:
    """COCO's: down the columns, beginning with a run of background."""
    changes = np.flatnonzero(np.diff(mask.ravel(order="F"), prepend=False))
    return {"size": list(mask.shape), "counts": np.diff([0, *changes, mask.size]).tolist()}


@contextmanager
def _cvat(emit: Emit, layout: Layout) -> Iterator[Write]:
    """CVAT for video. It lists each target's shapes together, so they wait on the disk. Its tracks hold no masks."""
    places: defaultdict[int, array[int]] = defaultdict(lambda: array("q"))
    shown: dict[int, Sighting] = {}
    last: Shot | None = None

    def write(shot: Shot, sightings: Sequence[Sighting]) -> None:
        nonlocal shown, last
        visible = {seen.target: seen for seen in _visible(sightings, shot.frame.size)}
        for target, seen in (shown | visible).items():
            state = f'frame="{shot.number - 1}" outside="{target not in visible:d}" occluded="0" keyframe="1"'
            places[target].append(shapes.tell())
            shapes.write(f"  {_cvat_shape(seen, state, layout.has_masks)}\n".encode())
        shown, last = visible, shot

    with TemporaryFile() as shapes:
        try:
            yield write
        finally:
            if last:
                emit(_CVAT_HEAD.format(last.number, last.number - 1, _CLASS, *last.frame.size))
                for target, starts in sorted(places.items()):
                    emit(f'<track id="{target}" label="{_CLASS}" source="auto">\n')
                    for start in starts:
                        shapes.seek(start)
                        emit(shapes.readline().decode())
                    emit("</track>\n")
                emit("</annotations>\n")


def _cvat_shape(seen: Sighting, state: str, has_masks: bool) -> str:
    if has_masks:
        return f'<polygon {state} points="{";".join(map(_numbers, _outline(seen)))}"/>'
    x, y, w, h = seen.box
    return f'<box {state} xtl="{x:.3f}" ytl="{y:.3f}" xbr="{x + w:.3f}" ybr="{y + h:.3f}"/>'


AS_TEXT = {"txt": _plain, "csv": _csv, "mot": _mot, "coco": _coco, "cvat": _cvat}


@contextmanager
def yolo(folder: Path, has_masks: bool, show: Callable[[Frame, Sequence[Sighting]], Frame]) -> Iterator[Write]:
    """A data set to train on, so the pictures are written too. `show` gives them."""

    def write(shot: Shot, sightings: Sequence[Sighting]) -> None:
        if not (description := folder / "data.yaml").exists():
            for part in ("images", "labels"):
                (folder / part / "train").mkdir(parents=True)
            description.write_text(f"train: images/train\nval: images/train\nnames:\n  0: {_CLASS}\n", encoding="ascii")
        rows = []
        for seen in _visible(sightings, shot.frame.size):
            points = _outline(seen) if has_masks else np.array([boxes.centre(seen.box), seen.box[2:]])
            rows.append(f"0 {' '.join(f'{value:.6f}' for value in (points / shot.frame.size).flat)}\n")
        # The labels come first, since a picture without any would be learned as background.
        (folder / f"labels/train/{shot.number:06}.txt").write_text("".join(rows), encoding="ascii")
        picture = Image.fromarray(show(shot.frame, sightings).pixels())
        picture.save(folder / f"images/train/{shot.number:06}.jpg", quality=95)

    with new_folder(folder):
        yield write


def _visible(sightings: Sequence[Sighting], size: Size) -> Iterator[Sighting]:
    """For labels: the targets that are not lost, with their boxes cut to the frame."""
    for seen in sightings:
        if not seen.lost:
            yield seen._replace(box=boxes.enclose(np.clip([seen.box[:2], seen.box[:2] + seen.box[2:]], 0, size)))


def _outline(seen: Sighting) -> Floats:
    """The corners of a polygon around the mask's largest part, or else of the box."""
    if seen.mask is not None:
        contours, _ = cv2.findContours(seen.mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        if len(largest := max(contours, key=cv2.contourArea)) >= 3:
            return largest[:, 0].astype(np.float64) + 0.5
    return seen.box[:2] + seen.box[2:] * np.array([[0, 0], [1, 0], [1, 1], [0, 1]])


def _numbers(values: Floats) -> str:
    return ",".join(f"{value:.3f}" for value in values)
