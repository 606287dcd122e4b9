"""What a method supplies to the training loop."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import MappingProxyType
from typing import Any, ClassVar, TypeVar, cast

import numpy as np
import torch
from torch import Tensor, nn, optim

from sotkit.core.registry import Entry
from sotkit.core.settings import Settings
from sotkit.data.sampling import Sampler
from sotkit.features import architectures
from sotkit.features.backbone import Architecture, Backbone
from sotkit.features.devices import low_precision

BACKBONE_FILE = "backbone.safetensors"  # in an output folder
_Function = TypeVar("_Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Job:
    """What the user asked for."""

    sampler: Sampler
    device: torch.device
    steps: int
    batch: int
    scratch: bool  # start from new weights instead of the tracker's own
    compile: bool
    workers: int = 0  # processes that make batches
    styles: Sequence[Path] = ()  # paintings
    start: Path | None = None  # the folder of an earlier backbone run to go on from
    is_restored: bool = False  # a checkpoint will fill the networks, and their starting weights may be gone
    architecture: Architecture = architectures.DEFAULT  # for a backbone that starts anew

    def accelerate(self, function: _Function) -> _Function:
        """Run a function in low precision where the device has it, and compiled if the user asked."""
        fast = torch.compile(function, dynamic=False) if self.compile else function
        return cast(_Function, low_precision(self.device)(fast))


@dataclass(frozen=True)
class Part:
    """A tracker to be written out, with the recipe that trained it, if one did."""

    entry: Entry | None  # None for networks that are no tracker
    settings: Settings
    recipe: "Recipe | None" = None
    parts: "dict[str, list[Part]]" = field(default_factory=dict)  # the trackers within it, where no recipe names them


class Recipe(ABC):
    """Built from a tracker's settings and a `Job`."""

    default_steps: ClassVar[int]
    default_batch: ClassVar[int]
    unused_options: ClassVar[Sequence[str]] = ()  # fields of `Job` that it ignores, and that are therefore refused
    extra_options: ClassVar[Sequence[str]] = ()  # `start` and `architecture` are refused unless they are named here
    starts_from_tracker: ClassVar[bool] = True  # if not, it fine-tunes only what `start` gives

    networks: nn.ModuleDict  # what is trained, each under the name of the setting that will point to its file
    optimizers: list[optim.Optimizer]
    sources: Sequence[Path] = ()  # weights that the result builds on, and whose training data it inherits
    parts: Mapping[str, Sequence[Part]] = MappingProxyType({})  # other trackers, by the setting that lists them
    pretraining: Sequence[str] = ()  # the same for weights from elsewhere

    @abstractmethod
    def __init__(self, settings: Any, job: Job) -> None: ...

    @abstractmethod
    def losses(self, step: int, rng: np.random.Generator) -> dict[str, Tensor]:
        """The named terms of one step's loss. All randomness comes from `rng`, so that a resumed run is the same."""

    @property
    def backbone_classes(self) -> list[type]:
        """Their code is part of the recipe's."""
        return [type(network) for network in self.networks.values() if isinstance(network, Backbone)]

    def state(self) -> dict[str, Any]:
        """What a checkpoint must hold besides the networks and optimisers."""
        return {}

    def restore(self, state: dict[str, Any]) -> None:  # noqa: B027
        """Take back what `state` gave."""
