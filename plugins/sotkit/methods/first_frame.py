"""Augmented copies of the first frame, on which online classifiers start."""

import cv2
import numpy as np

from sotkit.core import boxes
from sotkit.core.boxes import Floats
from sotkit.core.frames import Frame, Pixels
from sotkit.features.crops import Window, warp
from sotkit.features.poses import Pose, outline_of


def first_samples(
    window: Window, frame: Frame, box: Floats, count: int, rng: np.random.Generator
) -> tuple[Pixels, Floats]:
    """Shifted, turned, mirrored and blurred copies of a search region, and the target's box in each."""
    outline = outline_of(box)
    size, side = window.size, boxes.mean_side(window.to_crop(boxes.enclose(outline)))
    crops, targets = [], []
    for index in range(count):
        pose = Pose(
            centre=size / 2 + rng.uniform(-0.15, 0.15, 2) * size,
            side=side * np.exp(rng.normal(0, 0.08)),
            angle=rng.normal(0, 0.15),
            mirrored=index % 4 == 1,
        )
        matrix, posed = pose.apply(outline)
        picture = warp(frame, matrix, (size, size))
        crops.append(cv2.GaussianBlur(picture, (0, 0), 1.5) if index % 4 == 2 else picture)
        targets.append(boxes.enclose(posed))
    return np.stack(crops), np.array(targets)
