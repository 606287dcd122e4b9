"""Digests of the code that decides a tracker's boxes: sotkit's own, the user's, and the libraries' versions."""

import ast
import hashlib
import importlib.util
import inspect
import json
import pkgutil
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from importlib.machinery import ModuleSpec
from importlib.metadata import PackageNotFoundError, packages_distributions, version
from pathlib import Path
from typing import Any

import cv2

from sotkit.core.files import sha256

FILE_MODULE = "sotkit_file_"  # starts the name of a module that was imported by its path
OWN_PACKAGES = ("sotkit", "sotkit_harness")
_LIBRARIES = ("av", "numpy", "onnx", "openvino", "pillow", "torch", "transformers")
_PYTHONS_OWN = Path(sysconfig.get_path("stdlib"))
_loaded: dict[Path, tuple[object, bytes]] = {}  # a module's spec, and its source as first seen
_distributions = cache(packages_distributions)


def digest(*facts: Any) -> str:
    return hashlib.sha256(json.dumps(facts, sort_keys=True, default=str).encode()).hexdigest()


@cache
def package_digest(folder: Path) -> str:
    return digest({path.relative_to(folder).as_posix(): sha256(path) for path in folder.rglob("[!.]*.py")})


@cache
def installed_version(distribution: str) -> str | None:
    try:
        return version(distribution)
    except PackageNotFoundError:
        return None


def tracker_code(tracker: object) -> str:
    """A digest of all the code that a tracker and its experts can be seen to run."""
    versions = [installed_version(name) for name in ("sotkit", *_LIBRARIES)]
    return digest(package_digest(Path(__file__).parents[1]), versions, cv2.__version__, outside_code(tracker))


def outside_code(tracker: object) -> dict[str, str]:
    """By name, the modules that a user's tracker imports: a digest of the source, or a library's version."""
    found = {}
    for name, origin in _reached_by(tracker).items():
        content = _source_digest(name, origin) if isinstance(origin, Path) else origin
        found[content if name.startswith(FILE_MODULE) else name] = content  # that name changes when the file moves
    return found


def reached(modules: Sequence[str]) -> dict[str, Path | str]:
    """By name, these modules and those that they import: the file, or a library's version.

    Import statements are followed wherever they stand, and nothing is run.
    """
    waiting, packages, seen = list(modules), {name.partition(".")[0] for name in modules}, set()
    found: dict[str, Path | str] = {}
    while waiting:
        name = waiting.pop()
        top = name.partition(".")[0]
        if name in seen or top in OWN_PACKAGES:
            continue
        seen.add(name)
        if top not in packages and (library := _library_version(top)):
            found[top] = library
        elif (spec := _find(name)) and (file := _file(spec)):
            found[name] = file
            waiting += [name.rpartition(".")[0] or name, *_imports(source(name, file), spec.parent or "")]
    return found


def unforeseen_modules(tracker: object) -> dict[str, str]:
    """By path, a digest of each other module that a user's tracker may have loaded, by a name that it computed."""
    foreseen, found = _reached_by(tracker), {}
    for name, module in sys.modules.copy().items() if foreseen else ():
        spec = inspect.getattr_static(module, "__spec__", None)  # a lazy module stays unloaded
        is_another_tracker = name.startswith(FILE_MODULE) and "." not in name
        if name in foreseen or is_another_tracker or not isinstance(spec, ModuleSpec):
            continue
        if is_users(spec.name, spec.origin or "") and (file := _file(spec)):
            found[str(file)] = _source_digest(name, file)
    return found


def is_users(module: str, file: str) -> bool:
    """Whether code is neither sotkit's, nor Python's, nor a library's."""
    is_others = is_installed(file) or not Path(file).is_absolute() or Path(file).is_relative_to(_PYTHONS_OWN)
    return not is_others and module.partition(".")[0] not in OWN_PACKAGES


def _reached_by(tracker: object) -> dict[str, Path | str]:
    return reached([kind.__module__ for kind in _classes(tracker)])


def _classes(tracker: object) -> Iterator[type]:
    yield from type(tracker).__mro__
    yield from getattr(tracker, "backbone_classes", ())
    for expert in getattr(tracker, "experts", ()):
        yield from _classes(expert)


def _find(name: str) -> ModuleSpec | None:
    """Unlike importlib's `find_spec`, this imports no package on the way."""
    if module := sys.modules.get(name):
        file = getattr(module, "__file__", None)
        return getattr(module, "__spec__", None) or (file and importlib.util.spec_from_file_location(name, file))
    if not (parent := name.rpartition(".")[0]):
        return importlib.util.find_spec(name)
    folders = getattr(_find(parent), "submodule_search_locations", None) or ()
    finders = filter(None, map(pkgutil.get_importer, folders))
    return next(filter(None, (finder.find_spec(name) for finder in finders)), None)


def _file(spec: ModuleSpec) -> Path | None:
    """None for Python's own modules, and for those without a file."""
    file = Path(spec.origin or "")
    is_pythons = file.is_relative_to(_PYTHONS_OWN) and not is_installed(str(file))
    return file.absolute() if not is_pythons and file.is_file() else None


def is_installed(file: str) -> bool:
    return "site-packages" in file or "dist-packages" in file


def _library_version(name: str) -> str | None:
    """Of a package that pip installed. An editable one is followed like the user's own code."""
    folders = getattr(_find(name), "submodule_search_locations", None) or ()
    if not any(map(is_installed, folders)):
        return None
    owners = [name] if installed_version(name) else _distributions().get(name, [])
    return " ".join(sorted(filter(None, map(installed_version, owners))))


def _source_digest(name: str, file: Path) -> str:
    return hashlib.sha256(source(name, file)).hexdigest()


def source(name: str, file: Path) -> bytes:
    """An edit does not count while Python still runs the module as it was loaded."""
    if not (module := sys.modules.get(name)):
        return file.read_bytes()
    load = module.__spec__ or module  # a reload makes a new spec
    if file not in _loaded or _loaded[file][0] is not load:
        _loaded[file] = load, file.read_bytes()
    return _loaded[file][1]


@cache
def _imports(text: bytes, package: str) -> list[str]:
    """The names that may be modules. `from a import b` gives both `a` and `a.b`."""
    names: list[str] = []
    with suppress(SyntaxError, ValueError):  # a compiled module, or one that cannot be run
        for node in ast.walk(ast.parse(text)):
            match node:
                case ast.Import():
                    names += [alias.name for alias in node.names]
                case ast.ImportFrom():
                    base = "." * node.level + (node.module or "")
                    prefix = f"{base}." if node.module else base
                    names += [base, *(prefix + alias.name for alias in node.names)]
                case ast.Call(args=[ast.Constant(value=str(name)), *_]) if _is_import(node.func):
                    names.append(name)
    resolved = []
    for name in filter(None, names):
        with suppress(ImportError):  # a relative import outside a package
            resolved.append(importlib.util.resolve_name(name, package))
    return resolved


def _is_import(function: ast.expr) -> bool:
    return ast.unparse(function).endswith(("import_module", "__import__"))
