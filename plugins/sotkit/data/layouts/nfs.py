"""NfS: <sequence>/30/ and <sequence>/240/, each with a folder of frames and a file of corners.

pytracking keeps the 30 fps version as sequences/<sequence>/, with x, y, w, h in anno/nfs_<sequence>.txt.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from sotkit.core.errors import InputError
from sotkit.core.frame_files import list_frames
from sotkit.data.annotated import AnnotatedSequence
from sotkit.data.columns import from_corners
from sotkit.data.layouts.folder import Folder, box_files_by_sequence, box_files_in, read_apart
from sotkit.data.layouts.record import Layout, Listed
from sotkit.data.number_files import read_lines


def _list(folder: Folder) -> Iterator[Listed]:
    for rate in ("30", "240"):
        for path in box_files_in(folder.path / rate):
            if (images := path.with_suffix("")).is_dir():
                yield Listed(path.stem, NFS, images, [path], partial(_read, path, images), rate)
    for name, files in box_files_by_sequence(folder.path / "anno", "nfs_(.+)").items():
        if (images := folder.path / "sequences" / name).is_dir():
            yield Listed(name, NFS, images, files, partial(read_apart, name, images, files), "30")


def _read(path: Path, images: Path) -> AnnotatedSequence:
    frames, lines = list_frames(images), read_lines(path)
    try:
        boxes = from_corners(np.array([line.split()[1:5] for _, line in lines], np.float64).reshape(len(lines), 4))
    except ValueError:
        raise InputError(f"{path}: expected rows that start with id left top right bottom") from None
    if 7 * len(frames) < len(boxes) < 9 * len(frames):  # 30 fps folders may carry the 240 fps rows
        boxes = boxes[::8]
    if abs(len(frames) - len(boxes)) == 1:
        frames, boxes = frames[: len(boxes)], boxes[: len(frames)]
    return AnnotatedSequence(path.stem, frames, boxes, path)


NFS = Layout("NfS", _list, usual_subsets=("30",), is_test_only=True)
