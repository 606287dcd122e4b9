"""`sotkit track`: targets through the user's own footage."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from tqdm import tqdm

from sotkit import Frame, InputError, Tracker, TrackerGroup
from sotkit.core.boxes import Floats
from sotkit.core.feed import Feed
from sotkit.core.footage import Footage, Shot, open_footage
from sotkit.core.frames import Pixels
from sotkit.data.annotations import format_boxes
from sotkit.data.sequences import annotation_files
from sotkit_harness.media.camera import open_camera
from sotkit_harness.media.video import Mark, annotate, video_writer
from sotkit_harness.tools.track_outputs import CSV_HEADER, check_outputs, claiming, row_writer


def track(
    source_name: str,
    first_boxes: list[list[float]],
    group: TrackerGroup,
    out: Path | None,
    video: Path | None,
    tracker_files: Sequence[Path] = (),
) -> None:
    """Write the boxes to `out`, or to standard output. A camera runs until Ctrl-C."""
    if out and out.suffix.lower() not in (".txt", ".csv"):
        raise InputError(f"the output {out} must end in .txt or .csv")
    source = Path(source_name)
    is_camera = source_name.isdecimal() and not source.exists()

    def annotations() -> list[Path]:
        return [] if is_camera else annotation_files(source)

    with ExitStack() as stack:
        footage = stack.enter_context(open_camera(int(source_name)) if is_camera else open_footage(source))
        check_outputs(list(filter(None, (out, video))), [*footage.files, *tracker_files], annotations)
        # The rows are put in place first, so that they do not depend on the video's ending well.
        write_picture = stack.enter_context(video_writer(video, footage.fps)) if video else None
        write_rows: Callable[[str], object] = sys.stdout.write
        if out:
            stack.enter_context(claiming(out, annotations))
            write_rows = stack.enter_context(row_writer(out))
        rows = _csv_rows if out and out.suffix.lower() == ".csv" else _plain_rows
        is_hidden = out is None and sys.stdout.isatty()  # rows on the terminal would tear the bar
        progress = stack.enter_context(tqdm(total=footage.length, unit="frame", disable=is_hidden or None))
        painter, done = Painter(), 0
        try:
            for shot, found in _follow(footage, first_boxes, group):
                write_rows(rows(shot.number, done, found, group.trackers))
                progress.update(shot.number - done)
                done = shot.number
                if write_picture:
                    write_picture(painter.paint(shot.frame, found, group.trackers))
        except KeyboardInterrupt:
            if not (footage.is_live and done):
                raise


def _follow(footage: Footage, first_boxes: list[list[float]], group: TrackerGroup) -> Iterator[tuple[Shot, Floats]]:
    for index, shot in enumerate(footage.shots):
        if index == 0 and shot.number > 1:
            raise InputError(f"{footage.files[0]} is damaged: frame 1, in which the box lies, cannot be read")
        try:
            if index == 0:
                group.init(shot.frame, first_boxes)
            found = np.array(first_boxes) if index == 0 else group.update(shot.frame)
        except InputError as error:
            raise InputError(f"frame {shot.number}: {error}") from error
        yield shot, found


def _plain_rows(number: int, done: int, found: Floats, trackers: Sequence[Tracker]) -> str:
    """A row's place is its frame's number, so each frame that was lost since frame `done` gets a row of NaN."""
    lost = np.full((number - done - 1, found.size), np.nan)
    return format_boxes(np.vstack([lost, found.reshape(1, -1)]))


def _csv_rows(number: int, done: int, found: Floats, trackers: Sequence[Tracker]) -> str:
    are_several = len(trackers) > 1
    lines = [] if done else [f"{CSV_HEADER},target" if are_several else CSV_HEADER]
    for target, (box, tracker) in enumerate(zip(format_boxes(found).split(), trackers, strict=True), 1):
        row = f"{number},{box},{tracker.score:.4f},{tracker.lost:d}"
        lines.append(f"{row},{target}" if are_several else row)
    return "".join(f"{line}\n" for line in lines)


class Painter:
    """Draws on the frames as trackers see them: at the first one's size, and at a steady brightness."""

    def __init__(self) -> None:
        self._feed: Feed | None = None

    def paint(self, frame: Frame, found: Floats, trackers: Sequence[Tracker]) -> Pixels:
        feed = self._feed = self._feed or Feed(frame.size)
        shown = feed.take(frame, found[0])
        marks = []
        for target, (box, tracker) in enumerate(zip(found, trackers, strict=True), 1):
            label, detail = (tracker.label, tracker.status()) if len(trackers) == 1 else (f"target {target}", "")
            mask = None if tracker.mask is None else feed.mask_in(tracker.mask)
            marks.append(Mark(f"{label} {tracker.score:.2f}", feed.box_in(box), tracker.lost, detail, mask))
        return annotate(shown, marks)
