"""Commands that run benchmarks."""

import argparse
from pathlib import Path

from sotkit_harness.cli.options import (
    TRACKER_HELP,
    Commands,
    add_command,
    create_trackers,
)


def register(commands: Commands) -> None:
    sub = add_command(commands, "eval", _eval, "score trackers on a folder of OTB-style sequences")
    sub.add_argument("root", type=Path)
    sub.add_argument("--tracker", nargs="+", action="extend", required=True, help=TRACKER_HELP)
    sub.add_argument("--out", type=Path, required=True, help="folder for the boxes, scores.json and report.html")


def _eval(args: argparse.Namespace) -> None:
    from sotkit_harness.evaluation import evaluate
    from sotkit_harness.report import ranking

    print(ranking(evaluate(args.root, create_trackers(args, args.tracker), args.out)))
