"""UAVDT's single-object part: UAV-benchmark-S/<sequence>/, with anno/<sequence>_gt.txt in its toolkit."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from sotkit.data.annotated import AnnotatedSequence
from sotkit.data.layouts.attribute_files import flagged_attributes
from sotkit.data.layouts.folder import Folder, box_files_by_sequence, read_apart
from sotkit.data.layouts.record import Layout, Listed

_TOOLKIT = "UAV-benchmark-SOT_v1.0"
_FRAME_FOLDERS = ("UAV-benchmark-S", "sequences", "data_seq", ".")  # as published, and as it is often repacked
_NAMES = re.compile(r"S(010[1-3]|0[25789]01|03(0[1-9]|10)|(0[46]|1[27])0[12]|1[0145]01|13(0[1-9]|1[0-3])|160[1-7])")
_ATTRIBUTES = (
    *("background clutter", "camera motion", "object motion", "small object", "illumination variation"),
    *("object blur", "scale variation", "long-term tracking", "large occlusion"),
)


def _list(folder: Folder) -> Iterator[Listed]:
    annotations = folder.path / "anno" if folder.has("anno") else folder.path / _TOOLKIT / "anno"
    for name, files in box_files_by_sequence(annotations, r"(S\d{4})_gt").items():
        if images := next(filter(Path.is_dir, (folder.path / place / name for place in _FRAME_FOLDERS)), None):
            yield Listed(name, UAVDT, images, files, partial(_read, name, images, files), "test")


def _read(name: str, images: Path, candidates: Sequence[Path]) -> AnnotatedSequence:
    attributes = flagged_attributes(candidates[0].parent / "att" / f"{name}_att.txt", _ATTRIBUTES)
    return read_apart(name, images, candidates).with_attributes(attributes)


UAVDT = Layout(
    "UAVDT",
    _list,
    rule="uav",
    training_subsets=("train",),  # which it lacks
    tested_by=lambda name: "UAVDT" if _NAMES.fullmatch(name) else "",
)
