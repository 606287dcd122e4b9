"""The refiner: from a crop about a rough box, the target's four edges, its mask, and how good that box should be."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sotkit.features.backbone import DETAIL_STRIDE, Features, Levels
from sotkit.features.layers import Pointwise, downsample, mix_blocks, project, unit_length, upsample
from sotkit.features.matcher import FINE_WIDTH, MATCH_CHANNELS, Matcher, Template
from sotkit.features.pooling import cell_centres

BOX_SHARE = 74 / 128  # of the crop's side, that the rough box fills in both directions
MASK_STRIDE = 2
_DETAIL_WIDTH, _QUALITY_WIDTH = 24, 64
_BINS = 24
_OFFSET_UNIT = 0.05  # of the crop's side


class Reference(NamedTuple):
    """What the refiner knows of a target."""

    fine: Tensor  # these three are a `Template`
    coarse: Tensor
    aspect: Tensor
    detail_odds: Tensor  # (n, bins, 1, 1), from `Palette.odds`
    fine_odds: Tensor

    def mix(self, other: "Reference", share: float) -> "Reference":
        fine, coarse, *rest = (mine.lerp(theirs, share) for mine, theirs in zip(self, other, strict=True))
        return Reference(unit_length(fine, dim=2), unit_length(coarse, dim=2), *rest)


class Refinement(NamedTuple):
    """Places are shares of the crop's side. The edges come in the order left, top, right, bottom."""

    moves: Tensor  # (n, 4): from the rough box's edges to the target's
    spreads: Tensor  # (n, 4): the deviation of each edge
    quality_logits: Tensor  # (n, 2): that the target is there, and the IoU that the box then has
    mask_logits: Tensor  # (n, side / 2, side / 2)
    profiles: Tensor  # (n, 4, cells): the chance of each edge in each column or row


def rough_edges(device: torch.device | None = None) -> Tensor:
    return 0.5 + torch.tensor([-1.0, -1.0, 1.0, 1.0], device=device) * (BOX_SHARE / 2)


class Palette(nn.Module):
    """A histogram over learned bins, which tells what is more usual on the target than around it."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.bins = project(channels, _BINS)

    def forward(self, features: Tensor) -> Tensor:
        """Each cell's share in each bin."""
        return (3 * self.bins(features)).softmax(1)

    @staticmethod
    def odds(shares: Tensor, region: Tensor) -> Tensor:
        """Per bin, from -1 if it occurs only outside `region`, (n, 1, h, w), to 1 if only inside."""
        inside, outside = (
            (shares * part).mean((2, 3), keepdim=True) / (part.mean((2, 3), keepdim=True) + 1e-3)
            for part in (region, 1 - region)
        )
        return (inside - outside) / (inside + outside + 5e-3)


class Description(NamedTuple):
    """A crop's features, with their shares in the palettes' bins."""

    detail: Tensor
    fine: Tensor
    coarse: Tensor
    detail_shares: Tensor
    fine_shares: Tensor


