"""What heads expect of a backbone, and the record that describes one."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from sotkit.core.errors import InputError

IMAGENET_MEAN, IMAGENET_DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
PROBE_SIDE = 96  # the smallest crop in use
TIMM_PREFIX = "timm/"  # of the architectures that are timm's models


class Levels(NamedTuple):
    """A number for each of a backbone's three maps. Only the refiner reads the first."""

    detail: int
    fine: int
    coarse: int


# Heads take any numbers of channels, but their grids, anchors and labels rely on these strides.
STRIDES = Levels(4, 8, 16)
DETAIL_STRIDE, FINE_STRIDE, COARSE_STRIDE = STRIDES


class Features(NamedTuple):
    """Feature maps of a batch of crops. Cell i is centred on pixel `stride * i` of its crop."""

    fine: Tensor
    coarse: Tensor


class Backbone(nn.Module, ABC):
    """Maps RGB crops, uint8 of shape (n, side, side, 3), to features. `side` is a multiple of 16."""

    architecture: "Architecture"  # which has built it

    def forward(self, crops: Tensor) -> Features:
        """Maps RGB crops, uint8 of shape (n, side, side, 3), to features at strides 8 and 16."""
        return Features(*self.with_detail(crops)[1:])

    @abstractmethod
    def with_detail(self, crops: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """An early map, and then the two of `Features`."""

    def pretrained_parameters(self) -> list[nn.Parameter]:
        return [p for name in self.architecture.pretrained_layers for p in self.get_submodule(name).parameters()]

    def freeze_costly_layers(self) -> None:
        for name in self.architecture.costly_layers:
            self.get_submodule(name).requires_grad_(False)


class Pretraining(NamedTuple):
    source: str  # the data, for the manifest
    load: Callable[[Any], None]  # fills the pretrained layers of a new network


@dataclass(frozen=True)
class Architecture:
    name: str
    network: Callable[[], Backbone]
    channels: Levels
    strides: Levels
    pretraining: Pretraining | None = None
    # Two groups of submodules, by name. All others are new, and learn at the rate of the heads.
    pretrained_layers: Sequence[str] = ()  # these learn slowly
    costly_layers: Sequence[str] = ()  # these are frozen while training on a CPU

    def __post_init__(self) -> None:
        if self.strides != STRIDES:
            raise InputError(f"the backbone {self.name} has strides {tuple(self.strides)}; heads need {tuple(STRIDES)}")

    @property
    def pretrained_on(self) -> list[str]:
        return [self.pretraining.source] if self.pretraining else []

    def build(self) -> Backbone:
        backbone = self.network()
        backbone.architecture = self
        return backbone

    def build_pretrained(self) -> Backbone:
        """The network from which training starts, once it is seen to match this record."""
        backbone = self.build()
        self._check(backbone.eval())
        if self.pretraining:
            self.pretraining.load(backbone)
        return backbone.train()

    def _check(self, backbone: Backbone) -> None:
        layers = dict(backbone.named_modules())
        if unknown := [name for name in (*self.pretrained_layers, *self.costly_layers) if name not in layers]:
            raise InputError(f"the backbone {self.name} has no layer {unknown[0]!r}, which its record names")
        with torch.no_grad():
            maps = backbone.with_detail(torch.zeros((1, PROBE_SIDE, PROBE_SIDE, 3), dtype=torch.uint8))
        cells = [PROBE_SIDE // stride for stride in self.strides]
        stated, found = list(zip(self.channels, cells, cells, strict=True)), [tuple(x.shape[1:]) for x in maps]
        if found != stated:
            raise InputError(
                f"the backbone {self.name} makes maps of {found} from {PROBE_SIDE} px; its record says {stated}"
            )
