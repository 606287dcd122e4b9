"""The layers that compare a crop with a template, which FCT's head and the refiner are both built on."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from sotkit.features.backbone import COARSE_STRIDE, FINE_STRIDE, Features, Levels
from sotkit.features.layers import Pointwise, correlate, downsample, mix_blocks, project, unit_length, upsample
from sotkit.features.pooling import roi_pool, scale_boxes

MATCH_CHANNELS = 48
FINE_WIDTH, COARSE_WIDTH = 48, 96  # of the towers
_FINE_BINS, _FINE_CONTEXT = 8, 4 / 3
_COARSE_BINS, _COARSE_CONTEXT = 6, 3 / 2
_FINE_KEYS, _COARSE_KEYS = 32, 64


class Template(NamedTuple):
    fine: Tensor  # (n, bins * bins, channels)
    coarse: Tensor
    aspect: Tensor  # (n, 1): log(w / h)

    @classmethod
    def empty(cls, device: torch.device) -> "Template":
        shapes = (1, _FINE_BINS**2, _FINE_KEYS), (1, _COARSE_BINS**2, _COARSE_KEYS), (1, 1)
        return cls(*(torch.zeros(shape, device=device) for shape in shapes))

    def mix(self, other: "Template", share: Tensor) -> "Template":
        fine, coarse, aspect = (mine + share * (theirs - mine) for mine, theirs in zip(self, other, strict=True))
        return Template(unit_length(fine, dim=2), unit_length(coarse, dim=2), aspect)


class Matcher(nn.Module):
    def __init__(self, channels: Levels) -> None:
        super().__init__()
        self.fine_key = project(channels.fine, _FINE_KEYS)
        self.coarse_key = project(channels.coarse, _COARSE_KEYS)
        self.fine_match = nn.Sequential(project(_FINE_BINS**2, MATCH_CHANNELS), nn.ReLU())
        self.coarse_match = nn.Sequential(project(_COARSE_BINS**2, MATCH_CHANNELS), nn.ReLU())
        self.coarse_input = project(channels.coarse + 2 * MATCH_CHANNELS, COARSE_WIDTH)
        self.aspect = nn.Linear(1, COARSE_WIDTH)
        self.coarse_tower = nn.Sequential(
            *mix_blocks(COARSE_WIDTH, 5), nn.BatchNorm2d(COARSE_WIDTH), Pointwise(COARSE_WIDTH, FINE_WIDTH)
        )
        self.fine_input = project(channels.fine + MATCH_CHANNELS, FINE_WIDTH)
        self.fine_tower = nn.Sequential(*mix_blocks(FINE_WIDTH, 3), nn.BatchNorm2d(FINE_WIDTH))

    def template(self, fine: Tensor, coarse: Tensor, boxes: Tensor) -> Template:
        """Describe the targets at `boxes`, (n, 4), on a grid that is tied to each box."""

        def pool(keys: Tensor, context: float, bins: int, stride: int) -> Tensor:
            pooled = roi_pool(keys, scale_boxes(boxes, context)[:, None], bins, stride)[:, 0]
            return unit_length(pooled).flatten(2).transpose(1, 2)

        return Template(
            pool(self.fine_key(fine), _FINE_CONTEXT, _FINE_BINS, FINE_STRIDE),
            pool(self.coarse_key(coarse), _COARSE_CONTEXT, _COARSE_BINS, COARSE_STRIDE),
            (boxes[:, 2:3] / boxes[:, 3:4]).log().clamp(-2, 2),
        )

    def match(self, features: Features, template: Template) -> Features:
        """The features as the template lets them be seen."""
        return self.towers(features, self.matches(features, template), template.aspect)

    def matches(self, features: Features, template: Template) -> Features:
        """Which parts of the template each cell resembles."""
        fine_match = self.fine_match(correlate(self.fine_key(features.fine), template.fine))
        coarse_match = self.coarse_match(correlate(self.coarse_key(features.coarse), template.coarse))
        return Features(fine_match, coarse_match)

    def towers(self, features: Features, matches: Features, aspect: Tensor) -> Features:
        """The outputs of both towers."""
        context = self.coarse_input(torch.cat([features.coarse, matches.coarse, downsample(matches.fine)], dim=1))
        detail = self.fine_input(torch.cat([features.fine, matches.fine], dim=1))
        context = self.coarse_tower(context + self.aspect(aspect)[:, :, None, None])
        return Features(self.fine_tower(detail + upsample(context)), context)
