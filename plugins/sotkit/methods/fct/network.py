"""FCT's head: shared classification layers, and edge distances guided by the template."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from sotkit.features.backbone import COARSE_CHANNELS, COARSE_STRIDE, FINE_CHANNELS, FINE_STRIDE, Features
from sotkit.features.layers import Pointwise, correlate, downsample, mix_blocks, project, unit_length, upsample
from sotkit.features.pooling import cell_centres, roi_pool, scale_boxes
from sotkit.methods import ridge

EMBEDDING_CHANNELS, MATCH_CHANNELS = 40, 48
FINE_WIDTH, COARSE_WIDTH = 48, 96  # of the towers
_FINE_BINS, _FINE_CONTEXT = 8, 4 / 3
_COARSE_BINS, _COARSE_CONTEXT = 6, 3 / 2
_FINE_KEYS, _COARSE_KEYS = 32, 64
_DISTANCE_UNIT = 32.0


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


class Prediction(NamedTuple):
    target_logits: Tensor  # (n, h, w) at stride 8: is the target's centre here?
    boxes: Tensor  # (n, h, w, 4): corners x1, y1, x2, y2 in the crop
    overlap_logits: Tensor  # (n, h, w): the IoU that each of those boxes expects
    embedding: Tensor  # (n, c, h / 2, w / 2): the input of the per-sequence classification layer


class Findings(NamedTuple):
    cells: Tensor
    response: Tensor
    embedding: Tensor


class FCTHead(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.fine_key = project(FINE_CHANNELS, _FINE_KEYS)
        self.coarse_key = project(COARSE_CHANNELS, _COARSE_KEYS)
        self.fine_match = nn.Sequential(project(_FINE_BINS**2, MATCH_CHANNELS), nn.ReLU())
        self.coarse_match = nn.Sequential(project(_COARSE_BINS**2, MATCH_CHANNELS), nn.ReLU())
        self.coarse_input = project(COARSE_CHANNELS + 2 * MATCH_CHANNELS, COARSE_WIDTH)
        self.aspect = nn.Linear(1, COARSE_WIDTH)
        self.coarse_tower = nn.Sequential(
            *mix_blocks(COARSE_WIDTH, 5), nn.BatchNorm2d(COARSE_WIDTH), Pointwise(COARSE_WIDTH, FINE_WIDTH)
        )
        self.fine_input = project(FINE_CHANNELS + MATCH_CHANNELS, FINE_WIDTH)
        self.fine_tower = nn.Sequential(*mix_blocks(FINE_WIDTH, 3), nn.BatchNorm2d(FINE_WIDTH))
        self.output = nn.Conv2d(FINE_WIDTH, 6, 1)
        self.shared_classifier = nn.Sequential(
            project(COARSE_CHANNELS + FINE_CHANNELS, 64), *mix_blocks(64, 1), project(64, EMBEDDING_CHANNELS)
        )
        nn.init.normal_(self.output.weight, std=0.01)
        self.output.bias = nn.Parameter(torch.tensor([-4.0, 0.0, 0.7, 0.7, 0.7, 0.7]))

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

    def renew(self, fine: Tensor, coarse: Tensor, box: Tensor, shares: Tensor, *known: Tensor) -> tuple[Tensor, ...]:
        """Takes the recent template and the first, three tensors each. Gives the new recent one, and the one to use.

        `shares` are that of `box` in the recent one, and that of the first in the one to use: 1 and 0 at the start.
        """
        recent = Template(*known[:3]).mix(self.template(fine, coarse, box), shares[0])
        return *recent, *recent.mix(Template(*known[3:]), shares[1])

    def embed(self, fine: Tensor, coarse: Tensor) -> Tensor:
        return unit_length(self.shared_classifier(torch.cat([coarse, downsample(fine)], dim=1)).float())

    def forward(self, fine: Tensor, coarse: Tensor, *template: Tensor) -> Prediction:
        output = self.output(self.match(Features(fine, coarse), Template(*template)).fine).float().permute(0, 2, 3, 1)
        steps = cell_centres(output.shape[1], FINE_STRIDE, output.device)
        cells = torch.stack(torch.meshgrid(steps, steps, indexing="xy"), dim=-1)
        distances = output[..., 2:] * _DISTANCE_UNIT
        corners = torch.cat([cells - distances[..., :2], cells + distances[..., 2:]], dim=-1)
        return Prediction(output[..., 0], corners, output[..., 1], self.embed(fine, coarse))

    def search(self, fine: Tensor, coarse: Tensor, online_filter: Tensor, *template: Tensor) -> Findings:
        """`cells` has six maps at stride 8: the chance of the target's centre, the expected IoU, and x1, y1, x2, y2.

        `response` is the score map of `online_filter` on the 3x3 patches of `embedding`, at stride 16.
        """
        logits, corners, overlap_logits, embedding = self.forward(fine, coarse, *template)
        cells = torch.cat([torch.stack([logits, overlap_logits], dim=1).sigmoid(), corners.permute(0, 3, 1, 2)], dim=1)
        return Findings(cells, ridge.respond(embedding, online_filter), embedding)

    def match(self, features: Features, template: Template) -> Features:
        """The features as the template lets them be seen."""
        fine_match = self.fine_match(correlate(self.fine_key(features.fine), template.fine))
        coarse_match = self.coarse_match(correlate(self.coarse_key(features.coarse), template.coarse))
        return self.towers(features, Features(fine_match, coarse_match), template.aspect)

    def towers(self, features: Features, matches: Features, aspect: Tensor) -> Features:
        """The outputs of both towers."""
        context = self.coarse_input(torch.cat([features.coarse, matches.coarse, downsample(matches.fine)], dim=1))
        detail = self.fine_input(torch.cat([features.fine, matches.fine], dim=1))
        context = self.coarse_tower(context + self.aspect(aspect)[:, :, None, None])
        return Features(self.fine_tower(detail + upsample(context)), context)

    def predict_pairs(self, features: Features, boxes: Tensor, partner: Tensor) -> Prediction:
        """Search each crop i for the target of crop `partner[i]`."""
        return self.forward(*features, *(part[partner] for part in self.template(*features, boxes)))
