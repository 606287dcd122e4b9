"""Trackers by reference: the shipped ones, those of other packages, and a user's own files."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from pydantic import ValidationError

import sotkit.tracker_defs
from sotkit.core import code, labels, references, weights
from sotkit.core.building import BUILDING
from sotkit.core.definitions import Definition
from sotkit.core.errors import InputError, WeightsError, explain
from sotkit.core.references import OPENCV_TRACKERS
from sotkit.core.references import import_class as import_class
from sotkit.core.settings import HARDWARE_SETTINGS, Settings
from sotkit.core.tracker import Tracker

ENTRY_POINT_GROUP = "sotkit.trackers"
DEFINITION_FILE = "tracker.yaml"
_SHIPPED = Path(sotkit.tracker_defs.__file__).parent
_MAX_EXPERTS = 32
_MAX_ANCESTORS = 16


class Entry:
    """A definition, found by tracker name, class, file or training folder, and joined with those that it extends."""

    def __init__(self, reference: str | os.PathLike[str], descendants: Sequence[str] = ()) -> None:
        self.registered = _is_registered(reference)
        self.name, self.folder, self._is_trained = str(reference), Path(), False
        own = self._find(reference)
        if len(descendants) > _MAX_ANCESTORS:
            raise InputError(f"{descendants[0]} extends itself, or a chain of over {_MAX_ANCESTORS} definitions")
        self._parent = (
            Entry(absolute(own.extends, self.folder), [*descendants, str(reference)]) if own.extends else None
        )
        self._own_settings, base = own.settings, self._parent.definition if self._parent else own
        recipe = own.recipe or base.recipe
        self.definition: Definition = Definition(
            format=1,
            tracker_class=references.anchored(own.tracker_class or base.tracker_class, self.folder),
            recipe=recipe and references.anchored(recipe, self.folder),
            summary=own.summary,
            settings=base.settings | own.settings,
        )
        self.tracker_class = references.import_tracker(self.definition.tracker_class)

    def _find(self, reference: str | os.PathLike[str]) -> Definition:
        path, text = Path(reference), os.fspath(reference)
        if reference in _shipped_names():
            self.folder = weights.SHIPPED
            return Definition.read(_SHIPPED / f"{reference}.yaml")
        if self.registered:
            target = OPENCV_TRACKERS.get(text) or entry_points(group=ENTRY_POINT_GROUP)[text].value
            return Definition(format=1, tracker_class=target)
        if (path / DEFINITION_FILE).is_file() or (path.suffix.lower() in (".yaml", ".yml") and path.is_file()):
            path = (path / DEFINITION_FILE if path.is_dir() else path).resolve()
            self._is_trained = path.name == DEFINITION_FILE and path.with_name(weights.MANIFEST).exists()
            definition, self.folder = Definition.read(path), path.parent
            self._place = path.parent if path.name == DEFINITION_FILE else path.with_suffix("")
            self.name = definition.name or re.sub(r"[^\w-]", "_", self._place.name)
            return definition
        if references.names_class(text):
            self.name, self._place = text.rpartition(":")[2], path.resolve()
            return Definition(format=1, tracker_class=text)
        raise InputError(
            f"unknown tracker {text!r}; give one of {', '.join(list_trackers())}, {', '.join(OPENCV_TRACKERS)}, "
            "FILE.py:Class, a definition file, or a folder that `sotkit train` has finished"
        )

    def settings(self, /, **changes: Any) -> Settings:
        kind = self.tracker_class.settings_class
        values: dict[str, Any] = {}
        names_backbone = False
        for layer, is_trained in [*self._layers(kind), (changes, False)]:
            # Weights were trained with the values as they stand.
            values = values | layer if is_trained else kind.overridden(values, layer)
            names_backbone = "backbone" in layer or (names_backbone and "weights" not in layer)
        # A head brings its backbone, unless one is named along with it, or later.
        has_backbone = "backbone" in kind.model_fields and kind.model_fields["backbone"].annotation is Path
        if has_backbone and "weights" in values and not names_backbone:
            with suppress(WeightsError):  # an authors' checkpoint needs none, and loading reports all else
                values["backbone"] = weights.backbone_of(Path(str(values["weights"])))
        return checked_settings(kind, self.name, values)

    def label(self, changes: Mapping[str, Any]) -> str:
        """Its name, with those of the changes that make a difference."""
        telling = {key: value for key, value in changes.items() if key not in HARDWARE_SETTINGS}
        settings = self.settings(**changes)
        for key in sorted(telling):
            others = {other: value for other, value in telling.items() if other != key}
            with suppress(InputError):  # the others cannot do without it
                if self.settings(**others).is_like(settings):
                    telling = others
        name = self.name
        if not self.registered and _is_registered(name.lower()):  # it must not pass for that tracker
            name = f"{labels.plain(self._place.parent.name)}-{name}"
        return labels.compose(name, {key: settings.value_of(key) for key in telling})

    def _layers(self, kind: type[Settings]) -> Iterator[tuple[dict[str, Any], bool]]:
        """The settings of each definition, from the first ancestor on, and whether training wrote them."""
        if self._parent:
            yield from self._parent._layers(kind)
        files = {key for key, field in kind.model_fields.items() if field.annotation in (Path, Path | None)}
        yield {key: self._anchored(value, key in files) for key, value in self._own_settings.items()}, self._is_trained

    def _anchored(self, value: Any, is_file: bool) -> Any:
        """File settings, text that starts with ./ and the names of files beside the definition are relative to it."""
        if isinstance(value, list):
            return [self._anchored(item, is_file) for item in value]
        if not isinstance(value, str):
            return value
        return str(self.folder / value) if is_file or value.startswith("./") else absolute_if_file(value, self.folder)


def absolute(reference: str, folder: Path = Path()) -> str:
    """A reference that was given in `folder`, as it holds anywhere."""
    if not _is_registered(reference) and os.path.exists(folder / reference):
        return str((folder / reference).resolve())
    return references.anchored(reference, folder)


def absolute_if_file(text: str, folder: Path = Path()) -> str:
    """The same for a setting's value, which may be any text."""
    file = parts[0] if (parts := references.split_file(text)) else Path(text)
    return str((folder / text).absolute()) if file.suffix and os.path.isfile(folder / file) else text


