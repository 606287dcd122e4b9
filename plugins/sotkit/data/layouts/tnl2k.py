"""TNL2K: <sequence>/imgs/ beside groundtruth.txt and language.txt."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from sotkit.core.frame_files import list_images
from sotkit.data.annotated import AnnotatedSequence
from sotkit.data.annotations import read_boxes
from sotkit.data.layouts.attribute_files import published_attributes
from sotkit.data.layouts.folder import Folder, named_split, the_annotation
from sotkit.data.layouts.record import Layout, Listed


def _tested_by(name: str) -> str:
    return "TNL2K" if name in published_attributes("tnl2k") else ""


def _list(folder: Folder) -> Iterator[Listed]:
    if not (folder.has("imgs") and (files := folder.box_files("groundtruth"))):
        return
    real = folder.path.resolve()  # a link may have another name
    is_published_test = bool(_tested_by(real.name) or _tested_by(folder.name))
    if is_published_test or folder.has("language.txt"):
        subset = _subset(is_published_test, named_split(real.parent))
        yield Listed(folder.name, TNL2K, folder.path, files, partial(_read, folder.name, files), subset)


def _subset(is_published_test: bool, split: str) -> str:
    """monitor_manypeople is published in both splits. The one in the train folder is neither scored nor trained on."""
    if is_published_test and split == "train":
        return "unlisted"
    return "test" if is_published_test or split == "test" else "train"


def _read(name: str, candidates: Sequence[Path]) -> AnnotatedSequence:
    """A letter after a frame's number names its camera, and may change within a sequence."""
    path = the_annotation(candidates)
    frames, boxes = list_images(path.parent / "imgs"), read_boxes(path)
    boxes[~boxes.any(axis=1)] = np.nan  # the frames that the kit flags as absent
    sequence = AnnotatedSequence(name, frames, boxes, path, ignores_extra_results=True)
    return sequence.without_empty_rows_after(len(frames))


TNL2K = Layout("TNL2K", _list, rule="lasot", usual_subsets=("test",), training_subsets=("train",), tested_by=_tested_by)
