"""What a report holds for each kind of stored scores."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace

from sotkit.data.left_out import a_few
from sotkit_harness.evaluation.comparison import Comparison
from sotkit_harness.evaluation.figures import radar_plot, speed_plot, threshold_plot
from sotkit_harness.evaluation.rules import THRESHOLDS
from sotkit_harness.paper.document import Document, file_stem
from sotkit_harness.reports.lineup import Row, origin_notes, provenance, spread_notes
from sotkit_harness.reports.tables import Column, Number, Table
from sotkit_harness.studies.robustness.levels import Levels

_log = logging.getLogger(__name__)

_ATTRIBUTE_CURVES = ("success", "precision")
# As papers head them. Several data sets must fit side by side.
_SHORT_TITLES = {"auc": "AUC", "precision": "P", "normalised_precision": "NP", "state_accuracy": "SA"}
_LEGENDS = "The legends give each curve's score."


def _notes(rows: Sequence[Row]) -> list[str]:
    return spread_notes(rows) + origin_notes(rows)


def add_overview(document: Document, comparisons: Mapping[str, Comparison], order: Sequence[str]) -> None:
    """One table over all data sets, which are given by their titles. `order` holds the names of the rows."""
    everyone = [row for comparison in comparisons.values() for row in comparison.rows]
    marked = {row.name: row.marked_name for row in sorted(everyone, key=lambda row: bool(row.origin))}
    names, columns, short = [name for name in order if name in marked], [], []
    for title, comparison in comparisons.items():
        for key, label in comparison.columns.items():
            cells = dict(
                zip((row.name for row in comparison.rows), comparison.figures(label, key).numbers, strict=True)
            )
            columns.append(Column(label, [cells.get(name, Number()) for name in names], group=title))
            short.append(replace(columns[-1], title=_SHORT_TITLES.get(key, label)))
    table = Table([Column("tracker", [marked[name] for name in names]), *short], _notes(everyone))
    meanings = {f"{a.title}: {b.title}." for a, b in zip(short, columns, strict=True) if a.title != b.title}
    caption = " ".join([*sorted(meanings), "The best score is bold."])
    origins = Column("origin", [max(row.origin for row in everyone if row.name == name) for name in names])
    document.add_table("table", caption, table, Table([Column("tracker", names), *columns, origins]))
    _log.info("%s\n", table)


def add_evaluation(document: Document, prefix: str, comparison: Comparison) -> None:
    scores, rows = comparison.scores, comparison.rows
    failed = f" Left out, because they failed: {a_few(list(scores['failed']), ', ')}." if scores["failed"] else ""
    document.add_heading(scores["dataset"], comparison.description + failed)
    if failed:
        _log.warning("in %s, %d failed sequences are left out of all scores", scores["dataset"], len(scores["failed"]))
    table = Table([comparison.names(), *comparison.ranking()], _notes(rows))
    document.add_table(f"{prefix}/scores", "The interval comes from resampling sequences.", table, comparison.whole())
    document.draft.add_text(f"{prefix}/sequences.csv", comparison.listing("sequences", "sequence").csv())
    document.draft.add_text(f"{prefix}/curves.csv", comparison.curves().csv())
    if len(rows) > 1:
        _add_tests(document, prefix, comparison)
    plots = {f"{prefix}/{curve.replace('_', '-')}": threshold_plot(comparison, curve) for curve in THRESHOLDS}
    caption = f"{_LEGENDS} The bars in the plot of speed are 95% intervals."
    document.add_plots(caption, {**plots, f"{prefix}/speed": speed_plot(comparison)})
    if comparison.attributes:
        _add_attributes(document, prefix, comparison)


def _add_tests(document: Document, prefix: str, comparison: Comparison) -> None:
    notes = ["p: two-sided paired permutation test over sequences.", *origin_notes(comparison.rows)]
    if "weights" not in comparison.scores and "sequences count equally" not in comparison.scores["rule"]:
        notes.insert(1, "Sequences count equally here, unlike in the scores.")
    columns = comparison.paired_tests()
    plain = [replace(columns[0], title=f"{comparison.rows[0].name} against", cells=comparison.names(False).cells[1:])]
    caption = "Wins and losses count sequences. Holm's p allows for the number of rows."
    document.add_table(f"{prefix}/tests", caption, Table(columns, notes), Table(plain + columns[1:]))


def _add_attributes(document: Document, prefix: str, comparison: Comparison) -> None:
    table = Table(comparison.by_attribute(), _notes(comparison.rows))
    listing = comparison.listing("attributes", "attribute")
    document.add_table(f"{prefix}/attributes", f"The {comparison.label} by attribute.", table, listing)
    document.add_plots("All spokes have one scale.", {f"{prefix}/radar": radar_plot(comparison)})
    if not all(row.values("attributes", name, "curves") for row in comparison.rows for name in comparison.attributes):
        advice = "the same `sotkit eval` without --tracker adds them, and tracks nothing"
        _log.warning("the scores of %s hold no curves by attribute; %s", comparison.scores["dataset"], advice)
        return
    stems: dict[str, str] = {}
    for name in comparison.attributes:
        stems[name] = file_stem(name, stems.values())
    plots = {
        f"{prefix}/attributes/{curve}-{stem}": threshold_plot(comparison, curve, name)
        for name, stem in stems.items()
        for curve in _ATTRIBUTE_CURVES
    }
    document.add_plots(f"{_LEGENDS} The titles give the number of sequences.", plots)


def add_robustness(document: Document, prefix: str, levels: Levels) -> None:
    rows, scores = levels.rows, levels.scores
    document.add_heading(f"Robustness on {scores['dataset']}", f"{levels.scope} {scores['rule']}.")
    table = Table([Column("tracker", [row.marked_name for row in rows]), *levels.columns()], _notes(rows))
    whole = [Column("tracker", [row.name for row in rows]), *levels.columns(intervals=True), levels.seen_in_training()]
    caption = "Success AUC on clean frames and at each severity, and the drop as a share of the clean score."
    document.add_table(f"{prefix}/scores", caption, table, Table(whole + provenance(rows)))
    _log.info("%s\n", table)
    for severity in levels.severities:
        table = Table(levels.by_corruption(severity), _notes(rows))
        document.add_table(f"{prefix}/corruptions-{severity}", f"Success AUC at severity {severity}.", table)
    document.draft.add_text(f"{prefix}/sequences.csv", levels.by_sequence().csv())
    plots = {f"{prefix}/severity": levels.severity_plot(), f"{prefix}/success-clean": levels.clean_plot()}
    for severity in levels.severities:
        by_group = levels.success_plots(severity).items()
        plots |= {f"{prefix}/success-{file_stem(group, ())}-{severity}": plot for group, plot in by_group}
    document.add_plots(_LEGENDS, plots)
