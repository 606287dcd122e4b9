"""`sotkit track`: one target through the user's own footage."""

import sys
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from tqdm import tqdm

from sotkit import InputError, Tracker
from sotkit.core.files import replacing
from sotkit.data.annotations import format_boxes
from sotkit_harness.video import Mark, annotate, open_source, video_writer

_CSV_HEADER = "frame,x,y,w,h,score,lost\n"


def track(source_name: str, first_box: list[float], tracker: Tracker, out: Path | None, video: Path | None) -> None:
    """Write a row per frame to `out`, or to standard output. A camera runs until Ctrl-C."""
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
        rows.write(_CSV_HEADER * as_csv)
        try:
            for number, frame in enumerate(frames, 1):
                try:
                    if number == 1:
                        tracker.init(frame, first_box)
                    box = np.array(first_box) if number == 1 else tracker.update(frame)
                except InputError as error:
                    raise InputError(f"frame {number}: {error}") from error
                row = format_boxes(box[None])
                rows.write(f"{number},{row.strip()},{tracker.score:.4f},{tracker.lost:d}\n" if as_csv else row)
                if write_picture:
                    mark = Mark(f"{tracker.name} {tracker.score:.2f}", box, tracker.lost, tracker.status())
                    write_picture(annotate(frame, [mark]))
        except KeyboardInterrupt:
            if not source.is_live:
                raise
