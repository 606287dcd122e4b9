"""Importing a Python file by its path.

The module's name spells the path. Files of one name thus stay apart, and another process can unpickle their objects.
"""

import importlib
import importlib.util
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType

from sotkit.core import code
from sotkit.core.building import BUILDING
from sotkit.core.errors import InputError
from sotkit.core.files import sha256
from sotkit.core.tracebacks import in_one_line

_as_loaded: dict[str, dict[str, tuple[Path, str]]] = {}  # per file: its modules by name, each with its SHA-256


class _Loader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        """The very bytes that digests are made of. Python's cache would miss a quick edit that keeps the size."""
        return self.source_to_code(code.source(fullname, Path(self.path)), self.path)


class _Finder:
    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if not name.startswith(code.FILE_MODULE) or "." in name:
            return None
        file = os.fsdecode(bytes.fromhex(name.removeprefix(code.FILE_MODULE)))
        if (folder := os.path.dirname(file)) not in sys.path:  # as for a script, but it hides nothing of Python's own
            installed = (index for index, place in enumerate(sys.path) if code.is_installed(place))
            sys.path.insert(next(installed, len(sys.path)), folder)
        return importlib.util.spec_from_file_location(
            name, file, loader=_Loader(name, file), submodule_search_locations=[folder]
        )


sys.meta_path.append(_Finder)


def load(file: Path) -> ModuleType:
    """The file is run again once it, or a module beside it that it imports, has been edited."""
    if not file.is_file():
        raise InputError(f"there is no file {file}")
    file = file.resolve()
    name = code.FILE_MODULE + os.fsencode(file).hex()
    with BUILDING:
        known = _as_loaded.get(name, {})
        if not all(path.is_file() and sha256(path) == digest for path, digest in known.values()):
            for module in _as_loaded.pop(name):
                sys.modules.pop(module, None)
        if name not in sys.modules:
            importlib.invalidate_caches()
            _as_loaded[name] = {module: (path, sha256(path)) for module, path in _own_modules(name, file).items()}
        try:
            return importlib.import_module(name)
        except SystemExit as error:
            raise InputError(
                f'{file} exits when imported; put its script under `if __name__ == "__main__":`'
            ) from error
        except Exception as error:
            raise InputError(f"cannot import {file}: {in_one_line(error)}") from error


def _own_modules(name: str, file: Path) -> dict[str, Path]:
    """The file, and the modules beside it that it imports. Python must not take others of the same names for them."""
    own = {}
    for module, found in code.reached([name]).items():
        place = file.parent.joinpath(*module.split("."))
        beside = [path for path in (place / "__init__.py", place.with_suffix(".py")) if os.path.isfile(path)]
        if not (isinstance(found, Path) and (beside or module.startswith(name))):
            continue
        if beside and not found.samefile(beside[0]):
            raise InputError(
                f"{file} needs the module {module} beside it, but that name is taken by {found}; "
                "rename it, or import it relatively, as in `from . import NAME`"
            )
        own[module] = found
    return own
