"""Retrain every shipped weights file, in order, and put the results in weights/.

Run the same command again to resume. docs/training.md lists the data.
"""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path

from sotkit.core.weights import SHIPPED, Manifest

# Each process takes a full batch, so their number is part of a recipe.
TWO_PROCESSES = ("-m", "torch.distributed.run", "--nproc-per-node", "2", "--master-addr", "127.0.0.1")
NEW_HEAD = ("--set", "backbone=backbone/backbone.safetensors", "--scratch")
# Per stage: the recipe, its launcher, its options, and the shipped name of each file that it makes.
STAGES = (
    ("backbone", TWO_PROCESSES, ("--compile",), {"backbone": "backbone", "weights": "fct"}),
    ("siamfc", TWO_PROCESSES, NEW_HEAD, {"weights": "siamfc"}),
    ("dtnet-fct-siamfc", (), (*NEW_HEAD, "--set", "experts=./backbone,./siamfc"), {"weights": "dtnet-fct-siamfc"}),
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="+", help="data set folders")
    parser.add_argument("--work", type=Path, default=Path("runs"), help="for checkpoints (default: %(default)s)")
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)

    data = [str(path.resolve()) for path in args.data]
    for name, launcher, options, _ in STAGES:
        if not (args.work / name / "tracker.yaml").exists():
            command = [sys.executable, *launcher, "-m", "sotkit_harness", "train", name, "--out", name, *options]
            subprocess.run([*command, "--data", *data], cwd=args.work, check=True)

    manifest = Manifest()
    for name, _, _, files in STAGES:
        for made, shipped in files.items():
            shutil.copyfile(args.work / name / f"{made}.safetensors", SHIPPED / f"{shipped}.safetensors")
            manifest.files[f"{shipped}.safetensors"] = Manifest.read(args.work / name).files[f"{made}.safetensors"]
    manifest.write(SHIPPED)


if __name__ == "__main__":
    main()
