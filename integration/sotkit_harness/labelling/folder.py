"""The folder of labelled clips, in the layout of DAVIS."""

import json
import shutil
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from sotkit import Frame, InputError
from sotkit.core.files import read_text, replacing, write_text
from sotkit.core.frame_files import list_visible
from sotkit.data.readers import MODEL_LABELS
from sotkit_harness.labelling.pieces import Piece
from sotkit_harness.labelling.tracks import Track

_DONE = "done.txt"
_MAX_OBJECTS = 254  # in one palette image
_PALETTE = bytes([0, 0, 0, *(value * step % 200 + 55 for value in range(1, 256) for step in (89, 151, 37))])


class LabelFolder:
    """No other command may work in it. `record` holds all that decides the labels."""

    def __init__(self, path: Path, record: dict[str, Any]) -> None:
        self._path, text = path, json.dumps(record, indent=1, sort_keys=True, default=str) + "\n"
        if not list_visible(path):
            write_text(path / MODEL_LABELS, text)
        elif not (path / MODEL_LABELS).exists():
            raise InputError(f"{path} is not empty; give a new folder")
        elif read_text(path / MODEL_LABELS) != text:
            raise InputError(f"{path} holds labels made with other options or models; give another folder")
        self.done = set(read_text(path / _DONE).split()) if (path / _DONE).exists() else set()
        self._earlier_footage = {name.partition(".")[0] for name in self.done}

    def has(self, piece: Piece) -> bool:
        """The same footage with other boxes is an error, since training would get both sets of masks."""
        if piece.name not in self.done and piece.name.partition(".")[0] in self._earlier_footage:
            raise InputError(f"{self._path} holds its masks for other boxes; give another folder")
        return piece.name in self.done

    def add(self, piece: Piece, tracks: Sequence[Track]) -> None:
        """Tracks on the same frames share a clip. In any other clip, a missing mask would mean an absent object."""
        clips = defaultdict(list)
        for track in filter(None, tracks):
            clips[tuple(track)].append(track)
        for number, (indices, together) in enumerate(clips.items()):
            self._write_clip(f"{piece.name}-{number}", piece, indices, together[:_MAX_OBJECTS])
        with (self._path / _DONE).open("a", encoding="utf-8") as file:
            file.write(f"\n{piece.name}")
        self.done.add(piece.name)

    def _write_clip(self, name: str, piece: Piece, indices: Sequence[int], tracks: Sequence[Track]) -> None:
        for index in indices:
            picture, stem = piece.pictures[index], f"{name}/{index:05d}"
            frame, suffix = Frame(picture), picture.suffix if isinstance(picture, Path) else ".jpg"
            with replacing(self._path / "JPEGImages" / f"{stem}{suffix}") as scratch:
                if isinstance(picture, Path):
                    shutil.copyfile(picture, scratch)
                else:
                    Image.fromarray(frame.pixels()).save(scratch, quality=95)
            labels = np.zeros(frame.size[::-1], np.uint8)
            cutouts = [(label, track[index]) for label, track in enumerate(tracks, 1)]
            for label, cutout in sorted(cutouts, key=lambda item: -item[1].pixels.sum()):  # small ones lie on top
                labels[cutout.window][cutout.pixels] = label
            (image := Image.fromarray(labels)).putpalette(_PALETTE)
            with replacing(self._path / "Annotations" / f"{stem}.png") as scratch:
                image.save(scratch)
