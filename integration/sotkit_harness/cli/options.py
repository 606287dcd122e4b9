"""What the commands have in common: the parser, and the options that set up trackers."""

import argparse
import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NoReturn, TypeAlias

if TYPE_CHECKING:
    from sotkit import Tracker

MAIN_TRACKERS = ["dtnet", "noisyotnet", "atom", "siamrpnpp"]
TRACKER_HELP = "a name from `sotkit list`, FILE.py:Class, a definition file, or the output of `sotkit train` or `tune`"


class _Given(argparse.Action):
    """Stores a value. Given again, a list grows and a single value is refused, where argparse would drop the first."""

    def __call__(
        self, parser: argparse.ArgumentParser, args: argparse.Namespace, values: Any, option: str | None = None
    ) -> None:
        given = vars(args).setdefault("given_options", set())
        if self.dest in given:
            if self.nargs not in ("+", "*"):
                raise argparse.ArgumentError(self, "it takes one value, and was given more than once")
            values = getattr(args, self.dest) + values
        given.add(self.dest)
        setattr(args, self.dest, values)


class Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.register("action", None, _Given)

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message} (see --help)\n")


Commands: TypeAlias = "argparse._SubParsersAction[Parser]"


def add_command(
    commands: Commands, name: str, run: Callable[[argparse.Namespace], None], summary: str, settings: bool = True
) -> Parser:
    """A command, with the options for tracker settings unless `settings` is off."""
    sub = commands.add_parser(name, help=summary, description=summary)
    sub.set_defaults(run=run)
    sub._negative_number_matcher = re.compile(r"-\.?\d")  # so that `--box -5,...` is not taken for an option
    if settings:
        group = sub.add_argument_group("tracker settings")
        group.add_argument("--device", help="auto (default), cpu, cuda[:N] or mps")
        group.add_argument("--threads", help="CPU threads (default: 1)")
        group.add_argument("--seed", help="default: 0")
        group.add_argument("--set", type=_setting, action="append", default=[], metavar="KEY=VALUE", help="any other")
    return sub


def _setting(text: str) -> tuple[str, str]:
    key, separator, value = text.partition("=")
    if not separator:
        raise argparse.ArgumentTypeError(f"{text!r} is not KEY=VALUE")
    return key, value


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive whole number")
    return int(text)


def given_settings(args: argparse.Namespace) -> dict[str, str]:
    from sotkit import InputError

    common = [(key, value) for key in ("device", "threads", "seed") if (value := getattr(args, key)) is not None]
    settings: dict[str, str] = {}
    for key, value in [*args.set, *common]:
        if settings.setdefault(key, value) != value:
            raise InputError(f"the setting {key} is given twice, as {settings[key]} and as {value}")
    return settings


def create_trackers(args: argparse.Namespace, names: Sequence[str]) -> list["Tracker"]:
    import sotkit
    from sotkit.core import labels

    trackers = [sotkit.create(name, **given_settings(args)) for name in names]
    known = [(tracker.label, name, tracker.name) for tracker, name in zip(trackers, names, strict=True)]
    for tracker, label in zip(trackers, labels.distinct(known), strict=True):
        tracker.label = label
    return trackers
