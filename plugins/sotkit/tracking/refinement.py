"""One target's state in the refiner, and how far the refiner's findings are believed."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from sotkit.core import boxes, masks
from sotkit.core.boxes import Floats
from sotkit.core.frames import Frame
from sotkit.core.masks import Mask
from sotkit.tracking.expert import Estimate
from sotkit.tracking.shared import SharedAttributes
from sotkit.tracking.turn import Turn

if TYPE_CHECKING:  # trackers without a network must not load PyTorch
    from sotkit.features.close_look import CloseLook, SharedRefiner

_HALF_TRUSTED_SPREAD = 0.2  # an edge that is this uncertain, as a share of the box, makes half of its move
# The search goes on from what an edge moves beyond this share of the box. Smaller moves would add up to a drift.
_PATH_TOLERANCE = 0.05
_SURE = 3.0  # the logit from which the refiner carries the box on where the expert has found nothing
# The logit that the box is on the target: the refiner's own, shifted by what the pursuit thinks, and flattened.
_LEAST_DOUBT, _DOUBT_IF_LOST, _DOUBT_IF_PROVISIONAL, _SHARPNESS = 0.5, 1.0, 1.5, 0.6
_OVERLAP_POWER = 2  # boxes in real video overlap less than those in training
_UPDATE_INTERVAL, _UPDATE_RATE, _UPDATE_ABOVE = 2, 0.2, 0.7  # frames; share; expected IoU
_GIVEN_SHARE = 0.6  # of the first frame and the corrections, in the reference
_MASK_REACH = 1.1  # times the box's sides


class Refinement:
    def __init__(
        self, shared: SharedAttributes, frame: Frame, box: Floats, mask: Mask | None, gives_masks: bool
    ) -> None:
        self._shared, self.gives_masks = shared, gives_masks
        self._known = self._given = self._recent = self._refiner.reference(frame, box, mask)
        self._frames_since_update, self._score = 0, 1.0

    @property
    def _refiner(self) -> "SharedRefiner":
        assert self._shared.refiner is not None
        return self._shared.refiner

    @staticmethod
    def refine(frame: Frame, turns: Sequence[tuple["Refinement", Turn]]) -> None:
        """Look closely at the candidates of several targets, and move each as far as the look can be trusted."""
        queries = [(turn.candidate.box, refinement._known) for refinement, turn in turns]
        for (_, turn), look in zip(turns, turns[0][0]._refiner.look(frame, queries), strict=True):
            turn.close_look = look
            if turn.candidate.lost:
                if look.presence_logit < _SURE:
                    continue
                turn.nearby = replace(turn.nearby, lost=False)
            tolerance = _PATH_TOLERANCE * np.tile(look.rough[2:], 2)
            excess = look._replace(moves=look.moves - look.moves.clip(-tolerance, tolerance))
            turn.candidate = replace(turn.candidate, box=boxes.confine(excess.box(_trust(look)), frame.size))

    def conclude(self, frame: Frame, turn: Turn) -> Estimate:
        """The answer as the user gets it. Its score is the IoU that it should have."""
        answer, look = turn.answer, turn.close_look
        if look is None:
            return replace(answer, score=0.0 if answer.lost else self._score)
        doubt = _LEAST_DOUBT + _DOUBT_IF_LOST * answer.lost + _DOUBT_IF_PROVISIONAL * answer.provisional
        chance = _sigmoid(_SHARPNESS * (look.presence_logit - doubt))
        self._score, lost = chance * look.overlap**_OVERLAP_POWER, chance < 0.5
        box = answer.box if turn.nearby.lost and not turn.is_new else boxes.confine(look.box(_trust(look)), frame.size)
        mask = answer.mask
        if self.gives_masks and mask is None and not lost:
            mask = self._mask_of(look, box, frame)
        return replace(answer, box=box, score=self._score, lost=lost, mask=mask)

    def learn(self, look: "CloseLook") -> None:
        """From the look at a trusted answer."""
        self._frames_since_update += 1
        if self._frames_since_update >= _UPDATE_INTERVAL and look.presence_logit > 0 and look.overlap > _UPDATE_ABOVE:
            self._frames_since_update = 0
            self._recent = self._recent.mix(look.reference, _UPDATE_RATE)
            self._known = self._recent.mix(self._given, _GIVEN_SHARE)

    def believe(self, frame: Frame, box: Floats, mask: Mask | None, share: float) -> None:
        """Learn from a correction."""
        reference = self._refiner.reference(frame, box, mask)
        self._given, self._recent = self._given.mix(reference, share), self._recent.mix(reference, share)
        self._known, self._score = self._recent.mix(self._given, _GIVEN_SHARE), 1.0

    def mask_at(self, frame: Frame, box: Floats) -> Mask:
        """Of a target whose box is known to be right. If the refiner sees nothing there, it is the whole box."""
        [look] = self._refiner.look(frame, [(box, self._known)])
        mask = self._mask_of(look, box, frame)
        return masks.filled(box, frame.size) if mask is None else mask

    @staticmethod
    def _mask_of(look: "CloseLook", box: Floats, frame: Frame) -> Mask | None:
        mask = look.mask(boxes.from_centre(boxes.centre(box), _MASK_REACH * box[2:]), frame.size)
        return mask if mask.any() else None


def _trust(look: "CloseLook") -> Floats:
    """Per edge, the share of its move that is made."""
    return np.asarray(math.sqrt(_sigmoid(look.presence_logit)) / (1 + (look.spreads / _HALF_TRUSTED_SPREAD) ** 4))


def _sigmoid(logit: float) -> float:
    return (1 + math.tanh(logit / 2)) / 2
