"""The content of robustness.json as tables and plots."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from sotkit.core.boxes import Floats
from sotkit.data.corruptions import CORRUPTIONS, GROUPS, SEVERITIES
from sotkit_harness import metrics
from sotkit_harness.evaluation.statistics import mean_interval
from sotkit_harness.reports.lineup import Choice, Row
from sotkit_harness.reports.plots import Key, Plot, curve_plot, draw_line, plot
from sotkit_harness.reports.tables import Column, Number, Table, marking_best

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def intervals(clean: Floats, corrupted: Mapping[str, Floats]) -> dict[str, Sequence[float] | None]:
    """Of a severity's AUC and of its drop, from the sequences' AUCs on clean frames and under each corruption."""
    groups = [[corrupted[name] for name in names if name in corrupted] for names in GROUPS.values()]
    level = np.mean([np.mean(group, axis=0) for group in groups if group], axis=0)
    # The drop of the means is the mean of the sequences' drops, weighted by their clean scores.
    return {"interval": mean_interval(level), "drop_interval": metrics.interval(1 - level / clean, clean)}


@dataclass(frozen=True)
class Levels:
    scores: Mapping[str, Any]
    rows: Sequence[Row]

    @classmethod
    def of_all(cls, scores: Mapping[str, Any]) -> "Levels":
        return cls(scores, Choice().rows(scores["trackers"])[0]).ranked()

    def ranked(self) -> "Levels":
        worst = self.severities[-1]
        return Levels(self.scores, sorted(self.rows, key=lambda row: -row.score("severities", worst, "auc")))

    @property
    def severities(self) -> list[str]:
        return list(map(str, self.scores["severities"]))

    @property
    def scope(self) -> str:
        sequences = self.scores["sequences"].values()
        shrunk = sum(sequence["scale"] < 1 for sequence in sequences)
        return (
            f"Conditions: {len(self.scores['corruptions']) * len(self.severities)} "
            f"of {len(CORRUPTIONS) * len(SEVERITIES)}. "
            f"Sequences: {len(sequences)}{f' ({shrunk} scaled down)' if shrunk else ''}. "
            f"Frames: {sum(sequence['frames'] for sequence in sequences)}."
        )

    def summary(self) -> list[Column]:
        """A column for each severity, and the intervals of the clean score and of the highest severity."""
        clean, *parts = self.columns()
        columns = [Column("L0 (clean)", clean.cells)]
        for severity, level, drop in zip(self.severities, parts[::2], parts[1::2], strict=True):
            cells = [f"{auc} ({share})" for auc, share in zip(level.texts(), drop.texts(), strict=True)]
            columns.append(Column(f"L{severity} (drop)", cells))
        worst = self.severities[-1]
        bounded = [self._clean(intervals=True), *self._severity(worst, intervals=True)]
        for title, column in zip(("L0", f"L{worst}", f"drop at {worst}"), bounded, strict=True):
            ends = [Number(interval=number.interval) for number in column.numbers]
            columns.append(Column(f"{title}, 95% interval", ends, column.form))
        return columns

    def columns(self, intervals: bool = False) -> list[Column]:
        """The clean score, and each severity's score and drop."""
        return [self._clean(intervals), *(item for key in self.severities for item in self._severity(key, intervals))]

    def _clean(self, intervals: bool) -> Column:
        cells = marking_best([row.number("clean", "auc") for row in self.rows])
        if intervals:
            ends = [mean_interval(self._by_sequence(row, "clean")) for row in self.rows]
            cells = [cell._replace(interval=interval) for cell, interval in zip(cells, ends, strict=True)]
        return Column("clean", cells)

    def _severity(self, severity: str, intervals: bool) -> Iterator[Column]:
        found = [self._intervals(row, severity) if intervals else {} for row in self.rows]
        for title, key, bounds, form in (("AUC", "auc", "interval", ".3f"), ("drop", "drop", "drop_interval", ".1%")):
            numbers = [row.number("severities", severity, key) for row in self.rows]
            cells = [number._replace(interval=ends.get(bounds)) for number, ends in zip(numbers, found, strict=True)]
            yield Column(title, marking_best(cells) if key == "auc" else cells, form, f"severity {severity}")

    def _intervals(self, row: Row, severity: str) -> dict[str, Sequence[float] | None]:
        place = "severities", severity, "corruptions"
        corrupted = {name: self._by_sequence(row, *place, name) for name in self.scores["corruptions"]}
        return intervals(self._by_sequence(row, "clean"), corrupted)

    def _by_sequence(self, row: Row, *place: str) -> Floats:
        return np.array([row.score(*place, "sequences", name) for name in self.scores["sequences"]])

    def seen_in_training(self) -> Column:
        seen = [row.values("training_resembles")[0] for row in self.rows]
        texts = ["unknown" if names is None else ", ".join(names) or "none" for names in seen]
        return Column("its training augmentation resembles", texts)

    def by_corruption(self, severity: str) -> list[Column]:
        names, place = self.scores["corruptions"], ("severities", severity, "corruptions")
        lines = [marking_best([row.number(*place, name, "auc") for row in self.rows]) for name in names]
        cells = zip(*lines, strict=True)
        return [Column("corruption", names), *map(Column, (row.marked_name for row in self.rows), cells)]

    def by_sequence(self) -> Table:
        places: dict[tuple[str, str], tuple[str, ...]] = {("none", "0"): ("clean",)}
        for severity in self.severities:
            places |= {
                (key, severity): ("severities", severity, "corruptions", key) for key in self.scores["corruptions"]
            }
        lines = [
            (row.name, *condition, name, row.number(*place, "sequences", name))
            for row in self.rows
            for condition, place in places.items()
            for name in self.scores["sequences"]
        ]
        titles = "tracker", "corruption", "severity", "sequence", "auc"
        return Table(list(map(Column, titles, zip(*lines, strict=True))))

    def severity_plot(self) -> Plot:
        steps = [0, *self.scores["severities"]]

        def draw(axes: "Axes") -> list[Key]:
            keys = []
            for rank, row in enumerate(self.rows):
                aucs = [row.score("clean", "auc"), *(row.score("severities", key, "auc") for key in self.severities)]
                keys.append(Key(draw_line(axes, steps, aucs, row.look, rank, marker=row.look.marker), row.marked_name))
            axes.set_xticks(steps, ["clean", *self.severities])
            return keys

        return plot(draw, title=f"Robustness on {self.scores['dataset']}", xlabel="Severity", ylabel="Success AUC")

    def clean_plot(self) -> Plot:
        return self._success_plot("Clean frames", "clean")

    def success_plots(self, severity: str) -> dict[str, Plot]:
        """Over all groups of corruptions, and for each."""
        groups = self.rows[0].values("severities", severity, "groups")[0]
        places = {"all groups": (), **{group: ("groups", group) for group in groups}}
        return {
            group: self._success_plot(f"{group.capitalize()}, severity {severity}", "severities", severity, *place)
            for group, place in places.items()
        }

    def _success_plot(self, title: str, *place: str) -> Plot:
        labels = {"title": title, "xlabel": "IoU threshold", "ylabel": "Success rate"}
        return curve_plot(metrics.OVERLAP_THRESHOLDS, self.rows, [*place, "curve"], [*place, "auc"], **labels)
