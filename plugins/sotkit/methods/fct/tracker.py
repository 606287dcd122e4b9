"""FCT's tracking loop."""

from dataclasses import replace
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
from sotkit.methods import relocation, score_maps
from sotkit.methods.base import NetworkSettings, NetworkTracker
from sotkit.methods.fct.network import FCTHead, Prediction, Template
from sotkit.methods.ridge import OnlineFilter
from sotkit.methods.score_maps import Map

_FIRST_SAMPLES = 12
_TRUSTED_SIZE_RATE = 0.05  # a lost target is sought at its long-run size, not as it last looked half hidden


class FCTSettings(NetworkSettings, frozen=True):
    online_weight: float = Field(0.7, ge=0, le=1)  # the per-sequence layer's share of the score map
    motion_prior: float = Field(0.6, ge=0, le=1)
    size_penalty: float = Field(0.3, ge=0)
    size_rate: float = Field(0.6, ge=0, le=1)
    update_interval: int = Field(3, ge=1)  # frames between online updates
    update_above: float = Field(0.62, ge=0, le=1)
    filter_rate: float = Field(0.04, ge=0, le=1)
    regularisation: float = Field(0.04, ge=1e-3)
    template_rate: float = Field(0.1, ge=0, le=1)
    first_share: float = Field(0.3, ge=0, le=1)  # of the first frame in the per-sequence layer
    first_template_share: float = Field(0.6, ge=0, le=1)
    lost_below: float = Field(0.35, ge=0, le=1)
    search_below: float = Field(0.55, ge=0, le=1)  # under this score, one more region is searched per frame
    found_above: float = Field(0.58, ge=0, le=1)  # the score that a target found there must reach
    found_lead: float = Field(0.1, ge=0, le=1)  # and by how much it must beat the nearby candidate


class _Evidence(NamedTuple):
    view: View
    embedding: Tensor


class FCT(NetworkTracker):
    settings_class = FCTSettings
    can_relocate = True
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
        self._frames_since_update = self._searches = 0
        self._trusted_size = box[2:]

    def locate(self, frame: Frame, box: Floats) -> Estimate:
        settings = self.settings
        nearby = self._detect(frame, box, settings.motion_prior)
        if nearby.score >= settings.search_below:
            return nearby
        expected = boxes.from_centre(boxes.centre(box), self._trusted_size)
        elsewhere = relocation.sweep(expected, settings.context * boxes.mean_side(expected), frame.size, self._searches)
        self._searches += 1
        found = nearby if elsewhere is None else self._detect(frame, elsewhere, 0)
        # A look-alike must not win on the first bad frame: the lead that is needed shrinks as the doubt lasts.
        lead = settings.found_lead * (1 + 8 / (self._searches + 1))
        return found if found.score >= max(settings.found_above, nearby.score + lead) else nearby

    def accept(self, frame: Frame, estimate: Estimate) -> None:
        settings = self.settings
        self._frames_since_update += 1
        if estimate.score < settings.update_above:
            return
        self._searches = 0
        self._trusted_size = self._trusted_size * (estimate.box[2:] / self._trusted_size) ** _TRUSTED_SIZE_RATE
        if self._frames_since_update < settings.update_interval:
            return
        self._frames_since_update = 0
        evidence: _Evidence = estimate.evidence
        target = evidence.view.tensor(estimate.box)
        self._filter.learn(evidence.embedding, target)
        seen = self.head.network.template(*evidence.view.features, target)
        self._recent = _mix(self._recent, seen, settings.template_rate)
        self._template = _mix(self._recent, self._first, settings.first_template_share)

    def _detect(self, frame: Frame, box: Floats, motion_prior: float) -> Estimate:
        """The best candidate in the search region about `box`."""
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
        size_change = np.abs(np.log(sizes / (box[2:] * view.window.zoom))).sum(axis=-1)
        ranking = scores * np.exp(-settings.size_penalty * size_change)
        row, column = score_maps.peak(ranking * score_maps.motion_prior(len(scores), motion_prior))

        near = score_maps.around(row, column, 1)
        held = Estimate(box, float(scores[near].max()), lost=True, rival=score_maps.rival(scores, row, column))
        if held.score < settings.lost_below:
            return held
        weights = (ranking[near] * overlap[near]) ** 2 + 1e-12
        low, high = (corners[near] * weights[..., None]).sum(axis=(0, 1)).reshape(2, 2) / weights.sum()
        found = view.window.to_frame(boxes.from_centre((low + high) / 2, np.maximum(high - low, 1)))
        rate = settings.size_rate * min(1.0, held.score / 0.7) ** 2 * float(overlap[row, column])
        size = box[2:] * (found[2:] / box[2:]).clip(0.5, 2) ** rate
        moved = boxes.from_centre(boxes.centre(found), size)
        return replace(held, box=moved, lost=False, evidence=_Evidence(view, prediction.embedding))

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
        settings = self.settings
        return OnlineFilter(
            embeddings, target_boxes, settings.filter_rate, settings.first_share, settings.regularisation
        )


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
