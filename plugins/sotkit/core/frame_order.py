"""The order in which frames were taken, from their names.

The names are read side by side from the left, a number at a time, until all frames are told apart.
Up to there they must have the same words, since they would otherwise belong to several series.
"""

import os
import re
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from sotkit.core.errors import InputError
from sotkit.core.name_times import DAY, unwrapped, with_times_as_seconds

_DIGIT = re.compile(r"\d")
_NUMBER = re.compile(r"(\D*)(\d*)(?:[.,](\d+))?(.*)", re.DOTALL)
_CAMERA = re.compile(r"(?<![a-z])(?:(?:cam|camera|ch|channel|view)[-_ ]?\d+|left|right)(?![a-z])")
_LATE_OR_EARLY = re.compile(r"(2[0-3]|0\d)([0-5]\d)([0-5]\d)")
_AFTER_A_TIME = re.compile(r"(?:h|m|min|s|sec)(?![a-z])|[-_.:][0-5]\d[-_.:]\d{3}")
_MOST_CAMERAS = 4


@dataclass(frozen=True)
class _Column:
    """One number of each name."""

    values: list[int]
    is_time: bool


def in_time_order(files: Sequence[Path]) -> list[Path]:
    if len(files) < 2:
        return list(files)
    stems = with_times_as_seconds([file.stem.casefold() for file in files])

    rests, keys = stems, [tuple[int, ...]()] * len(files)
    columns: list[_Column] = []
    while len(set(keys)) < len(files):
        if not any(map(_DIGIT.search, rests)):
            advice = "keep one numbered file for each frame, and move other images away"
            raise InputError("no number tells {} from {}; {}".format(*_twins(files, keys), advice))
        column, rests = _next_column(files, rests, after_time=bool(columns) and columns[-1].is_time)
        if column.is_time or len(set(column.values)) > 1:
            columns.append(column)
            keys = [(*key, value) for key, value in zip(keys, column.values, strict=True)]
    # Letters that touch the number make it part of a hash or of a hexadecimal count.
    _require_alike(files, [(bool(rest), rest[:1].isalpha()) for rest in rests])
    _require_alike(files, [tuple(_CAMERA.findall(stem)) for stem in stems])
    order = sorted(range(len(files)), key=keys.__getitem__)
    _require_one_series(files, order, [column for column in columns if len(set(column.values)) > 1])
    return [files[index] for index in order]


def _next_column(files: Sequence[Path], rests: Sequence[str], after_time: bool) -> tuple[_Column, list[str]]:
    """The next number of each name, and what is left behind it."""
    parts = [match.groups("") for match in map(_NUMBER.match, rests) if match]
    words, wholes, fractions, later = zip(*parts, strict=True)
    shared = os.path.commonprefix(words)  # noqa: RUF071 (these are no paths)
    signs = [word.removeprefix(shared) for word in words]
    _require_alike(files, [(bool(whole), sign.strip("-+")) for whole, sign in zip(wholes, signs, strict=True)])
    if re.search(r"(^|[_=])-$", shared) and not any(whole[0] == "0" for whole in wholes):
        signs = ["-"] * len(signs)

    if any(fractions):
        values = _with_fractions(wholes, fractions)
    elif after_time and _has_leading_zeros(wholes) and not _has_trailing_zeros(wholes):
        values = _as_decimals(wholes)
    else:
        values = [int(whole) for whole in wholes] if after_time or any(signs) else _counts(wholes)
    is_long = all(len(whole) >= 6 for whole in wholes) and not all(whole.startswith("00") for whole in wholes)
    is_time = is_long or all(map(_AFTER_A_TIME.match, later)) or (after_time and {*map(len, wholes)} == {2})
    signed = [-value if sign == "-" else value for sign, value in zip(signs, values, strict=True)]
    return _Column(signed, is_time), list(later)


def _counts(numbers: Sequence[str]) -> list[int]:
    """A camera's counter has a fixed width, and starts again when that is used up. So does a time of day."""
    values, widths = [int(number) for number in numbers], {*map(len, numbers)}
    if len(widths) > 1 or widths == {1}:
        return values
    if all(map(_LATE_OR_EARLY.fullmatch, numbers)) and max(values) >= 200000:
        return unwrapped([value // 10000 * 3600 + value // 100 % 100 * 60 + value % 100 for value in values], DAY)
    return unwrapped(values, 10 ** widths.pop())


def _with_fractions(wholes: Sequence[str], fractions: Sequence[str]) -> list[int]:
    """Behind a point stand decimals (1.25 before 1.5), unless they show themselves to be a count (1.9 before 1.10)."""
    counts = [int(fraction or "0") for fraction in fractions]
    is_even = len(counts) > 2 and len({after - before for before, after in pairwise(sorted(counts))}) == 1
    is_count = _has_trailing_zeros(fractions) or (
        is_even and len(set(wholes)) == 1 and not _has_leading_zeros(fractions)
    )
    scale = 10 ** max(map(len, fractions))
    parts = counts if is_count else _as_decimals(fractions)
    return [int(whole) * scale + part for whole, part in zip(wholes, parts, strict=True)]


def _as_decimals(fractions: Sequence[str]) -> list[int]:
    width = max(map(len, fractions))
    return [int(fraction.ljust(width, "0")) for fraction in fractions]


def _has_leading_zeros(numbers: Sequence[str]) -> bool:
    return any(number[0] == "0" for number in _longer_ones(numbers))


def _has_trailing_zeros(numbers: Sequence[str]) -> bool:
    return any(number[-1] == "0" for number in _longer_ones(numbers))


def _longer_ones(numbers: Sequence[str]) -> list[str]:
    """Those whose zeros cannot be padding."""
    shortest = min(map(len, filter(None, numbers)))
    return [number for number in numbers if len(number) > shortest]


def _require_one_series(files: Sequence[Path], order: Sequence[int], columns: Sequence[_Column]) -> None:
    """Where several numbers change, the last must count on throughout, or the others must be a time."""
    *leading, last = columns
    counts = [last.values[index] for index in order]
    if not leading or all(before < after for before, after in pairwise(counts)):
        return
    groups = defaultdict(list)
    for index in order:
        groups[tuple(column.values[index] for column in leading)].append(index)
    # The same few numbers at every moment are those of cameras.
    are_cameras = (
        max(counts) - min(counts) < _MOST_CAMERAS
        and len(groups) > 2
        and all(len(group) == len(set(counts)) for group in groups.values())
    )
    if are_cameras or not all(column.is_time for column in leading):
        first, second = (files[group[0]].name for group in list(groups.values())[:2])
        raise InputError(f"two numbers change, as in {first} and {second}; give each camera or clip its own folder")


def _require_alike(files: Sequence[Path], traits: Sequence[Hashable]) -> None:
    for file, trait in zip(files, traits, strict=True):
        if trait != traits[0]:
            raise InputError(f"{files[0].name} and {file.name} are not of one series; move other images away")


def _twins(files: Sequence[Path], keys: Sequence[tuple[int, ...]]) -> tuple[str, str]:
    ranked = sorted(zip(keys, (file.name for file in files), strict=True))
    return next((name, other) for (key, name), (other_key, other) in pairwise(ranked) if key == other_key)
