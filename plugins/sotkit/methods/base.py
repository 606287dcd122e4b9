"""What the trackers on the shared backbone have in common."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import torch
from pydantic import model_validator
from torch import Tensor

from sotkit.core.boxes import Floats
from sotkit.core.frames import Frame
from sotkit.core.tracker import Tracker
from sotkit.core.weights import SHIPPED
from sotkit.features import networks
from sotkit.features.crops import Window
from sotkit.features.devices import choose_device, limited_threads
from sotkit.features.extractor import FeatureExtractor, View
from sotkit.features.runtime import Backend, Network, Precision, Runner
from sotkit.tracking.expert import Query
from sotkit.tracking.settings import RegionSettings, RelocationSettings


class BackboneSettings(RegionSettings, frozen=True):
    """The settings that decide the features. Trackers that agree on them share one backbone pass per frame."""

    backbone: Path = SHIPPED / "backbone.safetensors"
    compiled: bool = True
    precision: Precision = "auto"


class NetworkSettings(BackboneSettings, frozen=True):
    weights: Path


class CheckpointSettings(NetworkSettings, frozen=True):
    """For a method whose `weights` may also be its authors' pickled checkpoint, which brings its own defaults."""

    authors_settings: ClassVar[Mapping[str, Any]]

    @model_validator(mode="before")
    @classmethod
    def _with_authors_defaults(cls, values: dict[str, Any]) -> dict[str, Any]:
        return {**cls.authors_settings, **values} if _is_pickled(values.get("weights", "")) else values

    @classmethod
    def overridden(cls, values: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
        is_authors = _is_pickled((values | changes).get("weights", ""))
        return super().overridden({**cls.authors_settings, **values} if is_authors else values, changes)

    @property
    def has_authors_checkpoint(self) -> bool:
        return _is_pickled(self.weights)


def _is_pickled(weights: object) -> bool:
    return Path(str(weights)).suffix.lower() in (".pth", ".pt", ".tar")


class Evidence(NamedTuple):
    """What a tracker that learns online keeps of a frame, until it knows that its answer was taken."""

    view: View
    embedding: Tensor


def blended(known: Sequence[Tensor], seen: Sequence[Tensor], share: float) -> list[Tensor]:
    """Mix two descriptions of a target. They keep their strength, which a plain mean of unlike features would lose."""
    mixed = []
    for old, new in zip(known, seen, strict=True):
        mean, strength = old.lerp(new, share), old.norm().lerp(new.norm(), share)
        mixed.append(mean if mean.numel() == 1 else mean * strength / mean.norm().clamp(min=1e-6))
    return mixed


class SharedFeatures(FeatureExtractor):
    """The feature module as a tracker's settings ask for it."""

    def __init__(self, settings: BackboneSettings) -> None:
        self._settings = settings
        backend = Backend(choose_device(settings.device), settings.threads, settings.compiled, settings.precision)
        super().__init__(settings.backbone, backend)

    def view(self, frame: Frame, box: Floats) -> View:
        """The search region about a box."""
        return self.views(frame, [box])[0]

    def views(self, frame: Frame, boxes: Sequence[Floats]) -> list[View]:
        settings = self._settings
        return self.of_windows(frame, [Window.around(box, settings.context, settings.crop_size) for box in boxes])


class NetworkTracker(Tracker):
    """The base of a method with a head on the backbone. It extends `load_networks` to set `head`."""

    settings: NetworkSettings
    head: Runner[Any]

    def __init__(self, settings: NetworkSettings) -> None:
        self.can_relocate = isinstance(settings, RelocationSettings) and settings.relocation
        super().__init__(settings)

    def load_networks(self) -> None:
        with limited_threads(self.settings.threads):
            self.features = SharedFeatures(self.settings)
        self.backend = self.features.backend

    @property
    def backbone_classes(self) -> list[type]:
        """Their code decides the boxes too, and may be another package's."""
        return [type(self.features.backbone.network)]

    def load(self, kind: type[Network]) -> Runner[Network]:
        """The shared copy of this tracker's head, whose class takes the backbone's channels."""
        with limited_threads(self.settings.threads):
            network = networks.shared_head(kind, self.settings.weights, self.backend.device, self.settings.backbone)
        return Runner(network, self.backend)

    def load_checkpoint(self, kind: type[Network], entry: str) -> Runner[Network]:
        """The same for the authors' checkpoint. From here on all runs in float32, in which it was made."""
        self.backend = self.features.backend = self.backend.exact
        with limited_threads(self.settings.threads):
            network = networks.shared_checkpoint(kind, self.settings.weights, entry, self.backend.device)
        return Runner(network, self.backend)

    @contextmanager
    def running(self) -> Iterator[None]:
        # Beside compiled networks PyTorch has little to do, and its idle threads would spin on their cores.
        with limited_threads(1 if self.settings.compiled else self.settings.threads), torch.no_grad():
            yield

    def prepare(self, frame: Frame, queries: Sequence[Query]) -> None:
        self.features.views(frame, [query.box for query in queries])
