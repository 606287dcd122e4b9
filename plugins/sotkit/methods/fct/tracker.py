"""FCT's tracking loop."""

from dataclasses import replace

import cv2
import numpy as np
from pydantic import Field

from sotkit.core import boxes
from sotkit.core.boxes import Floats
from sotkit.core.frames import Frame
from sotkit.core.tracker import Estimate
from sotkit.features.extractor import View
from sotkit.features.runtime import Runner
from sotkit.methods import score_maps
from sotkit.methods.base import Evidence
from sotkit.methods.fct.network import FCTHead, Prediction, Template
from sotkit.methods.first_frame import first_samples
from sotkit.methods.ridge import OnlineFilter
from sotkit.methods.score_maps import Map
from sotkit.methods.search.settings import SearchSettings
from sotkit.methods.search.tracker import PursuingTracker

_FIRST_SAMPLES = 12


class FCTSettings(SearchSettings, frozen=True):
    online_weight: float = Field(0.7, ge=0, le=1)  # the per-sequence layer's share of the score map
    motion_prior: float = Field(0.6, ge=0, le=1)
    size_penalty: float = Field(0.3, ge=0)
    size_rate: float = Field(0.6, ge=0, le=1)
    update_interval: int = Field(3, ge=1)  # frames between online updates
    filter_rate: float = Field(0.04, ge=0, le=1)
    regularisation: float = Field(0.04, ge=1e-3)
    template_rate: float = Field(0.1, ge=0, le=1)
    first_share: float = Field(0.3, ge=0, le=1)  # of the first frame in the per-sequence layer
    first_template_share: float = Field(0.6, ge=0, le=1)


class FCT(PursuingTracker):
    settings_class = FCTSettings
    settings: FCTSettings
    head: Runner[FCTHead]

    def __init__(self, settings: FCTSettings) -> None:
        super().__init__(settings)
        self.head = self.load(FCTHead)
        self.warm_up()

    def start(self, frame: Frame, box: Floats, rng: np.random.Generator) -> None:
        settings, view = self.settings, self.features.view(frame, box)
        self._first = self._recent = self._template = self._describe(view, box)
        crops, targets = first_samples(view.window, frame, box, _FIRST_SAMPLES, rng)
        embeddings = self.head.network.embed(*self.features.of_crops(crops))
        learning = settings.filter_rate, settings.first_share, settings.regularisation
        self._filter = OnlineFilter(embeddings, embeddings.new_tensor(targets), *learning)
        self._frames_since_update = 0
        super().start(frame, box, rng)

    def locate(self, frame: Frame, box: Floats) -> Estimate:
        settings, view = self.settings, self.features.view(frame, box)
        if view.is_blank:
            return Estimate(box, 0.0, lost=True)
        prediction = Prediction(*self.head(*view.features, *self._template))
        offline, corners, overlap, online = (
            tensor.cpu().numpy()
            for tensor in (
                prediction.target_logits[0].sigmoid(),
                prediction.boxes[0],
                prediction.overlap_logits[0].sigmoid(),
                self._filter.respond(prediction.embedding),
            )
        )
        if not np.abs(corners).max() < 10 * settings.crop_size:
            return Estimate(box, 0.0, lost=True)
        scores = (1 - settings.online_weight) * offline + settings.online_weight * _to_fine_cells(online).clip(0, 1)
        sizes = np.maximum(corners[..., 2:] - corners[..., :2], 1)
        size_change = np.abs(np.log(sizes / (box[2:] * view.window.zoom).astype(np.float32)))
        ranking = scores * np.exp(-settings.size_penalty * (size_change[..., 0] + size_change[..., 1]))

        def candidate(row: int, column: int) -> Estimate:
            near = score_maps.around(row, column, 1)
            if (score := float(scores[near].max())) < settings.candidate_floor:
                return Estimate(box, score, lost=True)
            weights = (ranking[near] * overlap[near]) ** 2 + 1e-12
            low, high = (corners[near] * weights[..., None]).sum(axis=(0, 1)).reshape(2, 2) / weights.sum()
            found = view.window.to_frame(boxes.from_centre((low + high) / 2, np.maximum(high - low, 1)))
            rate = settings.size_rate * min(1.0, score / 0.7) ** 2 * float(overlap[row, column])
            size = box[2:] * (found[2:] / box[2:]).clip(0.5, 2) ** rate
            evidence = Evidence(view, prediction.embedding)
            return Estimate(boxes.from_centre(boxes.centre(found), size), score, evidence=evidence)

        best = score_maps.peak(ranking * score_maps.motion_prior(len(scores), settings.motion_prior))
        others = score_maps.other_peaks(scores, *best, settings.lost_below)
        return replace(
            candidate(*best), rival=score_maps.rival(scores, *best), others=[candidate(*peak) for peak in others]
        )

    def accept(self, frame: Frame, estimate: Estimate) -> None:
        self._frames_since_update += 1
        if estimate.score >= self.settings.update_above and self._frames_since_update >= self.settings.update_interval:
            self._frames_since_update = 0
            view, embedding = estimate.evidence
            self._filter.learn(embedding, view.tensor(estimate.box))
            self._recent = self._recent.mix(self._describe(view, estimate.box), self.settings.template_rate)
            self._template = self._recent.mix(self._first, self.settings.first_template_share)

    def _describe(self, view: View, box: Floats) -> Template:
        return Template(*self.head.method("template")(*view.features, view.tensor(box)))


def _to_fine_cells(coarse: Map) -> Map:
    """Interpolate a stride-16 map to stride 8, where its cell i is cell 2i."""
    size = (2 * coarse.shape[1], 2 * coarse.shape[0])
    matrix = np.array([[2.0, 0, 0], [0, 2.0, 0]])
    return np.asarray(
        cv2.warpAffine(coarse, matrix, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE), np.float32
    )
