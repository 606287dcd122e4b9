"""`sotkit train`: from a tracker's name and data folders to a folder that is itself a tracker."""

import datetime
import os
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from torch import distributed

from sotkit.core import weights
from sotkit.core.errors import InputError
from sotkit.core.registry import DEFINITION_FILE, Entry, checked_settings, import_class
from sotkit.core.tracker import HARDWARE_SETTINGS, Settings
from sotkit.data.readers import read_dataset
from sotkit.data.sampling import Sampler
from sotkit.data.styles import read_styles
from sotkit.features.devices import choose_device, limited_threads
from sotkit.training import loop
from sotkit.training.export import export
from sotkit.training.recipe import Job, Part, Recipe

CHECKPOINT_FILE = "checkpoint.pt"
STYLE_DECODER = "adain"


def train(
    name: str,
    data: Sequence[Path],
    out: Path,
    changes: Mapping[str, Any],
    steps: int | None = None,
    batch: int | None = None,
    scratch: bool = False,
    compile: bool = False,
    workers: int = 0,
    styles: Path | None = None,
    stylized: Sequence[Path] = (),
) -> None:
    """Train or fine-tune `name`, with the settings in `changes`, into `out`; resume if `out` has a checkpoint.

    `stylized` are copies of the data in the `styles`. They are trained on too.
    """
    recipe_name, entry, settings = plan(name, changes, out)
    recipe_class: type[Recipe] = import_class(recipe_name, Recipe)
    datasets, paintings = [read_dataset(path) for path in data], read_styles(styles) if styles else []
    described = [dataset.describe() for dataset in datasets]
    if styles:
        described.append(f"{styles.resolve().name} ({len(paintings)} images as styles)")
    sampler = Sampler(datasets + [read_dataset(path) for path in stylized])
    steps, batch = steps or recipe_class.default_steps, batch or recipe_class.default_batch
    chosen = {key: value for key, value in changes.items() if key not in HARDWARE_SETTINGS}
    identity = {
        "recipe": recipe_name,
        "data": described,
        "batch": batch,
        "start": scratch or name,
        "settings": str(chosen),
    }
    with _processes(settings) as device, limited_threads(settings.threads), torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(settings.seed)
        recipe = recipe_class(settings, Job(sampler, device, steps, batch, scratch, compile, workers, paintings))
        out.mkdir(parents=True, exist_ok=True)
        seconds = loop.run(recipe, steps, settings.seed, out / CHECKPOINT_FILE, identity)
        if loop.process_rank() > 0:
            return
        launcher = (
            f"torchrun --nproc-per-node {os.environ['WORLD_SIZE']} --no-python " if distributed.is_initialized() else ""
        )

    words = ["sotkit", "train", Path(name).name, "--data", *(dataset.name for dataset in datasets)]
    words += ["--steps", str(steps), "--batch", str(batch), *["--scratch"] * scratch, *["--compile"] * compile]
    words += ["--styles", styles.resolve().name] if styles else []
    for key in chosen:
        value = getattr(settings, key)
        words += ["--set", f"{key}={_without_folders(value)}"]
    provenance = {
        "command": launcher + shlex.join(words),
        "minutes": round(seconds / 60, 1),
        "date": str(datetime.date.today()),
    }
    protocols = frozenset() if styles else frozenset.intersection(*(dataset.protocols for dataset in datasets))
    export(Part(entry, settings, recipe), described, protocols, provenance, out)


def plan(name: str, changes: Mapping[str, Any], out: Path) -> tuple[str, Entry | None, Settings]:
    """The recipe's class, the tracker that it leaves behind, and their settings. `out` is checked too."""
    is_taken = any((out / file).exists() for file in (weights.MANIFEST, DEFINITION_FILE))
    if is_taken and not (out / CHECKPOINT_FILE).exists():
        raise InputError(f"{out} already holds a tracker; choose another --out")
    if name == STYLE_DECODER:
        kind = import_class("sotkit.methods.adain.stylizer:DecoderSettings", Settings)
        return "sotkit.methods.adain.recipe:AdaINRecipe", None, checked_settings(kind, name, dict(changes))
    entry = Entry("fct" if name == "backbone" else name)
    recipe = "sotkit.methods.backbone.recipe:BackboneRecipe" if name == "backbone" else entry.definition.recipe
    if not recipe:
        raise InputError(f"{name} has no training recipe")
    return recipe, entry, entry.settings(**changes)


def _without_folders(value: object) -> str:
    """A setting for the manifest, which is shared with others: of a path, only its last two parts."""
    items = value if isinstance(value, tuple) else [value]
    return ",".join("/".join(Path(item).parts[-2:]) if isinstance(item, str | Path) else str(item) for item in items)


@contextmanager
def _processes(settings: Settings) -> Iterator[torch.device]:
    """Join the other processes if torchrun started this one, and give its device."""
    device = choose_device(settings.device)
    if not distributed.is_torchelastic_launched():
        yield device
        return
    if device.type == "cuda":
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    distributed.init_process_group(distributed.get_default_backend_for_device(device))
    try:
        yield device
    finally:
        distributed.destroy_process_group()
