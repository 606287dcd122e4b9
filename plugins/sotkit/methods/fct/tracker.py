"""FCT's tracking loop."""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import cv2
import numpy as np
from pydantic import Field
from torch import Tensor

from sotkit.core import boxes
from sotkit.core.boxes import Floats
from sotkit.core.frames import Frame
from sotkit.core.tracker import Estimate, Search
from sotkit.features.extractor import View
from sotkit.features.runtime import Runner
from sotkit.methods import score_maps
from sotkit.methods.base import Evidence
from sotkit.methods.fct.network import FCTHead
from sotkit.methods.fct.template import RunningTemplate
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
    update_interval: int = Field(4, ge=1)  # frames between online updates
    filter_rate: float = Field(0.053, ge=0, le=1)
    regularisation: float = Field(0.04, ge=1e-3)
    template_rate: float = Field(0.13, ge=0, le=1)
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
        self._template = RunningTemplate(self.head, view, box, settings.template_rate, settings.first_template_share)
        crops, targets = first_samples(view.window, frame, box, _FIRST_SAMPLES, rng)
        embeddings = self.head.network.embed(*self.features.of_crops(crops))
        learning = settings.filter_rate, settings.first_share, settings.regularisation
        self._filter = OnlineFilter(self.backend, embeddings, embeddings.new_tensor(targets), *learning)
        self._frames_since_update = 0
        super().start(frame, box, rng)

    def locate(self, frame: Frame, box: Floats) -> Estimate:
        settings, view = self.settings, self.features.view(frame, box)
        if view.is_blank:
            return Estimate(box, 0.0, lost=True)
        [(cells, online, embedding)] = self._maps(frame, [(self, view)])
        offline, overlap, corners = cells[0], cells[1], cells[2:]
        if not np.abs(corners).max() < 10 * settings.crop_size:
            return Estimate(box, 0.0, lost=True)
        scores = offline + settings.online_weight * (_to_fine_cells(online).clip(0, 1) - offline)
        last_size = (box[2:, None, None] * view.window.zoom).astype(np.float32)
        size_change = np.abs(np.log(np.maximum(corners[2:] - corners[:2], 1) / last_size))
        ranking = scores * np.exp(-settings.size_penalty * (size_change[0] + size_change[1]))

        def candidate(row: int, column: int) -> Estimate:
            near = score_maps.around(row, column, 1)
            if (score := float(scores[near].max())) < settings.candidate_floor:
                return Estimate(box, score, lost=True)
            weights = (ranking[near] * overlap[near]).ravel() ** 2 + 1e-12
            mean = (corners[:, *near].reshape(4, -1) @ weights / weights.sum()).astype(np.float64) / view.window.zoom
            rate = settings.size_rate * min(1.0, score / 0.7) ** 2 * float(overlap[row, column])
            size = box[2:] * np.minimum(np.maximum((mean[2:] - mean[:2]) / box[2:], 0.5), 2) ** rate
            centre = (mean[:2] + mean[2:]) / 2 + view.window.origin
            return Estimate(boxes.from_centre(centre, size), score, evidence=Evidence(view, embedding))

        best = score_maps.peak(ranking * score_maps.motion_prior(len(scores), settings.motion_prior))
        others = score_maps.other_peaks(scores, *best, settings.lost_below)
        return replace(
            candidate(*best), rival=score_maps.rival(scores, *best), others=[candidate(*peak) for peak in others]
        )

    def accept(self, frame: Frame, estimate: Estimate) -> None:
        self._frames_since_update += 1
        if estimate.score >= self.settings.update_above and self._frames_since_update >= self.settings.update_interval:
            self._frames_since_update = 0
            self._learn(estimate.evidence, estimate.box)

    def observe(self, frame: Frame, box: Floats) -> None:
        view = self.features.view(frame, box)
        [(_, _, embedding)] = self._maps(frame, [(self, view)])
        self._learn(Evidence(view, embedding), box)

    def prepare(self, frame: Frame, searches: Sequence[Search]) -> None:
        views = self.features.views(frame, [search.box for search in searches])
        self._maps(frame, [(cast(FCT, search.tracker), view) for search, view in zip(searches, views, strict=True)])

    def _learn(self, evidence: Evidence, box: Floats) -> None:
        self._filter.learn(evidence.embedding, evidence.view.tensor(box))
        self._template.learn(evidence.view, box)

    def _maps(self, frame: Frame, jobs: Sequence[tuple["FCT", View]]) -> list[tuple[Map, Map, Tensor]]:
        """What `FCTHead.search` finds for each tracker in its view. It is computed once per frame."""
        keys = [(tracker._filter, id(view)) for tracker, view in jobs]
        if keys[0] not in frame.cache:
            calls = [(*view.features, tracker._filter.weights, *tracker._template.current) for tracker, view in jobs]
            outputs = self.head.method("search", light=False).each(calls)
            for key, (cells, online, embedding) in zip(keys, outputs, strict=True):
                frame.cache[key] = cells.cpu().numpy()[0], online.cpu().numpy()[0], embedding
        return [frame.cache[key] for key in keys]


def _to_fine_cells(coarse: Map) -> Map:
    """Interpolate a stride-16 map to stride 8, where its cell i is cell 2i."""
    size = (2 * coarse.shape[1], 2 * coarse.shape[0])
    matrix = np.array([[2.0, 0, 0], [0, 2.0, 0]])
    return np.asarray(
        cv2.warpAffine(coarse, matrix, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE), np.float32
    )
