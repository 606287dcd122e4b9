"""Trackers by description, so that each worker builds its own, once."""

import threading
import uuid
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import sotkit
from sotkit import InputError, Tracker
from sotkit.core import code, labels, weights
from sotkit.core.black_box import BlackBox
from sotkit.core.registry import absolute, absolute_if_file
from sotkit_harness.execution import parallel
from sotkit_harness.execution.parallel import Failure, Workers


@dataclass(frozen=True)
class Identity:
    name: str  # the tracker's label
    settings: dict[str, Any]  # the tracker's fingerprint
    digest: str  # of the settings, the weights and the code: stored results hold only while it stays the same
    trained_on: list[str]
    protocols: frozenset[str] = frozenset()  # the benchmarks whose rules for training all its weights follow
    family: str = ""  # the digest with the seed left out
    origin: str = ""  # whose work a published method's results are; empty for any other tracker
    code: str = ""  # a digest of the code alone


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
        return cls(absolute(reference), tuple((key, _absolute_value(key, text)) for key, text in settings.items()))

    def tracker(self) -> Tracker:
        """This worker's own."""
        return _built(self, threading.get_ident())[0]

    def verified(self, expected: Identity) -> Tracker:
        """The same, once it is seen to be the tracker that another worker identified."""
        if self.identity().digest != expected.digest:
            raise InputError(
                f"the workers differ in their code or weights for {expected.name}; was it edited just now?"
            )
        return self.tracker()

    def identity(self) -> Identity:
        return _built(self, threading.get_ident())[1]


def _absolute_value(key: str, text: str) -> str:
    return ",".join(absolute(name.strip()) for name in text.split(",")) if key == "experts" else absolute_if_file(text)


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
    pairs = list(zip(specs, identities, strict=True))
    names = labels.distinct([(identity.name, spec.reference, identity.digest) for spec, identity in pairs])
    named = {name: (spec, replace(identity, name=name)) for name, (spec, identity) in zip(names, pairs, strict=True)}
    return dict(named.values())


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
    fingerprint, source = tracker.fingerprint(), code.digest(code.tracker_code(tracker), harness_code())
    facts = type(tracker).__qualname__, source, hardware
    return tracker, Identity(
        name=tracker.label,
        settings=fingerprint,
        digest=code.digest(fingerprint, facts),
        trained_on=list(dict.fromkeys(_training_data(tracker))),
        protocols=_protocols(tracker),
        family=code.digest(_without_seeds(fingerprint), facts),
        origin=_origin(tracker),
        code=source,
    )


def _without_seeds(fingerprint: Any) -> Any:
    """It holds those of the experts."""
    if isinstance(fingerprint, dict):
        return {key: _without_seeds(value) for key, value in fingerprint.items() if key != "seed"}
    return list(map(_without_seeds, fingerprint)) if isinstance(fingerprint, list) else fingerprint


def _origin(tracker: Tracker) -> str:
    module = type(tracker).__module__
    if not module.startswith("sotkit.methods.") or module == "sotkit.methods.ncc" or isinstance(tracker, BlackBox):
        return ""
    is_theirs = module.startswith("sotkit.methods.sam2.") or getattr(tracker.settings, "has_authors_checkpoint", False)
    return "authors' weights" if is_theirs else "reimplementation"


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
