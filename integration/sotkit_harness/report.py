"""Tables of scores, for the terminal and as a page."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

from tabulate import tabulate

_STYLE = (
    "body{font:15px system-ui;margin:2em}table{border-collapse:collapse}"
    "td,th{padding:.25em .9em;border-bottom:1px solid #ccc;text-align:left}"
)
_LONG_TERM = {"precision": "tracking precision", "recall": "recall", "f_score": "F-score", "presence_auc": "ROC AUC"}


def table(header: Sequence[str], rows: Sequence[Sequence[str]], style: str = "github") -> str:
    return tabulate(rows, header, tablefmt=style, disable_numparse=True)


def ranking(scores: Mapping[str, Any], style: str = "github") -> str:
    ranked = sorted(scores["trackers"].items(), key=lambda item: -item[1]["auc"])
    rows = [[name, f"{s['auc']:.3f}", f"{s['precision']:.3f}", f"{s['fps']:.0f}"] for name, s in ranked]
    header = ["tracker", "success AUC", "precision at 20 px", "updates per second"]
    if any("long_term" in entry for _, entry in ranked):
        header += _LONG_TERM.values()
        for row, (_, entry) in zip(rows, ranked, strict=True):
            row += [f"{entry['long_term'][key]:.3f}" if "long_term" in entry else "-" for key in _LONG_TERM]
    return table(header, rows, style)


def html_report(scores: Mapping[str, Any]) -> str:
    trackers, title = scores["trackers"], escape(f"sotkit on {scores['dataset']}")
    names = next(iter(trackers.values()))["sequences"]
    rows = [[name, *(f"{entry['sequences'][name]['auc']:.3f}" for entry in trackers.values())] for name in names]
    return (
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{title}</title><style>{_STYLE}</style>\n'
        f"<h1>{title}</h1><p>{escape(scores['rule'])}.</p>\n{ranking(scores, 'html')}\n"
        f"<h2>Success AUC by sequence</h2>\n{table(['sequence', *trackers], rows, 'html')}</html>\n"
    )
