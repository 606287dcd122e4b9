"""The command that turns stored results into a paper's tables and figures."""

import argparse
import re
from pathlib import Path

from sotkit_harness.cli.options import Commands, add_command


def register(commands: Commands) -> None:
    summary = "make a paper's tables, figures and videos from stored results"
    sub = add_command(commands, "report", _report, summary, settings=False)
    sub.add_argument("results", type=Path, nargs="+", metavar="DIR", help="the --out of `sotkit eval` or `robustness`")
    sub.add_argument("--out", type=Path, required=True, metavar="PAPER", help="folder for the report")
    text = "these, in this order; the first is tested against the others (default: all, the best first)"
    sub.add_argument("--tracker", nargs="+", default=[], metavar="NAME", help=text)
    text = "show a tracker under another name; those with one name are averaged"
    sub.add_argument("--rename", nargs=2, action="append", default=[], metavar=("NAME", "NEW"), help=text)
    text = "such as red or '#1467e0'"
    sub.add_argument("--colour", nargs=2, action="append", default=[], metavar=("NAME", "COLOUR"), help=text)
    text = "sequences for the figure of frames and the videos (default: three on which the trackers differ most)"
    sub.add_argument("--show", type=_shown, nargs="+", default=[], metavar="SEQUENCE[:FRAME,...]", help=text)
    text = "the data set of each DIR, if it has moved"
    sub.add_argument("--data", type=Path, nargs="+", default=[], metavar="ROOT", help=text)


def _shown(text: str) -> tuple[str, list[int]]:
    match = re.fullmatch(r"(.+):(\d{1,9}(?:,\d{1,9})*)", text)
    return (match[1], list(map(int, match[2].split(",")))) if match else (text, [])


def _report(args: argparse.Namespace) -> None:
    from sotkit import InputError
    from sotkit_harness.paper import report

    for option, pairs in (("--rename", args.rename), ("--colour", args.colour), ("--show", args.show)):
        names = [name for name, _ in pairs]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise InputError(f"{option} names {repeated[0]} twice")
    wishes = {"rename": dict(args.rename), "colours": dict(args.colour), "show": dict(args.show)}
    files = report(args.results, args.out, trackers=args.tracker, data=args.data, **wishes)
    print(f"Wrote {len(files)} files to {args.out}. There, `pdflatex report.tex` shows all tables and figures.")
