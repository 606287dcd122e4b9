"""Objects that were seen beside the target, and so are not the target when it is hidden."""

from collections.abc import Sequence

import numpy as np

from sotkit.core import boxes
from sotkit.core.boxes import Floats

_SAME_WITHIN = 0.6  # of the target's mean side, from one frame to the next
_MEMORY = 8  # frames for which one that is not seen is remembered


class LookAlikes:
    def __init__(self) -> None:
        self._centres, self._ages = np.empty((0, 2)), np.empty(0)

    def advance(self, camera: Floats | float) -> None:
        recent = self._ages < _MEMORY
        self._centres, self._ages = self._centres[recent] + camera, self._ages[recent] + 1

    def explain(self, box: Floats, expected: Floats) -> bool:
        """Whether a box continues a look-alike's path better than the target's."""
        if not len(self._ages):
            return False
        return bool(self._distances(box).min() < min(_SAME_WITHIN, boxes.distance(box, expected)))

    def observe(self, target: Floats, others: Sequence[Floats], is_sure: bool) -> None:
        """Known ones are followed in any case. New ones are noted only beside a target that `is_sure`."""
        apart = [box for box in others if boxes.distance(box, target) > _SAME_WITHIN]
        seen = [box for box in apart if is_sure or (self._distances(box) < _SAME_WITHIN).any()]
        superseding = [*seen, target] if is_sure else seen
        kept = np.ones(len(self._ages), bool)
        for box in superseding:
            kept &= self._distances(box) >= _SAME_WITHIN
        self._centres = np.vstack([self._centres[kept], *map(boxes.centre, seen)])
        self._ages = np.concatenate([self._ages[kept], np.zeros(len(seen))])

    def _distances(self, box: Floats) -> Floats:
        return np.asarray(np.hypot(*(self._centres - boxes.centre(box)).T) / boxes.mean_side(box))
