"""One clip, reframed so that its frames and its target have any size."""

from itertools import islice
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from sotkit.core import boxes
from sotkit.core.boxes import Floats, Size
from sotkit.core.frames import Pixels
from sotkit_harness.evaluation.datasets import read_benchmark
from sotkit_harness.media.decoding import pictures
from sotkit_harness.media.traffic import traffic_clip

_FRAMES, _ROUNDS = 25, 3
_TILE, _TILED_TARGET, _TILES = 256, 48, (8, 4)


class Clip(NamedTuple):
    frames: list[Pixels]
    box: Floats

    @classmethod
    def read(cls, root: Path | None) -> "Clip":
        """The start of a data set's first sequence, or of the generated traffic."""
        if root is None:
            frames, truth = zip(*traffic_clip(_FRAMES), strict=True)
            return cls(list(frames), truth[0])
        sequence = read_benchmark(root)[0]
        return cls(list(islice(pictures(sequence), _FRAMES)), sequence.boxes[0])

    @property
    def order(self) -> list[int]:
        """Forth and back, for more updates than there are frames in memory."""
        return [*range(len(self.frames)), *range(len(self.frames) - 2, 0, -1)] * _ROUNDS + [0]

    def reframed(self, size: Size, target_side: float) -> "Clip":
        """The target starts in the middle. Mirror images fill the rest of the frame."""
        zoom, middle = target_side / boxes.mean_side(self.box), np.divide(size, 2)
        matrix = np.column_stack([np.eye(2) * zoom, middle - zoom * (boxes.centre(self.box) - 0.5) - 0.5])
        frames = [
            np.asarray(cv2.warpAffine(x, matrix, size, borderMode=cv2.BORDER_REFLECT), np.uint8) for x in self.frames
        ]
        return Clip(frames, boxes.from_centre(middle, zoom * self.box[2:]))

    def tiled(self) -> tuple[list[Pixels], Floats]:
        """Frames with 32 copies of the target, and their boxes."""
        frames, box = self.reframed((_TILE, _TILE), _TILED_TARGET)
        shifts = _TILE * np.array([(x, y, 0, 0) for x, y in np.ndindex(_TILES)])
        return [np.tile(frame, (*_TILES[::-1], 1)) for frame in frames], box + shifts
