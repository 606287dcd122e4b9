"""Stored scores as plots."""

import textwrap
from typing import TYPE_CHECKING, Any

import numpy as np

from sotkit_harness.evaluation.comparison import Comparison
from sotkit_harness.evaluation.rules import THRESHOLDS
from sotkit_harness.reports.plots import COLUMN_WIDTH, Key, Plot, curve_plot, draw_line, plot
from sotkit_harness.reports.tables import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_CURVES = {  # the title, the x axis, and the score in the legend
    "success": ("Success", "IoU threshold", "auc"),
    "precision": ("Precision", "Centre error threshold (pixels)", "precision"),
    "normalised_precision": ("Normalised precision", "Centre error threshold (target sides)", "normalised_precision"),
}
_WIDE_SPEEDS = 10  # speeds that differ by a larger factor get a logarithmic axis
_FEWEST_SPOKES = 3
_RING_LABEL: dict[str, Any] = {
    **{"fontsize": "x-small", "ha": "center", "va": "center", "zorder": 4},
    "bbox": {"facecolor": "white", "edgecolor": "none", "alpha": 0.8, "pad": 0.5},
}


def threshold_plot(comparison: Comparison, curve: str, attribute: str | None = None) -> Plot:
    """On all sequences, or on those with the attribute."""
    name, xlabel, score = _CURVES[curve]
    if curve == "success" and score not in comparison.columns:
        score = comparison.key  # GOT-10k's papers put AO there
    title, place = f"{name} on {comparison.scores['dataset']}", list[str]()
    if attribute is not None:
        title, place = f"{name}: {attribute} ({comparison.attributes[attribute]})", ["attributes", attribute]
    labels = {"title": title, "xlabel": xlabel, "ylabel": "Success rate" if curve == "success" else name}
    return curve_plot(THRESHOLDS[curve], comparison.rows, [*place, "curves", curve], [*place, score], **labels)


def speed_plot(comparison: Comparison) -> Plot | None:
    """The bars are the 95% intervals. None if no speed is known."""
    if not (speeds := [(row, speed) for row in comparison.rows if (speed := row.number("fps").value)]):
        return None

    def draw(axes: "Axes") -> list[Key]:
        keys = []
        for row, speed in speeds:
            if interval := comparison.interval(row):
                axes.vlines(speed, interval[0], interval[1], color=row.look.colour, alpha=0.5)
            (mark,) = axes.plot(speed, row.score(comparison.key), row.look.marker, color=row.look.colour)
            keys.append(Key(mark, row.marked_name))
        slowest, fastest = min(speed for _, speed in speeds), max(speed for _, speed in speeds)
        if fastest > _WIDE_SPEEDS * slowest:
            axes.set_xscale("log")
            axes.set_xlim(10 ** np.floor(np.log10(slowest / 1.2)), 1.5 * fastest)
            axes.xaxis.set_major_formatter("{x:g}")
            axes.xaxis.set_minor_formatter("")
        else:
            axes.set_xlim(0, 1.08 * fastest)
        return keys

    label = comparison.label[0].upper() + comparison.label[1:]
    return plot(draw, title=f"Speed on {comparison.scores['dataset']}", xlabel="Frames per second", ylabel=label)


def radar_plot(comparison: Comparison) -> Plot | None:
    """The ranking score by attribute, with one scale for all spokes. None if there are too few for a shape."""
    if len(attributes := comparison.attributes) < _FEWEST_SPOKES:
        return None
    rows, angles = comparison.rows, np.linspace(0, 2 * np.pi, len(attributes) + 1)
    names = [*attributes, next(iter(attributes))]  # the line closes
    values = np.array([[row.score("attributes", name, comparison.key) for name in names] for row in rows])

    def draw(figure: "Figure") -> list[Key]:
        from matplotlib.ticker import MaxNLocator

        axes = figure.add_axes((0.2, 0.15, 0.6, 0.66), projection="polar", theta_offset=np.pi / 2, theta_direction=-1)
        keys = [
            Key(draw_line(axes, angles, line, row.look, rank, marker=row.look.marker, markersize=2.5), row.marked_name)
            for rank, (row, line) in enumerate(zip(rows, values, strict=True))
        ]
        rings = MaxNLocator(4, steps=[1, 2, 5, 10]).tick_values(max(values.min() - 0.03, 0), max(values.max(), 0.01))
        axes.set_ylim(rings[0], rings[-1])
        axes.set_xticks(angles[:-1], [""] * len(attributes))
        axes.set_yticks(rings[1:], [""] * len(rings[1:]))
        for ring in rings:  # the lines would hide the axis's own labels
            axes.text(angles[1] / 2, ring, f"{ring:g}", **_RING_LABEL)
        axes.spines["polar"].set_color("0.6")
        for angle, name in zip(angles, attributes, strict=False):
            outward = np.array([np.sin(angle), np.cos(angle)])
            ha, va = np.sign(outward.round(1)).astype(int)
            axes.annotate(
                textwrap.fill(printable(name), 14 if ha else 12),
                (angle, rings[-1]),
                tuple(4 * outward),
                textcoords="offset points",
                ha=("center", "left", "right")[ha],
                va=("center", "bottom", "top")[va if abs(outward[1]) > 0.5 else 0],
                fontsize="small",
                annotation_clip=False,
            )
        label = comparison.label[0].upper() + comparison.label[1:]
        figure.suptitle(printable(f"{label} by attribute on {comparison.scores['dataset']}"), y=1, fontsize=9)
        return keys

    return Plot(draw, (COLUMN_WIDTH, 3.0))
