"""The `sotkit` command. Commands import what they need, so that `--help` answers at once."""

import argparse
import os
import re
import signal
import sys
from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

if TYPE_CHECKING:
    from sotkit import Tracker

_MAIN_TRACKERS = ["dtnet", "noisyotnet", "atom", "siamrpnpp"]
_TRACKER_HELP = "a name from `sotkit list`, a definition file, or the output of `sotkit train`"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message} (see --help)\n")


def _box(text: str) -> list[float]:
    try:
        x, y, w, h = map(float, text.strip("()[] ").replace(",", " ").split())
    except ValueError:
        raise argparse.ArgumentTypeError(f"box {text!r} is not four numbers X,Y,W,H") from None
    return [x, y, w, h]


def _setting(text: str) -> tuple[str, str]:
    key, separator, value = text.partition("=")
    if not separator:
        raise argparse.ArgumentTypeError(f"{text!r} is not KEY=VALUE")
    return key, value


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive whole number")
    return int(text)


def _settings(args: argparse.Namespace) -> dict[str, str]:
    common = {key: value for key in ("device", "threads", "seed") if (value := getattr(args, key)) is not None}
    return dict(args.set) | common


def _create(args: argparse.Namespace, names: Sequence[str]) -> list["Tracker"]:
    import sotkit

    return [sotkit.create(name, **_settings(args)) for name in names]


def _demo(args: argparse.Namespace) -> None:
    from sotkit_harness.demo import VIDEO_FILE, demo
    from sotkit_harness.report import ranking

    print(ranking(demo(_create(args, args.tracker), args.out)))
    print(f"\nVideo: {args.out / VIDEO_FILE}\nReport: {args.out / 'report.html'}")


def _list(args: argparse.Namespace) -> None:
    import sotkit
    from sotkit_harness.listing import describe

    print("\n\n".join(map(describe, sotkit.list_trackers())))


def _track(args: argparse.Namespace) -> None:
    from sotkit_harness.track import track

    track(args.source, args.box, _create(args, [args.tracker])[0], args.out, args.video)


def _eval(args: argparse.Namespace) -> None:
    from sotkit_harness.evaluation import evaluate
    from sotkit_harness.report import ranking

    print(ranking(evaluate(args.root, _create(args, args.tracker), args.out)))


def _bench(args: argparse.Namespace) -> None:
    from sotkit_harness.bench import bench

    print(bench(args.root, _create(args, args.tracker), args.peers))


def _ablate(args: argparse.Namespace) -> None:
    from sotkit_harness.ablation import ablate

    print(ablate(args.root, _create(args, [args.tracker])[0]))


def _cutaway(args: argparse.Namespace) -> None:
    from sotkit_harness.cutaway import cutaway

    print(cutaway(args.root, _create(args, args.tracker)))


def _train(args: argparse.Namespace) -> None:
    from sotkit.training.command import train

    out = args.out or Path("runs") / Path(args.name).stem
    train(args.name, args.data, out, _settings(args), args.steps, args.batch, args.scratch, args.compile)
    print(f"Trained. Use it with: --tracker {out}")


