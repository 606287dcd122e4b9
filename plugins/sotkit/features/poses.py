"""Turning and scaling an object's outline: for training data, and for the augmented copies of a first frame."""

from dataclasses import dataclass

import numpy as np

from sotkit.core import boxes
from sotkit.core.boxes import Floats

# Stands in for the outline of an object that has only a box. Turned, it gives a likelier box than the corners do.
_ANGLES = np.linspace(0, 2 * np.pi, 32, endpoint=False)
_CIRCLE = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], axis=1)
ROUNDED_SQUARE = np.sign(_CIRCLE) * np.abs(_CIRCLE) ** 0.7 / 2


def outline_of(box: Floats) -> Floats:
    return boxes.centre(box) + ROUNDED_SQUARE * box[2:]


@dataclass(frozen=True)
class Pose:
    """Where and how an object appears. `centre` and `side` (the mean side) describe the resulting box."""

    centre: Floats
    side: float
    angle: float = 0.0
    stretch: float = 1.0  # factor on width / height
    shear: float = 0.0
    mirrored: bool = False
    aspect: float | None = None  # the width / height to which the resulting box is stretched last of all

    def apply(self, outline: Floats) -> tuple[Floats, Floats]:
        """The matrix that puts an object with this outline in this pose, and its outline there."""
        cos, sin = np.cos(self.angle), np.sin(self.angle)
        width = -self.stretch if self.mirrored else self.stretch
        linear = np.array([[cos, -sin], [sin, cos]]) @ np.array([[width, self.shear], [0, 1]])
        if self.aspect is not None:
            linear *= np.array([[self.aspect], [1]]) / np.ptp(outline @ linear.T, axis=0)[:, None]
        outline = outline @ linear.T
        box = boxes.enclose(outline)
        zoom = self.side / boxes.mean_side(box)
        shift = self.centre - zoom * boxes.centre(box)
        return np.column_stack([linear * zoom, shift]), outline * zoom + shift
