"""Commands that measure speed and the worth of the trackers' parts."""

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from sotkit_harness.cli.options import MAIN_TRACKERS, TRACKER_HELP, Commands, Parser, add_command, create_trackers
from sotkit_harness.cli.scoring import add_run_options, given_parallelism, given_selection, given_specs

if TYPE_CHECKING:
    from sotkit_harness.studies.study import Findings, Study


def register(commands: Commands) -> None:
    sub = add_command(commands, "bench", _bench, "measure AUC and speed beside OpenCV's trackers")
    sub.add_argument("root", type=Path, nargs="*", help="data sets, as for `sotkit eval`")
    sub.add_argument(
        "--interfaces",
        action="store_true",
        help="instead time each interface, frame size and number of targets, on the first sequence or a generated one",
    )
    sub.add_argument("--tracker", nargs="+", default=MAIN_TRACKERS, help=TRACKER_HELP)
    sub.add_argument("--peers", type=Path, help="folder with the ONNX weights of NanoTrack or VitTrack")
    sub.add_argument("--sequence", nargs="+", default=[], metavar="NAME", help="default: all")

    sub = add_command(
        commands, "ablate", _ablate, "compare a DTNet's switch with fixed rules, or NoisyOTNet without its parts"
    )
    sub.add_argument("--tracker", default="dtnet", help=TRACKER_HELP)
    _add_study_options(sub)

    sub = add_command(
        commands, "cutaway", _cutaway, "measure how well trackers notice a loss and find the target again"
    )
    sub.add_argument("--tracker", nargs="+", default=["dtnet", "noisyotnet"], help=TRACKER_HELP)
    _add_study_options(sub)

    sub = add_command(commands, "corrections", _corrections, "compare `correct` with a new `init` on given boxes")
    sub.add_argument("--tracker", nargs="+", default=["dtnet"], help=TRACKER_HELP)
    _add_study_options(sub)


def _add_study_options(sub: Parser) -> None:
    sub.add_argument("root", type=Path, nargs="+", help="data sets, as for `sotkit eval`")
    add_run_options(sub, "the table as LaTeX and CSV, and each sequence's figures as JSON", needs_output=False)


def _bench(args: argparse.Namespace) -> None:
    from sotkit import InputError
    from sotkit_harness.studies.bench.accuracy import bench
    from sotkit_harness.studies.bench.sweep import sweep

    if args.interfaces and args.sequence:
        raise InputError("--interfaces takes no --sequence; give that sequence's folder as the data set")
    if args.interfaces:
        print(sweep(args.root[0] if args.root else None, given_specs(args, args.tracker), args.peers))
    elif args.root:
        print(bench(args.root, create_trackers(args, args.tracker), args.peers, args.sequence))
    else:
        raise InputError("give a data set, or --interfaces")


def _ablate(args: argparse.Namespace) -> None:
    from sotkit_harness.studies.switch_ablation import ablate

    _conduct("ablation", ablate, args, [args.tracker])


def _cutaway(args: argparse.Namespace) -> None:
    from sotkit_harness.studies.cutaway import cutaway

    _conduct("cutaway", cutaway, args, args.tracker)


def _corrections(args: argparse.Namespace) -> None:
    from sotkit_harness.studies.corrections import corrections

    _conduct("corrections", corrections, args, args.tracker)


def _conduct(name: str, find: Callable[["Study"], "Findings"], args: argparse.Namespace, names: Sequence[str]) -> None:
    from sotkit_harness.studies.study import conduct

    data = given_selection(args).read(*args.root)
    print(conduct(name, find, data, given_specs(args, names), given_parallelism(args), args.out))
