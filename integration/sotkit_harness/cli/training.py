"""Commands that train trackers."""

import argparse
from pathlib import Path

from sotkit_harness.cli.options import (
    TRACKER_HELP,
    Commands,
    add_command,
    given_settings,
    positive,
)


def register(commands: Commands) -> None:
    sub = add_command(commands, "train", _train, "train or fine-tune a tracker; the same command resumes")
    sub.add_argument("name", help=f"backbone, adain, or {TRACKER_HELP}")
    sub.add_argument(
        "--data", type=Path, nargs="+", action="extend", required=True, help="data set folders, as published"
    )
    sub.add_argument("--out", type=Path, help="default: runs/NAME")
    sub.add_argument("--steps", type=positive, help="default: the recipe's")
    sub.add_argument("--batch", type=positive, help="samples per step and process (default: the recipe's)")
    sub.add_argument("--scratch", action="store_true", help="start from new weights instead of fine-tuning")
    sub.add_argument("--styles", type=Path, metavar="DIR", help="paintings: train on a stylized copy of the data too")
    sub.add_argument("--workers", type=positive, default=0, help="processes that make batches, to keep a GPU busy")
    sub.add_argument("--compile", action="store_true", help="use torch.compile, which needs a C++ compiler")


def _train(args: argparse.Namespace) -> None:
    from filelock import FileLock

    from sotkit.training.command import STYLE_DECODER, plan, train
    from sotkit_harness.altering import stylize

    out, changes, copies = args.out or Path("runs") / Path(args.name).stem, given_settings(args), []
    if args.styles and args.name != STYLE_DECODER:
        settings = plan(args.name, changes, out)[2]
        for number, data in enumerate(args.data):
            copies.append(out / "stylized" / str(number) / data.resolve().name)
            with FileLock(out / "stylized.lock"):  # under torchrun, the first process paints and the others wait
                stylize(data, args.styles, copies[-1], 1.0, settings.seed, settings.device)
    options = args.steps, args.batch, args.scratch, args.compile, args.workers, args.styles, copies
    train(args.name, args.data, out, changes, *options)
    print(f"Trained. See {out}" if args.name == STYLE_DECODER else f"Trained. Use it with: --tracker {out}")
