"""The `sotkit` command. Commands import what they need, so that `--help` answers at once."""

import argparse
import os
import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress
from importlib.metadata import version

from sotkit_harness.cli import measuring, reporting, robustness, scoring, tracking, training, vot
from sotkit_harness.cli.options import Parser
from sotkit_harness.cli.signals import exit_status, stopping_on_signals


def _parser() -> Parser:
    parser = Parser(prog="sotkit", description="Trained single-object trackers for the standard harnesses.")
    parser.add_argument("--version", action="version", version=version("sotkit"))
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in (tracking, scoring, reporting, measuring, robustness, training, vot):
        module.register(commands)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    args = _parser().parse_args(argv)
    # OpenCV and Pillow would print their own account of errors that are reported below.
    os.environ.setdefault("OPENCV_LOG_LEVEL", "OFF")
    warnings.filterwarnings("ignore", "(possibly )?corrupt EXIF data|truncated file read", module="PIL")
    try:
        with stopping_on_signals():
            return _run(args)
    except KeyboardInterrupt as interruption:
        with suppress(OSError):  # after a hang-up there is no terminal
            print("sotkit:", _one_line("interrupted", interruption), file=sys.stderr)
        return exit_status(interruption)


def _run(args: argparse.Namespace) -> int:
    from sotkit import InputError
    from sotkit_harness.cli.messages import showing_messages

    try:
        with showing_messages():
            args.run(args)
        sys.stdout.flush()
    except (InputError, OSError) as error:
        print("sotkit: error:", _one_line(str(error), error), file=sys.stderr)
        try:
            sys.stdout.flush()
        except OSError:  # it leads to a full disk or a closed pipe, which Python would report again on exit
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    return 0


def _one_line(message: str, error: BaseException) -> str:
    """The notes say what was kept."""
    return " ".join("; ".join([message, *getattr(error, "__notes__", ())]).split())
