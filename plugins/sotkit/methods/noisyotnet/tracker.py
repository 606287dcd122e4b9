"""NoisyOTNet: an actor moves the box and a critic judges it. With its three components off, it is the baseline."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from sotkit.core import boxes
from sotkit.core.boxes import Floats
from sotkit.core.frames import Frame
from sotkit.features.extractor import View
from sotkit.features.runtime import Runner
from sotkit.methods.base import Evidence, NetworkSettings, NetworkTracker
from sotkit.methods.fct.network import FCTHead
from sotkit.methods.fct.template import RunningTemplate
from sotkit.methods.first_frame import first_samples
from sotkit.methods.noisyotnet.adaptation import FIRST_CROPS, Adaptation
from sotkit.methods.noisyotnet.network import ACTION_NOISE, Maps, NoisyOTHead, identity_features
from sotkit.methods.noisyotnet.updates import MeasuredBound, Policy, Schedule, UpperConfidenceBound
from sotkit.tracking import damping
from sotkit.tracking.confidence import Confidence
from sotkit.tracking.controller import Controller
from sotkit.tracking.expert import Correction, Estimate
from sotkit.tracking.settings import RelocationSettings

_SAMPLES_PER_SIDE = 16  # 256 in a region
_REFINED_SAMPLES = 3
_SETTLED = 0.03  # an action this small ends the frame's steps
_TOLERANCE = 0.05  # by how much a step may lower the critic's score and still be accepted
_SURE_SCORE = 0.8  # from this score on, the size follows at the full `size_rate`
_TEMPLATE_SHARES = 0.1, 0.6  # of the latest look among the recent ones, and of the first in all


class NoisyOTSettings(NetworkSettings, RelocationSettings, frozen=True):
    parameter_noise: bool = True  # else the noise is added to the actions
    ucb: bool = True  # else updates follow the fixed schedule
    measured_values: bool = False  # whether the bound's values are what the policies did, or fixed aims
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
    imitation: float = Field(0.5, ge=0, le=1)  # training: the share of the supervised loss that stays on during DDPG


class _Judged(NamedTuple):
    box: Floats  # in the crop
    score: float


class NoisyOTNet(NetworkTracker):
    settings_class = NoisyOTSettings
    settings: NoisyOTSettings
    head: Runner[NoisyOTHead]
    policy: Policy  # the one chosen on the last frame

    def load_networks(self) -> None:
        super().load_networks()
        self.head = self.load(NoisyOTHead)
        self._layers: Runner[FCTHead] = Runner(self.head.network.fct, self.head.backend)
        self._no_noise = torch.zeros_like(self.head.network.actor.output.mu)

    def start(self, frame: Frame, box: Floats, rng: np.random.Generator) -> None:
        settings, view = self.settings, self.features.view(frame, box)
        self._template = RunningTemplate(self._layers, view, box, *_TEMPLATE_SHARES)
        self._rng, self.policy = rng, Policy.NONE
        self._adaptation = Adaptation(*self._augmented(frame, view, box), settings.regularisation, rng)
        bound = MeasuredBound if settings.measured_values else UpperConfidenceBound
        self._policies = bound(settings.exploration) if settings.ucb else Schedule()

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
        """As an expert of DTNet. On its own, `_PolicyController` chooses the policy before any search."""
        self.choose_policy(estimate.score, is_broken=False)
        self.apply_policy(estimate)

    def believe(self, frame: Frame, given: Correction) -> None:
        view = self.features.view(frame, given.box)
        self._template.believe(self._layers, view, given.box, given.share)
        self._adaptation.believe(*self._augmented(frame, view, given.box), given.share)

    def make_controller(self) -> Controller:
        return _PolicyController(self)

    def apply_policy(self, estimate: Estimate) -> None:
        if estimate.score < self.settings.update_above:
            return
        evidence: Evidence = estimate.evidence
        view, identity = evidence
        self._adaptation.remember(identity, view.window.to_crop(estimate.box))
        if self.policy in (Policy.ONLINE, Policy.ONLINE_AND_TARGET):
            self._adaptation.update(target_too=self.policy is Policy.ONLINE_AND_TARGET)
            self._template.learn(self._layers, view, estimate.box)

    def status(self) -> str:
        return self.policy.name.lower().replace("_", " ")

    def choose_policy(self, score: float, is_broken: bool) -> None:
        """Exploration may neither learn from a doubtful frame nor leave a confident track."""
        allowed = [Policy.NONE]
        if self.settings.relocation and is_broken:
            allowed = [Policy.RELOCATE]
        elif score >= self.settings.update_above:
            allowed += [Policy.ONLINE, Policy.ONLINE_AND_TARGET]
        elif self.settings.relocation and score < self.settings.search_below:
            allowed.append(Policy.RELOCATE)
        self.policy = self._policies.choose(score, allowed)

    def _augmented(self, frame: Frame, view: View, box: Floats) -> tuple[Tensor, Floats]:
        """The identity maps of augmented copies of a view, and the target's box in each."""
        crops, targets = first_samples(view.window, frame, box, FIRST_CROPS, self._rng)
        return self._layers.network.embed(*self.features.of_crops(crops)), targets

    def _refine(self, maps: Maps, box: Floats, steps: int) -> _Judged:
        """The actor moves the box until it settles. A step that the critic refuses is tried again with noise."""
        best, refused = _Judged(box, -np.inf), False
        for _ in range(steps):
            moved = self._act(maps, best.box, noisy=refused)
            needed = best.score if refused else best.score - _TOLERANCE
            refused = not moved.score > needed  # a score of NaN is refused too
            if refused:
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
        rate = self.settings.size_rate * damping.trust(judged.score, _SURE_SCORE)
        bias = self.settings.size_bias**self.settings.action_scale
        size = damping.scaled(last_box[2:], found[2:] / last_box[2:] / bias, rate)
        moved = boxes.from_centre(boxes.centre(found), size)
        return Estimate(moved, judged.score, evidence=Evidence(view, maps.identity))


class _PolicyController(Controller):
    """Each frame's policy decides whether to search elsewhere, and what to learn."""

    expert: NoisyOTNet

    def decide_on_search(self, score: float, confidence: Confidence) -> bool:
        self.expert.choose_policy(score, confidence.is_broken)
        return self.expert.policy is Policy.RELOCATE

    def teach(self, frame: Frame, answer: Estimate) -> None:
        self.expert.apply_policy(answer)
