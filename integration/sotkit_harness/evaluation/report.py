"""Scores, for the terminal and as a page."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from markupsafe import Markup

from sotkit.data.sequences import AnnotatedSequence
from sotkit_harness.evaluation.failures import LOST_BELOW, LOST_FOR, Trace, worst_sequences
from sotkit_harness.evaluation.rules import RULES, THRESHOLDS
from sotkit_harness.reports.pages import render
from sotkit_harness.reports.plots import line_plot, line_style, plot
from sotkit_harness.reports.tables import table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LONG_TERM = {"precision": "tracking precision", "recall": "recall", "f_score": "F-score", "presence_auc": "ROC AUC"}
_CURVES = {  # the title, the x axis, and the score in the legend
    "success": ("Success", "IoU threshold", "auc"),
    "precision": ("Precision", "centre error, pixels", "precision"),
    "normalised_precision": ("Normalised precision", "centre error, sides of the target", "normalised_precision"),
}


def headline(scores: Mapping[str, Any]) -> tuple[str, str]:
    """The key and the name of the score that ranks."""
    return next(iter(RULES[scores["rule_name"]].columns.items()))


def ranked(scores: Mapping[str, Any]) -> dict[str, Any]:
    return dict(sorted(scores["trackers"].items(), key=lambda item: -item[1][headline(scores)[0]]))


def ranking(scores: Mapping[str, Any]) -> str:
    return f"{table(*_ranking(scores))}\n\n{_description(scores)}"


def _description(scores: Mapping[str, Any]) -> str:
    count = len(next(iter(scores["trackers"].values()))["sequences"])
    subset = f", subset {scores['subset']}" if scores["subset"] else ""
    starts = f", each from {scores['starts']} starts" if scores.get("starts", 1) > 1 else ""
    sequences = "1 sequence" if count == 1 else f"{count} sequences"
    return f"{sequences} (layout {scores['layout']}{subset}){starts}. Rule: {scores['rule']}."


def _ranking(scores: Mapping[str, Any]) -> tuple[list[str], list[list[str]]]:
    entries, columns = ranked(scores), RULES[scores["rule_name"]].columns
    long_term = _LONG_TERM if any("long_term" in entry for entry in entries.values()) else {}
    first, *others = columns.values()
    rows = []
    for name, entry in entries.items():
        score, *rest = (f"{entry[key]:.3f}" for key in columns)
        interval = "{:.3f} to {:.3f}".format(*entry["interval"]) if entry["interval"] else "-"
        rows.append([name, score, interval, *rest, f"{entry['fps']:.0f}" if "fps" in entry else "-"])
        rows[-1] += [f"{entry['long_term'][key]:.3f}" if "long_term" in entry else "-" for key in long_term]
    return ["tracker", first, "95% interval", *others, "updates per second", *long_term.values()], rows


def html_report(
    scores: Mapping[str, Any], sequences: Sequence[AnnotatedSequence], traces: Mapping[str, Mapping[str, Trace]]
) -> str:
    entries, (key, label) = ranked(scores), headline(scores)
    best = next(iter(entries.values()))

    def across(part: str, name: str) -> list[float]:
        return [entry[part][name][key] for entry in entries.values()]

    return render(
        "evaluation.html",
        dataset=scores["dataset"],
        description=_description(scores),
        failed=scores["failed"],
        trackers=list(entries),
        label=label,
        ranking=_ranking(scores),
        plots=_plots(entries, key, label),
        by_attribute=[
            [name, item["count"], *across("attributes", name)] for name, item in sorted(best["attributes"].items())
        ],
        by_sequence=[[name, *across("sequences", name)] for name in best["sequences"]],
        worst=worst_sequences(entries, key, sequences, traces),
        lost_below=LOST_BELOW,
        lost_for=LOST_FOR,
    )


def _plots(entries: Mapping[str, Any], key: str, label: str) -> Iterator[Markup]:
    for curve, (title, xlabel, score) in _CURVES.items():
        lines = {f"{name} [{entry[score]:.3f}]": entry["curves"][curve] for name, entry in entries.items()}
        yield line_plot(THRESHOLDS[curve], lines, title=title, xlabel=xlabel, ylabel="share of frames", ylim=(0, 1.02))

    def draw(axes: "Axes") -> None:
        marks = {}
        for index, (name, entry) in enumerate(entries.items()):
            if entry.get("fps"):
                colour = line_style(index)["color"]
                axes.vlines(entry["fps"], *entry["interval"] or [entry[key]] * 2, color=colour, alpha=0.5)
                marks[name] = axes.plot(entry["fps"], entry[key], "osD^"[index // 10 % 4], color=colour)[0]
        axes.legend(list(marks.values()), list(marks)).set_in_layout(False)
        axes.set_xlim(left=0)

    if any(entry.get("fps") for entry in entries.values()):
        yield plot(draw, title="Accuracy against speed", xlabel="updates per second", ylabel=label)