def checked_settings(kind: type[Settings], owner: str, values: dict[str, Any]) -> Settings:
    values = kind.gathered(values)
    if unknown := [key for key in values if key not in kind.model_fields]:
        raise InputError(f"{owner} has no setting {unknown[0]!r}; its settings are {', '.join(kind.names())}")
    for key, value in values.items():
        if isinstance(value, bool) and kind.model_fields[key].annotation in (int, float):  # YAML's yes, no, on and off
            raise InputError(f"bad setting for {owner}: {key} takes a number, not true or false")
    try:
        return kind(**values)
    except ValidationError as error:
        raise InputError(f"bad setting for {owner}: {explain(error)}") from None


def _shipped_names() -> set[str]:
    return {path.stem for path in _SHIPPED.glob("*.yaml")}


def _is_registered(reference: object) -> bool:
    is_ours = reference in _shipped_names() or reference in OPENCV_TRACKERS
    return is_ours or reference in list_trackers()  # looking through other packages is slow


def list_trackers() -> list[str]:
    """The names of the shipped trackers, and of those that other packages add."""
    return sorted(_shipped_names() | entry_points(group=ENTRY_POINT_GROUP).names)


def create(name: str | os.PathLike[str] = "dtnet", /, **settings: Any) -> Tracker:
    """Build a tracker from its name, `FILE.py:Class`, a definition file or a training folder, with any changes."""
    with BUILDING, _nested(name, settings):
        entry = Entry(name)
        tracker = entry.tracker_class(entry.settings(**settings))
    if not hasattr(tracker, "settings"):
        raise InputError(f"{type(tracker).__name__}.__init__ must call super().__init__(settings)")
    is_expert = _nesting.get() is not None  # its changes show in the label of the tracker that it serves
    tracker.label = entry.name if is_expert else entry.label(settings)
    # Harnesses reuse stored results by name alone, so other weights, settings or code need another name.
    kind = entry.definition.tracker_class.rpartition(":")[2]
    content = code.digest(kind, tracker.fingerprint(), code.tracker_code(tracker))
    tracker.name = f"{labels.plain(entry.name)}-{content[:8]}"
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
