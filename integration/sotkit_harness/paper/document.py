"""A report's files, and report.tex, which shows them all with their captions."""

import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain, count

from sotkit_harness.reports.latex import LETTER_COMMAND, escape
from sotkit_harness.reports.plots import PAGE_WIDTH, Plot
from sotkit_harness.reports.publishing import Draft
from sotkit_harness.reports.tables import Table

_OPENING = rf"""\documentclass{{article}}
\usepackage[a4paper,margin=15mm]{{geometry}}
\usepackage{{booktabs,graphicx}}
{LETTER_COMMAND}
\newsavebox{{\whole}}
\newcommand{{\fitted}}[2]{{\sbox{{\whole}}{{#2}}%
  \ifdim\wd\whole>#1\resizebox{{#1}}{{!}}{{\usebox{{\whole}}}}\else\usebox{{\whole}}\fi}}
\setlength{{\parindent}}{{0pt}}
\setlength{{\parskip}}{{2ex}}
\raggedright
\begin{{document}}"""
_LONGEST_STEM = 60


def file_stem(name: str, taken: Collection[str]) -> str:
    """One that LaTeX and every file system take, and that differs from the `taken` ones in more than its case."""
    ascii_name = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    stem = re.sub(r"[^\w]+", "-", ascii_name)[:_LONGEST_STEM].strip("-") or "unnamed"
    used = {item.lower() for item in taken}
    return next(item for item in chain([stem], (f"{stem}-{n}" for n in count(2))) if item.lower() not in used)


class Document:
    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        self._lines = [_OPENING]

    def add_heading(self, title: str, text: str) -> None:
        self._lines += [rf"\section*{{{escape(title)}}}", escape(text), ""]

    def add_table(self, stem: str, caption: str, table: Table, for_csv: Table | None = None) -> None:
        self.draft.add_table(stem, table, for_csv)
        self._add_caption(f"{stem}.tex: {caption}")
        self._lines += [rf"\fitted{{\linewidth}}{{\input{{{stem}.tex}}}}", ""]

    def add_plots(self, caption: str, plots: Mapping[str, Plot | None]) -> None:
        """By the stems of their files."""
        if drawn := {stem: plot for stem, plot in plots.items() if plot}:
            self._add_caption(caption)
            for stem, plot in drawn.items():
                plot.save(self.draft.path(f"{stem}.pdf"), self.draft.path(f"{stem}.svg"))
                share = "" if plot.size[0] == PAGE_WIDTH else "0.49"
                self._lines.append(rf"\fitted{{{share}\linewidth}}{{\includegraphics{{{stem}.pdf}}}}")
            self._lines.append("")

    def _add_caption(self, text: str) -> None:
        self._lines.append(rf"{escape(text)}\\*[1ex]")

    @contextmanager
    def undone_on_error(self) -> Iterator[None]:
        lines, files = len(self._lines), len(self.draft.names)
        try:
            yield
        except Exception:
            del self._lines[lines:], self.draft.names[files:]
            raise

    def finish(self) -> None:
        self.draft.add_text("report.tex", "\n".join([*self._lines, r"\end{document}", ""]))
