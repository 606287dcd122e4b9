"""The loop around a tracker's `locate`: expect, look, and in doubt look elsewhere and weigh the candidates."""

from dataclasses import replace

from sotkit.core import boxes
from sotkit.core.boxes import Floats
from sotkit.core.frames import Frame
from sotkit.core.tracker import Estimate, Tracker
from sotkit.methods.search.confidence import Confidence
from sotkit.methods.search.identity import Identity
from sotkit.methods.search.look_alikes import LookAlikes
from sotkit.methods.search.motion import Motion
from sotkit.methods.search.relocation import Relocation
from sotkit.methods.search.settings import MotionSettings, SearchSettings

_STEADY_SCORE = 0.6  # from this score on, an answer fully corrects the velocity
_LOOK_ALIKE_PENALTY = 0.15
_COLOUR_PENALTY = 0.6
_WEAK_SCORE, _SIZE_RETURN = 0.35, 0.1
_FIRST_LEAD = 6  # times `found_lead`, on top of it
_FLOOR_DECAY = 0.97  # per doubtful frame: a poor guess is better than none, and stays flagged as lost
_NEAR, _FAR = 0.7, 4.0  # in mean sides, from the expected place


class Pursuit:
    """It is lenient while the track is unbroken, because targets change. After a jump or a loss, it wants proof."""

    def __init__(self, frame: Frame, box: Floats, settings: MotionSettings) -> None:
        self._settings, self._identity = settings, Identity(frame, box)
        self.resume(frame, box)

    def resume(self, frame: Frame, box: Floats) -> None:
        """Start a new path at a box that is known to be right."""
        self._motion = Motion(frame) if self._settings.predict_motion else None
        self._look_alikes, self.confidence = LookAlikes(), Confidence()
        self._answer = self._expected = self._identity.box = box
        self._relocation: Relocation | None = None

    def expect(self, frame: Frame) -> Floats:
        """The box about which to look first. Call it before `conclude`."""
        if self not in frame.cache:
            frame.cache[self] = True
            if self._motion:
                self._expected = self._motion.expect(frame, self._expected)
            self._look_alikes.advance(self._motion.camera if self._motion else 0)
        return self._expected.copy()

    def conclude(self, frame: Frame, nearby: Estimate, source: Tracker, may_search: bool = True) -> Estimate:
        """The frame's answer, given what `source` found about the expected box."""
        settings, answer, found, is_followed = source.settings, nearby, None, not nearby.lost
        if isinstance(settings, SearchSettings) and settings.relocation:
            answer, others = self._weigh(frame, nearby, self._is_jump(nearby)), list(nearby.others)
            if may_search and self.confidence.wants_search(answer.score, settings):
                for _ in range(self._settings.regions_while_lost if self.confidence.is_lost else 1):
                    others += self._look_elsewhere(frame, source, settings)
            found = self._challenger(frame, answer, others, settings)
            answer = self.confidence.judge(found or answer, settings, source, is_new=found is not None)
            is_followed = is_followed or found is not None
            seen = [other.box for other in (nearby, *others) if not other.lost]
            self._look_alikes.observe(answer.box, seen, is_sure=self.confidence.is_settled)

        if self.confidence.is_settled and not answer.lost:
            self._identity.learn(frame, answer.box)
            self._relocation = None
        if self._motion:
            is_step = is_followed and not (found and self._is_jump(found))
            trust = is_step * min(1, (found or nearby).score / _STEADY_SCORE) ** 2
            self._motion.observe(self._expected, answer.box, trust)
        if is_followed:
            self._answer = self._expected = answer.box
        if answer.lost and not found and nearby.score < _WEAK_SCORE:  # such answers must not wear the size down
            size = self._expected[2:] * (self._identity.box[2:] / self._expected[2:]) ** _SIZE_RETURN
            self._expected = boxes.from_centre(boxes.centre(self._expected), size)
        return replace(answer, box=self._answer)

    def _look_elsewhere(self, frame: Frame, source: Tracker, settings: SearchSettings) -> list[Estimate]:
        self._relocation = self._relocation or Relocation()
        place = self._relocation.next_place(frame, self._identity, self._expected, settings.context)
        if place is None:
            return []
        best = source.propose(frame, place)
        return [best, *best.others]

    def _challenger(
        self, frame: Frame, holder: Estimate, others: list[Estimate], settings: SearchSettings
    ) -> Estimate | None:
        """The candidate that beats the nearby one, if any. The farther it lies, the more it must show."""
        winner, to_beat, doubt = None, holder.score, self.confidence.doubtful_frames
        for other in others:
            distance = min(boxes.distance(other.box, self._expected) / _FAR, 1)
            # A look-alike must not win on the first bad frame: the lead that is needed shrinks as the doubt lasts.
            lead = settings.found_lead * (1 + _FIRST_LEAD / (doubt + 1)) * (1 + distance) / 2
            floor = settings.search_below + distance * (settings.found_above - settings.search_below)
            needed = max(to_beat + lead, floor * _FLOOR_DECAY**doubt, settings.lost_below)
            if other.score >= needed and (weighed := self._weigh(frame, other, is_jump=True)).score >= needed:
                winner, to_beat = weighed, weighed.score - lead
        return winner

    def _weigh(self, frame: Frame, estimate: Estimate, is_jump: bool) -> Estimate:
        """Lower the score of a known look-alike and, where the track is broken, of a box with other colours."""
        penalty = _LOOK_ALIKE_PENALTY * self._look_alikes.explain(estimate.box, self._expected)
        if not estimate.lost and (is_jump or self.confidence.is_broken):
            penalty += _COLOUR_PENALTY * self._identity.strangeness(frame, estimate.box)
        return replace(estimate, score=max(estimate.score - penalty, 0)) if penalty else estimate

    def _is_jump(self, estimate: Estimate) -> bool:
        return boxes.distance(estimate.box, self._expected) > _NEAR
