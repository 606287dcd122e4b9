"""Retrain the shipped weights, in order, and put the results in weights/.

Run the same command again to resume. docs/training.md lists the data.
"""

import argparse
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

from sotkit.core.files import replacing
from sotkit.core.weights import MANIFEST, SHIPPED, Manifest, verify
from sotkit.data.readers import read_dataset
from sotkit.training.signals import HeldSignals

# Each process takes a full batch, so their number is part of a recipe.
TWO_PROCESSES = ("-m", "torch.distributed.run", "--nproc-per-node", "2", "--master-addr", "127.0.0.1")
LAUNCHERS = {"backbone": TWO_PROCESSES, "siamfc": TWO_PROCESSES}
# Each stage stands on the shipped files as the stages before it have left them.
HEADS = ("siamfc", "cfnet", "atom", "siamrpnpp", "noisyotnet", "act")
SWITCHES = ("dtnet-fct-siamfc", "dtnet-atom-siamrpnpp", "dtnet", "dtnet-fast", "dtnet-sam2")
STAGES = ("backbone", *HEADS, *SWITCHES, "adain", "goturn", "goturn-stylized")
STYLED = ("adain", "goturn-stylized")
STEPS = {"dtnet-fast": 2000, "dtnet-sam2": 800}  # where they are not the recipe's


def shipped_names(stage: str) -> dict[str, str]:
    """The networks that a stage trains, and the names under which they are shipped."""
    if stage == "backbone":
        return {"backbone": "backbone", "weights": "fct"}
    return {"backbone": f"{stage}-backbone", "weights": stage} if stage.startswith("goturn") else {"weights": stage}


def install(run: Path, names: dict[str, str], folder: Path) -> None:
    """No file in `folder` is replaced before all new ones are written."""
    manifest = Manifest.read(folder)
    with HeldSignals(), ExitStack() as files:
        new_manifest = files.enter_context(replacing(folder / MANIFEST))
        for made, shipped in names.items():
            manifest.files[f"{shipped}.safetensors"] = verify(source := run / f"{made}.safetensors")
            shutil.copyfile(source, files.enter_context(replacing(folder / f"{shipped}.safetensors")))
        new_manifest.write_text(manifest.model_dump_json(indent=2) + "\n", encoding="utf-8")


def has_masks_by_people(path: Path) -> bool:
    dataset = read_dataset(path)
    return dataset.layout == "DAVIS" and not dataset.is_model_labelled


def train(stage: str, data: list[Path], styles: Path | None, run: Path) -> int:
    """The exit status, which is 0 only if `run` is finished, and stands on today's data and shipped files."""
    command: list[str | Path] = [sys.executable, *LAUNCHERS.get(stage, ()), "-m", "sotkit_harness", "train", stage]
    command += ["--compile" if stage == "backbone" else "--scratch"]
    command += ["--styles", styles] if styles and stage in STYLED else []
    command += ["--steps", str(STEPS[stage])] if stage in STEPS else []
    # SAM outlines whole, visible objects, so its switch learns from video that is annotated that way.
    data = [path for path in data if stage != "dtnet-sam2" or has_masks_by_people(path)]
    with HeldSignals() as signals, subprocess.Popen([*command, "--out", run, "--data", *data]) as process:
        while process.poll() is None and not signals.pending:
            time.sleep(0.1)
        process.terminate()  # it writes a checkpoint first
    return process.returncode


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="+", help="data set folders")
    parser.add_argument("--styles", type=Path, help="folder of paintings; without it, the stages that need it are kept")
    parser.add_argument("--work", type=Path, default=Path("runs"), help="for checkpoints (default: %(default)s)")
    parser.add_argument("--only", nargs="+", choices=STAGES, default=STAGES, help="default: all stages")
    args = parser.parse_args()

    for name in (stage for stage in STAGES if stage in args.only and (args.styles or stage not in STYLED)):
        if train(name, args.data, args.styles, args.work / name):
            sys.exit(f"{name} was not installed. If its run is stale, delete {args.work / name} to train it anew.")
        install(args.work / name, shipped_names(name), SHIPPED)


if __name__ == "__main__":
    main()
