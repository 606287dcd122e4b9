"""`sotkit track`: targets through the user's own footage."""

import sys
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from tqdm import tqdm

from sotkit import InputError, Tracker, TrackerGroup
from sotkit.core.boxes import Floats
from sotkit.core.files import replacing
from sotkit.data.annotations import format_boxes
from sotkit_harness.video import Mark, annotate, open_source, video_writer


def track(
    source_name: str, first_boxes: list[list[float]], group: TrackerGroup, out: Path | None, video: Path | None
) -> None:
    """Write the boxes to `out`, or to standard output. A camera runs until Ctrl-C."""
    if out and out.suffix.lower() not in (".txt", ".csv"):
        raise InputError(f"the output {out} must end in .txt or .csv")
    for output in filter(None, (out, video)):
        if output.exists() and Path(source_name).exists() and output.samefile(source_name):
            raise InputError(f"{output} is the source; it would be overwritten")
    source, as_csv = open_source(source_name), out is not None and out.suffix.lower() == ".csv"

    with ExitStack() as stack:
        rows = (
            stack.enter_context(stack.enter_context(replacing(out)).open("w", encoding="utf-8")) if out else sys.stdout
        )
        write_picture = stack.enter_context(video_writer(video, source.fps)) if video else None
        # Rows on the terminal would tear the bar.
        hidden = out is None and sys.stdout.isatty()
        frames = stack.enter_context(tqdm(source.frames, total=source.length, unit="frame", disable=hidden or None))
        rows.write(f"frame,x,y,w,h,score,lost{',target' * (len(first_boxes) > 1)}\n" * as_csv)
        try:
            for number, frame in enumerate(frames, 1):
                try:
                    if number == 1:
                        group.init(frame, first_boxes)
                    found = np.array(first_boxes) if number == 1 else group.update(frame)
                except InputError as error:
                    raise InputError(f"frame {number}: {error}") from error
                rows.write(_csv_rows(number, found, group.trackers) if as_csv else format_boxes(found.reshape(1, -1)))
                if write_picture:
                    write_picture(annotate(frame, _marks(found, group.trackers)))
        except KeyboardInterrupt:
            if not source.is_live:
                raise


def _csv_rows(number: int, found: Floats, trackers: list[Tracker]) -> str:
    return "".join(
        f"{number},{box},{tracker.score:.4f},{tracker.lost:d}{f',{target}' * (len(trackers) > 1)}\n"
        for target, (box, tracker) in enumerate(zip(format_boxes(found).split(), trackers, strict=True), 1)
    )


def _marks(found: Floats, trackers: list[Tracker]) -> list[Mark]:
    if len(trackers) == 1:
        labels, details = [trackers[0].label], [trackers[0].status()]
    else:
        labels, details = [f"target {number + 1}" for number in range(len(trackers))], [""] * len(trackers)
    return [
        Mark(f"{label} {tracker.score:.2f}", box, tracker.lost, detail, tracker.mask)
        for label, detail, box, tracker in zip(labels, details, found, trackers, strict=True)
    ]
