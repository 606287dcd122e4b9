"""The state that dtnet-max decides on: both experts' answers, and how well the first mask fitted the user's box."""

import math
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from sotkit.core import boxes, masks
from sotkit.core.boxes import Floats
from sotkit.core.masks import Mask
from sotkit.methods.dtnet.history import change_of_form
from sotkit.tracking.expert import Estimate

STATE_SIZE = 27
_MEAN_RATE = 0.2
_MARGIN_SHARE = 0.5  # the rest of the first box's margins is taken for chance
_SIDES = [2, 3, 2, 3]


class Comparison:
    def __init__(self, box: Floats, mask: Mask) -> None:
        """`mask` is the segmenter's first, for the user's `box`."""
        outline = masks.enclosing_box(mask) if mask.any() else box
        self._first_box, self._last = box, [box, box]
        self._margins = _MARGIN_SHARE * (box - outline) / outline[_SIDES]
        fill = mask.sum() / outline[2:].prod()
        self._first = [2 * float(boxes.overlap(outline, box)) - 1, fill, math.log(boxes.mean_side(box) / 8) / 4]
        self._means: Floats | None = None

    def as_marked(self, segmented: Estimate) -> Estimate:
        """The segmenter's estimate, with the margins that the user's box had about the first mask."""
        return (
            segmented
            if segmented.lost
            else replace(segmented, box=segmented.box + self._margins * segmented.box[_SIDES])
        )

    def state_after(self, tracked: Estimate, segmented: Estimate) -> Tensor:
        """Take in a frame's answers. The state is a batch of one, whose numbers lie about 0 to 1."""
        growth = math.log(boxes.mean_side(segmented.box) / boxes.mean_side(tracked.box))
        now = [float(boxes.overlap(tracked.box, segmented.box)), 0.5 + growth / 2]
        for estimate, last in zip((tracked, segmented), self._last, strict=True):
            step = 1 - float(boxes.overlap(estimate.box, last))
            of_scale, of_aspect = change_of_form(estimate.box, self._first_box)
            now += [estimate.score, estimate.lost, step, of_aspect, of_scale]
        numbers = np.clip(now, -1, 2)
        self._means = numbers if self._means is None else self._means + _MEAN_RATE * (numbers - self._means)
        self._last = [tracked.box, segmented.box]
        return torch.from_numpy(np.array([[*self._first, *numbers, *self._means]], np.float32))
