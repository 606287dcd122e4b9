"""The pursuit for an expert that finds a lost target by itself, such as SAM 2.1."""

from dataclasses import replace

from sotkit.core import boxes
from sotkit.core.boxes import Floats
from sotkit.core.frames import Frame
from sotkit.tracking import damping
from sotkit.tracking.expert import Estimate
from sotkit.tracking.motion import Motion
from sotkit.tracking.pursuit import Pursuit
from sotkit.tracking.turn import Turn

_SIZE_RATE = 0.3  # the expected size follows slowly, so that one leaking mask does not change it much
_LONG_LOSS = 3  # frames, after which a find counts only once the next frame confirms it


class WideningPursuit(Pursuit):
    """It predicts motion, takes the expert's word on a loss, and tells it how long the loss has lasted."""

    def resume(self, frame: Frame, box: Floats) -> None:
        super().resume(frame, box)
        self._motion, self._expected, self._lost_frames = Motion(frame), box, 0
        self._unconfirmed: Floats | None = None

    def expect(self, frame: Frame, turn: Turn) -> None:
        self._expected = self._motion.expect(frame, self._expected)
        turn.expected, turn.attempt = self._expected, self._lost_frames
        if self._unconfirmed is not None:
            turn.expected, turn.attempt = self._unconfirmed, 0

    def judge(self, frame: Frame, turn: Turn) -> Estimate:
        found = turn.candidate
        self._motion.observe(self._expected, found.box, trust=0 if found.lost or self._lost_frames else found.score)
        is_unconfirmed = not found.lost and self._lost_frames >= _LONG_LOSS and self._unconfirmed is None
        self._unconfirmed = found.box if is_unconfirmed else None
        if found.lost or is_unconfirmed:
            self._lost_frames += 1
            return replace(found, box=found.box if is_unconfirmed else self._last_box, lost=True)
        size = damping.towards(self._expected[2:], found.box[2:], _SIZE_RATE * found.score)
        self._expected, self._lost_frames = boxes.from_centre(boxes.centre(found.box), size), 0
        return super().judge(frame, turn)
