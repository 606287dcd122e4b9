"""`sotkit track`: targets through the user's own footage."""

import logging
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain
from math import prod
from pathlib import Path

import numpy as np
from PIL import Image
from tqdm import tqdm

from sotkit import Frame, InputError, TrackerGroup
from sotkit.core import boxes
from sotkit.core.feed import Feed
from sotkit.core.files import replacing
from sotkit.core.footage import Footage, Shot, backwards
from sotkit.core.frames import Pixels
from sotkit_harness.media.encoding import Playback, container_for, encoding
from sotkit_harness.media.read_ahead import has_spare_core, read_ahead
from sotkit_harness.media.selection import select_boxes
from sotkit_harness.media.sources import open_source, source_file
from sotkit_harness.media.video import Mark, draw_targets, with_grid
from sotkit_harness.tools import track_formats as formats
from sotkit_harness.tools.track_boxes import Given, read_given
from sotkit_harness.tools.track_outputs import check_outputs, choose_format, text_output
from sotkit_harness.tools.track_span import Moment, between
from sotkit_harness.tools.track_targets import Follower, Sighting, Spool, spooling

_log = logging.getLogger(__name__)

_LIVE_TICK = Fraction(1, 90_000)


@dataclass(frozen=True)
class Options:
    """Those of the command line, under the same names."""

    boxes: Path | None = None
    start: Moment = 1
    end: Moment | None = None
    both_ways: bool = False
    patience: int | None = None
    live: bool = False
    format: str | None = None
    times: bool = False  # as a column of a CSV
    details: bool = False
    threads: int = 1
    tracker_files: Sequence[Path] = ()


def track(
    source: str,
    first_boxes: Sequence[Sequence[float]],
    group: TrackerGroup,
    out: Path | None,
    video: Path | None,
    options: Options | None = None,
) -> None:
    """Write the boxes to `out`, or to standard output. If none are given, here or in a file, the user draws them."""
    options, path = options or Options(), source_file(source)
    kind = choose_format(options.format, out, options.boxes is not None)
    if video:
        container_for(video)
    is_stored = path is not None and not path.is_fifo()
    if options.both_ways and not is_stored:
        raise InputError("--both-ways needs a file or a folder, since a stream cannot be read again")
    listed = read_given(options.boxes) if options.boxes else {}

    with ExitStack() as stack:
        footage = stack.enter_context(open_source(source, options.live))
        inputs = [*footage.files, *options.tracker_files, *filter(None, [options.boxes])]
        check_outputs(list(filter(None, (out, video))), inputs, path)
        first, shots = _peek(between(footage, options.start, options.end))
        given = {number: rows for number, rows in listed.items() if number >= first.number}
        if not listed:
            given = _given_in(first, first_boxes, footage, options)
        elif not given:
            raise InputError(f"all boxes of {options.boxes} lie before frame {first.number}, where tracking starts")

        earlier = stack.enter_context(spooling())
        if options.both_ways:
            _follow_backwards(footage, shots, group, given, options.patience, earlier)
            footage = stack.enter_context(open_source(source))
            first, shots = _peek(between(footage, 1, options.end))

        if is_stored and has_spare_core(options.threads):
            shots = stack.enter_context(closing(read_ahead(shots, lambda shot: prod(shot.frame.size))))

        # The rows are put in place first, so that they do not depend on the video's ending well.
        encoder = stack.enter_context(encoding(video, _playback(footage, first))) if video else None
        painter, follower = Painter(options.details), Follower(group, given, options.patience)
        if out and kind == "yolo":
            write = stack.enter_context(formats.yolo(out, group.gives_masks, painter.steady))
        else:
            targets = sorted({target for rows in given.values() for target in rows})
            has_ids, has_times = bool(listed) or len(targets) > 1, options.times and first.time is not None
            layout = formats.Layout(targets, has_ids, group.gives_masks, has_times)
            write = stack.enter_context(formats.AS_TEXT[kind](stack.enter_context(text_output(out, path)), layout))

        is_hidden = out is None and sys.stdout.isatty()  # rows on the terminal would tear the bar
        total = options.end if isinstance(options.end, int) else footage.length
        bar = stack.enter_context(tqdm(total=total, initial=first.number - 1, unit="frame", disable=is_hidden or None))
        has_rows = False
        try:
            for shot in shots:
                sightings = sorted(earlier.take(shot.number) + follower.follow(shot), key=lambda seen: seen.target)
                write(shot, sightings)
                has_rows = True
                if encoder:
                    encoder.write(painter.paint(shot.frame, sightings), shot.time)
                bar.update(shot.number - bar.n)
        except KeyboardInterrupt:  # the usual end of a live source
            if not (footage.is_live and has_rows):
                raise
        if unused := sorted((listed.keys() - given.keys()) | follower.unused.keys()):
            _log.warning("the boxes for %d frames were not used, the first for frame %d", len(unused), unused[0])


