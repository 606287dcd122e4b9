"""The part of the footage from `--start` to `--end`."""

from collections.abc import Iterator
from datetime import timedelta

from sotkit import InputError
from sotkit.core.footage import Footage, Shot

Moment = int | timedelta  # a frame's number, or a time


def between(footage: Footage, start: Moment, end: Moment | None) -> Iterator[Shot]:
    """Both ends are included. There is at least one shot, or else an InputError."""
    has_begun, last = False, None
    for last in footage.shots:
        if end is not None and _lead(last, end) > 0:
            break
        if has_begun := has_begun or _lead(last, start) >= 0:
            yield last
        if last.number == end:
            break
    else:
        if last and not has_begun:
            time = "" if last.time is None else f", at {last.time:.3f} s"
            raise InputError(f"--start lies behind the source's last frame, which is number {last.number}{time}")
    if footage.video:
        footage.video.report_damage()
    if not has_begun:
        raise InputError("no frame lies from --start to --end")


def _lead(shot: Shot, moment: Moment) -> float:
    """Positive if the shot comes after the moment. A time that was copied from a CSV row means that row's frame."""
    if isinstance(moment, int):
        return shot.number - moment
    if shot.time is None:
        raise InputError("the source has no timestamps; give --start and --end as frame numbers")
    return round(shot.time - moment.total_seconds(), 5)
