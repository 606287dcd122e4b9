"""Retrain the shipped weights, in order, and put the results in weights/.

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
LAUNCHERS = {"backbone": TWO_PROCESSES, "siamfc": TWO_PROCESSES}
# Each stage stands on the shipped files as the stages before it have left them.
HEADS = ("siamfc", "cfnet", "atom", "siamrpnpp", "noisyotnet", "act")
STAGES = ("backbone", *HEADS, "dtnet-fct-siamfc", "dtnet-atom-siamrpnpp", "dtnet")


def install(run: Path, made: str, shipped: str) -> None:
    shutil.copyfile(run / f"{made}.safetensors", SHIPPED / f"{shipped}.safetensors")
    manifest = Manifest.read(SHIPPED)
    manifest.files[f"{shipped}.safetensors"] = Manifest.read(run).files[f"{made}.safetensors"]
    manifest.write(SHIPPED)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="+", help="data set folders")
    parser.add_argument("--work", type=Path, default=Path("runs"), help="for checkpoints (default: %(default)s)")
    parser.add_argument("--only", nargs="+", choices=STAGES, default=STAGES, help="default: all stages")
    args = parser.parse_args()

    for name in (stage for stage in STAGES if stage in args.only):
        run, option = args.work / name, "--compile" if name == "backbone" else "--scratch"
        if not (run / "tracker.yaml").exists():
            command = [sys.executable, *LAUNCHERS.get(name, ()), "-m", "sotkit_harness", "train", name, option]
            subprocess.run([*command, "--out", run, "--data", *args.data], check=True)
        if name == "backbone":
            install(run, "backbone", "backbone")
        install(run, "weights", "fct" if name == "backbone" else name)


if __name__ == "__main__":
    main()
