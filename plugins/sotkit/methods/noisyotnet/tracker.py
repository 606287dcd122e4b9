"""NoisyOTNet's tracking loop. With its three components off, it is the paper's baseline."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from sotkit.core import boxes
from sotkit.core.boxes import Floats
from sotkit.core.frames import Frame
from sotkit.core.tracker import Estimate
from sotkit.features.extractor import View
from sotkit.features.runtime import Runner
from sotkit.methods.base import Evidence
from sotkit.methods.fct.template import RunningTemplate
from sotkit.methods.first_frame import first_samples
from sotkit.methods.noisyotnet.adaptation import FIRST_CROPS, Adaptation
from sotkit.methods.noisyotnet.network import ACTION_NOISE, Maps, NoisyOTHead, identity_features
from sotkit.methods.noisyotnet.updates import Policy, Schedule, UpperConfidenceBound
from sotkit.methods.search.settings import SearchSettings
from sotkit.methods.search.tracker import PursuingTracker

_SAMPLES_PER_SIDE = 16  # 256 in a region
_REFINED_SAMPLES = 3
_SETTLED = 0.03  # an action this small ends the frame's steps
_TOLERANCE = 0.05  # by how much a step may lower the critic's score and still be accepted
_TEMPLATE_SHARES = 0.1, 0.6  # of the latest look among the recent ones, and of the first in all


class NoisyOTSettings(SearchSettings, frozen=True):
    parameter_noise: bool = True  # else the noise is added to the actions
    ucb: bool = True  # else updates follow the fixed schedule
    follow_above: float = Field(0.3, ge=0, le=1)
    lost_below: float = Field(0.4, ge=0, le=1)
    sudden_drop: float = Field(0.8, ge=0, le=1)
    update_above: float = Field(0.68, ge=0, le=1)
    search_below: float = Field(0.62, ge=0, le=1)
    found_above: float = Field(0.7, ge=0, le=1)
    size_bias: float = Field(1.015, ge=0.5, le=2)  # by which the actor oversizes boxes
    max_steps: int = Field(5, ge=1, le=20)
    action_scale: float = Field(1.0, ge=0, le=1)  # 0 silences the actor
    online_weight: float = Field(0.6, ge=0, le=1)  # the adapted weights' share of the critic's score
    regularisation: float = Field(3e-4, gt=0)
    exploration: float = Field(0.12, ge=0)  # c of Eq. 11
    size_rate: float = Field(0.5, ge=0, le=1)
    reward_above: float = Field(0.7, gt=0, lt=1)  # training: the IoU that earns +1
    warm_start: float = Field(0.55, ge=0, le=1)  # training: the share of the steps that come before DDPG


class _Judged(NamedTuple):
    box: Floats  # in the crop
    score: float


class NoisyOTNet(PursuingTracker):
    settings_class = NoisyOTSettings
    settings: NoisyOTSettings
    head: Runner[NoisyOTHead]
    policy: Policy  # the one chosen on the last frame

    def __init__(self, settings: NoisyOTSettings) -> None:
        super().__init__(settings)
        self.head = self.load(NoisyOTHead)
        self._no_noise = torch.zeros_like(self.head.network.actor.output.mu)
        self.warm_up()

    def start(self, frame: Frame, box: Floats, rng: np.random.Generator) -> None:
        settings, layers, view = self.settings, self.head.network.fct, self.features.view(frame, box)
        self._template = RunningTemplate(Runner(layers, self.head.backend), view, box, *_TEMPLATE_SHARES)
        crops, targets = first_samples(view.window, frame, box, FIRST_CROPS, rng)
        embeddings = layers.embed(*self.features.of_crops(crops))
        self._adaptation = Adaptation(embeddings, targets, settings.regularisation, rng)
        self._policies = UpperConfidenceBound(settings.exploration) if settings.ucb else Schedule()
        self._rng = rng
        super().start(frame, box, rng)
        self.policy, self._has_chosen = Policy.NONE, False

    def locate(self, frame: Frame, box: Floats) -> Estimate:
        view = self.features.view(frame, box)
        if view.is_blank:
            return Estimate(box, 0.0, lost=True)
        maps, start = Maps(*self.head(*view.features, *self._template.current)), view.window.to_crop(box)
        found = [self._refine(maps, start, self.settings.max_steps)]
        if self.settings.relocation and found[0].score < self.settings.search_below:
            found += [self._refine(maps, sample, 2) for sample in self._best_samples(maps, start[2:])]
        nearby, *others = (self._estimate(view, maps, box, judged) for judged in found)
        return replace(nearby, others=others)

    def accept(self, frame: Frame, estimate: Estimate) -> None:
        if not self._has_chosen:  # it is an expert of DTNet
            self._choose_policy(estimate.score)
        self._has_chosen = False
        if estimate.score < self.settings.update_above:
            return
        evidence: Evidence = estimate.evidence
        view, identity = evidence
        self._adaptation.remember(identity, view.window.to_crop(estimate.box))
        if self.policy in (Policy.ONLINE, Policy.ONLINE_AND_TARGET):
            self._adaptation.update(target_too=self.policy is Policy.ONLINE_AND_TARGET)
            self._template.learn(view, estimate.box)

    def status(self) -> str:
        return self.policy.name.lower().replace("_", " ")

    def _conclude(self, frame: Frame, nearby: Estimate) -> Estimate:
        self._choose_policy(nearby.score)
        answer = self._pursuit.conclude(frame, nearby, self, may_search=self.policy is Policy.RELOCATE)
        self._has_chosen = not (answer.lost or answer.provisional)
        return answer

    def _choose_policy(self, score: float) -> None:
        """Exploration may neither learn from a doubtful frame nor leave a confident track."""
        allowed = [Policy.NONE]
        if self.settings.relocation and self._pursuit.confidence.is_broken:
            allowed = [Policy.RELOCATE]
        elif score >= self.settings.update_above:
            allowed += [Policy.ONLINE, Policy.ONLINE_AND_TARGET]
        elif self.settings.relocation and score < self.settings.search_below:
            allowed.append(Policy.RELOCATE)
        self.policy = self._policies.choose(score, allowed)

    def _refine(self, maps: Maps, box: Floats, steps: int) -> _Judged:
        """The actor moves the box until it settles. A step that the critic refuses is tried again with noise."""
        best, refused = _Judged(box, -np.inf), False
        for _ in range(steps):
            moved = self._act(maps, best.box, noisy=refused)
            if refused := not moved.score > best.score - _TOLERANCE * (not refused):
                continue
            change, best = np.abs(moved.box - best.box).max() / boxes.mean_side(best.box), moved
            if change < _SETTLED:
                break
        return best

    def _act(self, maps: Maps, box: Floats, noisy: bool) -> _Judged:
        epsilon, offset = self._no_noise, np.zeros(4)
        if noisy and self.settings.parameter_noise:
            epsilon = epsilon.new_tensor(self._rng.standard_normal(epsilon.shape))
        elif noisy:
            offset = self._rng.normal(0, ACTION_NOISE, 4)
        rows = np.array([box, offset, [self.settings.action_scale] * 4])
        start, offsets, scales = epsilon.new_tensor(rows[:, None, None])
        moved, chance, identity = self.head.method("step")(*maps, start, epsilon, offsets, scales)
        return _Judged(moved[0, 0].cpu().numpy().astype(np.float64), float(self._score(chance, identity)))

    def _best_samples(self, maps: Maps, size: Floats) -> list[Floats]:
        """Of a grid of boxes over the region, those that the critic likes best, well apart."""
        steps = (np.arange(_SAMPLES_PER_SIDE) + 0.5) / _SAMPLES_PER_SIDE * self.settings.crop_size
        centres = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
        samples = boxes.from_centre(centres, np.broadcast_to(size, centres.shape))
        placed = maps.critic.new_tensor(samples[None])
        chances = self.head.network.critic.chance(maps.critic, placed)
        scores = self._score(chances, identity_features(maps.identity, placed))[0].cpu().numpy()
        chosen = []
        for _ in range(_REFINED_SAMPLES):
            chosen.append(samples[scores.argmax()])
            scores[boxes.overlap(samples, chosen[-1]) > 0.1] = -np.inf
            if not scores.max() > self.settings.lost_below / 2:
                break
        return chosen

    def _score(self, chance: Tensor, identity: Tensor) -> Tensor:
        return chance.lerp((identity @ self._adaptation.weights)[..., 0].clamp(0, 1), self.settings.online_weight)

    def _estimate(self, view: View, maps: Maps, last_box: Floats, judged: _Judged) -> Estimate:
        if not judged.score >= self.settings.candidate_floor:
            return Estimate(last_box, max(judged.score, 0), lost=True)
        found = view.window.to_frame(judged.box)
        rate = self.settings.size_rate * min(1.0, judged.score / 0.8) ** 2
        bias = self.settings.size_bias**self.settings.action_scale
        size = last_box[2:] * (found[2:] / last_box[2:] / bias).clip(0.5, 2) ** rate
        moved = boxes.from_centre(boxes.centre(found), size)
        return Estimate(moved, judged.score, evidence=Evidence(view, maps.identity))
