"""FCT's tracking loop."""

from typing import NamedTuple

import cv2
import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from sotkit.core import boxes
from sotkit.core.boxes import Floats
from sotkit.core.frames import Frame
from sotkit.core.tracker import Estimate
from sotkit.data.compositing import Pose, render
from sotkit.data.scenes import Subject
from sotkit.features.extractor import View
from sotkit.features.layers import unit_length
from sotkit.features.runtime import Runner
from sotkit.methods import score_maps
from sotkit.methods.base import NetworkSettings, NetworkTracker
from sotkit.methods.fct.network import FCTHead, Prediction, Template
from sotkit.methods.ridge import OnlineFilter
from sotkit.methods.score_maps import Map

_FIRST_SAMPLES = 12


class FCTSettings(NetworkSettings, frozen=True):
    online_weight: float = Field(0.5, ge=0, le=1)  # the per-sequence layer's share of the score map
    motion_prior: float = Field(0.6, ge=0, le=1)
    size_penalty: float = Field(0.3, ge=0)
    size_rate: float = Field(0.6, ge=0, le=1)
    update_interval: int = Field(3, ge=1)  # frames between online updates
    update_above: float = Field(0.35, ge=0, le=1)
    filter_rate: float = Field(0.06, ge=0, le=1)
    template_rate: float = Field(0.15, ge=0, le=1)
    first_share: float = Field(0.3, ge=0, le=1)  # of the first frame in the per-sequence layer
    first_template_share: float = Field(0.6, ge=0, le=1)
    lost_below: float = Field(0.15, ge=0, le=1)


class _Evidence(NamedTuple):
    view: View
    embedding: Tensor
    box: Floats  # as regressed, before its size is smoothed


class FCT(NetworkTracker):
    settings_class = FCTSettings
    settings: FCTSettings
    head: Runner[FCTHead]

    def __init__(self, settings: FCTSettings) -> None:
        super().__init__(settings)
        self.head = self.load(FCTHead)
        self.warm_up()

    def start(self, frame: Frame, box: Floats, rng: np.random.Generator) -> None:
        view = self.features.view(frame, box)
        self._first = self._recent = self._template = self.head.network.template(*view.features, view.tensor(box))
        self._filter = self._fit_first_frame(Subject.from_box(frame, box), view, rng)
        self._frames_since_update = 0

    def locate(self, frame: Frame, box: Floats) -> Estimate:
        settings, view = self.settings, self.features.view(frame, box)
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
        scores = (1 - settings.online_weight) * offline + settings.online_weight * _to_fine_cells(online).clip(0, 1)
        sizes = np.maximum(corners[..., 2:] - corners[..., :2], 1)
        size_change = np.abs(np.log(sizes / (box[2:] * view.window.zoom))).sum(axis=-1)
        ranking = scores * np.exp(-settings.size_penalty * size_change)
        row, column = score_maps.peak(ranking * score_maps.motion_prior(len(scores), settings.motion_prior))

        near = score_maps.around(row, column, 1)
        score, rival = float(scores[near].max()), score_maps.rival(scores, row, column)
        if score < settings.lost_below:
            return Estimate(box, score, lost=True, rival=rival)
        weights = (ranking[near] * overlap[near]) ** 2 + 1e-12
        low, high = (corners[near] * weights[..., None]).sum(axis=(0, 1)).reshape(2, 2) / weights.sum()
        found = view.window.to_frame(boxes.from_centre((low + high) / 2, np.maximum(high - low, 1)))
        rate = settings.size_rate * min(1.0, score / 0.6) * float(overlap[row, column])
        size = box[2:] * (found[2:] / box[2:]).clip(0.5, 2) ** rate
        evidence = _Evidence(view, prediction.embedding, found)
        return Estimate(boxes.from_centre(boxes.centre(found), size), score, rival=rival, evidence=evidence)

    def accept(self, frame: Frame, estimate: Estimate) -> None:
        settings = self.settings
        self._frames_since_update += 1
        if self._frames_since_update < settings.update_interval or estimate.score < settings.update_above:
            return
        self._frames_since_update = 0
        evidence: _Evidence = estimate.evidence
        view, embedding, found = evidence
        self._filter.learn(embedding, view.tensor(found))
        seen = self.head.network.template(*view.features, view.tensor(found))
        self._recent = _mix(self._recent, seen, settings.template_rate)
        self._template = _mix(self._recent, self._first, settings.first_template_share)

    def _fit_first_frame(self, subject: Subject, view: View, rng: np.random.Generator) -> OnlineFilter:
        size, side = view.window.size, boxes.mean_side(view.window.to_crop(subject.box))
        crops, targets = [], []
        for index in range(_FIRST_SAMPLES):
            pose = Pose(
                centre=size / 2 + rng.uniform(-0.15, 0.15, 2) * size,
                side=side * np.exp(rng.normal(0, 0.08)),
                angle=rng.normal(0, 0.15),
                mirrored=index % 4 == 1,
            )
            picture, outline = render(subject, pose, (size, size))
            crops.append(cv2.GaussianBlur(picture, (0, 0), 1.5) if index % 4 == 2 else picture)
            targets.append(boxes.enclose(outline))
        embeddings = self.head.network.embed(*self.features.of_crops(np.stack(crops)))
        target_boxes = torch.tensor(np.array(targets), dtype=torch.float32, device=embeddings.device)
        return OnlineFilter(embeddings, target_boxes, self.settings.filter_rate, self.settings.first_share)


def _to_fine_cells(coarse: Map) -> Map:
    """Interpolate a stride-16 map to stride 8, where its cell i is cell 2i."""
    size = (2 * coarse.shape[1], 2 * coarse.shape[0])
    matrix = np.array([[2.0, 0, 0], [0, 2.0, 0]])
    return np.asarray(
        cv2.warpAffine(coarse, matrix, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE), np.float32
    )


def _mix(a: Template, b: Template, share_of_b: float) -> Template:
    fine, coarse, aspect = (torch.lerp(x, y, share_of_b) for x, y in zip(a, b, strict=True))
    return Template(unit_length(fine, dim=2), unit_length(coarse, dim=2), aspect)
