"""What every data set reader produces: scenes, and the subjects that are loaded from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from sotkit.core import boxes
from sotkit.core.boxes import Floats
from sotkit.core.errors import InputError
from sotkit.core.frames import Frame, Pixels, open_image
from sotkit.features.poses import outline_of

MIN_SUBJECT_SIDE = 5
_open_mask = lru_cache(maxsize=1)(open_image)  # a mask is read for its labels, then at once for its pixels


@dataclass(frozen=True)
class Subject:
    """One object in one image."""

    frame: Frame
    outline: Floats  # points whose enclosing box is the object's box
    mask: Pixels | None = None

    @classmethod
    def from_box(cls, frame: Frame, box: Floats) -> "Subject":
        return cls(frame, outline_of(box))

    @property
    def box(self) -> Floats:
        return boxes.enclose(self.outline)

    @property
    def has_parts(self) -> bool:
        """Whether it is large enough for `part`."""
        return boxes.mean_side(self.box) > 90

    def part(self, rng: np.random.Generator) -> "Subject":
        """A random part, for users also track parts, such as a head."""
        box = self.box
        sides = boxes.mean_side(box) * rng.uniform(0.2, 0.45) * np.exp(rng.normal(0, 0.2, 2))
        centre = box[:2] + box[2:] * rng.uniform((0.3, 0.1), (0.7, 0.6))
        return Subject.from_box(self.frame, boxes.from_centre(centre, sides))

    def loosened(self, margins: Floats) -> "Subject":
        """As a careless hand marks it: with `margins`, shares of its box, at the left, top, right and bottom."""
        box = self.box
        outline = (self.outline - box[:2]) * (1 + margins[:2] + margins[2:]) + box[:2] - margins[:2] * box[2:]
        return Subject(self.frame, outline, self.mask)


@dataclass(frozen=True)
class Scene:
    """A still image or a clip, with either boxes or mask files."""

    frames: Sequence[Path]
    boxes: Floats | None = None  # (objects, frames, 4); NaN where the object is absent
    masks: Sequence[Path] = ()
    relative: bool = False  # boxes are fractions of the image

    @property
    def name(self) -> str:
        """Of a clip: its folder's."""
        folder = self.frames[0].absolute().parent
        return folder.parent.name if folder.name in ("img", "img1", "color") else folder.name

    def choose_object(self, rng: np.random.Generator) -> tuple[int, list[int]]:
        """An object's index or mask label (0 for a plain foreground mask), and the frames that may show it."""
        if self.boxes is not None:
            index = int(rng.integers(len(self.boxes)))
            return index, np.flatnonzero(boxes.is_present(self.boxes[index])).tolist()
        labels = _instance_labels(self.masks[0])
        return int(rng.choice(labels or [0])), list(range(len(self.frames)))

    def load(self, index: int, frame_number: int) -> tuple[Frame, Subject | None]:
        """A frame, and the object in it unless that is absent or too small to learn from."""
        frame = Frame(self.frames[frame_number])
        if self.boxes is None:
            subject = self._from_mask(frame, index, self.masks[frame_number])
        else:
            box = self.boxes[index, frame_number] * (np.tile(frame.size, 2) if self.relative else 1)
            inside = boxes.is_present(box) and ((boxes.centre(box) > 0) & (boxes.centre(box) < frame.size)).all()
            subject = Subject.from_box(frame, box) if inside else None
        return frame, subject if subject is not None and subject.box[2:].min() >= MIN_SUBJECT_SIDE else None

    def _from_mask(self, frame: Frame, label: int, path: Path) -> Subject | None:
        image = _open_mask(path)
        if image.size != frame.size:
            raise InputError(f"mask {path} has size {image.size}, but its image has {frame.size}")
        values = np.asarray(image if label else image.convert("L"))
        mask = (values == label if label else values > values.max() // 2).astype(np.uint8) * 255
        pieces = list(cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0])
        if not pieces:
            return None
        areas = [cv2.contourArea(piece) for piece in pieces]
        if len(self.frames) == 1 and len(pieces) > 1:  # a still's mask may hold several objects
            pieces = [pieces[int(np.argmax(areas))]]
            mask &= cv2.drawContours(np.zeros_like(mask), pieces, 0, (255,), cv2.FILLED)
        else:
            pieces = [piece for piece, area in zip(pieces, areas, strict=True) if area >= 0.03 * max(areas)]
        return Subject(frame, np.concatenate(pieces)[:, 0].astype(np.float64) + 0.5, mask)


def _instance_labels(path: Path) -> list[int]:
    """The objects of a palette mask, where 255 marks unlabelled pixels."""
    image = _open_mask(path)
    labels = np.flatnonzero(image.histogram()).tolist() if image.mode == "P" else []
    return [label for label in labels if 0 < label < 255]


@dataclass(frozen=True)
class Dataset:
    name: str
    layout: str
    scenes: Sequence[Scene]
    protocols: frozenset[str] = frozenset()  # the benchmarks whose rules for training allow this data
    is_model_labelled: bool = False

    @property
    def frame_count(self) -> int:
        return sum(len(scene.frames) for scene in self.scenes)

    @property
    def is_video(self) -> bool:
        return self.frame_count > len(self.scenes)

    @property
    def has_masks(self) -> bool:
        return bool(self.scenes[0].masks)

    def describe(self) -> str:
        clips = f" in {len(self.scenes)} clips" if self.is_video else ""
        labels = ", model-labelled" if self.is_model_labelled else ""
        return f"{self.name} ({self.layout}{labels}, {self.frame_count} images{clips})"