def _vot_init(args: argparse.Namespace) -> None:
    from sotkit_harness.vot.workspace import init_workspace

    names = init_workspace(args.workspace, args.sequences, args.tracker, _settings(args))
    first = "" if (args.workspace / "config.yaml").exists() else "vot initialize STACK, then "
    print(f"Registered {', '.join(names)}.\nIn {args.workspace}, run: {first}vot evaluate NAME")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="sotkit", description="Trained single-object trackers for the standard harnesses.")
    parser.add_argument("--version", action="version", version=version("sotkit"))
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(
        name: str,
        run: Callable[[argparse.Namespace], None],
        summary: str,
        within: "argparse._SubParsersAction[_Parser]" = commands,
    ) -> _Parser:
        sub = within.add_parser(name, help=summary, description=summary)
        sub.set_defaults(run=run)
        sub._negative_number_matcher = re.compile(r"-\.?\d")  # so that `--box -5,...` is not taken for an option
        if run is not _list:
            group = sub.add_argument_group("tracker settings")
            group.add_argument("--device", help="auto (default), cpu, cuda[:N] or mps")
            group.add_argument("--threads", help="CPU threads (default: 1)")
            group.add_argument("--seed", help="default: 0")
            group.add_argument(
                "--set", type=_setting, action="append", default=[], metavar="KEY=VALUE", help="any other"
            )
        return sub

    sub = command("demo", _demo, "run the trackers on a generated traffic clip")
    sub.add_argument("--tracker", nargs="+", default=_MAIN_TRACKERS, help=_TRACKER_HELP)
    sub.add_argument("--out", type=Path, default=Path("sotkit-demo"), help="default: %(default)s")

    command("list", _list, "show the trackers, their settings and their training data")

    sub = command("track", _track, "follow a target through a video, a frame folder or a camera")
    sub.add_argument("source", help="a video file, a folder of frames, or a camera's number")
    sub.add_argument("--box", type=_box, required=True, metavar="X,Y,W,H", help="the target in the first frame")
    sub.add_argument("--tracker", default="dtnet", help=_TRACKER_HELP)
    sub.add_argument("--out", type=Path, help=".txt for x,y,w,h rows; .csv adds frame, score, lost (default: stdout)")
    sub.add_argument("--video", type=Path, help="write an annotated video, such as out.mp4")

    sub = command("eval", _eval, "score trackers on a folder of OTB-style sequences")
    sub.add_argument("root", type=Path)
    sub.add_argument("--tracker", nargs="+", action="extend", required=True, help=_TRACKER_HELP)
    sub.add_argument("--out", type=Path, required=True, help="folder for the boxes, scores.json and report.html")

    sub = command("bench", _bench, "measure AUC and speed beside OpenCV's trackers")
    sub.add_argument("root", type=Path, nargs="+", help="folders of OTB-style sequences")
    sub.add_argument("--tracker", nargs="+", default=_MAIN_TRACKERS, help=_TRACKER_HELP)
    sub.add_argument("--peers", type=Path, help="folder with the ONNX weights of NanoTrack or VitTrack")

    sub = command("ablate", _ablate, "compare a DTNet's switch with fixed rules, or NoisyOTNet without its parts")
    sub.add_argument("root", type=Path, nargs="+", help="folders of OTB-style sequences")
    sub.add_argument("--tracker", default="dtnet", help=_TRACKER_HELP)

    sub = command("cutaway", _cutaway, "measure how well trackers notice a loss and find the target again")
    sub.add_argument("root", type=Path, nargs="+", help="folders of OTB-style sequences")
    sub.add_argument("--tracker", nargs="+", default=["dtnet", "noisyotnet"], help=_TRACKER_HELP)

    sub = command("train", _train, "train or fine-tune a tracker; the same command resumes")
    sub.add_argument("name", help=f"backbone, or {_TRACKER_HELP}")
    sub.add_argument(
        "--data", type=Path, nargs="+", action="extend", required=True, help="data set folders, as published"
    )
    sub.add_argument("--out", type=Path, help="default: runs/NAME")
    sub.add_argument("--steps", type=_positive, help="default: the recipe's")
    sub.add_argument("--batch", type=_positive, help="samples per step and process (default: the recipe's)")
    sub.add_argument("--scratch", action="store_true", help="start from new weights instead of fine-tuning")
    sub.add_argument("--compile", action="store_true", help="use torch.compile, which needs a C++ compiler")

    vot = commands.add_parser("vot", help="work with vot-toolkit").add_subparsers(required=True, metavar="COMMAND")
    sub = command("init", _vot_init, "register the trackers in a vot-toolkit workspace", vot)
    sub.add_argument("workspace", type=Path)
    sub.add_argument("--sequences", type=Path, metavar="ROOT", help="also make a one-pass stack over these sequences")
    sub.add_argument("--tracker", nargs="+", default=[], help="also register these, with the settings given")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    args = _parser().parse_args(argv)
    # OpenCV and FFmpeg would print their own account of errors that are reported below.
    os.environ.setdefault("OPENCV_LOG_LEVEL", "OFF")
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    from sotkit import InputError

    try:
        args.run(args)
    except (InputError, OSError) as error:
        print("sotkit: error:", " ".join(str(error).split()), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("sotkit: interrupted", file=sys.stderr)
        return 128 + signal.SIGINT
    return 0
