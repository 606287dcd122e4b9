"""Tables as LaTeX. They need the package booktabs, and nothing else."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby

from sotkit_harness.reports.tables import MISSING, Column, Number, Table, printable

_GREEK_NAMES = """
alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon phi chi psi omega
Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega
"""
_GREEK = zip("αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ", _GREEK_NAMES.split(), strict=True)
_COMMANDS = {
    **{letter: rf"\{letter}" for letter in "#$%&_{}"},
    **{letter: f"{{{letter}}}" for letter in "[]*"},  # they would be arguments of the line break before them
    **{letter: rf"$\{name}$" for letter, name in _GREEK},
    **{"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}", "|": r"\textbar{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", '"': r"\texttt{\char34}", "`": r"\textasciigrave{}"},
    **{"±": r"$\pm$", "†": r"$^\dagger$", "‡": r"$^\ddagger$"},
}
_LIGATURE = re.compile(r"([-',])(?=\1)")
# pdfLaTeX stops at a letter that the document has no font for. It then gets the letter's code point.
LETTER_COMMAND = (
    r"\providecommand{\sotkitletter}[2]{\ifdefined\Umathcode#1\else"
    r"\ifcsname u8:\detokenize{#1}\endcsname#1\else(U+#2)\fi\fi}%"
)


def escape(text: str) -> str:
    """Letters outside ASCII need `LETTER_COMMAND`."""

    def written(letter: str) -> str:
        return _COMMANDS.get(letter, letter if letter.isascii() else rf"\sotkitletter{{{letter}}}{{{ord(letter):04X}}}")

    return _LIGATURE.sub(r"\1{\\kern0pt}", "".join(map(written, printable(text))))


def tabular(table: Table) -> str:
    columns = table.columns
    alignment = "".join("c" if column.numbers else "l" for column in columns)
    lines = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", *_group_titles(table)]
    lines += [_row([escape(column.title) for column in columns]), r"\midrule"]
    lines += [*map(_row, zip(*map(_cells, columns), strict=True)), r"\bottomrule"]
    lines += [_row([rf"\multicolumn{{{len(columns)}}}{{l}}{{\footnotesize {escape(note)}}}"]) for note in table.notes]
    text = "\n".join([*lines, r"\end{tabular}%", ""])
    return text if text.isascii() else f"{LETTER_COMMAND}\n{text}"


def _row(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def _group_titles(table: Table) -> Iterator[str]:
    titles, rules, first = [], [], 1
    for group, members in groupby(table.columns, lambda column: column.group):
        width = len(list(members))
        titles.append(rf"\multicolumn{{{width}}}{{c}}{{{escape(group)}}}")
        if group:
            rules.append(rf"\cmidrule(lr){{{first}-{first + width - 1}}}")
        first += width
    if rules:
        yield from (_row(titles), " ".join(rules))


def _cells(column: Column) -> Iterator[str]:
    for cell, text in zip(column.cells, column.texts(), strict=True):
        if not isinstance(cell, Number):
            yield escape(text)
        elif text == MISSING:
            yield "--"
        else:
            written = escape(text).replace("-", "$-$")
            yield rf"\textbf{{{written}}}" if cell.is_best else written
