"""What `sotkit train` was asked for, and whether that makes sense."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from sotkit.core import weights
from sotkit.core.errors import InputError
from sotkit.core.registry import DEFINITION_FILE, Entry, checked_settings, import_class
from sotkit.core.settings import HARDWARE_SETTINGS, Settings
from sotkit.training import checkpoint, processes
from sotkit.training.recipe import Recipe

BACKBONE, STYLE_DECODER = "backbone", "adain"
LATEST = "latest"  # the folder with the newest weights, where the result is the best ones


class Plan(NamedTuple):
    recipe_name: str
    recipe_class: type[Recipe]
    entry: Entry | None  # the tracker that the recipe leaves behind
    settings: Settings


@dataclass(frozen=True)
class Request:
    name: str
    data: Sequence[Path]
    out: Path
    changes: Mapping[str, Any] = field(default_factory=dict)  # of the tracker's settings
    steps: int | None = None
    batch: int | None = None
    rate: float | None = None
    scratch: bool = False
    compile: bool = False
    workers: int = 0
    styles: Path | None = None
    start: Path | None = None
    val: Sequence[Path] = ()
    val_every: int | None = None
    no_val: bool = False

    @property
    def chosen_settings(self) -> dict[str, Any]:
        return {key: value for key, value in self.changes.items() if key not in HARDWARE_SETTINGS}

    @property
    def is_fine_tuning(self) -> bool:
        return bool(self.start) if self.name == BACKBONE else not self.scratch

    def plan(self) -> Plan:
        entry, recipe = None, None
        if self.name == STYLE_DECODER:
            kind = import_class("sotkit.methods.adain.stylizer:DecoderSettings", Settings)
            settings = checked_settings(kind, self.name, dict(self.changes))
            recipe = "sotkit.methods.adain.recipe:AdaINRecipe"
        else:
            entry = Entry("fct" if self.name == BACKBONE else self.name)
            settings = entry.settings(**self.changes)
            recipe = (
                "sotkit.methods.backbone.recipe:BackboneRecipe" if self.name == BACKBONE else entry.definition.recipe
            )
        if not recipe:
            raise InputError(f"{self.name} has no training recipe")
        plan = Plan(recipe, import_class(recipe, Recipe), entry, settings)
        self._check_options(plan)
        self._check_inputs_are_safe(plan)
        return plan

    def _check_options(self, plan: Plan) -> None:
        unused = set(plan.recipe_class.unused_options) | {"scratch" if self.name == BACKBONE else "start"}
        if plan.entry is None:
            unused |= {"val", "val_every", "no_val"}
        if given := sorted(option for option in unused if getattr(self, option)):
            raise InputError(f"--{given[0].replace('_', '-')} has no effect on training {self.name}")
        if self.name == BACKBONE:
            self.refuse_settings([key for key, value in plan.settings if isinstance(value, Path)])
        if plan.entry is None and "refiner" in self.changes:
            raise InputError(f"the setting refiner has no effect on {self.name}, which is no tracker")
        if self.start:
            weights.verify(self.start / "backbone.safetensors")

    def refuse_settings(self, unused: Sequence[str]) -> None:
        """`unused` are settings whose files training replaces without having read them."""
        if given := [key for key in unused if key in self.changes]:
            advice = "to go on from an earlier run, give --start" if self.name == BACKBONE else "drop it or --scratch"
            raise InputError(f"the setting {given[0]} has no effect, since that network is trained anew; {advice}")

    def _check_inputs_are_safe(self, plan: Plan) -> None:
        out = self.out.resolve()
        own_folders = [out / name for name in (LATEST, "experts", "stylized")]
        files = [*_files_of(plan.settings, set()), *([self.start / weights.MANIFEST] if self.start else [])]
        if Path(self.name, DEFINITION_FILE).is_file() or Path(self.name).name == DEFINITION_FILE:
            files += [plan.entry.folder / DEFINITION_FILE] if plan.entry and not plan.entry.registered else []
        folders = [*self.data, *self.val, *([self.styles] if self.styles else [])]
        at_risk = [path for path in files if path.resolve().parent == out]
        at_risk += [path for path in files + folders if any(map(path.resolve().is_relative_to, own_folders))]
        if at_risk:
            raise InputError(f"training reads {at_risk[0]}, and would write over it; choose another --out")

    def check_out_is_free(self) -> None:
        is_taken = any((self.out / file).exists() for file in (weights.MANIFEST, DEFINITION_FILE))
        if is_taken and not (self.out / checkpoint.FILE).exists():
            raise InputError(f"{self.out} already holds a tracker; choose another --out")

    def command(self, settings: Settings, steps: int, batch: int) -> str:
        """For the manifest, which is shared with others, so without the folders above those that it names."""
        words = ["sotkit", "train", Path(self.name).name, "--data", *(path.resolve().name for path in self.data)]
        if processes.count() > 1:
            words = ["torchrun", "--nproc-per-node", str(processes.count()), "--no-python", *words]
        words += ["--steps", str(steps), "--batch", str(batch)]
        flags = {"--scratch": self.scratch, "--compile": self.compile, "--no-val": self.no_val}
        words += [flag for flag, is_set in flags.items() if is_set]
        words += ["--val", *(path.resolve().name for path in self.val)] if self.val else []
        options = {"--val-every": self.val_every, "--lr": self.rate, "--start": self.start, "--styles": self.styles}
        for option, value in options.items():
            words += [option, value.resolve().name if isinstance(value, Path) else str(value)] if value else []
        for key in self.chosen_settings:
            words += ["--set", f"{key}={_without_folders(getattr(settings, key))}"]
        return shlex.join(words)


def _files_of(settings: Settings, seen_experts: set[str]) -> Iterator[Path]:
    yield from (value for _, value in settings if isinstance(value, Path))
    for expert in getattr(settings, "experts", ()):
        if expert not in seen_experts:
            seen_experts.add(expert)
            yield from _files_of(Entry(expert).settings(), seen_experts)


def _without_folders(value: object) -> str:
    items = value if isinstance(value, tuple) else [value]
    return ",".join("/".join(Path(item).parts[-2:]) if isinstance(item, str | Path) else str(item) for item in items)
