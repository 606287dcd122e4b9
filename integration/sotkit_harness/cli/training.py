"""Commands that train trackers, and that make data to train on."""

import argparse
import math
from pathlib import Path

from sotkit_harness.cli.options import TRACKER_HELP, Commands, add_command, given_settings, positive


def register(commands: Commands) -> None:
    sub = add_command(commands, "train", _train, "train or fine-tune a tracker; the same command resumes")
    sub.add_argument("name", help=f"backbone, adain, or {TRACKER_HELP}")
    sub.add_argument(
        "--data", type=Path, nargs="+", action="extend", required=True, help="data set folders, as published"
    )
    sub.add_argument("--out", type=Path, help="default: runs/NAME")
    sub.add_argument("--steps", type=positive, help="default: the recipe's, or fewer to fine-tune on little data")
    sub.add_argument("--batch", type=positive, help="samples per step and process (default: the recipe's)")
    sub.add_argument("--lr", type=_rate, help="the highest learning rate (default: the recipe's)")
    sub.add_argument("--scratch", action="store_true", help="start from new weights instead of fine-tuning")
    sub.add_argument("--start", type=Path, metavar="DIR", help="for backbone: go on from the result of an earlier run")
    sub.add_argument(
        "--architecture", metavar="NAME", help="the backbone to train, such as timm/resnet18 (default: mobilenetv3)"
    )
    choice = sub.add_mutually_exclusive_group()
    choice.add_argument(
        "--val",
        type=Path,
        nargs="+",
        action="extend",
        default=[],
        metavar="ROOT",
        help="sequences to score on; the best weights are kept (default: fine-tuning holds out a fifth of its clips)",
    )
    choice.add_argument("--no-val", action="store_true", help="hold out no clips, and keep the last weights")
    sub.add_argument("--val-every", type=positive, metavar="STEPS", help="default: a tenth of the steps")
    sub.add_argument("--styles", type=Path, metavar="DIR", help="paintings: train on a stylized copy of the data too")
    sub.add_argument("--workers", type=positive, default=0, help="processes that make batches, to keep a GPU busy")
    sub.add_argument("--compile", action="store_true", help="use torch.compile, which needs a C++ compiler")

    sub = add_command(
        commands, "label", _label, "make model-labelled training clips with sam2; the same command resumes"
    )
    sub.add_argument(
        "sources",
        type=Path,
        nargs="+",
        metavar="SOURCE",
        help="videos, folders of videos or frames, or data with boxes",
    )
    sub.add_argument("--out", type=Path, required=True, metavar="DIR", help="a folder that `sotkit train` reads")
    group = sub.add_argument_group("videos without labels")
    group.add_argument("--every", type=positive, default=3, metavar="N", help="use every Nth frame (default: 3)")
    group.add_argument("--frames", type=positive, default=24, metavar="N", help="the most in a clip (default: 24)")
    group.add_argument("--objects", type=positive, default=2, metavar="N", help="the most in a clip (default: 2)")


def _rate(text: str) -> float:
    try:
        rate = float(text)
    except ValueError:
        rate = math.nan
    if not 0 < rate <= 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number above 0 and up to 1")
    return rate


def _train(args: argparse.Namespace) -> None:
    from sotkit.training.command import train
    from sotkit.training.request import LATEST, STYLE_DECODER, Request
    from sotkit_harness.tools.training_hooks import HARNESS

    out = args.out or Path("runs") / Path(args.name).stem
    names = "steps", "batch", "scratch", "compile", "workers", "styles", "start", "val", "val_every", "no_val"
    options = {name: getattr(args, name) for name in (*names, "architecture")}
    outcome = train(Request(args.name, args.data, out, given_settings(args), rate=args.lr, **options), HARNESS)
    if outcome is None:
        return
    progress, best = outcome.progress, outcome.progress.best_step
    if progress.scores:
        first = min(progress.scores)
        print(
            f"Validation AUC: {progress.scores[first]:.3f} at step {first}; the result is that of step {best}, "
            f"with {progress.scores[best]:.3f}. The last weights are in {out / LATEST}."
        )
    if outcome.was_finished:
        news = f"This run was finished already, at step {progress.step}; give more --steps to go on."
    else:
        news = "Trained." if best else "Training did not improve on the starting weights, so those were kept."
    print(f"{news} See {out}" if args.name == STYLE_DECODER else f"{news} Use it with: --tracker {out}")


def _label(args: argparse.Namespace) -> None:
    from sotkit_harness.labelling.command import Options, label

    print(label(args.sources, args.out, Options(args.every, args.frames, args.objects), given_settings(args)))
