"""Single-object sequences in the folder layouts of OTB, GOT-10k and LaSOT."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sotkit.core.boxes import Floats
from sotkit.core.errors import InputError
from sotkit.data.annotations import list_images, list_visible, read_boxes, read_rows

_ABSENCE_FILES = ("absence.label", "full_occlusion.txt", "out_of_view.txt")
# The OTB sequences of which only a part is annotated, with the first frame of that part.
_OTB_FIRST_FRAME = {"David": 300, "Football1": 1, "Freeman3": 1, "Freeman4": 1, "Diving": 1}


@dataclass(frozen=True)
class AnnotatedSequence:
    name: str
    frames: list[Path]
    boxes: Floats  # NaN or empty where the target is absent


def find_sequences(root: Path, depth: int = 2) -> list[AnnotatedSequence]:
    """The sequences in `root` or up to `depth` folders below it."""
    if files := sorted(root.glob("groundtruth_rect*.txt")) or list(root.glob("groundtruth.txt")):
        return _read_folder(root, files)
    folders = [path for path in list_visible(root) if path.is_dir()] if depth else []
    return [sequence for folder in folders for sequence in find_sequences(folder, depth - 1)]


def _read_folder(folder: Path, files: list[Path]) -> list[AnnotatedSequence]:
    folder_name = folder.name if folder.name not in ("", "..") else folder.resolve().name
    frames = list_images(folder / "img" if (folder / "img").is_dir() else folder)
    targets = {path: boxes for path in files if len(boxes := read_boxes(path))}
    if not targets:
        raise InputError(f"{files[0]} holds no boxes")
    sequences = []
    for path, boxes in targets.items():
        annotated = frames
        if len(frames) > len(boxes) and folder_name in _OTB_FIRST_FRAME:
            annotated = frames[_OTB_FIRST_FRAME[folder_name] - 1 :][: len(boxes)]
        if len(annotated) != len(boxes):
            raise InputError(f"{path} has {len(boxes)} boxes for {len(annotated)} frames")
        boxes[_absent_frames(folder, len(boxes))] = np.nan
        suffix = path.stem.removeprefix("groundtruth_rect") if len(targets) > 1 else ""
        sequences.append(AnnotatedSequence(folder_name + suffix, annotated, boxes))
    return sequences


def _absent_frames(folder: Path, count: int) -> list[int]:
    absent = []
    for path in filter(Path.exists, (folder / name for name in _ABSENCE_FILES)):
        flags = [flag for _, row in read_rows(path) for flag in row]
        absent += np.flatnonzero(flags[:count]).tolist()
    return absent
