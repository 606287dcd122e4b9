"""The overlap of masks on whole DAVIS clips, and their speed beside NanoTrack's boxes."""

import time
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from PIL import Image

from sotkit import Frame, InputError
from sotkit.core.masks import Mask, enclosing_box
from sotkit_harness.adapters import peers

from .batch import Batch
from .results import Figures
from .session import Session


def masks(session: Session, batch: Batch) -> Figures:
    """On the clips that the group `objects` was made from. The first frame, whose mask is given, does not count."""
    variants = " ".join(batch.trackers)
    session.note(f"python -m scripts.figures measure masks --tracker {variants} --dev dev --peers peers --davis davis")
    peer = peers.find_peers(session.work / "peers")[peers.REFERENCE]
    clips = [path.name for path in sorted(session.work.glob("dev/objects/*/"))]
    figures = {}
    for variant, tracker in batch.trackers.items():
        if not tracker.gives_masks:
            raise InputError(f"{variant} gives no masks; add masks=true")
        overlaps, seconds, peer_seconds = [], [], []
        for clip in clips:
            frames, truth = _read_clip(session.work / "davis", clip)
            with peers.opencv_threads(tracker.settings.threads):
                peer_seconds += list(_updates(peer, frames, enclosing_box(truth[0])))
                on_clip = []
                for taken, true_mask in zip(_updates(tracker, frames, truth[0]), truth[1:], strict=True):
                    assert tracker.mask is not None
                    seconds.append(taken)
                    on_clip.append(jaccard(tracker.mask, true_mask))
            overlaps.append(fmean(on_clip))
        row = {"J": f"{fmean(overlaps):.3f}", "updates/s": f"{1 / fmean(seconds):.0f}"}
        row["x NanoTrack"] = f"{sum(peer_seconds) / sum(seconds):.2f}"
        figures[variant] = [row | {clip: f"{value:.3f}" for clip, value in zip(clips, overlaps, strict=True)}]
        print(variant, *figures[variant], flush=True)
    return figures


def jaccard(found: Mask, truth: Mask) -> float:
    """As in DAVIS, two empty masks agree."""
    return float((found & truth).sum() / union) if (union := (found | truth).sum()) else 1.0


def _read_clip(davis: Path, clip: str) -> tuple[list[Path], list[Mask]]:
    if not (frames := sorted(davis.glob(f"JPEGImages/480p/{clip}/*.jpg"))):
        raise InputError(f"{davis.resolve()} has no JPEGImages/480p/{clip}")
    files = [davis / "Annotations/480p" / clip / f"{frame.stem}.png" for frame in frames]
    return frames, [np.asarray(Image.open(file).convert("L")) > 0 for file in files]


def _updates(follower: Any, frames: list[Path], target: Any) -> Iterator[float]:
    """The seconds of each update. Its frame is decoded just before it."""
    order = -1 if isinstance(follower, peers.Peer) else 1
    images = (np.ascontiguousarray(Frame(file).pixels()[..., ::order]) for file in frames)
    follower.init(next(images), target)
    for image in images:
        started = time.perf_counter()
        follower.update(image)
        yield time.perf_counter() - started
