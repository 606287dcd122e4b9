"""Commands that corrupt or stylize data sets, and the benchmark on corrupted frames."""

import argparse
from pathlib import Path

from sotkit_harness.cli.options import TRACKER_HELP, Commands, Parser, add_command, positive
from sotkit_harness.cli.scoring import (
    add_force_option,
    add_parallel_options,
    add_run_options,
    add_seeds_option,
    given_parallelism,
    given_selection,
    given_specs,
)

_QUICK_SEVERITIES = (1, 3, 5)


def register(commands: Commands) -> None:
    sub = add_command(commands, "robustness", _robustness, "score trackers under 15 corruptions at 5 severities")
    sub.add_argument("root", type=Path, help="a data set, as for `sotkit eval`")
    sub.add_argument("--tracker", nargs="+", action="extend", required=True, help=TRACKER_HELP)
    add_run_options(sub, "the boxes, robustness.json and robustness.html")
    sub.add_argument("--peers", type=Path, metavar="DIR", help="folder with the ONNX weights of NanoTrack v2")
    sub.add_argument("--frames", type=positive, metavar="N", help="only the first N of each sequence")
    sub.add_argument("--quick", action="store_true", help="a small subset that takes minutes on two cores")
    add_seeds_option(sub)
    add_force_option(sub)
    _add_corruption_options(sub)

    sub = add_command(commands, "corrupt", _corrupt, "copy a data set with corrupted images", settings=False)
    sub.add_argument("data", type=Path, help="a benchmark or training set")
    sub.add_argument("--out", type=Path, required=True, help="the copy; for several conditions, a folder of copies")
    sub.add_argument("--seed", type=int, default=0, help="default: 0")
    _add_corruption_options(sub)
    add_parallel_options(sub)

    sub = add_command(commands, "stylize", _stylize, "copy a data set in the style of paintings", settings=False)
    sub.add_argument("data", type=Path, help="a benchmark or training set")
    sub.add_argument("--styles", type=Path, required=True, metavar="DIR", help="folder of paintings")
    sub.add_argument("--out", type=Path, required=True, help="the copy")
    sub.add_argument("--alpha", type=float, default=1.0, help="strength, from 0 to 1 (default)")
    sub.add_argument("--seed", type=int, default=0, help="decides which clip gets which style (default: 0)")
    sub.add_argument("--device", type=_device, default="auto", help="auto (default), cpu, cuda[:N] or mps")


def _device(text: str) -> str:
    from sotkit.core.settings import Settings

    try:
        return Settings.model_validate({"device": text}).device
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not auto, cpu, cuda[:N] or mps") from None


def _add_corruption_options(sub: Parser) -> None:
    sub.add_argument(
        "--corruption",
        nargs="+",
        action="extend",
        default=[],
        metavar="NAME",
        help="such as fog, or a group: noise, blur, weather, digital (default: all)",
    )
    sub.add_argument("--severity", nargs="+", action="extend", default=[], type=int, help="1 to 5 (default: all)")


def _robustness(args: argparse.Namespace) -> None:
    from sotkit.data.corruptions import select
    from sotkit_harness.studies.robustness.benchmark import run_benchmark
    from sotkit_harness.studies.robustness.footage import choose_footage
    from sotkit_harness.studies.robustness.report import main_table

    corruptions = select(args.corruption, args.severity or (_QUICK_SEVERITIES if args.quick else ()))
    sequences = choose_footage(args.root, given_selection(args), args.frames, args.quick)
    specs, parallelism = given_specs(args, args.tracker, args.seeds), given_parallelism(args)
    dataset = args.root.resolve().name
    scores = run_benchmark(dataset, sequences, corruptions, specs, args.peers, args.out, parallelism, args.force)
    print(main_table(scores))


def _corrupt(args: argparse.Namespace) -> None:
    from sotkit.data.corruptions import select
    from sotkit_harness.copying.command import corrupt

    print(corrupt(args.data, args.out, select(args.corruption, args.severity, args.seed), given_parallelism(args)))


def _stylize(args: argparse.Namespace) -> None:
    from sotkit_harness.copying.command import stylize

    print(stylize(args.data, args.styles, args.out, args.alpha, args.seed, args.device))
