"""Trackers by description, so that each worker builds its own, once."""

import threading
import uuid
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import sotkit
from sotkit import InputError, Tracker
from sotkit.core import code, weights
from sotkit_harness.execution import parallel
from sotkit_harness.execution.parallel import Failure, Workers


@dataclass(frozen=True)
class Identity:
    name: str  # the tracker's label
    settings: dict[str, Any]  # the tracker's fingerprint
    digest: str  # of the settings, the weights and the code: stored results hold only while it stays the same
    trained_on: list[str]
    protocols: frozenset[str] = frozenset()  # the benchmarks whose rules for training all its weights follow


@dataclass(frozen=True)
class TrackerSpec:
    """The arguments of `sotkit.create`."""

    reference: str
    settings: tuple[tuple[str, str], ...] = ()
    # A cluster's workers outlive a command, and files may change before the next.
    command: uuid.UUID = field(default_factory=uuid.uuid4)

    @classmethod
    def of(cls, reference: str, settings: Mapping[str, str]) -> "TrackerSpec":
        """With absolute paths, since workers may stand in another folder."""
        if reference not in sotkit.list_trackers() and Path(reference).exists():
            reference = str(Path(reference).absolute())
        files = {
            key: str(path.absolute())
            for key, text in settings.items()
            if (path := Path(text)).suffix and path.is_file()
        }
        return cls(reference, tuple({**settings, **files}.items()))

    def tracker(self) -> Tracker:
        """This worker's own."""
        return _built(self, threading.get_ident())[0]

    def verified(self, expected: Identity) -> Tracker:
        """The same, once it is seen to be the tracker that another worker identified."""
        if self.identity().digest != expected.digest:
            raise InputError(f"the workers differ in their code or weights for {expected.name}")
        return self.tracker()

    def identity(self) -> Identity:
        return _built(self, threading.get_ident())[1]


def harness_code() -> str:
    """The harness decodes the frames and calls the trackers, so it has a say in the results."""
    return code.package_digest(Path(__file__).parents[1])


def identify(workers: Workers, specs: Sequence[TrackerSpec]) -> dict[TrackerSpec, Identity]:
    """Build the trackers on the workers, which spares this process PyTorch. A tracker given twice counts once."""
    identities: list[Identity] = []
    for _, result in workers.run(_identities, [specs] * workers.count):
        if isinstance(result, Failure):
            raise InputError(result.message)
        identities = result
    return dict({identity.name: (spec, identity) for spec, identity in zip(specs, identities, strict=True)}.values())


def _identities(specs: Sequence[TrackerSpec]) -> list[Identity]:
    return [spec.identity() for spec in specs]


@lru_cache(maxsize=256)
def _built(spec: TrackerSpec, thread: int) -> tuple[Tracker, Identity]:
    settings = dict(spec.settings)
    if parallel.worker_number is not None and settings.get("device", "auto") in ("auto", "cuda"):
        import torch

        if (gpus := torch.cuda.device_count()) > 1:
            settings["device"] = f"cuda:{parallel.worker_number % gpus}"
    tracker = sotkit.create(spec.reference, **settings)
    hardware = [dict(spec.settings).get("device", "auto"), tracker.settings.threads]  # they decide the speed
    fingerprint = tracker.fingerprint()
    digest = code.digest(type(tracker).__qualname__, fingerprint, code.tracker_code(tracker), harness_code(), hardware)
    trained_on = list(dict.fromkeys(_training_data(tracker)))
    return tracker, Identity(tracker.label, fingerprint, digest, trained_on, _protocols(tracker))


def _protocols(tracker: Tracker) -> frozenset[str]:
    try:
        records = [weights.verify(path) for path in tracker.settings.files().values()]
    except InputError:
        return frozenset()
    parts = [*(frozenset(record.protocols) for record in records), *map(_protocols, getattr(tracker, "experts", ()))]
    return frozenset.intersection(*parts) if parts else frozenset()


def _training_data(tracker: Tracker) -> Iterator[str]:
    for path in tracker.settings.files().values():
        try:
            yield from weights.verify(path).trained_on
        except InputError:
            yield f"the unrecorded data of {path.name}"
    for expert in getattr(tracker, "experts", ()):
        yield from list(_training_data(expert)) or [f"the unrecorded data of {expert.label}"]
