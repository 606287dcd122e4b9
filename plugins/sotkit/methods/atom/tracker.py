"""ATOM: an online classifier finds the target, and ascent on a predicted IoU fits the box."""

import math
from dataclasses import replace

import numpy as np
from pydantic import Field
from torch import Tensor

from sotkit.core import boxes
from sotkit.core.boxes import Floats
from sotkit.core.frames import Frame
from sotkit.features.backbone import COARSE_STRIDE
from sotkit.features.runtime import Runner
from sotkit.methods.atom import authors
from sotkit.methods.atom.classifier import CELL_SHIFT, OnlineClassifier, Regularisation
from sotkit.methods.atom.network import ATOMHead, box_ascent
from sotkit.methods.base import CheckpointSettings, Evidence, NetworkTracker, blended
from sotkit.methods.first_frame import first_samples
from sotkit.tracking import damping, score_maps
from sotkit.tracking.expert import Correction, Estimate
from sotkit.tracking.settings import RelocationSettings

_AVERAGED_BOXES = 3
_JITTER = np.array([0.04, 0.04, 0.12, 0.12])  # of the proposals' centres and log sizes
_SURE_SCORE = 0.6  # from this score on, the size follows at the full `size_rate`
_WILD = 10  # no score or overlap comes near this
_RIVAL_REACH = 2  # cells about the peak that belong to the target


class ATOMSettings(CheckpointSettings, RelocationSettings, frozen=True):
    authors_settings = authors.SETTINGS

    crop_size: int = Field(192, ge=128, le=384, multiple_of=16)
    context: float = Field(4.12, ge=2, le=8)
    first_samples: int = Field(12, ge=1, le=100)
    memory: int = Field(18, ge=1, le=1000)  # later samples
    projected_channels: int = Field(32, ge=1, le=256)
    filter_regularisation: float = Field(0.01, gt=0)
    projection_regularisation: float = Field(1e-2, gt=0)
    learning_rate: float = Field(0.04, gt=0, le=0.4)  # doubled for a hard negative
    update_interval: int = Field(7, ge=1)
    motion_prior: float = Field(0.5, ge=0, le=1)
    follow_above: float = Field(0.17, ge=0, le=1)
    lost_below: float = Field(0.25, ge=0, le=1)
    update_above: float = Field(0.42, ge=0, le=1)
    search_below: float = Field(0.38, ge=0, le=1)
    found_above: float = Field(0.48, ge=0, le=1)
    hard_negative_above: float = Field(0.5, ge=0)  # a second peak's share of the first
    uncertain_above: float = Field(0.8, ge=0)
    proposals: int = Field(1, ge=1, le=100)
    ascent_steps: int = Field(5, ge=0, le=20)
    step_length: float = Field(0.06, gt=0, le=1)
    step_decay: float = Field(0.6, gt=0, le=1)  # steps of one length would jump to and fro across the peak
    size_bias: float = Field(1.01, ge=0.5, le=2)  # by which the IoU network, when unsure, oversizes boxes
    size_rate: float = Field(0.85, ge=0, le=1)

    @property
    def step_lengths(self) -> tuple[float, ...]:
        return tuple(self.step_length * self.step_decay**step for step in range(self.ascent_steps))


