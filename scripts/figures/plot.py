"""The plot of accuracy against speed."""

import io
import json
from statistics import fmean
from typing import NamedTuple

import matplotlib as mpl
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from sotkit_harness.adapters.peers import REFERENCE

from .results import AUC_GROUPS, Results, Variant
from .sheet import Sheet
from .tables import RATIO, accuracy_part

_MARKERS = {
    "dtnet": "o",
    "dtnet-fast": "o",
    "noisyotnet": "D",
    "goturn-stylized": "^",
    "fct": "s",
    "atom": "v",
    "siamrpnpp": "P",
}


class Points(NamedTuple):
    groups: list[str]
    places: dict[str, tuple[float, float]]  # by variant: speed and AUC


def find_points(results: Results) -> Points:
    """Means over the groups that have both of NanoTrack's figures, for the variants that were measured on them all."""
    sheet, figures = Sheet(results), {}
    for variant in [REFERENCE, *(f"{name}:refine={value}" for name in _MARKERS for value in ("false", "true"))]:
        scores = next(iter(sheet.rows(accuracy_part(variant), variant)), {})
        rows = [row for row in sheet.rows("speed", variant) if row["data"] in scores]
        figures[variant] = {row["data"]: (float(row[RATIO]), float(scores[row["data"]])) for row in rows}
    groups, places = [group for group in AUC_GROUPS if group in figures[REFERENCE]], {}
    for variant, by_group in figures.items():
        if groups and by_group.keys() >= set(groups):
            ratios, aucs = zip(*(by_group[group] for group in groups), strict=True)
            places[variant] = round(fmean(ratios), 3), round(fmean(aucs), 4)
    return Points(groups, places)


def description(points: Points) -> str:
    """The SVG holds this text. Unlike the drawing, it is the same with every release of Matplotlib."""
    return json.dumps(points._asdict()).replace('"', "")


def draw(points: Points) -> str:
    figure = Figure((7.5, 3.8), layout="constrained")
    axes = figure.subplots()
    styles = {name: (marker, f"C{index}") for index, (name, marker) in enumerate(_MARKERS.items())}
    legend = []
    for name, (marker, colour) in (styles | {REFERENCE: ("X", "black")}).items():
        own = {variant: place for variant, place in points.places.items() if Variant.parse(variant).name == name}
        if own:
            axes.plot(*zip(*own.values(), strict=True), color=colour, linewidth=0.8, linestyle=":")
            label = "NanoTrack v2" if name == REFERENCE else name
            legend.append(Line2D([], [], marker=marker, color=colour, linestyle="", label=label))
        for variant, place in own.items():
            fill = colour if variant.endswith("refine=true") else "white"
            axes.plot(*place, marker=marker, color=colour, markerfacecolor=fill, markersize=8, markeredgewidth=1.5)
    for fill, label in (("grey", "with the refiner"), ("white", "without it")):
        legend.append(Line2D([], [], marker="o", color="grey", markerfacecolor=fill, linestyle="", label=label))
    axes.legend(handles=legend, loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    axes.set_xlabel("Speed on one CPU core, as a multiple of NanoTrack v2's")
    axes.set_ylabel("Success AUC")
    axes.set_title(f"Means over the dev set's groups {', '.join(points.groups)}", fontsize="medium")
    axes.set_xlim(left=0)
    axes.grid(alpha=0.3)
    with mpl.rc_context({"svg.hashsalt": "sotkit", "svg.fonttype": "none"}), io.StringIO() as text:
        figure.savefig(text, format="svg", metadata={"Date": None, "Description": description(points)})
        return text.getvalue()
