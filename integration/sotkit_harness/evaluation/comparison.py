"""Stored scores as tables."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sotkit.core.boxes import Floats
from sotkit_harness import metrics
from sotkit_harness.evaluation import statistics
from sotkit_harness.evaluation.rules import RULES, THRESHOLDS
from sotkit_harness.reports.lineup import Choice, Row, provenance
from sotkit_harness.reports.tables import Column, Number, Table, marking_best

_LONG_TERM = {"precision": "tracking precision", "recall": "recall", "f_score": "F-score", "presence_auc": "ROC AUC"}


@dataclass(frozen=True)
class Comparison:
    scores: Mapping[str, Any]  # the content of scores.json
    rows: Sequence[Row]

    @classmethod
    def of_all(cls, scores: Mapping[str, Any]) -> "Comparison":
        return cls(scores, Choice().rows(scores["trackers"])[0]).ranked()

    def ranked(self) -> "Comparison":
        return Comparison(self.scores, sorted(self.rows, key=lambda row: -row.score(self.key)))

    @property
    def columns(self) -> dict[str, str]:
        """The titles of the rule's scores, by their keys."""
        return RULES[self.scores["rule_name"]].columns

    @property
    def key(self) -> str:
        """That of the score which ranks."""
        return next(iter(self.columns))

    @property
    def label(self) -> str:
        return self.columns[self.key]

    @property
    def sequences(self) -> list[str]:
        return list(self.rows[0].values("sequences")[0])

    @property
    def attributes(self) -> dict[str, int]:
        """With the number of sequences that have each."""
        return {name: item["count"] for name, item in sorted(self.rows[0].values("attributes")[0].items())}

    @property
    def weights(self) -> Floats:
        """Of the sequences. Release 0.3.0 stored none."""
        return np.array([self.scores.get("weights", {}).get(name, 1.0) for name in self.sequences])

    @property
    def description(self) -> str:
        scores, count = self.scores, len(self.sequences)
        subset = f", subset {scores['subset']}" if scores["subset"] else ""
        starts = f", each from {scores['starts']} starts" if scores.get("starts", 1) > 1 else ""
        sequences = "1 sequence" if count == 1 else f"{count} sequences"
        return f"{sequences} (layout {scores['layout']}{subset}){starts}. Rule: {scores['rule']}."

    def by_sequence(self, row: Row) -> Floats:
        return np.array([row.score("sequences", name, self.key) for name in self.sequences])

    def interval(self, row: Row) -> Sequence[float] | None:
        stored = row.values("interval")
        return stored[0] if len(stored) == 1 else metrics.interval(self.by_sequence(row), self.weights)

    def figures(self, title: str, *keys: str) -> Column:
        return Column(title, marking_best([row.number(*keys) for row in self.rows]))

    def ranking(self) -> list[Column]:
        """The columns that follow the trackers' names."""
        first, *others = (self.figures(title, key) for key, title in self.columns.items())
        intervals = Column("95% interval", [Number(interval=self.interval(row)) for row in self.rows])
        speeds = Column("updates per second", [Number(row.number("fps").value) for row in self.rows], ".0f")
        long_term = _LONG_TERM if any(row.values("long_term") for row in self.rows) else {}
        return [
            first,
            intervals,
            *others,
            speeds,
            *(self.figures(long_term[key], "long_term", key) for key in long_term),
        ]

    def names(self, marked: bool = True) -> Column:
        return Column("tracker", [row.marked_name if marked else row.name for row in self.rows])

    def whole(self) -> Table:
        """Every figure of the whole data set, under its key in scores.json."""
        places = dict.fromkeys(
            keys
            for row in self.rows
            for part in ((), ("long_term",))
            for entry in row.values(*part)
            for keys in _number_keys(entry, part)
        )
        interval = Column(f"{self.key} interval", [Number(interval=self.interval(row)) for row in self.rows])
        figures = [self.figures(".".join(keys), *keys) for keys in places]
        return Table([self.names(marked=False), *figures, interval, *provenance(self.rows)])

    def across(self, part: str, names: Sequence[str]) -> list[Column]:
        """A column for each tracker, with the ranking score on those attributes or sequences."""
        lines = [marking_best([row.number(part, name, self.key) for row in self.rows]) for name in names]
        return [Column(row.marked_name, [line[index] for line in lines]) for index, row in enumerate(self.rows)]

    def by_attribute(self) -> list[Column]:
        names, counts = list(self.attributes), list(map(Number, self.attributes.values()))
        return [Column("attribute", names), Column("sequences", counts, "d"), *self.across("attributes", names)]

    def listing(self, part: str, title: str) -> Table:
        """Every figure of each tracker on each attribute or sequence."""
        pairs = [(row, name) for row in self.rows for name in row.values(part)[0]]
        keys = dict.fromkeys(key for row, name in pairs for key in _number_keys(row.values(part, name)[0]))
        figures = [Column(key, [row.number(part, name, key) for row, name in pairs]) for (key,) in keys]
        names = [Column("tracker", [row.name for row, _ in pairs]), Column(title, [name for _, name in pairs])]
        return Table([*names, *figures])

    def curves(self) -> Table:
        points = [
            (row.name, curve, Number(float(threshold)), Number(float(share)))
            for row in self.rows
            for curve, thresholds in THRESHOLDS.items()
            for threshold, share in zip(thresholds.round(6), row.curve("curves", curve), strict=True)
        ]
        return Table(list(map(Column, ("tracker", "curve", "threshold", "share"), zip(*points, strict=True))))

    def paired_tests(self) -> list[Column]:
        """The first tracker against each of the others."""
        (first, *others), weights = map(self.by_sequence, self.rows), self.weights
        p_values = [statistics.paired_p_value(first, other, weights) for other in others]
        reference, *rivals = self.names().texts()
        return [
            Column(f"{reference} against", rivals),
            Column(f"lead in {self.label} (95%)", [statistics.lead(first, item, weights) for item in others], "+.3f"),
            Column("wins", [Number(int((first > other).sum())) for other in others], "d"),
            Column("losses", [Number(int((first < other).sum())) for other in others], "d"),
            Column("p", list(map(Number, p_values)), ".4f"),
            Column("p (Holm)", list(map(Number, statistics.holm(p_values))), ".4f"),
        ]


def _number_keys(entry: Mapping[str, Any], above: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    return ((*above, key) for key, value in entry.items() if isinstance(value, int | float))
