"""The pursuit that most methods share: predict motion, and in doubt look elsewhere and weigh the candidates."""

from collections.abc import Sequence
from dataclasses import replace

from sotkit.core import boxes
from sotkit.core.boxes import Floats
from sotkit.core.frames import Frame
from sotkit.tracking import damping
from sotkit.tracking.expert import Correction, Estimate
from sotkit.tracking.identity import Identity
from sotkit.tracking.look_alikes import LookAlikes
from sotkit.tracking.motion import Motion
from sotkit.tracking.pursuit import Pursuit
from sotkit.tracking.relocation import Relocation
from sotkit.tracking.settings import PursuitSettings, RelocationSettings
from sotkit.tracking.turn import Turn

_STEADY_SCORE = 0.6  # from this score on, an answer fully corrects the velocity
_LOOK_ALIKE_PENALTY = 0.15
_COLOUR_PENALTY = 0.6
_WEAK_SCORE, _SIZE_RETURN = 0.35, 0.1
_FIRST_LEAD = 6  # times `found_lead`, on top of it
_FLOOR_DECAY = 0.97  # per doubtful frame: a poor guess is better than none, and stays flagged as lost
_NEAR, _FAR = 0.7, 4.0  # in mean sides, from the expected place


class RelocatingPursuit(Pursuit):
    """It is lenient while the track is unbroken, because targets change. After a jump or a loss, it wants proof.

    The thresholds are those of the frame's expert. With an expert that has none, it only predicts motion.
    """

    def __init__(self, frame: Frame, box: Floats, settings: PursuitSettings) -> None:
        self._settings, self._identity = settings, Identity(frame, box)
        super().__init__(frame, box)

    def resume(self, frame: Frame, box: Floats) -> None:
        super().resume(frame, box)
        self._motion = Motion(frame) if self._settings.predict_motion else None
        self._look_alikes = LookAlikes()
        self._expected = self._identity.box = box
        self._relocation: Relocation | None = None

    def believe(self, frame: Frame, given: Correction) -> None:
        super().believe(frame, given)
        self._identity.believe(frame, given.box, given.share)

    def expect(self, frame: Frame, turn: Turn) -> None:
        if self._motion:
            self._expected = self._motion.expect(frame, self._expected)
        self._look_alikes.advance(self._motion.camera if self._motion else 0)
        turn.expected = self._expected

    def weigh_nearby(self, frame: Frame, turn: Turn) -> Estimate:
        return self._weigh(frame, turn.nearby, self._is_jump(turn.nearby)) if _thresholds(turn) else turn.nearby

    def other_places(self, frame: Frame, turn: Turn) -> Sequence[Floats]:
        thresholds = _thresholds(turn)
        if not (thresholds and self.confidence.wants_search(turn.candidate.score, thresholds)):
            return ()
        self._relocation = self._relocation or Relocation()
        places = [
            self._relocation.next_place(frame, self._identity, self._expected, thresholds.context)
            for _ in range(self._settings.regions_while_lost if self.confidence.is_lost else 1)
        ]
        return [place for place in places if place is not None]

    def challenger(self, frame: Frame, turn: Turn) -> Estimate | None:
        """The farther a challenger lies, the more it must show."""
        if not (thresholds := _thresholds(turn)):
            return None
        winner, to_beat, doubt = None, turn.candidate.score, self.confidence.doubtful_frames
        for other in turn.alternatives():
            distance = min(boxes.distance(other.box, self._expected) / _FAR, 1)
            # A look-alike must not win on the first bad frame: the lead that is needed shrinks as the doubt lasts.
            lead = thresholds.found_lead * (1 + _FIRST_LEAD / (doubt + 1)) * (1 + distance) / 2
            floor = thresholds.search_below + distance * (thresholds.found_above - thresholds.search_below)
            needed = max(to_beat + lead, floor * _FLOOR_DECAY**doubt, thresholds.lost_below)
            if other.score >= needed and (weighed := self._weigh(frame, other, is_jump=True)).score >= needed:
                winner, to_beat = weighed, weighed.score - lead
        return winner

    def judge(self, frame: Frame, turn: Turn) -> Estimate:
        answer = turn.candidate
        if thresholds := _thresholds(turn):
            answer = self.confidence.judge(answer, thresholds, turn.expert, turn.is_new)
            seen = [other.box for other in (turn.nearby, *turn.alternatives()) if not other.lost]
            self._look_alikes.observe(answer.box, seen, is_sure=self.confidence.is_settled)
        self._extend_path(turn, answer)
        return replace(answer, box=self._last_box)

    def learn(self, frame: Frame, turn: Turn) -> None:
        if self.confidence.is_settled:
            self._identity.learn(frame, turn.candidate.box)
            self._relocation = None

    def _extend_path(self, turn: Turn, answer: Estimate) -> None:
        """The path follows any box that the expert offered, even while the target is judged lost."""
        is_followed = turn.is_new or not turn.nearby.lost
        if self._motion:
            is_step = not self._is_jump(answer) if turn.is_new else is_followed
            score = answer.score if turn.is_new else turn.nearby.score
            self._motion.observe(self._expected, answer.box, damping.trust(score, _STEADY_SCORE) if is_step else 0)
        if is_followed:
            self._last_box = self._expected = answer.box
        if answer.lost and not turn.is_new and turn.nearby.score < _WEAK_SCORE:  # these must not wear the size down
            size = damping.towards(self._expected[2:], self._identity.box[2:], _SIZE_RETURN)
            self._expected = boxes.from_centre(boxes.centre(self._expected), size)

    def _weigh(self, frame: Frame, estimate: Estimate, is_jump: bool) -> Estimate:
        """Lower the score of a known look-alike and, where the track is broken, of a box with other colours."""
        penalty = _LOOK_ALIKE_PENALTY if self._look_alikes.explain(estimate.box, self._expected) else 0
        if not estimate.lost and (is_jump or self.confidence.is_broken):
            penalty += _COLOUR_PENALTY * self._identity.strangeness(frame, estimate.box)
        return replace(estimate, score=max(estimate.score - penalty, 0)) if penalty else estimate

    def _is_jump(self, estimate: Estimate) -> bool:
        return boxes.distance(estimate.box, self._expected) > _NEAR


def _thresholds(turn: Turn) -> RelocationSettings | None:
    settings = turn.expert.settings
    return settings if isinstance(settings, RelocationSettings) and settings.relocation else None
