"""Reading the scores that `sotkit eval` and `sotkit robustness` stored."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

from pydantic import BaseModel, Field, ValidationError, model_validator

from sotkit import InputError
from sotkit.core.errors import explain
from sotkit.core.files import read_text
from sotkit_harness.evaluation.command import SCORES_FILE
from sotkit_harness.evaluation.rules import RULES, THRESHOLDS
from sotkit_harness.studies.robustness.benchmark import ROBUSTNESS_FILE

_MAX_BYTES = 2**30


class Stored(NamedTuple):
    file: Path
    scores: dict[str, Any]

    @property
    def is_robustness(self) -> bool:
        return self.file.name == ROBUSTNESS_FILE


class _Checked(BaseModel, strict=True, extra="allow"):
    """Only what a report relies on is named."""


class _Part(_Checked):
    curves: dict[str, list[float]] | None = None  # release 0.3.0 stored none for attributes

    @model_validator(mode="after")
    def _has_whole_curves(self) -> Self:
        if self.curves is not None and any(len(self.curves.get(key, ())) != len(x) for key, x in THRESHOLDS.items()):
            raise ValueError("a curve is missing or cut short")
        return self


class _Attribute(_Part):
    count: int


class _Entry(_Part):
    curves: dict[str, list[float]]
    interval: list[float] | None = Field(min_length=2, max_length=2)
    fps: float = 0
    long_term: dict[str, float] = {}
    attributes: dict[str, _Attribute]
    sequences: dict[str, dict[str, float]] = Field(min_length=1)


class _File(_Checked):
    format: Literal[1]
    dataset: str
    rule: str


class _Scores(_File):
    layout: str
    subset: str
    rule_name: str
    failed: dict[str, str]
    weights: dict[str, float] = {}
    trackers: dict[str, _Entry] = Field(min_length=1)

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.rule_name not in RULES:
            raise ValueError(f"the rule {self.rule_name!r} is unknown")
        first = next(iter(self.trackers.values()))
        for name, entry in self.trackers.items():
            if (entry.sequences.keys(), entry.attributes.keys()) != (first.sequences.keys(), first.attributes.keys()):
                raise ValueError(f"{name} has other sequences or attributes than the first tracker")
            parts = [dict(entry), *map(dict, entry.attributes.values()), *entry.sequences.values()]
            keys = {*RULES[self.rule_name].columns, "auc", "precision", "normalised_precision"}
            if not all(isinstance(part.get(key), int | float) for part in parts for key in keys):
                raise ValueError(f"a score of {name} is missing")
        return self


class _Success(_Checked):
    auc: float
    curve: list[float] = Field(min_length=len(THRESHOLDS["success"]), max_length=len(THRESHOLDS["success"]))


class _Condition(_Success):
    sequences: dict[str, float]


class _Severity(_Success):
    drop: float
    groups: dict[str, _Success]
    corruptions: dict[str, _Condition]


class _RobustEntry(_Checked):
    training_resembles: list[str] | None
    clean: _Condition
    severities: dict[str, _Severity]


class _Footage(_Checked):
    frames: int
    scale: float


class _Robustness(_File):
    sequences: dict[str, _Footage] = Field(min_length=1)
    corruptions: list[str] = Field(min_length=1)
    severities: list[int] = Field(min_length=1)
    trackers: dict[str, _RobustEntry] = Field(min_length=1)

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        for name, entry in self.trackers.items():
            levels = [entry.severities.get(str(severity)) for severity in self.severities]
            found = [level and level.corruptions.get(item) for level in levels for item in self.corruptions]
            if not all(item and item.sequences.keys() == self.sequences.keys() for item in [entry.clean, *found]):
                raise ValueError(f"a score of {name} is missing")
        return self


_KINDS: dict[str, type[_File]] = {SCORES_FILE: _Scores, ROBUSTNESS_FILE: _Robustness}


def read_stored(place: Path) -> Iterator[Stored]:
    """From a command's output folder, or from one of the two files."""
    files = [place] if place.name in _KINDS and place.is_file() else [place / name for name in _KINDS]
    if not (files := list(filter(Path.is_file, files))):
        raise InputError(f"{place} holds no {' or '.join(_KINDS)}; give the --out of `sotkit eval` or `robustness`")
    for file in files:
        text = read_text(file, _MAX_BYTES)
        try:
            _KINDS[file.name].model_validate_json(text)
        except ValidationError as error:
            raise InputError(f"{file} is damaged, or not a file that this release reads: {explain(error)}") from None
        yield Stored(file, json.loads(text))
