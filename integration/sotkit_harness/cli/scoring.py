"""Commands that run benchmarks."""

import argparse
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from sotkit_harness.cli.options import TRACKER_HELP, Commands, Parser, add_command, given_settings, positive

if TYPE_CHECKING:
    from sotkit_harness.evaluation.selection import Selection
    from sotkit_harness.execution.parallel import Parallelism
    from sotkit_harness.execution.tracker_specs import TrackerSpec

_MOST_TRACKERS = 200  # each worker holds them all


def add_parallel_options(sub: Parser) -> None:
    group = sub.add_mutually_exclusive_group()
    group.add_argument("--jobs", type=positive, metavar="N", help="local processes (default: one per core, up to 8)")
    group.add_argument("--cluster", metavar="ADDRESS", help="a Dask scheduler whose workers see the same files")


def add_run_options(sub: Parser, output: str, needs_output: bool = True) -> None:
    """The options for sequences, jobs and output that all commands share which score trackers on data sets."""
    sub.add_argument("--out", type=Path, required=needs_output, metavar="DIR", help=f"folder for {output}")
    sub.add_argument("--subset", default="", help="where there are several: train, val, test, UAV20L, 240...")
    sub.add_argument("--sequence", nargs="+", default=[], metavar="NAME", help="default: all")
    add_parallel_options(sub)


def add_force_option(sub: Parser) -> None:
    sub.add_argument("--force", action="store_true", help="run anew, whatever results are stored")


def add_starts_option(sub: Parser) -> None:
    text = "runs per sequence, from evenly spaced frames towards the farther end (default: 1)"
    sub.add_argument("--starts", type=positive, default=1, metavar="N", help=text)


def add_seeds_option(sub: Parser) -> None:
    text = "runs per tracker, with seeds counting up from --seed; tables give their mean and spread (default: 1)"
    sub.add_argument("--seeds", type=positive, default=1, metavar="N", help=text)


def given_parallelism(args: argparse.Namespace) -> "Parallelism":
    from sotkit_harness.execution.parallel import Parallelism

    threads = str(getattr(args, "threads", ""))  # the tracker reports a bad value
    return Parallelism(args.jobs, args.cluster, max(int(threads), 1) if threads.isdecimal() else 1)


def given_selection(args: argparse.Namespace) -> "Selection":
    from sotkit_harness.evaluation.selection import Selection

    return Selection(args.subset, args.sequence)


def given_specs(args: argparse.Namespace, names: Sequence[str], seeds: int = 1) -> list["TrackerSpec"]:
    from sotkit import InputError
    from sotkit_harness.execution.tracker_specs import TrackerSpec

    if seeds * len(names) > _MOST_TRACKERS:
        raise InputError(f"a command runs at most {_MOST_TRACKERS} trackers, counting each seed")
    settings = given_settings(args)
    first = settings.get("seed", "0")
    if seeds == 1 or not first.isdecimal():  # the tracker reports a bad value
        return [TrackerSpec.of(name, settings) for name in names]
    changes = [{"seed": str(int(first) + offset)} for offset in range(seeds)]
    return [TrackerSpec.of(name, settings | change) for name in names for change in changes]


def register(commands: Commands) -> None:
    sub = add_command(commands, "eval", _eval, "score trackers on a benchmark or on your own annotated footage")
    sub.add_argument("root", type=Path, help="a data set as published, whole or in part, or videos with box files")
    sub.add_argument("--tracker", nargs="+", action="extend", default=[], help=TRACKER_HELP)
    add_run_options(sub, "the boxes, scores.json and report.html")
    sub.add_argument(
        "--compare",
        type=Path,
        nargs="+",
        action="extend",
        default=[],
        metavar="DIR",
        help="other trackers' results, from sotkit, got10k, pysot, pytracking or vot-toolkit",
    )
    sub.add_argument(
        "--rule",
        choices=["otb", "uav", "lasot", "got10k", "trackingnet", "vot", "antiuav"],
        help="default: the data set's; uav scores UAV123 as pysot and pytracking do",
    )
    add_starts_option(sub)
    add_seeds_option(sub)
    add_force_option(sub)

    sub = add_command(commands, "tune", _tune, "search for the settings that score best; the same command resumes")
    sub.add_argument("root", type=Path, nargs="+", help="data sets, as for `sotkit eval`; they weigh equally")
    sub.add_argument("--tracker", required=True, help=TRACKER_HELP)
    sub.add_argument("--vary", type=_range, nargs="+", required=True, metavar="KEY=LOW:HIGH", help="settings to try")
    sub.add_argument("--trials", type=positive, default=30, metavar="N", help="default: %(default)s")
    sub.add_argument("--out", type=Path, required=True, help="a new folder, which becomes the tuned tracker")
    add_starts_option(sub)
    add_parallel_options(sub)

    sub = add_command(commands, "submit", _submit, "run a test set and pack it for its leaderboard")
    sub.add_argument("root", type=Path, help="GOT-10k, TrackingNet or LaSOT, as published")
    sub.add_argument("--tracker", required=True, help=f"{TRACKER_HELP}; dtnet-max is the most accurate")
    sub.add_argument("--out", type=Path, required=True, help="the archive, a .zip")
    sub.add_argument("--partial", action="store_true", help="allow an incomplete test set")
    add_force_option(sub)
    add_parallel_options(sub)

    sub = add_command(commands, "validate", _validate, "check any archive for those leaderboards", settings=False)
    sub.add_argument("archive", type=Path)
    sub.add_argument("--root", type=Path, help="the test set, to check names, row counts and first boxes against")
    sub.add_argument("--partial", action="store_true", help="allow an incomplete test set")


def _range(text: str) -> tuple[str, str, str]:
    if not (match := re.fullmatch(r"(\w+)=([^:]+):([^:]+)", text)):
        raise argparse.ArgumentTypeError(f"{text!r} is not KEY=LOW:HIGH")
    return match[1], match[2], match[3]


def _eval(args: argparse.Namespace) -> None:
    from sotkit_harness.evaluation.command import evaluate
    from sotkit_harness.evaluation.datasets import raise_failures
    from sotkit_harness.evaluation.report import ranking

    specs = given_specs(args, args.tracker, args.seeds)
    options = given_parallelism(args), args.compare, given_selection(args), args.rule
    scores = evaluate(args.root, specs, args.out, *options, starts=args.starts, force=args.force)
    print(f"{ranking(scores)}\nReport: {args.out / 'report.html'}", flush=True)
    raise_failures(scores["failed"], f"the scores leave out {len(scores['failed'])} of the sequences: ")


def _tune(args: argparse.Namespace) -> None:
    from sotkit_harness.studies.tuning import tune

    (spec,) = given_specs(args, [args.tracker])
    print(tune(args.root, spec, args.vary, args.trials, args.starts, args.out, given_parallelism(args)))


def _submit(args: argparse.Namespace) -> None:
    from sotkit_harness.submission.command import submit

    (spec,) = given_specs(args, [args.tracker])
    print(submit(args.root, spec, args.out, args.partial, given_parallelism(args), args.force))


def _validate(args: argparse.Namespace) -> None:
    from sotkit_harness.submission.command import check

    print(check(args.archive, args.root, args.partial))
