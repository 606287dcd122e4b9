"""One target's state in the refiner, and how far the refiner's findings are believed."""

import math
from collections import defaultdict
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
# The search goes on from what an edge moves beyond a tolerance, since smaller moves would add up to a drift.
_TOLERANCE_PER_SPREAD, _MOST_TOLERANCE = 0.8, 0.07  # the latter is a share of the box
_FOLLOW_ABOVE = -1.0  # the logit from which the refiner alone moves the box
_SURE = 3.0  # the logit from which the refiner carries the box on where the expert has found nothing
# The logit that the box is on the target: the refiner's own, shifted by what the pursuit thinks, and flattened.
_LEAST_DOUBT, _DOUBT_IF_LOST, _DOUBT_IF_PROVISIONAL, _SHARPNESS = 0.5, 1.0, 1.5, 0.6
_OVERLAP_POWER = 2  # boxes in real video overlap less than those in training
_UPDATE_INTERVAL, _UPDATE_RATE, _UPDATE_ABOVE = 2, 0.2, 0.7  # looks; share; expected IoU
_GIVEN_SHARE = 0.7  # of the first frame and the corrections, in the reference
_MASK_REACH = 1.1  # times the box's sides
_SIDES = np.array([2, 3, 2, 3])  # of a box, for each of its numbers or edges


class _Looks:
    """The close looks at one frame, by target and box."""

    def __init__(self, frame: Frame) -> None:
        self.taken: dict[tuple[Refinement, bytes], CloseLook] = {}


class Refinement:
    def __init__(
        self, shared: SharedAttributes, frame: Frame, box: Floats, mask: Mask | None, gives_masks: bool
    ) -> None:
        self._shared, self.gives_masks = shared, gives_masks
        self._size = self._refiner.size_for(box)
        self._known = self._given = self._recent = self._refiner.reference(frame, box, mask, self._size)
        self._looks_since_update, self._score = 0, 1.0
        self._offset: Floats = np.zeros(4)  # of the last refined answer from the path, in sides

    @property
    def _refiner(self) -> "SharedRefiner":
        assert self._shared.refiner is not None
        return self._shared.refiner

    @staticmethod
    def looks(frame: Frame, wanted: Sequence[tuple["Refinement", Floats]]) -> list["CloseLook"]:
        """At a box for each of several targets. A look is taken once per frame, however often it is asked for."""
        taken, by_size = frame.derived(_Looks).taken, defaultdict(list)
        for target, box in wanted:
            if (target, box.tobytes()) not in taken:
                by_size[target._size].append((target, box))
        for size, batch in by_size.items():
            found = batch[0][0]._refiner.look(frame, [(box, target._known) for target, box in batch], size)
            taken.update(zip([(target, box.tobytes()) for target, box in batch], found, strict=True))
        return [taken[target, box.tobytes()] for target, box in wanted]

    def follow(self, frame: Frame, box: Floats) -> Estimate:
        """The estimate of the refiner alone."""
        [look] = self.looks(frame, [(self, box)])
        if look.presence_logit < _FOLLOW_ABOVE:
            return Estimate(box, look.score, lost=True, evidence=look)
        centre = boxes.centre(look.box(_trust(look)))  # nobody else follows it
        return Estimate(boxes.from_centre(centre, _path_box(look)[2:]), look.score, evidence=look)

    @staticmethod
    def refine(frame: Frame, turns: Sequence[tuple["Refinement", Turn]]) -> None:
        """Look closely at the candidates of several targets, and move each as far as the look can be trusted."""
        for _, turn in turns:
            turn.close_look = turn.candidate.evidence if turn.expert.looks_closely else None
        turns = [(refinement, turn) for refinement, turn in turns if turn.close_look is None]
        looks = Refinement.looks(frame, [(refinement, turn.candidate.box) for refinement, turn in turns])
        for (_, turn), look in zip(turns, looks, strict=True):
            turn.close_look = look
            if turn.candidate.lost:
                if look.presence_logit < _SURE:
                    continue
                turn.nearby = replace(turn.nearby, lost=False)
            turn.candidate = replace(turn.candidate, box=boxes.confine(_path_box(look), frame.size))

    def answer_box(self, box: Floats, look: "CloseLook | None") -> Floats:
        """What the user gets for a box of the path. Without a look, it is changed as the last refined one was."""
        return look.box(_trust(look)) if look else np.asarray(box + self._offset * box[_SIDES])

    def conclude(self, frame: Frame, turn: Turn) -> Estimate:
        """The answer as the user gets it. Its score is the IoU that it should have."""
        answer, look = turn.answer, turn.close_look
        if look is None and answer.mask is not None:  # a segmenter's edges are finer than the refiner's
            self._offset = np.zeros(4)
            return answer
        box = boxes.confine(self.answer_box(answer.box, look), frame.size)
        if look is None:
            return replace(answer, box=box, score=0.0 if answer.lost else self._score)
        doubt = _LEAST_DOUBT + _DOUBT_IF_LOST * answer.lost + _DOUBT_IF_PROVISIONAL * answer.provisional
        chance = look.chance(doubt, _SHARPNESS)
        self._score, lost = chance * look.overlap**_OVERLAP_POWER, chance < 0.5
        box = answer.box if turn.nearby.lost and not turn.is_new else box
        self._offset = (box - answer.box) / answer.box[_SIDES]
        mask = answer.mask
        if self.gives_masks and mask is None and not lost:
            mask = self._mask_of(look, box, frame)
        return replace(answer, box=box, score=self._score, lost=lost, mask=mask)

    def learn(self, look: "CloseLook") -> None:
        """From the look at a trusted answer."""
        self._looks_since_update += 1
        if self._looks_since_update >= _UPDATE_INTERVAL and look.presence_logit > 0 and look.overlap > _UPDATE_ABOVE:
            self._looks_since_update = 0
            self._recent = self._recent.mix(look.reference, _UPDATE_RATE)
            self._known = self._recent.mix(self._given, _GIVEN_SHARE)

    def believe(self, frame: Frame, box: Floats, mask: Mask | None, share: float) -> None:
        """Learn from a correction."""
        reference = self._refiner.reference(frame, box, mask, self._size)
        self._given, self._recent = self._given.mix(reference, share), self._recent.mix(reference, share)
        self._known = self._recent.mix(self._given, _GIVEN_SHARE)
        self._score, self._offset = 1.0, np.zeros(4)

    def mask_at(self, frame: Frame, box: Floats) -> Mask:
        """Of a target whose box is known to be right. If the refiner sees nothing there, it is the whole box."""
        [look] = self._refiner.look(frame, [(box, self._known)], self._size)
        mask = self._mask_of(look, box, frame)
        return masks.filled(box, frame.size) if mask is None else mask

    @staticmethod
    def _mask_of(look: "CloseLook", box: Floats, frame: Frame) -> Mask | None:
        mask = look.mask(boxes.from_centre(boxes.centre(box), _MASK_REACH * box[2:]), frame.size)
        return mask if mask.any() else None


def _path_box(look: "CloseLook") -> Floats:
    tolerance = np.minimum(_TOLERANCE_PER_SPREAD * look.spreads, _MOST_TOLERANCE) * look.rough[_SIDES]
    return look._replace(moves=look.moves - look.moves.clip(-tolerance, tolerance)).box(_trust(look))


def _trust(look: "CloseLook") -> Floats:
    """Per edge, the share of its move that is made."""
    return np.asarray(math.sqrt(look.chance()) / (1 + (look.spreads / _HALF_TRUSTED_SPREAD) ** 4))
