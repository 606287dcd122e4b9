"""Scores, for the terminal and as a page."""

from collections.abc import Mapping, Sequence
from typing import Any

from sotkit.data.sequences import AnnotatedSequence
from sotkit_harness.evaluation.comparison import Comparison
from sotkit_harness.evaluation.failures import LOST_BELOW, LOST_FOR, Trace, worst_sequences
from sotkit_harness.evaluation.figures import radar_plot, speed_plot, threshold_plot
from sotkit_harness.evaluation.rules import THRESHOLDS
from sotkit_harness.reports.lineup import origin_notes, spread_notes
from sotkit_harness.reports.pages import render
from sotkit_harness.reports.tables import Column, Table


def ranking(scores: Mapping[str, Any]) -> str:
    comparison = Comparison.of_all(scores)
    notes = " ".join([comparison.description, *spread_notes(comparison.rows)])
    return str(Table([comparison.names(marked=False), *comparison.ranking()], [notes]))


def html_report(
    scores: Mapping[str, Any], sequences: Sequence[AnnotatedSequence], traces: Mapping[str, Mapping[str, Trace]]
) -> str:
    comparison = Comparison.of_all(scores)
    plots = [*(threshold_plot(comparison, curve) for curve in THRESHOLDS), speed_plot(comparison)]
    radar, names = radar_plot(comparison), comparison.sequences
    return render(
        "evaluation.html",
        comparison=comparison,
        ranking=Table([comparison.names(), *comparison.ranking()]),
        notes=spread_notes(comparison.rows) + origin_notes(comparison.rows),
        plots=[plot.inline() for plot in plots if plot],
        radar=radar.inline() if radar else "",
        by_attribute=Table(comparison.by_attribute()),
        by_sequence=Table([Column("sequence", names), *comparison.across("sequences", names)]),
        worst=worst_sequences(comparison, sequences, traces),
        lost_below=LOST_BELOW,
        lost_for=LOST_FOR,
    )
