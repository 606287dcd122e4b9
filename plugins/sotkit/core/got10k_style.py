"""Any class with got10k's `init` and `update` as a tracker. Its constructor's arguments become settings."""

import inspect
import json
import math
import os
import reprlib
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Annotated, Any, ClassVar

import numpy as np
from PIL import Image
from pydantic import BeforeValidator, create_model

from sotkit.core.black_box import BlackBox
from sotkit.core.boxes import Floats
from sotkit.core.errors import InputError
from sotkit.core.files import sha256
from sotkit.core.frames import Frame
from sotkit.core.global_random import GlobalRandomness
from sotkit.core.settings import Settings
from sotkit.tracking.expert import Estimate, four_numbers

_SIMPLE_TYPES = (bool, int, float, str, Path)


class _Arguments(Settings, frozen=True):
    wrapped_class: ClassVar[type]

    def __reduce__(self) -> tuple[Any, ...]:
        return _blank_settings, (self.wrapped_class,), self.__getstate__()

    def for_constructor(self) -> dict[str, Any]:
        """Those that were set or that it cannot do without, and `seed`, `threads` and `device` if it takes them."""
        parameters, own = _parameters(self.wrapped_class), type(self).model_fields.keys() - Settings.model_fields.keys()
        names = {
            key for key in own if key in self.model_fields_set or parameters[key].default is inspect.Parameter.empty
        }
        names |= {"seed", "threads"} if self.device == "auto" else {"seed", "threads", "device"}
        return {key: getattr(self, key) for key in names if key in parameters}


class _Adapter(BlackBox):
    settings: _Arguments

    def __init__(self, settings: _Arguments) -> None:
        self._randomness = GlobalRandomness(settings.seed)
        with self._randomness.in_place():
            self.wrapped = settings.wrapped_class(**settings.for_constructor())
        super().__init__(settings)

    def start(self, frame: Frame, box: Floats, rng: np.random.Generator) -> None:
        self._randomness = GlobalRandomness(self.settings.seed)
        super().start(frame, box, rng)

    def begin(self, frame: Frame, box: Floats) -> None:
        with self._randomness.in_place():
            self.wrapped.init(Image.fromarray(frame.pixels()), box)

    def follow(self, frame: Frame) -> Estimate | None:
        with self._randomness.in_place():
            answer = self.wrapped.update(Image.fromarray(frame.pixels()))
        if answer is None:
            return None
        if (box := four_numbers(answer)) is None:
            raise InputError(f"{type(self).__name__}.update returned {reprlib.repr(answer)}, not x, y, w, h")
        return Estimate(box, self._score())

    def fingerprint(self) -> dict[str, Any]:
        values = super().fingerprint()
        return values | {key: sha256(Path(text)) for key, text in values.items() if _names_file(text)}

    def __reduce__(self) -> tuple[Any, ...]:
        return _blank_tracker, (self.settings.wrapped_class,), self.__getstate__()

    def _score(self) -> float:
        with suppress(AttributeError, TypeError, ValueError, RuntimeError):  # it has none, or that is no number
            if math.isfinite(score := float(self.wrapped.score)):
                return score
        return 1.0


def fits(kind: object) -> bool:
    return isinstance(kind, type) and all(callable(getattr(kind, method, None)) for method in ("init", "update"))


@cache
def adapted(kind: type) -> type[BlackBox]:
    """It goes by the name and the module of `kind`, so that digests follow that code."""
    fields: dict[str, Any] = {}
    for key, parameter in _parameters(kind).items():
        is_required = parameter.default is parameter.empty
        is_plain = is_required or isinstance(parameter.default, (*_SIMPLE_TYPES, tuple, list, type(None)))
        if key == "name" and is_required:  # got10k's base class asks for one
            fields[key] = str, kind.__name__
        elif is_plain and not (key in Settings.model_fields or hasattr(Settings, key) or key.startswith("_")):
            fields[key] = _type_of(parameter), ... if is_required else parameter.default
        elif is_required and key not in ("seed", "threads"):
            raise InputError(f"give the argument {key} of {kind.__name__} a default")
    settings_class = create_model(f"{kind.__name__}Settings", __base__=_Arguments, **fields)
    settings_class.wrapped_class = kind
    return type(kind.__name__, (_Adapter,), {"settings_class": settings_class, "__module__": kind.__module__})


def _parameters(kind: type) -> dict[str, inspect.Parameter]:
    try:
        listed = inspect.signature(kind).parameters.values()
    except ValueError:  # a compiled class
        return {}
    return {item.name: item for item in listed if item.kind in (item.POSITIONAL_OR_KEYWORD, item.KEYWORD_ONLY)}


def _type_of(parameter: inspect.Parameter) -> Any:
    annotated = [kind for kind in _SIMPLE_TYPES if parameter.annotation in (kind, kind.__name__)]
    implied = [kind for kind in _SIMPLE_TYPES if isinstance(parameter.default, kind)]
    if kinds := annotated + implied:
        return kinds[0] | None if parameter.default is None else kinds[0]
    return Annotated[Any, BeforeValidator(_from_text)]


def _from_text(value: Any) -> Any:
    """`--set` gives text, which may spell a number, a truth value or a list."""
    with suppress(TypeError, ValueError):
        return json.loads(value)
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _names_file(value: object) -> bool:
    return isinstance(value, str) and bool(Path(value).suffix) and os.path.isfile(value)


def _blank_tracker(kind: type) -> BlackBox:
    """Pickle cannot look up a class that `adapted` has made."""
    return object.__new__(adapted(kind))


def _blank_settings(kind: type) -> Settings:
    return object.__new__(adapted(kind).settings_class)
