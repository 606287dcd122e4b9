"""TColor128: img/ beside <sequence>_gt.txt and <sequence>_frames.txt."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from sotkit.core.errors import InputError
from sotkit.data.annotated import AnnotatedSequence
from sotkit.data.annotations import read_boxes
from sotkit.data.layouts.attribute_files import named_attributes
from sotkit.data.layouts.folder import Folder, numbered_frames, the_annotation
from sotkit.data.layouts.record import Layout, Listed
from sotkit.data.number_files import read_table


def _list(folder: Folder) -> Iterator[Listed]:
    if folder.has("img") and (files := folder.box_files(".+_gt")):
        candidates = [path for path in files if path.stem == f"{folder.name}_gt"] or files
        read = partial(_read, folder.name, candidates)
        yield Listed(folder.name, TCOLOR128, folder.path, folder.box_files(".+_(gt|frames|att)"), read)


def _read(name: str, candidates: Sequence[Path]) -> AnnotatedSequence:
    path = the_annotation(candidates)
    stem = path.stem[: -len("_gt")]
    span = read_table(listing := path.with_name(f"{stem}_frames.txt"), "first,last")
    if len(span) != 1 or not np.isfinite(span).all():
        raise InputError(f"{listing} must hold one row: first,last")
    frames, attributes = numbered_frames(path.parent / "img", *span[0]), path.with_name(f"{stem}_att.txt")
    return AnnotatedSequence(name, frames, read_boxes(path), path, named_attributes(attributes))


TCOLOR128 = Layout("TColor128", _list, is_test_only=True)
