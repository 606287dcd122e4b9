"""From videos, or data with boxes, to a data set with masks."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from tqdm import tqdm

import sotkit
from sotkit import Frame, InputError, Tracker
from sotkit.core.files import exclusive
from sotkit_harness.evaluation.datasets import raise_failures
from sotkit_harness.labelling import detector, pieces, tracks
from sotkit_harness.labelling.folder import LabelFolder
from sotkit_harness.labelling.pieces import Piece
from sotkit_harness.labelling.tracks import Track

_FORMAT = 1


class Options(NamedTuple):
    """For videos without labels."""

    every: int
    frames: int
    objects: int


def label(paths: Sequence[Path], out: Path, options: Options, settings: Mapping[str, Any]) -> str:
    """Pieces that `out` has already are passed over. Returns a summary."""
    if options.frames < 2:
        raise InputError("--frames must be at least 2")
    for path in paths:
        if out.resolve().is_relative_to(path.resolve()) or path.resolve().is_relative_to(out.resolve()):
            raise InputError(f"--out and the source {path} must lie apart")
    sources = [source for path in paths for source in pieces.find_sources(path)]
    tracker = sotkit.create("sam2", **settings)
    record = {"format": _FORMAT, "sam2": tracker.fingerprint(), "detector": detector.MODEL, **options._asdict()}
    failed, tried, kept, earlier = {}, 0, list[int](), 0
    with exclusive(out):
        folder = LabelFolder(out, record)
        for source in tqdm(sources, desc="labelling", unit="source", leave=False, disable=None):
            try:
                for piece in pieces.cut(source, options.every, options.frames):
                    if folder.has(piece):
                        earlier += 1
                        continue
                    folder.add(piece, found := _tracks(tracker, piece, options.objects))
                    tried += len(found)
                    kept += [len(track) for track in found if track]
            except InputError as error:
                failed[str(source if isinstance(source, Path) else source.frames[0].parent)] = str(error)
    summary = f"Kept {len(kept)} of {tried} objects, with {sum(kept)} masks; {earlier} pieces were done already."
    raise_failures(failed, f"{summary} These sources failed: ")
    if not (out / "Annotations").exists():
        raise InputError("no object could be labelled: the shots are too short, or no track was beyond doubt")
    return f"{summary} Train on these model-labelled clips with: --data {out}"


def _tracks(tracker: Tracker, piece: Piece, objects: int) -> list[Track]:
    if piece.boxes is not None:
        return tracks.outline_boxes(tracker, piece.pictures, piece.boxes)
    frames = [Frame(picture) for picture in piece.pictures]
    detections = detector.detect(frames[0], tracker.settings.device, tracker.settings.threads)
    return [tracks.follow(tracker, frames, box) for box in tracks.worth_following(detections, frames, objects)]
