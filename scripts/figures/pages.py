"""Putting the tables on the pages, between `<!-- figures: NAME -->` and `<!-- end of figures -->`."""

import re
from pathlib import Path

from sotkit import InputError
from sotkit.core.files import read_text, write_text

from . import plot
from .results import ROOT, Results
from .sheet import render
from .tables import TABLES

PLOT_FILE = ROOT / "docs/images/accuracy-speed.svg"
BLOCK = re.compile(r"<!-- figures: (\S+) -->\n.*?<!-- end of figures -->", re.DOTALL)


def list_pages() -> list[Path]:
    return [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def filled(page: Path, results: Results) -> str:
    def block(match: re.Match[str]) -> str:
        if match[1] not in TABLES:
            raise InputError(f"{page} asks for the table {match[1]!r}; there are {', '.join(TABLES)}")
        table = render(TABLES[match[1]], results, with_commands=page.name != "README.md")
        return f"<!-- figures: {match[1]} -->\n{table}\n\n<!-- end of figures -->"

    return BLOCK.sub(block, read_text(page))


def write(results: Results) -> None:
    for page in list_pages():
        if (text := filled(page, results)) != read_text(page):
            write_text(page, text)
    write_text(PLOT_FILE, plot.draw(plot.find_points(results)))
