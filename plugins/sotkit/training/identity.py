"""What decides a run's result, by content, so that it holds wherever the files lie."""

import hashlib
import inspect
import os
import sys
from collections.abc import Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from sotkit.core.code import outside_code
from sotkit.core.errors import InputError
from sotkit.core.files import sha256
from sotkit.core.registry import Entry
from sotkit.core.settings import HARDWARE_SETTINGS, Settings
from sotkit.data.scenes import Dataset
from sotkit.training.recipe import Recipe

_END_BYTES = 8192
_FILES_PER_TASK = 256
_DIGEST_LENGTH = 64
_JPEG, _PNG = b"\xff\xd8", b"\x89PNG"


class Signatures(dict[Path, bytes]):
    """Tells files apart by content.

    Of JPEG and PNG files, only the size and both ends are read: an edit shifts the compressed stream that follows it.
    """

    def add(self, files: Iterable[Path]) -> None:
        new = [file for file in dict.fromkeys(files) if file not in self]
        tasks = [new[start : start + _FILES_PER_TASK] for start in range(0, len(new), _FILES_PER_TASK)]
        with ThreadPoolExecutor(8) as pool:  # a cold or remote disk answers many requests at once
            for signatures in pool.map(lambda task: {file: _signature(file) for file in task}, tasks):
                self.update(signatures)

    def digest(self, files: Sequence[Path]) -> str:
        self.add(files)
        return digest(self[file] for file in files)


def _signature(path: Path) -> bytes:
    with path.open("rb", buffering=0) as file:
        start, size = file.read(_END_BYTES), os.fstat(file.fileno()).st_size
        if start.startswith((_JPEG, _PNG)) and size > 2 * _END_BYTES:
            file.seek(-_END_BYTES, os.SEEK_END)
        return digest([str(size).encode(), start, file.read()]).encode()


def digest(parts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()


def of_data(datasets: Sequence[Dataset], signatures: Signatures) -> dict[str, Any]:
    scenes = [scene for dataset in datasets for scene in dataset.scenes]
    shape = repr([[(len(scene.frames), scene.relative) for scene in dataset.scenes] for dataset in datasets])
    return {
        "frames": signatures.digest([file for scene in scenes for file in scene.frames]),
        "labels": digest([shape.encode(), *(scene.boxes.tobytes() for scene in scenes if scene.boxes is not None)]),
        "masks": signatures.digest([file for scene in scenes for file in scene.masks]),
    }


def of_recipe(recipe: Recipe, settings: Settings) -> dict[str, Any]:
    """A file that the recipe replaces counts only if training starts from it."""
    values = _resolved(settings, leave_out=[*recipe.networks, *recipe.parts])
    parts = {
        key: [[part.entry and part.entry.definition.tracker_class, _resolved(part.settings)] for part in listed]
        for key, listed in recipe.parts.items()
    }
    return {
        "recipe": [type(recipe).__qualname__, _code_digest(recipe)],
        "starting weights": [source for source in map(sha256, recipe.sources) if source not in values.values()],
        **{f"setting {key}": value for key, value in values.items()},
        **parts,
    }


def _resolved(settings: Settings, leave_out: Collection[str] = ()) -> dict[str, Any]:
    values = settings.model_dump(mode="json", exclude={*HARDWARE_SETTINGS, *leave_out})
    for key in values:
        value = getattr(settings, key)
        if isinstance(value, Path):
            values[key] = sha256(value)
        elif key == "experts":
            values[key] = [[entry.definition.tracker_class, _resolved(entry.settings())] for entry in map(Entry, value)]
        elif key == "model" and os.path.isdir(value):
            values[key] = [sha256(path) for path in sorted(Path(value).glob("*.safetensors"))]
    return values


def _code_digest(recipe: Recipe) -> str:
    """Of the modules of a recipe and its bases, of ours whose functions they import, and of all a user's own."""
    modules = {sys.modules[base.__module__] for base in type(recipe).__mro__ if base not in Recipe.__mro__}
    functions = [item for module in modules for item in vars(module).values() if inspect.isfunction(item)]
    modules |= {sys.modules[item.__module__] for item in functions if item.__module__.startswith("sotkit.")}
    users = [value for value in outside_code(recipe).values() if len(value) == _DIGEST_LENGTH]  # not the versions
    return digest(text.encode() for text in sorted([*users, *map(inspect.getsource, modules)]))


def check_same(recorded: dict[str, Any], identity: dict[str, Any], checkpoint: Path) -> None:
    if changed := [key for key, value in identity.items() if recorded.get(key, value) != value]:
        raise InputError(f"{checkpoint} belongs to a run with other {', '.join(changed)}; choose another --out")
