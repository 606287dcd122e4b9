"""The trackers in the table, and what their training has shown them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import cv2

from sotkit import InputError
from sotkit.core import code
from sotkit.core.files import sha256
from sotkit.data.corruptions import GROUPS
from sotkit_harness.adapters import peers
from sotkit_harness.execution.parallel import Failure, Workers
from sotkit_harness.execution.running import Follower
from sotkit_harness.execution.tracker_specs import TrackerSpec, harness_code, identify

STILL = "still-box"
# What data/camera.py does to the training pairs of the shared backbone and its heads.
_AUGMENTED = (*GROUPS["noise"], "defocus_blur", "motion_blur", "brightness", "contrast", "pixelate", "jpeg_compression")


@dataclass(frozen=True)
class Entrant:
    name: str
    settings: dict[str, Any]
    digest: str  # stored boxes hold only while it stays the same
    resembles: Sequence[str] | None  # the corruptions that its training augmentation resembles, if that is known
    follower: Callable[[], Follower]
    origin: str = ""
    family: str = ""


def trackers(workers: Workers, specs: Sequence[TrackerSpec]) -> list[Entrant]:
    identities = identify(workers, specs)
    seen = dict(workers.run(_resembled, identities))
    entrants = []
    for spec, identity in identities.items():
        if isinstance(resembles := seen[spec], Failure):
            raise InputError(resembles.message)
        follower = partial(spec.verified, identity)
        kinship = identity.origin, identity.family
        entrants.append(Entrant(identity.name, identity.settings, identity.digest, resembles, follower, *kinship))
    return entrants


def _resembled(spec: TrackerSpec) -> Sequence[str] | None:
    from sotkit.methods.base import NetworkTracker
    from sotkit.methods.goturn.tracker import GOTURN

    tracker = spec.tracker()
    if isinstance(tracker, GOTURN):
        return ()
    if isinstance(tracker, NetworkTracker) and not getattr(tracker.settings, "has_authors_checkpoint", False):
        return _AUGMENTED
    return None


def nanotrack(folder: Path) -> Entrant:
    follower = partial(_nanotrack, folder.absolute())
    follower()
    settings = {"opencv": cv2.__version__} | {
        path.relative_to(folder).as_posix(): sha256(path) for path in sorted(folder.rglob("nanotrack*.onnx"))
    }
    return Entrant(peers.REFERENCE, settings, code.digest(settings, harness_code()), None, follower)


def _nanotrack(folder: Path) -> Follower:
    if peer := peers.find_peers(folder).get(peers.REFERENCE):
        return peer
    raise InputError(f"no weights of NanoTrack in {folder}")
