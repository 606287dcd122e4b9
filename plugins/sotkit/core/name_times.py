"""Dates and times of day in file names."""

import re
from collections.abc import Sequence
from datetime import date
from itertools import pairwise

from sotkit.core.errors import InputError

DAY = 24 * 3600
_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_MONTH_NUMBERS = {word: number for number, name in enumerate(_MONTHS, 1) for word in (name, name[:3])} | {"sept": 9}
_MONTH = re.compile(rf"[-_. ]?(?<![a-z])({'|'.join(_MONTH_NUMBERS)})(?![a-z])[-_. ]?")
_WEEKDAY = re.compile(r"(?<![a-z])(mon|tue|tues|wed|wednes|thu|thurs|fri|sat|satur|sun)(day)?(?![a-z])")

_GAP = r"[-_., ]{1,2}"
_FULL_DATE = rf"\d{{4}}{_GAP}\d\d?{_GAP}\d\d?|\d\d?{_GAP}\d\d?{_GAP}\d{{4}}|(?:19|20)\d{{6}}|\d{{4}}(?:19|20)\d\d"
_SHORT_DATE = rf"\d\d?{_GAP}\d\d?{_GAP}\d\d|\d{{6}}"
_CLOCK = r"\d\d?[-_.:h ]{1,2}\d\d?[-_.:m ]{1,2}\d\d?(?!\d)"
_MERIDIEM = r"[-_\s]?[ap]\.?m(?![a-z])"
_SHORT_CLOCK = rf"\d\d?[-_.:]\d\d(?={_MERIDIEM})"
_TAIL = rf"(?P<fraction>[-_.,]?\d+)?(?P<meridiem>{_MERIDIEM})?"
# The first of these that fits all names holds.
_MOMENTS = [
    re.compile(rf"(?<!\d){pattern}")
    for pattern in (
        rf"(?P<date>{_FULL_DATE})\D{{0,5}}(?P<clock>{_CLOCK}|{_SHORT_CLOCK}|\d{{6}}){_TAIL}",
        rf"(?P<date>{_SHORT_DATE})\D{{1,5}}(?P<clock>{_CLOCK}|\d{{6}}(?!\d)){_TAIL}",
        rf"(?P<date>{_FULL_DATE})(?!\d)(?P<clock>)(?P<fraction>)(?P<meridiem>)",
        rf"(?P<date>)(?P<clock>{_CLOCK}|{_SHORT_CLOCK}|\d{{6}}(?={_MERIDIEM})){_TAIL}",
    )
]
_DATE_ORDERS = ("ymd", "dmy", "mdy")


def with_times_as_seconds(names: Sequence[str]) -> list[str]:
    """Lower-case names, with the date and time that they all hold replaced by one long count of seconds."""
    spelled = [_MONTH.sub(lambda month: f"_{_MONTH_NUMBERS[month[1]]:02}_", _WEEKDAY.sub("", name)) for name in names]
    for pattern in _MOMENTS:
        if not all(map(pattern.search, spelled)):
            continue
        moments = list(filter(None, map(pattern.search, spelled)))
        if seconds := _seconds(moments):
            return [_rewritten(moment, second) for moment, second in zip(moments, seconds, strict=True)]
    return list(names)


def unwrapped(values: Sequence[int], period: int) -> list[int]:
    """The values of a counter or clock that starts again at `period`, counted on where it has done so."""
    ranked = sorted(set(values))
    steps = sorted((after - before, after) for before, after in pairwise(ranked))
    if not steps:
        return list(values)
    (pause, first), across = steps[-1], ranked[0] + period - ranked[-1]
    usual = steps[(len(steps) - 2) // 2][0] if len(steps) > 1 else 1
    if across > 10 * usual or pause < 10 * across:
        return list(values)
    if pause < period / 2:
        raise InputError("their count may have started again, and the first frame cannot be told")
    return [value + period if value < first else value for value in values]


def _rewritten(moment: re.Match[str], second: int) -> str:
    fraction = moment["fraction"] or ""
    gap = "." if fraction[:1].isdecimal() else ""
    return f"{moment.string[: moment.start()]}t{10**12 + second}{gap}{fraction}{moment.string[moment.end() :]}"


def _seconds(moments: Sequence[re.Match[str]]) -> list[int] | None:
    """None if these are not dates and times after all."""
    try:
        times = [_time_of_day(moment["clock"], moment["meridiem"]) for moment in moments]
    except ValueError:
        return None
    dates = [moment["date"] for moment in moments]
    if len(set(dates)) == 1 and not moments[0]["meridiem"] and all(3600 <= time < 13 * 3600 for time in times):
        times = unwrapped([time - 3600 for time in times], DAY // 2)  # a 12-hour clock goes on from 12:59 to 1:00
    if not dates[0]:
        return unwrapped(times, DAY)
    if days := _days(set(dates)):
        return [days[text] * DAY + time for text, time in zip(dates, times, strict=True)]
    return None


def _time_of_day(clock: str, meridiem: str | None) -> int:
    hour, minute, second = [*map(int, re.findall(r"\d\d?", clock)), 0, 0, 0][:3]
    if hour > 23 or minute > 59 or second > 60:
        raise ValueError(clock)
    if meridiem:
        hour = hour % 12 + (12 if "p" in meridiem else 0)
    return 3600 * hour + 60 * minute + second


def _days(dates: set[str]) -> dict[str, int] | None:
    """Each date's day. Of the possible readings, that which puts them closest together, as a clip's are."""
    readings = []
    for order in _DATE_ORDERS:
        try:
            days = {text: _day(text, order) for text in dates}
        except ValueError:
            continue
        readings.append((max(days.values()) - min(days.values()), sorted(days, key=days.__getitem__), days))
    if not readings:
        return None
    span, ranking, days = min(readings, key=lambda reading: reading[0])
    if any(other != ranking and other_span < 5 * span for other_span, other, _ in readings):
        raise InputError(f"the dates {ranking[0]} and {ranking[-1]} can be read with the day or the month first")
    return days


def _day(text: str, order: str) -> int:
    if text.isdecimal():
        year_width = len(text) - 4
        first, second = (year_width, year_width + 2) if order == "ymd" else (2, 4)
        text = f"{text[:first]}-{text[first:second]}-{text[second:]}"
    year, month, day = (re.findall(r"\d+", text)[order.index(part)] for part in "ymd")
    if not re.fullmatch(r"(19|20)?\d\d", year):
        raise ValueError(text)
    return date(int(year) if len(year) == 4 else 2000 + int(year), int(month), int(day)).toordinal()
