"""Plots, as inline SVG and as files for a paper. Legends stand below the axes, where they hide nothing."""

import io
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from markupsafe import Markup
from numpy.typing import ArrayLike

from sotkit_harness.reports.lineup import Look, Row
from sotkit_harness.reports.tables import printable

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_STYLE: dict[Any, Any] = {
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "sotkit",
    "pdf.fonttype": 42,  # publishers refuse Type 3
    "font.size": 8,
    "axes.titlesize": 9,
    "axes.grid": True,
    "grid.alpha": 0.3,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "lines.linewidth": 1.4,
    "lines.markersize": 4.5,
    "legend.frameon": False,
    "legend.columnspacing": 1.0,
    "legend.handletextpad": 0.5,
    "legend.labelspacing": 0.3,
    "legend.borderaxespad": 0,
    "savefig.dpi": 300,
}
_UNDATED = {"svg": dict.fromkeys(("Creator", "Date", "Format", "Type")), "pdf": {"CreationDate": None}}
COLUMN_WIDTH, PAGE_WIDTH = 3.3, 6.9  # inches, as in a paper with two columns
_MARGINS = {"left": 0.48, "right": 0.12, "bottom": 0.4, "top": 0.24}  # inches about the axes
_LETTER_WIDTH, _HANDLE_WIDTH = 0.062, 0.4  # inches in a legend


class Key(NamedTuple):
    """A line of a legend."""

    artist: "Artist"
    label: str


@dataclass(frozen=True)
class Plot:
    draw: Callable[["Figure"], Sequence[Key]]
    size: tuple[float, float]  # without the legend

    def inline(self) -> Markup:
        with self._drawn() as save:
            save(svg := io.StringIO(), "svg")
        return Markup("<svg" + svg.getvalue().partition("<svg")[2])

    def save(self, *paths: Path) -> None:
        """As .pdf or .svg."""
        with self._drawn() as save:
            for path in paths:
                save(path, path.suffix[1:])

    def pixels(self, width: int) -> Any:
        """As an RGB picture of about that width."""
        from PIL import Image

        with self._drawn() as save:
            save(png := io.BytesIO(), "png", dpi=width / self.size[0])
        return np.asarray(Image.open(png).convert("RGB"))

    @contextmanager
    def _drawn(self) -> Iterator[Callable[..., None]]:
        from matplotlib import style
        from matplotlib.backends.backend_agg import FigureCanvasAgg
        from matplotlib.figure import Figure
        from matplotlib.transforms import Bbox

        with style.context(["default", _STYLE]), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")  # see `missing_letters`
            figure = Figure(self.size)
            renderer = FigureCanvasAgg(figure).get_renderer()
            if keys := self.draw(figure):
                artists, labels = [key.artist for key in keys], [printable(key.label) for key in keys]
                fitting = int(self.size[0] / (_HANDLE_WIDTH + _LETTER_WIDTH * max(map(len, labels))))
                figure.legend(artists, labels, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=max(fitting, 1))
            bounds = Bbox.union([figure.bbox_inches, figure.get_tightbbox(renderer).padded(0.02)])

            def save(file: Any, kind: str, **options: Any) -> None:
                figure.savefig(file, format=kind, bbox_inches=bounds, metadata=_UNDATED.get(kind), **options)

            yield save


def missing_letters(texts: Iterable[str]) -> list[str]:
    """Those that the font of a PDF or a video lacks. An SVG's text is drawn by its viewer."""
    from matplotlib.font_manager import findfont, get_font

    font = get_font(findfont("DejaVu Sans"))
    return sorted({letter for text in texts for letter in printable(text) if not font.get_char_index(ord(letter))})


def plot(
    draw: Callable[["Axes"], Sequence[Key]], size: tuple[float, float] = (COLUMN_WIDTH, 2.7), **given: Any
) -> Plot:
    """What `draw` puts on one pair of axes. The other arguments are their properties: title, xlabel, ylim..."""

    def draw_figure(figure: "Figure") -> Sequence[Key]:
        (width, height), (left, right, bottom, top) = size, _MARGINS.values()
        axes = figure.add_axes((left / width, bottom / height, 1 - (left + right) / width, 1 - (bottom + top) / height))
        keys = draw(axes)
        axes.set(**{name: printable(value) if isinstance(value, str) else value for name, value in given.items()})
        return keys

    return Plot(draw_figure, size)


def draw_line(axes: "Axes", x: ArrayLike, y: ArrayLike, look: Look, rank: int, **style: Any) -> "Artist":
    """The first in rank lies on top."""
    return axes.plot(x, y, color=look.colour, linestyle=look.dashes, zorder=2 + 1 / (rank + 1), **style)[0]


def curve_plot(x: ArrayLike, rows: Sequence[Row], curve: Sequence[str], score: Sequence[str], **given: Any) -> Plot:
    """Shares of frames. `curve` and `score` are the keys to a row's line and to the figure that ranks it."""

    def draw(axes: "Axes") -> list[Key]:
        return [
            Key(draw_line(axes, x, row.curve(*curve), row.look, rank), f"[{row.score(*score):.3f}] {row.marked_name}")
            for rank, row in enumerate(sorted(rows, key=lambda row: -row.score(*score)))
        ]

    return plot(draw, xlim=(0, np.max(x)), ylim=(0, 1.01), **given)
