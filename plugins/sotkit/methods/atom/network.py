"""ATOM's offline part: the IoU network, and its form on the shared backbone."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import torch
from torch import Tensor, nn

from sotkit.features.backbone import COARSE_STRIDE, FINE_STRIDE, Features, Levels
from sotkit.features.layers import Pointwise, project
from sotkit.features.matcher import FINE_WIDTH, Template
from sotkit.features.pooling import roi_pool, roi_pool_gradient
from sotkit.methods.fct.reuse import FrozenFCT

STRIDES = (FINE_STRIDE, COARSE_STRIDE)


def conv_block(inputs: int, outputs: int, kernel: int = 3, padding: int = 1) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, kernel, padding=padding), nn.BatchNorm2d(outputs), nn.ReLU())


class _PooledLayer(nn.Module):
    """A fully connected layer on the pooled bins of a box."""

    def __init__(self, channels: int, bins: int, outputs: int) -> None:
        super().__init__()
        self.bins = bins
        self.linear = Pointwise(channels * bins**2, outputs)
        self.bn = nn.BatchNorm2d(outputs)

    def forward(self, pooled: Tensor) -> Tensor:
        hidden = nn.functional.linear(pooled.flatten(2), self.linear.weight, self.linear.bias)
        return self.bn(hidden.flatten(0, 1)[..., None, None]).relu().view(hidden.shape)

    def gradient(self, hidden: Tensor, upstream: Tensor) -> Tensor:
        """Pass a gradient back from `hidden`, which `forward` gave in evaluation mode."""
        assert self.bn.running_var is not None
        gain = self.bn.weight * (self.bn.running_var + self.bn.eps).rsqrt()
        return (((hidden > 0) * (upstream * gain)) @ self.linear.weight).unflatten(2, (-1, self.bins, self.bins))


class Shape(NamedTuple):
    """The sizes of an IoU network. Pairs are for the fine and the coarse level."""

    reference_inputs: tuple[int, int]
    reference: tuple[int, int]
    test_inputs: tuple[int, int]
    test: int
    bins: tuple[int, int]
    hidden: int


class IoUNet(nn.Module):
    """Predicts 2 IoU - 1 of boxes, modulated by the first frame. Names are those of pytracking's checkpoints."""

    def __init__(self, shape: Shape, block: Callable[[int, int], nn.Module]) -> None:
        super().__init__()
        width = shape.test
        self.conv3_1r, self.conv4_1r = map(block, shape.reference_inputs, shape.reference)
        self.fc3_1r = conv_block(shape.reference[0], width, padding=0)
        self.fc34_3r, self.fc34_4r = (conv_block(width + shape.reference[1], width, 1, 0) for _ in STRIDES)
        self.conv3_1t, self.conv4_1t = (block(inputs, width) for inputs in shape.test_inputs)
        self.conv3_2t, self.conv4_2t = (block(width, width) for _ in STRIDES)
        self.fc3_rt, self.fc4_rt = (_PooledLayer(width, bins, shape.hidden) for bins in shape.bins)
        self.iou_predictor = nn.Linear(2 * shape.hidden, 1)

    def modulation(self, fine: Tensor, coarse: Tensor, boxes: Tensor) -> tuple[Tensor, Tensor]:
        """Channel weights for both levels that describe the targets at `boxes`, (n, 4)."""
        detail = self.fc3_1r(roi_pool(self.conv3_1r(fine), boxes[:, None], 3, FINE_STRIDE)[:, 0])
        both = torch.cat([detail, roi_pool(self.conv4_1r(coarse), boxes[:, None], 1, COARSE_STRIDE)[:, 0]], dim=1)
        return self.fc34_3r(both), self.fc34_4r(both)

    def maps(self, fine: Tensor, coarse: Tensor, modulation: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        """The modulated maps from which boxes are pooled."""
        return self.conv3_2t(self.conv3_1t(fine)) * modulation[0], self.conv4_2t(self.conv4_1t(coarse)) * modulation[1]

    def predict(self, maps: Sequence[Tensor], boxes: Tensor) -> Tensor:
        """(n, k) for boxes of shape (n, k, 4)."""
        return self.iou_predictor(torch.cat(self._hidden(maps, boxes), dim=2))[..., 0]

    def gradient(self, maps: Sequence[Tensor], boxes: Tensor) -> Tensor:
        """The gradient of `predict` in each box's centre and size."""
        levels = (self.fc3_rt, self.fc4_rt), maps, self._hidden(maps, boxes), self.iou_predictor.weight.chunk(2, 1)
        fine, coarse = (
            roi_pool_gradient(cells, boxes, stride, layer.gradient(hidden, upstream))
            for layer, cells, hidden, upstream, stride in zip(*levels, STRIDES, strict=True)
        )
        by_corner, by_size = (fine + coarse).chunk(2, dim=2)
        return torch.cat([by_corner, by_size - by_corner / 2], dim=2)

    def _hidden(self, maps: Sequence[Tensor], boxes: Tensor) -> list[Tensor]:
        layers = zip((self.fc3_rt, self.fc4_rt), maps, STRIDES, strict=True)
        return [layer(roi_pool(cells, boxes, layer.bins, stride)) for layer, cells, stride in layers]


class BoxAscent(nn.Module):
    """Moves boxes up the predicted IoU, in steps that are relative to their size."""

    def __init__(self, iou_net: IoUNet, step_lengths: tuple[float, ...]) -> None:
        super().__init__()
        self.iou_net, self.step_lengths = iou_net, step_lengths

    def extra_repr(self) -> str:
        return str(self.step_lengths)

    def forward(self, fine_map: Tensor, coarse_map: Tensor, boxes: Tensor) -> tuple[Tensor, Tensor]:
        """The moved boxes and the IoU that each expects."""
        for length in self.step_lengths:
            sizes = boxes[..., 2:].repeat(1, 1, 2)
            slope = self.iou_net.gradient((fine_map, coarse_map), boxes) * sizes
            shift, growth = ((length * slope).clamp(-0.3, 0.3) * sizes).chunk(2, dim=2)
            boxes = boxes + torch.cat([shift / 2 - growth / 2, growth], dim=2)
        return boxes, (self.iou_net.predict((fine_map, coarse_map), boxes) + 1) / 2


class ATOMHead(nn.Module):
    """Boxes are pooled from FCT's matched maps: on the frozen backbone, modulation alone does not find edges."""

    def __init__(self, channels: Levels) -> None:
        super().__init__()
        self.fct = FrozenFCT(channels)
        shape = Shape((channels.fine, channels.coarse), (32, 32), (FINE_WIDTH, FINE_WIDTH), 32, (5, 3), 96)
        self.bb_regressor = IoUNet(shape, lambda inputs, width: nn.Sequential(project(inputs, width), nn.ReLU()))

    def reference(self, fine: Tensor, coarse: Tensor, boxes: Tensor) -> tuple[Tensor, ...]:
        """What `forward` needs to know of the targets at `boxes`."""
        return *self.bb_regressor.modulation(fine, coarse, boxes), *self.fct.template(fine, coarse, boxes)

    def embed(self, fine: Tensor, coarse: Tensor) -> Tensor:
        """The input of the online classifier."""
        return self.fct.embed(fine, coarse)

    def forward(self, fine: Tensor, coarse: Tensor, *reference: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The input of the online classifier, and the two maps on which boxes ascend."""
        matched = self.fct.match(Features(fine, coarse), Template(*reference[2:]))
        return self.embed(fine, coarse), *self.bb_regressor.maps(*matched, reference[:2])


@cache
def box_ascent(iou_net: IoUNet, step_lengths: tuple[float, ...]) -> BoxAscent:
    """One per network and setting, so that it is compiled once."""
    return BoxAscent(iou_net, step_lengths).train(iou_net.training)
