"""`sotkit bench --interfaces`: the cost of an update by interface, frame size, target size, threads and targets."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image
from tqdm import tqdm

from sotkit import TrackerGroup
from sotkit_harness.adapters import peers
from sotkit_harness.execution.tracker_specs import TrackerSpec
from sotkit_harness.reports.tables import table
from sotkit_harness.studies.bench import interfaces
from sotkit_harness.studies.bench.footage import Clip
from sotkit_harness.studies.bench.interfaces import through_calls

_VGA, _4K = (640, 480), (3840, 2160)
# Frame size, the target's mean side, and threads.
CASES = (
    ((320, 240), 48, 1),
    (_VGA, 12, 1),
    (_VGA, 48, 1),
    (_VGA, 48, 2),
    ((1920, 1080), 48, 1),
    (_4K, 48, 1),
    (_4K, 1000, 1),
)
_TARGETS = (1, 10, 32)


def sweep(root: Path | None, specs: Sequence[TrackerSpec], peer_folder: Path | None) -> str:
    clip = Clip.read(root)
    reference = peers.find_peers(peer_folder).get(peers.REFERENCE) if peer_folder else None
    header = ["tracker", "frame", "target", "threads", "arrays", "x NanoTrack", "99th percentile", "init", "PIL"]
    updates = table([*header, "TraX", "track"], sorted(_update_rows(clip, specs, reference), key=lambda row: row[0]))
    header = ["tracker", *(f"targets: {count}" for count in _TARGETS), "first start, s", "later starts, s"]
    others = table(header, [_target_and_start_row(clip, spec) for spec in specs])
    return (
        f"Milliseconds per frame. TraX and track include decoding.\n\n{updates}\n\n{others}\n\n"
        f"sotkit --help: {interfaces.command_seconds('--help'):.2f} s"
    )


def _update_rows(footage: Clip, specs: Sequence[TrackerSpec], reference: peers.Peer | None) -> Iterator[list[str]]:
    with ExitStack() as stack, TemporaryDirectory() as folder:
        clients: dict[TrackerSpec, interfaces.TraxClient] = {}
        for size, side, threads in tqdm(CASES, unit="case", leave=False, disable=None):
            clip = footage.reframed(size, side)
            (files, video), images = interfaces.store(clip, Path(folder)), list(map(Image.fromarray, clip.frames))
            yardstick = np.nan
            if reference:
                with peers.opencv_threads(threads):
                    as_bgr = [frame[..., ::-1].copy() for frame in clip.frames]
                    yardstick = through_calls(reference, as_bgr, clip.order, clip.box)[1:].mean()
            for spec in specs:
                spec = replace(spec, settings=(*spec.settings, ("threads", str(threads))))
                if spec not in clients:
                    clients[spec] = stack.enter_context(interfaces.trax_client(spec))
                tracker, group = spec.tracker(), TrackerGroup(spec.reference, **dict(spec.settings))
                arrays = through_calls(tracker, clip.frames, clip.order, clip.box)
                seconds = [
                    np.quantile(arrays[1:], 0.99),
                    arrays[0],
                    tracker.track([images[index] for index in clip.order], clip.box)[1][1:].mean(),  # as got10k calls
                    through_calls(clients[spec], files, clip.order, clip.box)[1:].mean(),
                    interfaces.through_video(group, clip, video),
                ]
                case = [tracker.label, "{}x{}".format(*size), str(side), str(threads), _ms(arrays[1:].mean())]
                yield [*case, f"{yardstick / arrays[1:].mean():.2f}" if reference else "-", *map(_ms, seconds)]


def _target_and_start_row(clip: Clip, spec: TrackerSpec) -> list[str]:
    group, (frames, targets) = TrackerGroup(spec.reference, **dict(spec.settings)), clip.tiled()
    row = [spec.tracker().label]
    for count in _TARGETS:
        through_calls(group, frames, clip.order[: len(frames)], targets[:count])  # a GPU records each batch size once
        row.append(_ms(through_calls(group, frames, clip.order, targets[:count])[1:].mean()))
    return [*row, *(f"{seconds:.1f}" for seconds in interfaces.start_seconds(spec, clip))]


def _ms(seconds: float) -> str:
    return f"{1000 * seconds:.2f}"
