"""Commands that work with vot-toolkit."""

import argparse
from pathlib import Path

from sotkit_harness.cli.options import Commands, add_command, given_settings


def register(commands: Commands) -> None:
    vot = commands.add_parser("vot", help="work with vot-toolkit").add_subparsers(required=True, metavar="COMMAND")
    sub = add_command(vot, "init", _vot_init, "register the trackers in a vot-toolkit workspace")
    sub.add_argument("workspace", type=Path)
    sub.add_argument("--sequences", type=Path, metavar="ROOT", help="also make a stack over these sequences")
    sub.add_argument(
        "--experiments",
        nargs="+",
        default=[],
        choices=["baseline", "supervised", "multistart", "realtime", "longterm"],
        help="those of that stack (default: baseline, which is one pass)",
    )
    sub.add_argument("--tracker", nargs="+", default=[], help="also register these, with the settings given")


def _vot_init(args: argparse.Namespace) -> None:
    from sotkit_harness.vot.workspace import init_workspace

    names = init_workspace(args.workspace, args.sequences, args.tracker, given_settings(args), args.experiments)
    first = "" if (args.workspace / "config.yaml").exists() else "vot initialize STACK, then "
    print(f"Registered {', '.join(names)}.\nIn {args.workspace}, run: {first}vot evaluate NAME")
