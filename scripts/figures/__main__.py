"""Measure the figures of the docs, or write the stored ones into the pages. Run it from the repository's root."""

import argparse
import sys
from pathlib import Path

from sotkit import InputError

from . import pages
from .parts import PARTS, USUAL_PARTS, measure
from .results import RESULTS_FILE, ROOT, Results
from .session import Session


def main() -> None:
    parser = argparse.ArgumentParser("python -m scripts.figures", description=__doc__)
    verbs = parser.add_subparsers(dest="verb", required=True)
    verbs.add_parser("write", help="regenerate the tables in README.md and docs/, and the plot")
    sub = verbs.add_parser("measure", help="run the project's commands and store their figures")
    sub.add_argument(
        "parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; default: {' '.join(USUAL_PARTS)}"
    )
    sub.add_argument("--dev", type=Path, required=True, help="the dev set, with a folder for each group")
    sub.add_argument("--peers", type=Path, help="a folder with the ONNX weights of NanoTrack v2")
    sub.add_argument("--davis", type=Path, help="DAVIS 2016 as published, for the part `masks`")
    sub.add_argument("--train", type=Path, help="a folder of training sets, for the part `exploration`")
    sub.add_argument("--tracker", nargs="+", default=[], metavar="NAME[:KEY=VALUE,...]", help="default: the part's")
    sub.add_argument("--work", type=Path, default=ROOT / "runs/figures", help="keeps the runs; default: runs/figures")
    sub.add_argument("--results", type=Path, default=RESULTS_FILE, help="default: docs/results.json")
    args = parser.parse_args()
    try:
        if args.verb == "write":
            pages.write(Results.read(RESULTS_FILE))
        else:
            session = Session(args.work, {name: getattr(args, name) for name in ("dev", "peers", "davis", "train")})
            measure(args.parts or USUAL_PARTS, args.tracker, session, args.results)
    except InputError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
