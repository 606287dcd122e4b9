"""SiamFC's embedding and its cross-correlation."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sotkit.features.backbone import FINE_STRIDE, Levels
from sotkit.features.layers import mix_blocks, project, unit_length, upsample
from sotkit.features.pooling import roi_pool

KERNEL_CELLS = 11
_CHANNELS = 48


class SiamFCHead(nn.Module):
    """`forward` embeds template and search crops alike."""

    def __init__(self, channels: Levels) -> None:
        super().__init__()
        self.from_fine = project(channels.fine, _CHANNELS)
        self.from_coarse = project(channels.coarse, _CHANNELS)
        self.tower = nn.Sequential(*mix_blocks(_CHANNELS, 2), project(_CHANNELS, _CHANNELS))
        self.log_gain = nn.Parameter(torch.tensor(2.7))
        self.threshold = nn.Parameter(torch.tensor(0.5))

    def forward(self, fine: Tensor, coarse: Tensor) -> Tensor:
        """The embedding, at stride 8, that is cross-correlated with the template's."""
        return unit_length(self.tower(self.from_fine(fine) + upsample(self.from_coarse(coarse))).float())

    def template(self, embedding: Tensor, boxes: Tensor) -> tuple[Tensor, Tensor]:
        """The maps from which `pyramid` cuts its kernels, and the targets' boxes on them."""
        return embedding, boxes

    def logits(self, cosines: Tensor) -> Tensor:
        return (cosines - self.threshold) * self.log_gain.exp()


def pyramid(template: Tensor, boxes: Tensor, sizes: Tensor, factors: Tensor) -> Tensor:
    """Kernels, (n, k, c, cells, cells), that show each target as it would look at `sizes` times `factors`.

    `template` is the embedding of crops with targets at `boxes`; `sizes` is (n, 2) and `factors` (n, k, 2).
    Scaling the template, not the search crop, lets one backbone pass serve the whole pyramid.
    """
    extent = KERNEL_CELLS * FINE_STRIDE * (boxes[:, 2:] / sizes)[:, None] / factors
    centres = (boxes[:, :2] + boxes[:, 2:] / 2)[:, None]
    kernels = unit_length(
        roi_pool(template, torch.cat([centres - extent / 2, extent], dim=2), KERNEL_CELLS, FINE_STRIDE), dim=2
    )
    # The target and a margin count. The taper is the same at every level, so that it favours none.
    offsets = (torch.arange(KERNEL_CELLS, device=sizes.device) - KERNEL_CELLS // 2) * FINE_STRIDE
    profile = F.normalize(torch.exp(-((offsets / (0.6 * sizes[..., None] + 4)) ** 4)), p=1, dim=2)
    return kernels * (profile[:, 1, :, None] * profile[:, 0, None, :])[:, None, None]


def cross_correlate(kernels: Tensor, search: Tensor) -> Tensor:
    """Slide each sample's kernels over its search embedding: (n, k, h, w) mean cosines.

    It is a grouped convolution, written as a matrix product and a sum of shifts, which is several times faster.
    """
    count, levels = kernels.shape[:2]
    taps = kernels.flip(3, 4).flatten(3).transpose(2, 3).flatten(1, 2)
    products = (taps @ search.flatten(2)).view(count, levels * KERNEL_CELLS**2, -1)
    return F.fold(products, (search.shape[2], search.shape[3]), KERNEL_CELLS, padding=KERNEL_CELLS // 2)
