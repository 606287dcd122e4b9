"""A stand-in for a slow expert in training: the expert tracks each clip once, and its answers are played back."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from sotkit.core import masks
from sotkit.core.boxes import Floats
from sotkit.core.frames import Frame
from sotkit.core.masks import Mask
from sotkit.core.tracker import Tracker
from sotkit.tracking.expert import Estimate, Query

_LEARNING_INTERVAL = 10  # in use, it answers few frames


class Playback(Tracker):
    def __init__(self, expert: Tracker) -> None:
        super().__init__(expert.settings)
        self._expert, self.can_relocate, self.gives_masks = expert, expert.can_relocate, expert.gives_masks
        self.recordings: dict[int, Tensor] = {}  # per clip, a row per later frame: the box, the score and `lost`

    def cue(self, number: int, clip: Sequence[tuple[Frame, Floats | None]]) -> None:
        """From now on, each `locate` answers the next frame of this clip."""
        if number not in self.recordings:
            self.recordings[number] = self._record(clip)
        self._answers = iter(self.recordings[number].numpy())

    def _record(self, clip: Sequence[tuple[Frame, Floats | None]]) -> Tensor:
        """It looks about the last true box, as it would about another expert's answer."""
        (first, box), expert, rows = clip[0], self._expert, []
        assert box is not None
        expert.init(first, box)
        with expert.running():
            for number, (frame, truth) in enumerate(clip[1:], 1):
                answer = Query(expert, box).run(frame)
                rows.append([*answer.box, answer.score, answer.lost])
                if number % _LEARNING_INTERVAL == 0 and not answer.lost:
                    expert.accept(frame, answer)
                box = box if truth is None else truth
        return torch.from_numpy(np.array(rows, np.float64))

    def start(self, frame: Frame, box: Floats, rng: np.random.Generator) -> None:
        pass

    def start_masked(self, frame: Frame, box: Floats, mask: Mask | None, rng: np.random.Generator) -> Mask:
        return masks.filled(box, frame.size)

    def locate(self, frame: Frame, box: Floats) -> Estimate:
        row = next(self._answers)
        return Estimate(box if row[5] else row[:4], row[4], lost=bool(row[5]))
