"""Commands for trying the trackers and using them on one's own footage."""

import argparse
from pathlib import Path

from sotkit_harness.cli.options import MAIN_TRACKERS, TRACKER_HELP, Commands, add_command, given_settings
from sotkit_harness.cli.scoring import given_specs


def register(commands: Commands) -> None:
    sub = add_command(commands, "demo", _demo, "run the trackers on a generated traffic clip")
    sub.add_argument("--tracker", nargs="+", default=MAIN_TRACKERS, help=TRACKER_HELP)
    sub.add_argument("--out", type=Path, default=Path("sotkit-demo"), help="default: %(default)s")

    add_command(commands, "list", _list, "show the trackers, their settings and their training data", settings=False)

    sub = add_command(commands, "track", _track, "follow targets through a video, a frame folder or a camera")
    sub.add_argument("source", help="a video, a folder of frames, an image with several pages, or a camera's number")
    sub.add_argument(
        "--box",
        type=_box,
        action="append",
        required=True,
        metavar="X,Y,W,H",
        help="a target in the first frame; repeat it for more",
    )
    sub.add_argument("--tracker", default="dtnet", help=TRACKER_HELP)
    sub.add_argument("--out", type=Path, help=".txt for x,y,w,h rows; .csv adds frame, score, lost (default: stdout)")
    sub.add_argument("--video", type=Path, help="write an annotated video, such as out.mp4")

    sub = add_command(commands, "export", _export, "write a tracker's networks as ONNX graphs")
    sub.add_argument("name", help=TRACKER_HELP)
    sub.add_argument("--out", type=Path, required=True, help="a new folder for the graphs and their description")


def _box(text: str) -> list[float]:
    try:
        x, y, w, h = map(float, text.strip("()[] ").replace(",", " ").split())
    except ValueError:
        raise argparse.ArgumentTypeError(f"box {text!r} is not four numbers X,Y,W,H") from None
    return [x, y, w, h]


def _demo(args: argparse.Namespace) -> None:
    from sotkit_harness.evaluation.report import ranking
    from sotkit_harness.tools.demo import VIDEO_FILE, demo

    print(ranking(demo(given_specs(args, args.tracker), args.out)))
    print(f"\nVideo: {args.out / VIDEO_FILE}\nReport: {args.out / 'report.html'}")


def _list(args: argparse.Namespace) -> None:
    import sotkit
    from sotkit_harness.tools.listing import describe

    print("\n\n".join(map(describe, sotkit.list_trackers())))


def _track(args: argparse.Namespace) -> None:
    from sotkit import TrackerGroup
    from sotkit.core.registry import Entry
    from sotkit_harness.tools.track import track

    group = TrackerGroup(args.tracker, **(settings := given_settings(args)))
    files = [value for _, value in Entry(args.tracker).settings(**settings) if isinstance(value, Path)]
    track(args.source, args.box, group, args.out, args.video, [Path(args.tracker), *files])


def _export(args: argparse.Namespace) -> None:
    from sotkit_harness.tools.export import export

    print(export(args.name, given_settings(args), args.out))
