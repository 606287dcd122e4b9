"""Classes by `module:Class` or `FILE.py:Class`."""

import inspect
import os
import pkgutil
import re
import sys
from pathlib import Path
from typing import Any

from sotkit.core import code, got10k_style, tracebacks, user_files
from sotkit.core.errors import InputError
from sotkit.core.tracker import Tracker

OPENCV_TRACKERS = {
    "opencv-csrt": "cv2:TrackerCSRT",
    "opencv-dasiamrpn": "cv2:TrackerDaSiamRPN",
    "opencv-kcf": "cv2:TrackerKCF",
    "opencv-mil": "cv2:TrackerMIL",
    "opencv-nanotrack": "cv2:TrackerNano",
    "opencv-vittrack": "cv2:TrackerVit",
}
_TRACKER_METHODS = {"__init__": ["settings"], "start": ["frame", "box", "rng"], "locate": ["frame", "box"]}
_GOT10K_METHODS = {"init": ["image", "box"], "update": ["image"]}


def split_file(reference: str) -> tuple[Path, str] | None:
    """The file and the class of `FILE.py:Class`, or of `FILE.py` with an empty class. None for anything else."""
    match = re.fullmatch(r"(.+\.py)(?::([\w.]*))?", reference, re.IGNORECASE)
    return (Path(os.path.expanduser(match[1])), match[2] or "") if match else None


def names_class(reference: str) -> bool:
    return bool(split_file(reference) or re.fullmatch(r"[\w.]+:[\w.]+", reference))


def anchored(reference: str, folder: Path) -> str:
    """The same class, with its file as an absolute path."""
    return f"{(folder / parts[0]).resolve()}:{parts[1]}" if (parts := split_file(reference)) else reference


def import_class(reference: str, base: type) -> Any:
    if not (isinstance(found := _resolve(reference), type) and issubclass(found, base)):
        raise InputError(f"{reference} is not a {base.__name__} class")
    return found


def import_tracker(reference: str) -> type[Tracker]:
    if reference in OPENCV_TRACKERS.values():
        reference = reference.replace("cv2", "sotkit.methods.opencv")
    found = _resolve(reference)
    if not got10k_style.fits(found):
        raise InputError(f"{reference} is not a Tracker class, nor a class with the methods init and update")
    if inspect.isabstract(found):
        raise InputError(f"{reference} must define {' and '.join(sorted(found.__abstractmethods__))}")
    _check_signatures(found, _TRACKER_METHODS if issubclass(found, Tracker) else _GOT10K_METHODS)
    return found if issubclass(found, Tracker) else got10k_style.adapted(found)


def _check_signatures(kind: type, methods: dict[str, list[str]]) -> None:
    """A call that does not fit would fail in sotkit's code, with no line of the user's to show."""
    for name, arguments in methods.items():
        if inspect.isfunction(method := inspect.getattr_static(kind, name)):
            try:
                inspect.signature(method, follow_wrapped=False).bind("self", *arguments)
            except TypeError:
                raise InputError(f"{kind.__name__}.{name} must take (self, {', '.join(arguments)})") from None


def _resolve(reference: str) -> Any:
    found = _from_file(*parts) if (parts := split_file(reference)) else _from_module(reference)
    for kind in getattr(found, "__mro__", ()):
        if code.is_users(kind.__module__, getattr(sys.modules.get(kind.__module__), "__file__", None) or ""):
            tracebacks.count_as_users(kind.__module__)
    return found


def _from_module(reference: str) -> object:
    tracebacks.count_as_users(reference.partition(":")[0])
    try:
        return pkgutil.resolve_name(reference)
    except Exception as error:
        raise InputError(f"cannot import {reference}: {tracebacks.in_one_line(error)}") from error


def _from_file(file: Path, name: str) -> object:
    module = user_files.load(file)
    try:
        return pkgutil.resolve_name(f"{module.__name__}:{name}" if name else "")
    except (AttributeError, ValueError):
        own = [key for key, kind in inspect.getmembers(module, inspect.isclass) if kind.__module__ == module.__name__]
        problem = f"{file} has no class {name}" if name else f"name a class, as in {file.name}:Class"
        raise InputError(f"{problem}; the file's classes are {', '.join(own) or 'none'}") from None
