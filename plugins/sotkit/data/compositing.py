"""Posing subjects and pasting them onto pictures."""

from dataclasses import dataclass

import cv2
import numpy as np

from sotkit.core import boxes
from sotkit.core.boxes import Floats, Size
from sotkit.core.frames import Frame, Pixels
from sotkit.data.scenes import Subject
from sotkit.features.crops import warp
from sotkit.features.poses import ROUNDED_SQUARE, Pose


@dataclass(frozen=True)
class Tint:
    """A colour change that is larger than a change of light, for making look-alikes."""

    matrix: Floats  # 3x4, from RGB and 1 to RGB
    band: tuple[float, float] = (0, 1)  # the rows that change, as shares of the height

    @classmethod
    def random(cls, rng: np.random.Generator) -> "Tint":
        mixed, swap = rng.uniform(0.3, 1), np.eye(3)[rng.permutation(3)]
        gain = np.exp(rng.choice([-1, 1]) * rng.uniform(0.1, 0.5) + rng.normal(0, 0.15, (3, 1)))
        if rng.random() < 0.45:
            return cls(np.column_stack([((1 - mixed) * np.eye(3) + mixed * swap) * gain, np.zeros(3)]))
        # Another paint or shirt: a new colour, with the old shading.
        paint, contrast = rng.uniform(0, 255) + rng.normal(0, rng.choice([5, 60]), 3), rng.uniform(0.25, 0.7)
        matrix = np.column_stack([np.full((3, 3), contrast / 3), paint - 110 * contrast])
        return cls(matrix, (rng.uniform(0, 0.2), rng.uniform(0.6, 1)))

    def apply(self, picture: Pixels) -> Pixels:
        rows = (np.arange(len(picture)) + 0.5) / len(picture)
        changed = (rows >= self.band[0]) & (rows <= self.band[1])
        return np.where(changed[:, None, None], cv2.transform(picture, self.matrix), picture)


def render(subject: Subject, pose: Pose, size: Size, beyond: Pixels | None = None) -> tuple[Pixels, Floats]:
    """The subject in its own surroundings, and its outline. The picture `beyond` shows where those end."""
    matrix, outline = pose.apply(subject.outline)
    picture = warp(subject.frame, matrix, size)
    if beyond is not None:
        corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * subject.frame.size @ matrix[:, :2].T + matrix[:, 2]
        outside = cv2.fillConvexPoly(np.ones(size[::-1], np.uint8), np.rint(corners - 0.5).astype(np.int32), (0,))
        cv2.copyTo(beyond, outside, picture)
    return picture, outline


def backdrop(frame: Frame, size: Size, zoom: float, position: Floats) -> Pixels:
    """A part of an image that fills `size`. `zoom` is at least 1, and `position` runs from 0 to 1 on each axis."""
    scale = zoom * max(size[0] / frame.size[0], size[1] / frame.size[1])
    shift = (np.array(size) - scale * np.array(frame.size)) * position
    return warp(frame, np.column_stack([np.eye(2) * scale, shift]), size)


def silhouette(subject: Subject, pose: Pose, size: Size) -> Pixels:
    """The subject's mask in a pose. Its outline stands in for a mask that it lacks."""
    return _silhouette(subject, *pose.apply(subject.outline), size)


def _silhouette(subject: Subject, matrix: Floats, outline: Floats, size: Size) -> Pixels:
    if subject.mask is None:
        shape = cv2.fillConvexPoly(np.zeros(size[::-1], np.uint8), np.rint(outline - 0.5).astype(np.int32), (255,))
        return np.asarray(shape, np.uint8)
    between_centres = np.column_stack([matrix[:, :2], matrix[:, 2] + matrix[:, :2].sum(axis=1) / 2 - 0.5])
    return np.asarray(cv2.warpAffine(subject.mask, between_centres, size), np.uint8)


def paste(
    canvas: Pixels, subject: Subject, pose: Pose, tint: Tint | None = None, hidden: Pixels | None = None
) -> Floats:
    """Draw the subject over the canvas and return its outline. What it covers is erased from the mask `hidden`."""
    matrix, outline = pose.apply(subject.outline)
    low = np.maximum(outline.min(axis=0) - 3, 0).astype(int)
    high = np.minimum(outline.max(axis=0) + 4, canvas.shape[1::-1]).astype(int)
    if (high <= low).any():
        return outline
    size, place = (int(high[0] - low[0]), int(high[1] - low[1])), np.s_[low[1] : high[1], low[0] : high[0]]
    matrix[:, 2] -= low
    pixels, shape = warp(subject.frame, matrix, size), _silhouette(subject, matrix, outline - low, size)
    softened = cv2.blur(shape, (5, 5)) if subject.mask is None else cv2.GaussianBlur(shape, (3, 3), 0.6)
    alpha = softened.astype(np.float32) / 255
    canvas[place] = cv2.blendLinear(pixels if tint is None else tint.apply(pixels), canvas[place], alpha, 1 - alpha)
    if hidden is not None:
        hidden[place] = hidden[place] * (1 - alpha)
    return outline


def cover(canvas: Pixels, box: Floats, texture: Frame, position: Floats, hidden: Pixels | None = None) -> None:
    """Hide a box behind a rounded patch of another image."""
    sides = box[2:] * min(0.6 * min(texture.size[0] / box[2], texture.size[1] / box[3]), 1.5)
    centre = sides / 2 + (texture.size - sides) * position
    patch = Subject(texture, centre + ROUNDED_SQUARE * sides)
    paste(canvas, patch, Pose(boxes.centre(box), boxes.mean_side(box)), hidden=hidden)


def bend(picture: Pixels, outline: Floats, shifts: Floats) -> tuple[Pixels, Floats]:
    """Deform a picture smoothly by a coarse grid of `shifts`, (rows, columns, 2) in pixels."""
    height, width = picture.shape[:2]
    field = cv2.resize(shifts.astype(np.float32), (width, height), interpolation=cv2.INTER_CUBIC)
    moved = outline
    for _ in range(3):  # the field says where pixels come from; iterate to find where points go
        x, y = np.clip(moved, 0, (width - 1, height - 1)).astype(int).T
        moved = outline - field[y, x]
    columns = field[..., 0] + np.arange(width, dtype=np.float32)
    rows = field[..., 1] + np.arange(height, dtype=np.float32)[:, None]
    bent = cv2.remap(picture, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(bent, np.uint8), moved
