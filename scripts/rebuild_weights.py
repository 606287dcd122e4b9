"""Retrain the shipped weights, in order, and put the results in weights/.

Run the same command again to resume. docs/training.md lists the data.
"""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path

from sotkit.core.weights import SHIPPED, Manifest
from sotkit.data.readers import read_dataset

# Each process takes a full batch, so their number is part of a recipe.
TWO_PROCESSES = ("-m", "torch.distributed.run", "--nproc-per-node", "2", "--master-addr", "127.0.0.1")
LAUNCHERS = {"backbone": TWO_PROCESSES, "siamfc": TWO_PROCESSES}
# Each stage stands on the shipped files as the stages before it have left them.
HEADS = ("siamfc", "cfnet", "atom", "siamrpnpp", "noisyotnet", "act")
SWITCHES = ("dtnet-fct-siamfc", "dtnet-atom-siamrpnpp", "dtnet", "dtnet-fast", "dtnet-sam2")
STAGES = ("backbone", *HEADS, *SWITCHES, "adain", "goturn", "goturn-stylized")
STYLED = ("adain", "goturn-stylized")
STEPS = {"dtnet-fast": 2000, "dtnet-sam2": 800}  # where they are not the recipe's


def install(run: Path, made: str, shipped: str) -> None:
    shutil.copyfile(run / f"{made}.safetensors", SHIPPED / f"{shipped}.safetensors")
    manifest = Manifest.read(SHIPPED)
    manifest.files[f"{shipped}.safetensors"] = Manifest.read(run).files[f"{made}.safetensors"]
    manifest.write(SHIPPED)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="+", help="data set folders")
    parser.add_argument("--styles", type=Path, help="folder of paintings; without it, the stages that need it are kept")
    parser.add_argument("--work", type=Path, default=Path("runs"), help="for checkpoints (default: %(default)s)")
    parser.add_argument("--only", nargs="+", choices=STAGES, default=STAGES, help="default: all stages")
    args = parser.parse_args()

    for name in (stage for stage in STAGES if stage in args.only and (args.styles or stage not in STYLED)):
        run, option = args.work / name, "--compile" if name == "backbone" else "--scratch"
        if not (run / "tracker.yaml").exists():
            command = [sys.executable, *LAUNCHERS.get(name, ()), "-m", "sotkit_harness", "train", name, option]
            command += ["--styles", args.styles] * (name in STYLED)
            command += ["--steps", str(STEPS[name])] if name in STEPS else []
            # SAM outlines whole, visible objects, so its switch learns from video that is annotated that way.
            data = [path for path in args.data if name != "dtnet-sam2" or read_dataset(path).layout == "DAVIS"]
            subprocess.run([*command, "--out", run, "--data", *data], check=True)
        if name == "backbone" or name.startswith("goturn"):
            install(run, "backbone", "backbone" if name == "backbone" else f"{name}-backbone")
        install(run, "weights", "fct" if name == "backbone" else name)


if __name__ == "__main__":
    main()
