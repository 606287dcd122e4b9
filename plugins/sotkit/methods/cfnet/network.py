"""CFNet's correlation-filter layer, on SiamFC's embedding."""

import torch
from torch import Tensor, nn

from sotkit.features.backbone import FINE_STRIDE, Levels
from sotkit.features.pooling import roi_pool, scale_boxes
from sotkit.methods.siamfc.network import SiamFCHead

_CELLS, _CONTEXT = 16, 2.6  # the filter's grid, and how many times the box it covers
_LABEL_SIGMA = 0.8  # cells


class CFNetHead(SiamFCHead):
    taper: Tensor
    label_spectrum: Tensor
    grid: Tensor

    def __init__(self, channels: Levels) -> None:
        super().__init__(channels)
        self.log_regularisation = nn.Parameter(torch.tensor(4.0))
        profile = torch.hann_window(_CELLS + 2, periodic=False)[1:-1]
        label = torch.exp(-0.5 * (torch.fft.fftfreq(_CELLS) * _CELLS / _LABEL_SIGMA) ** 2)
        grid = torch.tensor([[0.5 - FINE_STRIDE / 2] * 2 + [_CELLS * FINE_STRIDE] * 2])
        self.register_buffer("taper", profile.outer(profile), persistent=False)
        self.register_buffer("label_spectrum", torch.fft.rfft2(label.outer(label)).real.clone(), persistent=False)
        self.register_buffer("grid", grid, persistent=False)

    def appearance(self, embedding: Tensor, boxes: Tensor) -> Tensor:
        """The targets and their surroundings, on a grid that is tied to each box."""
        return roi_pool(embedding, scale_boxes(boxes, _CONTEXT)[:, None], _CELLS, FINE_STRIDE)[:, 0]

    def solve(self, appearance: Tensor) -> tuple[Tensor, Tensor]:
        """The filters that tell each appearance from its own shifts, and the targets' boxes on them."""
        spectrum = torch.fft.rfft2(appearance * self.taper)
        power = torch.view_as_real(spectrum).square().sum((1, 4))[:, None]
        gain = self.label_spectrum / (power + self.log_regularisation.exp())
        filters = torch.fft.irfft2(spectrum * gain, s=(_CELLS, _CELLS))
        filters = filters * filters.square().sum(1, keepdim=True).mean((2, 3), keepdim=True).add(1e-12).rsqrt()
        return filters, scale_boxes(self.grid, 1 / _CONTEXT).expand(len(filters), -1)

    def template(self, embedding: Tensor, boxes: Tensor) -> tuple[Tensor, Tensor]:
        return self.solve(self.appearance(embedding, boxes))
