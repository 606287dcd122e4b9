"""FCT's head: shared classification layers, and edge distances guided by the template."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from sotkit.features.backbone import FINE_STRIDE, Features, Levels
from sotkit.features.layers import downsample, mix_blocks, project, unit_length
from sotkit.features.matcher import FINE_WIDTH, Matcher, Template
from sotkit.features.pooling import cell_centres
from sotkit.methods import ridge

EMBEDDING_CHANNELS = 40
_DISTANCE_UNIT = 32.0


class Prediction(NamedTuple):
    target_logits: Tensor  # (n, h, w) at stride 8: is the target's centre here?
    boxes: Tensor  # (n, h, w, 4): corners x1, y1, x2, y2 in the crop
    overlap_logits: Tensor  # (n, h, w): the IoU that each of those boxes expects
    embedding: Tensor  # (n, c, h / 2, w / 2): the input of the per-sequence classification layer


class Findings(NamedTuple):
    cells: Tensor
    response: Tensor
    embedding: Tensor


class FCTHead(Matcher):
    def __init__(self, channels: Levels) -> None:
        super().__init__(channels)
        self.output = nn.Conv2d(FINE_WIDTH, 6, 1)
        self.shared_classifier = nn.Sequential(
            project(channels.coarse + channels.fine, 64), *mix_blocks(64, 1), project(64, EMBEDDING_CHANNELS)
        )
        nn.init.normal_(self.output.weight, std=0.01)
        self.output.bias = nn.Parameter(torch.tensor([-4.0, 0.0, 0.7, 0.7, 0.7, 0.7]))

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

    def predict_pairs(self, features: Features, boxes: Tensor, partner: Tensor) -> Prediction:
        """Search each crop i for the target of crop `partner[i]`."""
        return self.forward(*features, *(part[partner] for part in self.template(*features, boxes)))
