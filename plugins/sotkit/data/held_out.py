"""Keeping validation and test sequences out of training."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from sotkit.core.errors import InputError
from sotkit.data.layouts import LAYOUTS, Listed
from sotkit.data.left_out import a_few
from sotkit.data.number_files import read_lines

_log = logging.getLogger(__name__)

_Item = TypeVar("_Item")
_HELD_OUT_NAMES = ("val", "valid", "validation", "test", "testing")


def training_sequences(root: Path, listed: Sequence[Listed]) -> list[Listed]:
    """Those that may be trained on. The user is told of the rest, and of any that a benchmark tests on."""
    kept = _without(root, [(item, item.name, _held_out_as(root, item)) for item in listed])
    tested: dict[str, list[str]] = {}
    for item in kept:
        benchmarks = (
            [item.layout.name] if item.layout.is_test_only else [other.tested_by(item.name) for other in LAYOUTS]
        )
        if benchmark := next(filter(None, benchmarks), ""):
            tested.setdefault(benchmark, []).append(item.name)
    for benchmark, names in tested.items():
        _log.warning(
            f"training on what seem to be test sequences of {benchmark}, which makes scores on them meaningless: "
            f"{a_few(names, ', ')} in {root}"
        )
    return kept


def _held_out_as(root: Path, item: Listed) -> str:
    if item.layout.training_subsets and item.subset:
        return "" if item.subset in item.layout.training_subsets else f"{item.layout.name}'s {item.subset} split"
    folders = item.place.relative_to(root).parts[:-1]
    return next((f"the folder {name}" for name in folders if name.lower() in _HELD_OUT_NAMES), "")


def davis_training_clips(root: Path, clips: Mapping[str, _Item]) -> list[_Item]:
    """Where ImageSets has lists, the clips that a train list names and no validation or test list does."""

    def named(*lists: str) -> set[str]:
        files = [path for name in lists for path in root.glob(f"ImageSets/**/{name}.txt")]
        # A line is a clip's name, or in DAVIS 2016 the paths of a frame and its mask.
        return {Path(line.split()[0]).parent.name or line for path in files for _, line in read_lines(path)}

    train, held_out = named("train"), named("val", "test*")

    def reason(name: str) -> str:
        if name in held_out:
            return "DAVIS's val or test list"
        return "none of DAVIS's lists" if train and name not in train else ""

    return _without(root, [(clip, name, reason(name)) for name, clip in clips.items()])


def _without(root: Path, items: Sequence[tuple[_Item, str, str]]) -> list[_Item]:
    """Each item comes with its name and, if it is held out, with where it belongs."""
    held_out: dict[str, list[str]] = {}
    for _, name, place in items:
        if place:
            held_out.setdefault(place, []).append(name)
    summary = " and ".join(f"{len(names)} in {place} (such as {names[0]})" for place, names in held_out.items())
    if not (kept := [item for item, _, place in items if not place]):
        raise InputError(f"{root} holds no training sequences, only {summary}")
    if held_out:
        _log.warning(f"sequences of {root} that are left out of training: {summary}")
    return kept