class Refiner(Matcher):
    def __init__(self, channels: Levels) -> None:
        super().__init__(channels)
        self.detail_palette, self.fine_palette = Palette(channels.detail), Palette(channels.fine)
        self.hints = Pointwise(2, MATCH_CHANNELS, bias=False)
        self.places = Pointwise(4, MATCH_CHANNELS, bias=False)
        self.detail_input = project(channels.detail, _DETAIL_WIDTH)
        self.detail_hint = nn.Parameter(0.5 * torch.randn(_DETAIL_WIDTH, 1, 1))
        self.top_down = Pointwise(FINE_WIDTH, _DETAIL_WIDTH)
        self.detail_tower = nn.Sequential(*mix_blocks(_DETAIL_WIDTH, 2))
        self.output = nn.Conv2d(_DETAIL_WIDTH, 8 + (DETAIL_STRIDE // MASK_STRIDE) ** 2, 1)
        self.edge_prior = nn.Parameter(torch.tensor(2.0))
        self.summary = nn.Sequential(Pointwise(FINE_WIDTH, _QUALITY_WIDTH), nn.ReLU())
        self.quality = nn.Sequential(
            nn.Linear(_QUALITY_WIDTH + 8, _QUALITY_WIDTH), nn.ReLU(), nn.Linear(_QUALITY_WIDTH, 2)
        )
        nn.init.normal_(self.output.weight, std=0.01)
        nn.init.zeros_(self.get_parameter("output.bias"))

    def describe(self, detail: Tensor, fine: Tensor, coarse: Tensor) -> Description:
        return Description(detail, fine, coarse, self.detail_palette(detail), self.fine_palette(fine))

    def reference(self, seen: Description, boxes: Tensor, region: Tensor) -> Reference:
        """Of the targets at `boxes`, (n, 4), which cover `region`, (n, 1, h, w) at stride 4."""
        odds = Palette.odds(seen.detail_shares, region), Palette.odds(seen.fine_shares, downsample(region))
        return Reference(*self.template(seen.fine, seen.coarse, boxes), *odds)

    def forward(self, seen: Description, known: Reference) -> Refinement:
        features = Features(seen.fine, seen.coarse)
        detail_hint = (seen.detail_shares * known.detail_odds).sum(1, keepdim=True)
        fine_hint = (seen.fine_shares * known.fine_odds).sum(1, keepdim=True)
        hints = self.hints(torch.cat([downsample(detail_hint), fine_hint], dim=1)) + self.places(_places(seen.fine))
        matches = self.matches(features, Template(*known[:3]))
        fine = self.towers(features, matches._replace(fine=matches.fine + hints), known.aspect).fine
        detail = self.detail_input(seen.detail) + self.detail_hint * detail_hint + upsample(self.top_down(fine))
        output = self.output(self.detail_tower(detail)).float()

        moves, spreads, profiles = self._edges(output[:, :4], output[:, 4:8])
        doubts = torch.cat([10 * moves.abs(), (spreads / 0.03).log()], dim=1).detach()
        quality = self.quality(torch.cat([self.summary(fine).mean((2, 3)), doubts], dim=1)).float()
        mask = 3 * F.pixel_shuffle(output[:, 8:], DETAIL_STRIDE // MASK_STRIDE)[:, 0]
        return Refinement(moves, spreads, quality, mask, profiles)

    def _edges(self, logits: Tensor, offsets: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Each edge is the mean under a softmax over all cells, so the cell that sees the outermost point decides."""
        cells = int(logits.shape[2])
        centres = cell_centres(cells, DETAIL_STRIDE, logits.device) / (cells * DETAIL_STRIDE)
        # Counted from the rough edge, the numbers stay small, and so exact enough in bfloat16.
        steps = centres - rough_edges(logits.device)[:, None]
        logits = 3 * _edge_axis_last(logits) - (5 * self.edge_prior * steps.abs())[:, None]
        chances = logits.flatten(2).softmax(2).reshape(logits.shape)
        profiles = chances.sum(2)
        mean = (profiles * steps).sum(2)
        spreads = ((profiles * (steps - mean[..., None]) ** 2).sum(2) + 1e-5).sqrt()
        return mean + _OFFSET_UNIT * (chances * _edge_axis_last(offsets)).sum((2, 3)), spreads, profiles


def _edge_axis_last(maps: Tensor) -> Tensor:
    """Transpose the maps of the top and the bottom edge."""
    return torch.stack([maps[:, 0], maps[:, 1].transpose(1, 2), maps[:, 2], maps[:, 3].transpose(1, 2)], dim=1)


def _places(like: Tensor) -> Tensor:
    """Four maps that say where a cell lies against the rough box."""
    cells = int(like.shape[2])
    steps = (torch.arange(cells, device=like.device) / cells - 0.5) * (2 / BOX_SHARE)
    x, y = torch.meshgrid(steps, steps, indexing="xy")
    return torch.stack([x, y, 2 * x.abs() - 2, 2 * y.abs() - 2])[None]


def box_region(boxes: Tensor, cells: int) -> Tensor:
    """What stands in for the mask of a target that has only a box: (n, 1, cells, cells), soft and rounded."""
    offsets = cell_centres(cells, DETAIL_STRIDE, boxes.device) - (boxes[:, :2] + boxes[:, 2:] / 2)[..., None]
    reach = (2 * offsets / boxes[:, 2:, None]).abs() ** 3
    return (8 * (0.8 - reach[:, 1, :, None] - reach[:, 0, None, :])).sigmoid()[:, None]


def mask_region(masks: Tensor) -> Tensor:
    """Masks of whole crops, uint8 of shape (n, side, side), at stride 4."""
    return F.avg_pool2d(masks[:, None].float() / 255, DETAIL_STRIDE + 1, DETAIL_STRIDE, DETAIL_STRIDE // 2)
