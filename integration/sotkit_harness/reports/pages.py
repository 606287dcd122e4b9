"""Parts of a self-contained HTML page. Whatever is not `Markup` is shown as text."""

import io
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from markupsafe import Markup
from numpy.typing import ArrayLike
from tabulate import tabulate

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_STYLE = Markup(
    "body{font:15px/1.45 system-ui,sans-serif;margin:2em auto;padding:0 1em;max-width:72em;color:#222;background:#fff}"
    "table{border-collapse:collapse;display:block;overflow-x:auto;font-variant-numeric:tabular-nums}"
    "td,th{padding:.25em .9em;border-bottom:1px solid #ddd;text-align:left}td{white-space:nowrap}"
    "h2{margin-top:1.8em}svg,img{max-width:100%;height:auto;vertical-align:top;margin-top:.8em}"
)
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


def page(title: str, parts: Iterable[str]) -> str:
    template = Markup(
        '<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
        "<title>{0}</title><style>{1}</style>\n<h1>{0}</h1>\n{2}</html>\n"
    )
    text = template.format(title, _STYLE, Markup("\n").join(parts))
    return text.encode(errors="replace").decode()  # a file's name need not be UTF-8


def element(tag: str, *content: str) -> Markup:
    """For instance `element("h2", "Ranking")`."""
    return Markup("<{0}>{1}</{0}>").format(tag, Markup().join(content))


def html_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> Markup:
    return Markup(tabulate(rows, header, tablefmt="html", disable_numparse=True))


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
