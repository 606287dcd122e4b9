"""Commands for trying the trackers and using them on one's own footage."""

import argparse
import re
from datetime import timedelta
from pathlib import Path

from sotkit_harness.cli.options import (
    MAIN_TRACKERS,
    TRACKER_HELP,
    Commands,
    Parser,
    add_command,
    given_settings,
    positive,
)
from sotkit_harness.cli.scoring import given_specs

_FORMATS = ("txt", "csv", "mot", "coco", "yolo", "cvat")
_PATIENCE = 30


def register(commands: Commands) -> None:
    sub = add_command(commands, "demo", _demo, "run the trackers on a generated traffic clip")
    sub.add_argument("--tracker", nargs="+", default=MAIN_TRACKERS, help=TRACKER_HELP)
    sub.add_argument("--out", type=Path, default=Path("sotkit-demo"), help="default: %(default)s")

    add_command(commands, "list", _list, "show the trackers, their settings and their training data", settings=False)

    _describe_track(add_command(commands, "track", _track, "follow targets through a video, frames or a stream"))

    sub = add_command(commands, "export", _export, "write a tracker's networks as ONNX graphs")
    sub.add_argument("name", help=TRACKER_HELP)
    sub.add_argument("--out", type=Path, required=True, help="a new folder for the graphs and their description")


def _describe_track(sub: Parser) -> None:
    sub.add_argument("source", help="a video, a frame folder, an image stack, a camera's number, an address, or -")
    sub.add_argument("--tracker", default="dtnet", help=TRACKER_HELP)

    group = sub.add_argument_group("targets")
    ways = group.add_mutually_exclusive_group()
    ways.add_argument("--select", action="store_true", help="draw them in a window (the default)")
    ways.add_argument(
        "--box", type=_box, action="append", default=[], metavar="X,Y,W,H", help="one in the first frame; repeat it"
    )
    ways.add_argument(
        "--boxes", type=Path, metavar="FILE", help="a CSV of frame,target,x,y,w,h: starts and corrections"
    )
    group.add_argument("--grid", type=Path, metavar="PICTURE", help="only save the first frame, with coordinates")
    group.add_argument(
        "--patience",
        type=positive,
        metavar="FRAMES",
        help=f"end a target that has been out of the frame this long (default: {_PATIENCE} with --boxes, else never)",
    )

    group = sub.add_argument_group("frames")
    group.add_argument("--start", type=_moment, help="the first frame: a number, or a time as 4.5s or 1:30")
    group.add_argument("--end", type=_moment, help="the last frame, likewise")
    group.add_argument("--both-ways", action="store_true", help="also track backwards from each target's first box")
    group.add_argument("--live", action="store_true", help="skip frames of standard input rather than fall behind")

    group = sub.add_argument_group("output")
    group.add_argument("--out", type=Path, help="a .txt, .csv, .json or .xml, or a folder for yolo (default: stdout)")
    group.add_argument("--format", choices=_FORMATS, help="default: by the ending of --out; naming csv adds times")
    group.add_argument("--video", type=Path, help="write an annotated video, such as out.mp4")
    group.add_argument("--details", action="store_true", help="show scores, and DTNet's Q values, in that video")


def _moment(text: str) -> int | timedelta:
    if text.isdecimal():
        return positive(text)
    if not re.fullmatch(r"(\d{1,7}(\.\d*)?|\.\d+)s|\d{1,5}(:[0-5]\d){1,2}(\.\d+)?", text):
        raise argparse.ArgumentTypeError(f"{text!r} is neither a frame's number nor a time such as 4.5s or 1:30")
    parts = reversed(text.removesuffix("s").split(":"))
    return timedelta(seconds=sum(float(part) * 60**place for place, part in enumerate(parts)))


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
    from sotkit import InputError, TrackerGroup
    from sotkit.core.registry import Entry
    from sotkit_harness.media.selection import require_display
    from sotkit_harness.tools.track import Options, save_grid, track

    names = ("boxes", "start", "end", "both_ways", "live", "format", "details")
    options = {name: value for name in names if (value := getattr(args, name)) is not None}
    # Programs count on the columns of a plain `--out boxes.csv`.
    options["times"] = args.both_ways or not options.keys().isdisjoint({"format", "start", "end", "boxes"})
    if args.grid:  # it may be added to any command, whose outputs are then not written
        save_grid(args.source, args.box, args.grid, Options(**options))
        return
    if args.details and not args.video:
        raise InputError("--details changes the annotated video; give --video too")
    if not (args.box or args.boxes):
        require_display()
    group = TrackerGroup(args.tracker, **(settings := given_settings(args)))
    chosen = Entry(args.tracker).settings(**settings)
    options["tracker_files"] = [Path(args.tracker), *(value for _, value in chosen if isinstance(value, Path))]
    options["threads"] = chosen.threads
    options["patience"] = args.patience or (_PATIENCE if args.boxes else None)
    track(args.source, args.box, group, args.out, args.video, Options(**options))


def _export(args: argparse.Namespace) -> None:
    from sotkit_harness.tools.export import export

    print(export(args.name, given_settings(args), args.out))
