"""Retrain the shipped weights, in order, and put the results in weights/.

Run the same command again to resume. docs/training.md lists the data.
"""

import argparse
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from sotkit.core.files import replacing
from sotkit.core.weights import MANIFEST, SHIPPED, Manifest, verify
from sotkit.data.readers import read_dataset
from sotkit.training.recipe import BACKBONE_FILE
from sotkit.training.signals import HeldSignals

# Each process takes a full batch, so their number is part of a recipe.
TWO_PROCESSES = ("-m", "torch.distributed.run", "--nproc-per-node", "2", "--master-addr", "127.0.0.1")
LAUNCHERS = {"backbone": TWO_PROCESSES, "siamfc": TWO_PROCESSES}
# Each stage stands on the shipped files as the stages before it have left them.
HEADS = ("siamfc", "cfnet", "atom", "siamrpnpp", "noisyotnet", "act")
SWITCHES = ("dtnet-fct-siamfc", "dtnet-fct-siamrpnpp", "dtnet-atom-siamrpnpp", "dtnet", "dtnet-fast", "dtnet-sam2")
STAGES = ("refiner", "backbone", *HEADS, *SWITCHES, "dtnet-max", "adain", "goturn", "goturn-stylized")
STYLED = ("adain", "goturn-stylized")
# Users' definitions know dtnet.safetensors as the switch between fct and siamrpnpp.
SWITCH_FILES = {"dtnet": "dtnet-fct-refiner-ncc", "dtnet-fct-siamrpnpp": "dtnet"}
STEPS = {"refiner": 9600, "dtnet": 2000, "dtnet-fast": 2000, "dtnet-sam2": 800}  # where they are not the recipe's
# These two stages run `sotkit train backbone`. The first leaves the trackers on the backbone that they have.
BACKBONE_RUNS = {
    "refiner": {"backbone": "refiner-backbone", "weights": "refiner-fct", "refiner": "refiner"},
    "backbone": {"backbone": "backbone", "weights": "fct", "refiner": "refiner"},
}


def shipped_names(stage: str) -> dict[str, str]:
    """The networks that a stage trains, and the names under which they are shipped."""
    if stage in BACKBONE_RUNS:
        return BACKBONE_RUNS[stage]
    name = SWITCH_FILES.get(stage, stage)
    return {"backbone": f"{name}-backbone", "weights": name} if stage.startswith("goturn") else {"weights": name}


def install(stage: str, run: Path, folder: Path) -> None:
    files = {f"{shipped}.safetensors": run / f"{made}.safetensors" for made, shipped in shipped_names(stage).items()}
    dropped = []
    if stage == "backbone":
        replaced = verify(folder / BACKBONE_FILE).sha256
        if replaced != verify(files[BACKBONE_FILE]).sha256:  # users' heads find it by its hash
            files[f"backbone-{replaced[:8]}.safetensors"] = folder / BACKBONE_FILE
        dropped = ["refiner-backbone.safetensors", "refiner-fct.safetensors"]
    copy_weights(files, folder, dropped)


def copy_weights(files: dict[str, Path], folder: Path, dropped: Sequence[str] = ()) -> None:
    """No file in `folder` is replaced or dropped before all new ones are written."""
    listed = Manifest.read(folder).files if (folder / MANIFEST).exists() else {}
    listed |= {name: verify(source) for name, source in files.items()}
    manifest = Manifest(files={name: record for name, record in listed.items() if name not in dropped})
    with HeldSignals():
        with ExitStack() as stack:
            new_manifest = stack.enter_context(replacing(folder / MANIFEST))
            for name, source in files.items():
                shutil.copyfile(source, stack.enter_context(replacing(folder / name)))
            new_manifest.write_text(manifest.model_dump_json(indent=2) + "\n", encoding="utf-8")
        for name in dropped:
            (folder / name).unlink(missing_ok=True)


def starting_folder(work: Path) -> Path:
    """A copy of the refiner stage's shipped files. It outlasts them, so that the same command still resumes."""
    folder = work / "backbone-start"
    files = {f"{made}.safetensors": SHIPPED / f"{name}.safetensors" for made, name in shipped_names("refiner").items()}
    if files[BACKBONE_FILE].exists():
        copy_weights(files, folder)
    elif not (folder / MANIFEST).exists():
        sys.exit(f"--start needs {files[BACKBONE_FILE]}, which the stage refiner makes.")
    return folder


def has_masks_by_people(path: Path) -> bool:
    dataset = read_dataset(path)
    return dataset.layout == "DAVIS" and not dataset.is_model_labelled


def train(stage: str, data: list[Path], styles: Path | None, run: Path, start: Path | None) -> int:
    """The exit status, which is 0 only if `run` is finished, and stands on today's data and shipped files."""
    command: list[str | Path] = [sys.executable, *LAUNCHERS.get(stage, ()), "-m", "sotkit_harness", "train"]
    command += ["backbone", "--compile"] if stage in BACKBONE_RUNS else [stage, "--scratch"]
    command += ["--start", start, "--no-val"] if start else []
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
    parser.add_argument("--only", nargs="+", choices=STAGES, default=STAGES[1:], help="default: all but refiner")
    parser.add_argument("--start", action="store_true", help="let backbone or refiner go on from the refiner's files")
    args = parser.parse_args()
    if args.start and not BACKBONE_RUNS.keys() & args.only:
        parser.error("--start has no effect without the stage backbone or refiner")

    for name in (stage for stage in STAGES if stage in args.only and (args.styles or stage not in STYLED)):
        start = starting_folder(args.work) if args.start and name in BACKBONE_RUNS else None
        if train(name, args.data, args.styles, args.work / name, start):
            sys.exit(f"{name} was not installed. If its run is stale, delete {args.work / name} to train it anew.")
        install(name, args.work / name, SHIPPED)


if __name__ == "__main__":
    main()
