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
from sotkit.features import architectures
from sotkit.features.backbone import Architecture
from sotkit.training import checkpoint, processes
from sotkit.training.recipe import BACKBONE_FILE, Recipe

STYLE_DECODER = "adain"
LATEST = "latest"  # the folder with the newest weights, where the result is the best ones


class _Component(NamedTuple):
    """What can be trained though it is no tracker."""

    recipe: str
    tracker: str = ""  # that its result is
    settings_class: str = ""  # where its result is none


_COMPONENTS = {
    "backbone": _Component("sotkit.methods.backbone.recipe:BackboneRecipe", tracker="fct"),
    STYLE_DECODER: _Component(
        "sotkit.methods.adain.recipe:AdaINRecipe", settings_class="sotkit.methods.adain.stylizer:DecoderSettings"
    ),
}


class Plan(NamedTuple):
    recipe_name: str
    recipe_class: type[Recipe]
    entry: Entry | None  # the tracker that the recipe leaves behind
    settings: Settings
    is_fine_tuning: bool
    architecture: Architecture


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
    architecture: str | None = None

    @property
    def chosen_settings(self) -> dict[str, Any]:
        return {key: value for key, value in self.changes.items() if key not in HARDWARE_SETTINGS}

    def plan(self) -> Plan:
        component, entry = _COMPONENTS.get(self.name), None
        if component and component.settings_class:
            settings = checked_settings(import_class(component.settings_class, Settings), self.name, dict(self.changes))
        else:
            entry = Entry(component.tracker if component else self.name)
            settings = self._settings_of(entry)
        if not (recipe := component.recipe if component else entry and entry.definition.recipe):
            raise InputError(f"{self.name} has no training recipe")
        kind = import_class(recipe, Recipe)
        is_fine_tuning = not self.scratch if kind.starts_from_tracker else bool(self.start)
        architecture = architectures.DEFAULT if self.architecture is None else architectures.find(self.architecture)
        plan = Plan(recipe, kind, entry, settings, is_fine_tuning, architecture)
        self._check_options(plan)
        self._check_inputs_are_safe(plan)
        return plan

    def _settings_of(self, entry: Entry) -> Settings:
        """A new head stands on the default backbone unless one is named, whatever the head before it stood on."""
        backbone = entry.tracker_class.settings_class.model_fields.get("backbone")
        if (
            self.scratch
            and backbone
            and isinstance(backbone.default, Path)
            and "backbone" not in entry.definition.settings
        ):
            return entry.settings(**{"backbone": backbone.default, **self.changes})
        return entry.settings(**self.changes)

    def _check_options(self, plan: Plan) -> None:
        kind = plan.recipe_class
        unused = set(kind.unused_options) | ({"start", "architecture"} - set(kind.extra_options))
        if plan.entry is None:
            unused |= {"val", "val_every", "no_val"}
        if given := sorted(option for option in unused if getattr(self, option)):
            raise InputError(f"--{given[0].replace('_', '-')} has no effect on training {self.name}")
        if self.architecture and plan.is_fine_tuning:
            raise InputError("--architecture has no effect on fine-tuning, which keeps that of its starting weights")
        if not kind.starts_from_tracker:
            self.refuse_settings(plan, [key for key, value in plan.settings if isinstance(value, Path)])
        if plan.entry is None and "refiner" in self.changes:
            raise InputError(f"the setting refiner has no effect on {self.name}, which is no tracker")
        if self.start:
            weights.verify(self.start / BACKBONE_FILE)

    def refuse_settings(self, plan: Plan, unused: Sequence[str]) -> None:
        """`unused` are settings whose files training replaces without having read them."""
        if given := [key for key in unused if key in self.changes]:
            can_go_on = "start" in plan.recipe_class.extra_options
            advice = "to go on from an earlier run, give --start" if can_go_on else "drop it or --scratch"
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
        for option, value in (options | {"--architecture": self.architecture}).items():
            words += [option, value.resolve().name if isinstance(value, Path) else str(value)] if value else []
        for key in self.chosen_settings:
            words += ["--set", f"{key}={_without_folders(settings.value_of(key))}"]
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
