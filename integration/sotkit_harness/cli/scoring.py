"""Commands that run benchmarks."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from sotkit_harness.cli.options import (
    TRACKER_HELP,
    Commands,
    Parser,
    add_command,
    create_trackers,
    given_settings,
    positive,
)

if TYPE_CHECKING:
    from sotkit_harness.parallel import Parallelism
    from sotkit_harness.tracker_specs import TrackerSpec


def add_parallel_options(sub: Parser) -> None:
    group = sub.add_mutually_exclusive_group()
    group.add_argument("--jobs", type=positive, metavar="N", help="local processes (default: one per core, up to 8)")
    group.add_argument("--cluster", metavar="ADDRESS", help="a Dask scheduler whose workers see the same files")


def given_parallelism(args: argparse.Namespace) -> "Parallelism":
    from sotkit_harness.parallel import Parallelism

    threads = str(getattr(args, "threads", ""))  # the tracker reports a bad value
    return Parallelism(args.jobs, args.cluster, max(int(threads), 1) if threads.isdecimal() else 1)


def given_specs(args: argparse.Namespace, names: Sequence[str]) -> list["TrackerSpec"]:
    from sotkit_harness.tracker_specs import TrackerSpec

    return [TrackerSpec.of(name, given_settings(args)) for name in names]


def register(commands: Commands) -> None:
    sub = add_command(commands, "eval", _eval, "score trackers on a folder of OTB-style sequences")
    sub.add_argument("root", type=Path)
    sub.add_argument("--tracker", nargs="+", action="extend", required=True, help=TRACKER_HELP)
    sub.add_argument("--out", type=Path, required=True, help="folder for the boxes, scores.json and report.html")


def _eval(args: argparse.Namespace) -> None:
    from sotkit_harness.evaluation import evaluate
    from sotkit_harness.report import ranking

    print(ranking(evaluate(args.root, create_trackers(args, args.tracker), args.out)))
