"""FCT: a detector that is guided by a template, with a last layer that is learned per sequence."""

from collections.abc import Sequence
from typing import NamedTuple, cast

import cv2
import numpy as np
from pydantic import Field
from torch import Tensor

from sotkit.core import boxes
from sotkit.core.boxes import Floats
from sotkit.core.frames import Frame
from sotkit.features.extractor import View
from sotkit.features.runtime import Runner
from sotkit.methods import ridge
from sotkit.methods.base import Evidence, NetworkSettings, NetworkTracker
from sotkit.methods.fct.network import FCTHead
from sotkit.methods.fct.template import RunningTemplate
from sotkit.methods.first_frame import first_samples
from sotkit.tracking import damping, score_maps
from sotkit.tracking.expert import Correction, Estimate, Expert, Query
from sotkit.tracking.score_maps import Map
from sotkit.tracking.settings import RelocationSettings

_FIRST_SAMPLES = 12
_SURE_SCORE = 0.7  # from this score on, the size follows at the full `size_rate`
_WILD = 10  # in crop sizes; no corner comes near this


class FCTSettings(NetworkSettings, RelocationSettings, frozen=True):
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


class _Maps(NamedTuple):
    """The outputs of `FCTHead.search` for one view."""

    cells: Map
    online: Map
    embedding: Tensor


class _Batch:
    """What `prepare` has computed on one frame, by expert and searched box."""

    def __init__(self, frame: Frame) -> None:
        self.maps: dict[tuple[Expert, bytes], _Maps] = {}


class FCT(NetworkTracker):
    settings_class = FCTSettings
    settings: FCTSettings
    head: Runner[FCTHead]

    def load_networks(self) -> None:
        super().load_networks()
        self.head = self.load(FCTHead)
        self._samples = Runner(ridge.SAMPLES, self.backend.light)

    def start(self, frame: Frame, box: Floats, rng: np.random.Generator) -> None:
        settings, view = self.settings, self.features.view(frame, box)
        self._template = RunningTemplate(self.head, view, box, settings.template_rate, settings.first_template_share)
        self._rng, self._frames_since_update = rng, 0
        learning = settings.filter_rate, settings.first_share, settings.regularisation
        self._filter = ridge.OnlineFilter(self._samples, *self._augmented(frame, view, box), *learning)

    def locate(self, frame: Frame, box: Floats) -> Estimate:
        settings, view = self.settings, self.features.view(frame, box)
        if view.is_blank:
            return Estimate(box, 0.0, lost=True)
        cells, online, embedding = (
            frame.derived(_Batch).maps.get((self, box.tobytes())) or self._maps([(self, view)])[0]
        )
        offline, overlap, corners = cells[0], cells[1], cells[2:]
        if not np.abs(corners).max() < _WILD * settings.crop_size:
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
            rate = settings.size_rate * damping.trust(score, _SURE_SCORE) * float(overlap[row, column])
            size = damping.scaled(box[2:], (mean[2:] - mean[:2]) / box[2:], rate)
            centre = (mean[:2] + mean[2:]) / 2 + view.window.origin
            return Estimate(boxes.from_centre(centre, size), score, evidence=Evidence(view, embedding))

        best = score_maps.peak(ranking * score_maps.motion_prior(len(scores), settings.motion_prior))
        return score_maps.with_others(candidate, scores, best, settings.lost_below)

    def accept(self, frame: Frame, estimate: Estimate) -> None:
        self._frames_since_update += 1
        if estimate.score >= self.settings.update_above and self._frames_since_update >= self.settings.update_interval:
            self._frames_since_update = 0
            self._learn(estimate.evidence, estimate.box)

    def observe(self, frame: Frame, box: Floats) -> None:
        view = self.features.view(frame, box)
        self._learn(Evidence(view, self._maps([(self, view)])[0].embedding), box)

    def believe(self, frame: Frame, given: Correction) -> None:
        view = self.features.view(frame, given.box)
        self._template.believe(self.head, view, given.box, given.share)
        self._filter.believe(self._samples, *self._augmented(frame, view, given.box), given.share)

    def prepare(self, frame: Frame, queries: Sequence[Query]) -> None:
        views = self.features.views(frame, [query.box for query in queries])
        jobs = [(cast(FCT, query.expert), view) for query, view in zip(queries, views, strict=True)]
        for query, maps in zip(queries, self._maps(jobs), strict=True):
            frame.derived(_Batch).maps[query.expert, query.box.tobytes()] = maps

    def _augmented(self, frame: Frame, view: View, box: Floats) -> tuple[Tensor, Tensor]:
        """The embeddings of augmented copies of a view, and the target's box in each."""
        crops, targets = first_samples(view.window, frame, box, _FIRST_SAMPLES, self._rng)
        embeddings = self.head.network.embed(*self.features.of_crops(crops))
        return embeddings, embeddings.new_tensor(targets)

    def _learn(self, evidence: Evidence, box: Floats) -> None:
        self._filter.learn(self._samples, evidence.embedding, evidence.view.tensor(box))
        self._template.learn(self.head, evidence.view, box)

    def _maps(self, jobs: Sequence[tuple["FCT", View]]) -> list[_Maps]:
        """What each tracker finds in its view."""
        calls = [(*view.features, tracker._filter.weights, *tracker._template.current) for tracker, view in jobs]
        outputs = self.head.method("search", light=False).each(calls)
        return [_Maps(cells.cpu().numpy()[0], online.cpu().numpy()[0], rest) for cells, online, rest in outputs]


def _to_fine_cells(coarse: Map) -> Map:
    """Interpolate a stride-16 map to stride 8, where its cell i is cell 2i."""
    size = (2 * coarse.shape[1], 2 * coarse.shape[0])
    matrix = np.array([[2.0, 0, 0], [0, 2.0, 0]])
    return np.asarray(
        cv2.warpAffine(coarse, matrix, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE), np.float32
    )