class ATOM(NetworkTracker):
    settings_class = ATOMSettings
    settings: ATOMSettings
    head: Runner[ATOMHead] | Runner[authors.AuthorsATOM]

    def load_networks(self) -> None:
        super().load_networks()
        if self.settings.has_authors_checkpoint:
            self.head = self.load_checkpoint(authors.AuthorsATOM, "net")
            self.features.use_backbone(self.head.network.feature_extractor)
        else:
            self.head = self.load(ATOMHead)
        self._ascend = Runner(
            box_ascent(self.head.network.bb_regressor, self.settings.step_lengths), self.head.backend.light
        )

    def start(self, frame: Frame, box: Floats, rng: np.random.Generator) -> None:
        settings, network, view = self.settings, self.head.network, self.features.view(frame, box)
        self._reference = self.head.once("reference", *view.features, view.tensor(box))
        crops, targets = first_samples(view.window, frame, box, settings.first_samples, rng)
        samples = network.embed(*self.features.of_crops(crops))
        regularisation = Regularisation(settings.filter_regularisation, settings.projection_regularisation)
        self._classifier = OnlineClassifier(
            samples, samples.new_tensor(targets), settings.projected_channels, settings.memory, regularisation, rng
        )
        self._rng, self._frames_since_refit = rng, 0

    def locate(self, frame: Frame, box: Floats) -> Estimate:
        settings, view = self.settings, self.features.view(frame, box)
        if view.is_blank:
            return Estimate(box, 0.0, lost=True)
        embedding, *maps = self.head(*view.features, *self._reference)
        scores = self._classifier.respond(embedding).cpu().numpy().clip(0)
        if not scores.max() < _WILD:
            return Estimate(box, 0.0, lost=True)
        prior = score_maps.motion_prior(len(scores), settings.motion_prior)
        best = score_maps.peak(scores * prior)

        def candidate(row: int, column: int, fitted: bool) -> Estimate:
            score, rival = float(scores[row, column]), score_maps.rival(scores, row, column, _RIVAL_REACH)
            if not score >= settings.candidate_floor:
                return Estimate(box, score, lost=True, rival=rival)
            centre = score_maps.summit(scores, row, column) * COARSE_STRIDE + 0.5 - CELL_SHIFT
            found, size = boxes.from_centre(centre, box[2:] * view.window.zoom), box[2:]
            if fitted:
                found = self._fit_box(maps, found)
                rate = settings.size_rate * damping.trust(score, _SURE_SCORE)
                size = size * (found[2:] / view.window.zoom / size / settings.size_bias) ** rate
            moved = boxes.from_centre(boxes.centre(view.window.to_frame(found)), size)
            return Estimate(moved, score, rival=rival, evidence=Evidence(view, embedding))

        others = score_maps.other_peaks(scores, *best, settings.lost_below)
        return replace(candidate(*best, True), others=[candidate(*peak, False) for peak in others])

    def accept(self, frame: Frame, estimate: Estimate) -> None:
        settings = self.settings
        self._frames_since_refit += 1
        # With two high peaks, either may be the target.
        if estimate.score < settings.update_above or estimate.rival > settings.uncertain_above:
            return
        hard_negative = estimate.rival > settings.hard_negative_above
        evidence: Evidence = estimate.evidence
        rate = settings.learning_rate * (2 if hard_negative else 1)
        self._classifier.remember(evidence.embedding, evidence.view.tensor(estimate.box), rate)
        if hard_negative or self._frames_since_refit >= settings.update_interval:
            self._classifier.refit()
            self._frames_since_refit = 0

    def believe(self, frame: Frame, given: Correction) -> None:
        view = self.features.view(frame, given.box)
        seen = self.head.once("reference", *view.features, view.tensor(given.box))
        self._reference = blended(self._reference, seen, given.share)
        count = math.ceil(given.share * self.settings.first_samples)
        crops, targets = first_samples(view.window, frame, given.box, count, self._rng)
        samples = self.head.network.embed(*self.features.of_crops(crops))
        self._classifier.believe(samples, samples.new_tensor(targets), given.share)

    def _fit_box(self, maps: list[Tensor], box: Floats) -> Floats:
        """Ascend from the last size at the classifier's peak and from jittered copies; average the best."""
        noise = self._rng.normal(0, _JITTER, (self.settings.proposals, 4))
        noise[0] = 0
        proposals = boxes.from_centre(boxes.centre(box) + noise[:, :2] * box[2:], box[2:] * np.exp(noise[:, 2:]))
        moved, overlaps = (part[0].cpu().numpy() for part in self._ascend(*maps, maps[0].new_tensor(proposals[None])))
        if not (np.abs(overlaps).max() < _WILD and np.isfinite(maps[0].sum().item())):
            return box
        return np.asarray(moved[overlaps.argsort()[-_AVERAGED_BOXES:]].mean(axis=0), np.float64)
