"""Plots as inline SVG."""

import io
import warnings
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from markupsafe import Markup
from numpy.typing import ArrayLike

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_PLOT_STYLE: dict[Any, Any] = {
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "sotkit",
    "font.size": 9,
    "axes.grid": True,
    "grid.alpha": 0.3,
    "axes.spines.top": False,
    "axes.spines.right": False,
}
_DASHES = ("-", "--", ":", "-.")


def plot(draw: Callable[["Axes"], object], size: tuple[float, float] = (5.4, 3.8), **properties: Any) -> Markup:
    """What `draw` puts on the axes, as inline SVG. `properties` are those of the axes: title, xlabel, ylim..."""
    from matplotlib import style
    from matplotlib.figure import Figure

    with style.context(["default", _PLOT_STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser draws the text, in its own fonts
        figure = Figure(size, layout="constrained")
        draw(axes := figure.subplots())
        axes.set(**properties)
        figure.savefig(
            svg := io.StringIO(), format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
        )
    return Markup("<svg" + svg.getvalue().partition("<svg")[2])


def line_style(index: int) -> dict[str, Any]:
    """Tells forty lines apart."""
    return {"color": f"C{index % 10}", "linestyle": _DASHES[index // 10 % len(_DASHES)]}


def line_plot(x: ArrayLike, lines: Mapping[str, ArrayLike], **properties: Any) -> Markup:
    """A line for each label, with a legend."""

    def draw(axes: "Axes") -> None:
        handles = [axes.plot(x, y, **line_style(index))[0] for index, y in enumerate(lines.values())]
        axes.legend(handles, list(lines)).set_in_layout(False)

    return plot(draw, **properties)