def save_grid(source: str, first_boxes: Sequence[Sequence[float]], picture: Path, options: Options) -> None:
    """The frame at which tracking would start, with coordinates and the boxes that are given for it."""
    if picture.suffix.lower() not in (".png", ".jpg", ".jpeg"):
        raise InputError(f"the picture {picture} must end in .png or .jpg")
    listed = read_given(options.boxes) if options.boxes else {}
    with open_source(source, options.live) as footage:
        check_outputs([picture], footage.files, source_file(source))
        if any(file.parent.resolve() == picture.parent.resolve() for file in footage.files[1:2]):
            raise InputError(f"{picture} would be taken for a frame of the source; save it in another folder")
        shot = next(between(footage, options.start, options.end))
    given = listed.get(shot.number) or dict(enumerate(np.array(first_boxes), 1))
    marks = {target: Mark(str(target), boxes.parse_box(box, shot.frame.size)) for target, box in given.items()}
    with replacing(picture) as scratch:
        Image.fromarray(draw_targets(Frame(with_grid(shot.frame.pixels())), marks)).save(scratch)
    _log.info("Frame %d, of %dx%d pixels, is in %s", shot.number, *shot.frame.size, picture)


def _peek(shots: Iterator[Shot]) -> tuple[Shot, Iterator[Shot]]:
    first = next(shots)
    return first, chain([first], shots)


def _given_in(first: Shot, first_boxes: Sequence[Sequence[float]], footage: Footage, options: Options) -> Given:
    if not first_boxes:
        return {first.number: dict(enumerate(select_boxes(first.frame.pixels()), 1))}
    if isinstance(options.start, int) and first.number != options.start and not footage.is_live:
        raise InputError(f"the source is damaged: frame {options.start}, in which the box lies, cannot be read")
    return {first.number: dict(enumerate(np.array(first_boxes, np.float64), 1))}


def _follow_backwards(
    footage: Footage, shots: Iterator[Shot], group: TrackerGroup, given: Given, patience: int | None, spool: Spool
) -> None:
    """Spool each target's sightings in the frames before its first box."""
    starts = {target: number for number in sorted(given, reverse=True) for target in given[number]}
    firsts = {number: {t: box for t, box in given[number].items() if starts[t] == number} for number in starts.values()}
    last, latest = next(shots), max(firsts)
    with suppress(InputError):  # the way forward meets the same damage, and reports it
        while last.number < latest and (shot := next(shots, None)):
            last = shot
    follower = Follower(group, firsts, patience)
    for shot in tqdm(backwards(footage, last), "backwards", last.number, leave=False, unit="frame", disable=None):
        spool.put(shot.number, [seen for seen in follower.follow(shot) if shot.number < starts[seen.target]])


def _playback(footage: Footage, first: Shot) -> Playback:
    if not (video := footage.video):
        return Playback(footage.fps, _LIVE_TICK if footage.is_live else None)
    sound = next(filter(Path.is_file, footage.files), None)  # anything else cannot be opened a second time
    tick = _LIVE_TICK if footage.is_live else video.tick
    return Playback(footage.fps, tick, video.pixel_shape, sound, video.origin + (first.time or 0))


class Painter:
    """Draws on the frames as trackers see them: at the first one's size, and at a steady brightness."""

    def __init__(self, shows_details: bool = False) -> None:
        self._shows_details = shows_details
        self._feed: Feed | None = None

    def steady(self, frame: Frame, sightings: Sequence[Sighting]) -> Frame:
        self._feed = self._feed or Feed(frame.size)
        return self._feed.take(frame, sightings[0].box if sightings else None)

    def paint(self, frame: Frame, sightings: Sequence[Sighting]) -> Pixels:
        shown, marks = self.steady(frame, sightings), {}
        assert self._feed
        for seen in sightings:
            detail = f"score {seen.score:.2f}  {seen.status}".strip() if self._shows_details else ""
            mask = None if seen.mask is None else self._feed.mask_in(seen.mask)
            marks[seen.target] = Mark(str(seen.target), self._feed.box_in(seen.box), seen.lost, detail, mask)
        return draw_targets(shown, marks)
