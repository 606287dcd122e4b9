"""Trains dtnet-max's switch by option-critic, on answers that its experts give only once."""

from collections.abc import Iterator
from itertools import islice, pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from sotkit.core import boxes
from sotkit.core.frames import Frame
from sotkit.core.registry import Entry
from sotkit.data.clips import make_clip
from sotkit.data.odds import ClipOdds
from sotkit.features import networks
from sotkit.methods.dtnet import option_critic
from sotkit.methods.dtnet.network import DecisionModule, lineup_code
from sotkit.methods.dtnet_max.arbiter import TRACKER, OnItsOwn, segmenters_mask
from sotkit.methods.dtnet_max.comparison import STATE_SIZE, Comparison
from sotkit.methods.dtnet_max.settings import MaxSettings
from sotkit.training.recipe import Job, Part, Recipe
from sotkit.training.replay import Replay

_FRAMES, _FRAME_STEP = 16, 2  # a frame of SAM is costly, so they lie further apart
_CLIP_ODDS = ClipOdds(video_weight=4, part=0.4, tiny=0.25)
# The box tracker has learned from these data and seldom fails on them, so some clips are picked for its failure.
_HARD_SHARE, _MOST_TRIES = 1 / 3, 40
_MISSED_BELOW, _LEAST_MISSES = 0.5, 4  # an overlap; frames
_STATE_NOISE = 0.15  # against learning so few clips by heart

_Clip = list[tuple[Frame, boxes.Floats | None]]


class MaxRecipe(Recipe):
    default_steps = 1000
    default_batch = 512
    unused_options = ("workers", "compile")

    def __init__(self, settings: MaxSettings, job: Job) -> None:
        self._settings, self._job, self._experts = settings, job, settings.create_experts()
        self._decide = DecisionModule(2, STATE_SIZE)
        if job.scratch:
            self._decide.lineup.fill_(lineup_code(self._experts))
        else:
            networks.load_into(self._decide, settings.weights).check_lineup(self._experts, settings.weights)
            self.sources = [settings.weights]
        self.networks = nn.ModuleDict({"weights": self._decide}).to(job.device)
        self.optimizers = option_critic.optimizers(self._decide)
        self.parts = {"experts": [Part(e, e.settings(**settings.for_expert(e))) for e in map(Entry, settings.experts)]}
        self._replay = Replay(2 * _FRAMES * settings.recorded_clips)

    def losses(self, step: int, rng: np.random.Generator) -> dict[str, Tensor]:
        if step < self._settings.recorded_clips:
            self._record(step)
        if not self._replay:
            return {}
        states, options, rewards, next_states = self._replay.sample(self._job.batch, rng)
        noise = torch.from_numpy(rng.normal(0, _STATE_NOISE, states.shape)).float()
        states, options, rewards, next_states = (
            part.to(self._job.device) for part in (states + noise, options, rewards, next_states + noise)
        )
        return option_critic.losses(self._decide(states)[0], options, rewards, *self._decide(next_states))

    def _record(self, number: int) -> None:
        """The experts go their own ways, so each frame shows the reward of both options."""
        rng = np.random.default_rng([self._settings.seed, number, 0, 3])
        clips = (self._clip(rng) for _ in range(_MOST_TRIES))
        is_hard = number >= round((1 - _HARD_SHARE) * self._settings.recorded_clips)
        clip = next(filter(self._defeats_box_tracker, clips) if is_hard else clips, None) or self._clip(rng)
        for (state, overlaps), (next_state, _) in pairwise(self._answers(clip)):
            for option in range(2):
                reward = option_critic.reward(overlaps, option)
                self._replay.add(state, torch.tensor(option), torch.tensor(reward), next_state)

    def _clip(self, rng: np.random.Generator) -> _Clip:
        frames = make_clip(self._job.sampler, _FRAMES * _FRAME_STEP, rng, _CLIP_ODDS)
        return list(islice(frames, 0, None, _FRAME_STEP))

    def _defeats_box_tracker(self, clip: _Clip) -> bool:
        (first, box), tracker = clip[0], self._experts[TRACKER]
        assert box is not None
        tracker.init(first, boxes.confine(box, first.size))
        answers = [(tracker.update(frame), truth) for frame, truth in clip[1:]]
        misses = sum(boxes.overlap(found, truth) < _MISSED_BELOW for found, truth in answers if truth is not None)
        return bool(misses >= _LEAST_MISSES)

    def _answers(self, clip: _Clip) -> Iterator[tuple[Tensor, boxes.Floats]]:
        """Per frame that shows the target: the state, and the overlap of each expert's box with the truth."""
        first, box = clip[0]
        assert box is not None
        box = boxes.confine(box, first.size)
        for expert in self._experts:
            expert.init(first, box)
        comparison = Comparison(box, segmenters_mask(self._experts))
        for frame, truth in clip[1:]:
            tracked, segmented = (OnItsOwn(expert).locate(frame, box) for expert in self._experts)
            segmented = comparison.as_marked(segmented)
            state = comparison.state_after(tracked, segmented)[0]
            if truth is not None:
                yield state, boxes.overlap(np.array([tracked.box, segmented.box]), truth)

    def state(self) -> dict[str, Any]:
        return self._replay.state()

    def restore(self, state: dict[str, Any]) -> None:
        self._replay.restore(state)
