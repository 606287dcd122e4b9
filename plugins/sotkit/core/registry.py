"""Tracker definitions: the shipped ones, those of other packages, and a user's own files."""

import os
import pkgutil
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, Literal

import yaml
from pydantic import BaseModel, Field, ValidationError

import sotkit.tracker_defs
from sotkit.core import code, weights
from sotkit.core.building import BUILDING
from sotkit.core.errors import InputError, WeightsError, explain
from sotkit.core.files import write_text
from sotkit.core.settings import HARDWARE_SETTINGS, Settings
from sotkit.core.strict_yaml import read_yaml
from sotkit.core.tracker import Tracker

ENTRY_POINT_GROUP = "sotkit.trackers"
DEFINITION_FILE = "tracker.yaml"
_SHIPPED = Path(sotkit.tracker_defs.__file__).parent
_MAX_EXPERTS = 32


class Definition(BaseModel, frozen=True, extra="forbid", validate_by_name=True):
    """The content of a definition file."""

    format: Literal[1]
    tracker_class: str = Field(alias="class")
    recipe: str | None = None
    summary: str = ""
    settings: dict[str, Any] = {}

    def write(self, path: Path) -> None:
        write_text(
            path, yaml.safe_dump(self.model_dump(mode="json", by_alias=True, exclude_none=True), sort_keys=False)
        )


class Entry:
    """A definition, found by tracker name, file or training folder."""

    def __init__(self, reference: str | os.PathLike[str]) -> None:
        path, is_shipped = Path(reference), reference in _shipped_names()
        self.registered = is_shipped or reference in list_trackers()  # looking through other packages is slow
        self._is_trained = False
        if is_shipped:
            self.name, self.folder = str(reference), weights.SHIPPED
            self.definition = _read(_SHIPPED / f"{reference}.yaml")
        elif self.registered:
            self.name, self.folder = str(reference), Path()
            outside = entry_points(group=ENTRY_POINT_GROUP)[self.name]
            self.definition = Definition.model_validate({"format": 1, "class": outside.value})
        elif (path / DEFINITION_FILE).is_file() or (path.suffix.lower() in (".yaml", ".yml") and path.is_file()):
            path = (path / DEFINITION_FILE if path.is_dir() else path).resolve()
            self._is_trained = path.name == DEFINITION_FILE and path.with_name(weights.MANIFEST).exists()
            label = path.parent.name if path.name == DEFINITION_FILE else path.stem
            self.name, self.definition, self.folder = re.sub(r"[^A-Za-z0-9_-]", "_", label), _read(path), path.parent
        else:
            raise InputError(
                f"unknown tracker {str(reference)!r}; give one of {', '.join(list_trackers())}, "
                "a definition file, or a folder that `sotkit train` has finished"
            )
        self.tracker_class: type[Tracker] = import_class(self.definition.tracker_class, Tracker)

    def settings(self, **changes: Any) -> Settings:
        kind = self.tracker_class.settings_class
        fields = kind.model_fields
        values = {
            key: self._anchored(value, is_file=key in fields and fields[key].annotation in (Path, Path | None))
            for key, value in self.definition.settings.items()
        }
        if not self._is_trained:  # those weights were trained with the values as they stand
            values = kind.overridden({}, values)
        values = kind.overridden(values, changes)
        # A head brings its backbone, unless one is named along with it, or later.
        naming_head = changes if "weights" in changes else values
        has_backbone = "backbone" in fields and fields["backbone"].annotation is Path
        if has_backbone and "weights" in values and "backbone" not in naming_head:
            with suppress(WeightsError):  # an authors' checkpoint needs none, and loading reports all else
                values["backbone"] = weights.backbone_of(Path(str(values["weights"])))
        return checked_settings(kind, self.name, values)

    def _anchored(self, value: Any, is_file: bool) -> Any:
        """File settings, and any text that starts with ./, are relative to the definition."""
        if isinstance(value, list):
            return [self._anchored(item, is_file) for item in value]
        return str(self.folder / value) if isinstance(value, str) and (is_file or value.startswith("./")) else value


def checked_settings(kind: type[Settings], owner: str, values: dict[str, Any]) -> Settings:
    if unknown := [key for key in values if key not in kind.model_fields]:
        raise InputError(f"{owner} has no setting {unknown[0]!r}; its settings are {', '.join(kind.model_fields)}")
    for key, value in values.items():
        if isinstance(value, bool) and kind.model_fields[key].annotation in (int, float):  # YAML's yes, no, on and off
            raise InputError(f"bad setting for {owner}: {key} takes a number, not true or false")
    try:
        return kind(**values)
    except ValidationError as error:
        raise InputError(f"bad setting for {owner}: {explain(error)}") from None


def _shipped_names() -> set[str]:
    return {path.stem for path in _SHIPPED.glob("*.yaml")}


def list_trackers() -> list[str]:
    """The names that `create` takes."""
    return sorted(_shipped_names() | entry_points(group=ENTRY_POINT_GROUP).names)


def create(name: str | os.PathLike[str] = "dtnet", /, **settings: Any) -> Tracker:
    """Build a tracker from its name, a definition file or a training folder, with any settings changed."""
    with BUILDING, _nested(name, settings):
        entry = Entry(name)
        tracker = entry.tracker_class(entry.settings(**settings))
    chosen = code.digest(entry.definition.tracker_class, tracker.fingerprint())
    hardware = {key: value for key, value in settings.items() if key in HARDWARE_SETTINGS}
    is_default = entry.registered and tracker.settings == entry.settings(**hardware)
    tracker.label = entry.name if is_default else f"{entry.name}-{chosen[:8]}"
    # Harnesses reuse stored results by name alone, so other weights, settings or code need another name.
    tracker.name = f"{entry.name}-{code.digest(chosen, code.tracker_code(tracker))[:8]}"
    return tracker


@dataclass
class _Nesting:
    """The trackers that one call of `create` has led to."""

    unfinished: list[str]
    count: int = 0


_nesting: ContextVar[_Nesting | None] = ContextVar("nesting", default=None)


@contextmanager
def _nested(name: str | os.PathLike[str], settings: dict[str, Any]) -> Iterator[None]:
    """Experts are created within their tracker, so a definition could go on creating for ever."""
    nesting, request = _nesting.get() or _Nesting([]), repr((os.fspath(name), settings))
    if request in nesting.unfinished:
        raise InputError(f"{name} names itself as an expert, directly or through others")
    if nesting.count > _MAX_EXPERTS:
        raise InputError(f"a tracker may have {_MAX_EXPERTS} experts, theirs included, and {name} is one too many")
    nesting.count += 1
    nesting.unfinished.append(request)
    token = _nesting.set(nesting)
    try:
        yield
    finally:
        _nesting.reset(token)
        nesting.unfinished.pop()


def import_class(reference: str, base: type) -> Any:
    try:
        found = pkgutil.resolve_name(reference)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"cannot import {reference}: {error}") from error
    if not (isinstance(found, type) and issubclass(found, base)):
        raise InputError(f"{reference} is not a {base.__name__} class")
    return found


def _read(path: Path) -> Definition:
    if not isinstance(content := read_yaml(path), dict):
        raise InputError(f"{path} {'is empty' if content is None else 'has no keys'}; it needs `format` and `class`")
    if content.get("format") == "1":
        content["format"] = 1
    try:
        return Definition.model_validate({key: value for key, value in content.items() if value is not None})
    except ValidationError as error:
        raise InputError(f"{path} is not a tracker definition that this release reads: {explain(error)}") from None
