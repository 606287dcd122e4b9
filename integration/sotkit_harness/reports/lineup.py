"""The rows of a comparison: which trackers it shows, under which names and in which colours."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from statistics import fmean, stdev
from typing import Any, NamedTuple

import numpy as np

from sotkit import InputError
from sotkit.core.boxes import Floats
from sotkit.core.labels import without_seed
from sotkit_harness.reports.tables import Column, Number, printable

Entries = Mapping[str, Mapping[str, Any]]  # by label, as under "trackers" in scores.json and robustness.json

# They stand out on white paper and on footage.
_COLOURS = "#e6192e #1467e0 #17a638 #ff8c00 #8e2fd0 #0cc0d8 #f03cc8 #b8b000 #9a5a24 #30383f".split()  # noqa: SIM905
_DASHES, _MARKERS = ("-", "--", "-.", ":"), "osD^v"
_ORIGINS = {
    "reimplementation": ("†", "Reimplemented in sotkit."),
    "authors' weights": ("‡", "Authors' weights, run in sotkit."),
}


class Look(NamedTuple):
    colour: str
    dashes: str = "-"
    marker: str = "o"

    @classmethod
    def numbered(cls, number: int) -> "Look":
        """Forty differ in their colour or their dashes."""
        turn, place = divmod(number, len(_COLOURS))
        return cls(_COLOURS[place], _DASHES[(place + turn) % len(_DASHES)], _MARKERS[(place + turn) % len(_MARKERS)])


@dataclass(frozen=True)
class Row:
    """A tracker, or the mean of its runs with several seeds."""

    name: str
    entries: Entries
    look: Look

    @property
    def origin(self) -> str:
        return next(filter(None, (_origin(*item) for item in self.entries.items())), "")

    @property
    def marked_name(self) -> str:
        """`origin_notes` explains the mark."""
        return self.name + (_ORIGINS[self.origin][0] if self.origin in _ORIGINS else "")

    def values(self, *keys: str) -> list[Any]:
        """Of each run, what the keys lead to. The list is empty if any run lacks that."""
        found: list[Any] = list(self.entries.values())
        for key in keys:
            found = [item[key] for item in found] if all(key in item for item in found) else []
        return found

    def score(self, *keys: str) -> float:
        return fmean(self.values(*keys))

    def curve(self, *keys: str) -> Floats:
        return np.mean(self.values(*keys), axis=0)

    def number(self, *keys: str) -> Number:
        values = self.values(*keys)
        return Number(fmean(values), stdev(values) if len(values) > 1 else None) if values else Number()


def _origin(label: str, entry: Mapping[str, Any]) -> str:
    """Release 0.3.0 stored none. All its published methods had a backbone, except for SAM 2.1."""
    if "origin" in entry or "settings" not in entry:
        return entry.get("origin", "")
    if "backbone" in entry["settings"]:
        return "reimplementation"
    return "authors' weights" if label.partition("-")[0] == "sam2" else ""


def origin_notes(rows: Iterable[Row]) -> list[str]:
    origins = {row.origin for row in rows}
    return [f"{mark} {text}" for origin, (mark, text) in _ORIGINS.items() if origin in origins]


def spread_notes(rows: Iterable[Row]) -> list[str]:
    if not (counts := {len(row.entries) for row in rows} - {1}):
        return []
    span = " to ".join(map(str, sorted({min(counts), max(counts)})))
    return [f"Mean ± standard deviation over {span} runs."]


def provenance(rows: Sequence[Row]) -> list[Column]:
    """What a CSV file says in columns, where other tables have marks and notes."""
    return [
        Column("origin", [row.origin for row in rows]),
        Column("runs", [Number(len(row.entries)) for row in rows], "d"),
        Column("stored as", ["; ".join(row.entries) for row in rows]),
    ]


def _with_seeds_joined(entries: Entries) -> dict[str, list[str]]:
    """The labels of the runs that differ in nothing but their seed, by the name of their row."""
    families: dict[object, list[str]] = {}
    for label, entry in entries.items():
        families.setdefault((without_seed(label), entry["family"]) if entry.get("family") else label, []).append(label)
    joined: dict[str, list[str]] = {}
    for labels in families.values():
        name = without_seed(labels[0])
        is_free = name not in joined and (name in labels or name not in entries)
        joined[name if len(labels) > 1 and is_free else labels[0]] = labels
    return joined


@dataclass(frozen=True)
class Choice:
    """Trackers go by their stored names. Those that are renamed alike become runs of one."""

    trackers: Sequence[str] = ()  # all, if there are none
    names: Mapping[str, str] = field(default_factory=dict)
    colours: Mapping[str, str] = field(default_factory=dict)  # also by a new name

    def rows(self, *stored: Entries) -> list[list[Row]]:
        """For each set of results. A tracker looks the same in all."""
        joined = [_with_seeds_joined(entries) for entries in stored]
        everyone = list(dict.fromkeys(name for rows in joined for name in rows))
        self._check(everyone, [label for entries in stored for label in entries])
        members: list[dict[str, dict[str, Any]]] = [{} for _ in stored]
        sources: dict[str, list[str]] = {}
        for name in self.trackers or everyone:
            sources.setdefault(shown := printable(self.names.get(name, name)), []).append(name)
            for entries, rows, found in zip(stored, joined, members, strict=True):
                for label in rows.get(name, [name] if name in entries else []):
                    found.setdefault(shown, {})[label] = entries[label]
        looks = self._looks(everyone, sources)
        return [[Row(name, entries, looks[name]) for name, entries in found.items()] for found in members]

    def _check(self, everyone: Sequence[str], labels: Sequence[str]) -> None:
        coloured = [name for name in self.colours if name not in self.names.values()]
        for name in (*self.trackers, *self.names, *coloured):
            if name not in everyone and not (name in labels and name in self.trackers):
                raise InputError(f"the results have no tracker {name!r}; they have {', '.join(everyone)}")
        if blank := [name for name, new in self.names.items() if not new.strip()]:
            raise InputError(f"the new name of {blank[0]} is empty")

    def _looks(self, everyone: Sequence[str], sources: Mapping[str, Sequence[str]]) -> dict[str, Look]:
        """The first ten that are stored keep their colours, whichever are shown. Later ones take those left over."""
        fixed = {name: number for number, name in enumerate(everyone[: len(_COLOURS)])}
        taken = {fixed.get(names[0]) for names in sources.values()}
        spare, looks = (number for number in count() if number not in taken), {}
        for shown, names in sources.items():
            look = Look.numbered(fixed[names[0]] if names[0] in fixed else next(spare))
            aliases = self.names.get(names[0], names[0]), *names
            wish = next((self.colours[name] for name in aliases if name in self.colours), None)
            looks[shown] = look if wish is None else look._replace(colour=_hex_colour(wish))
        return looks


def _hex_colour(text: str) -> str:
    from matplotlib.colors import to_hex

    try:
        return to_hex(text)
    except ValueError:
        raise InputError(f"{text!r} is not a colour; give a name such as red, or #rrggbb") from None
