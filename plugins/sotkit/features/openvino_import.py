"""Imports OpenVINO without its model converter, which reports usage as soon as it is imported."""

import importlib
import sys
from functools import cache
from types import ModuleType
from typing import Any

_CONVERTER = "openvino.tools.ovc"


@cache
def openvino() -> ModuleType:
    if "openvino" in sys.modules:
        return sys.modules["openvino"]
    sys.modules[_CONVERTER] = None  # type: ignore[assignment]  # makes that one optional import fail
    try:
        module = importlib.import_module("openvino")
    finally:
        del sys.modules[_CONVERTER]
    module.__getattr__ = _converter_on_demand  # type: ignore[method-assign]
    return module


def _converter_on_demand(name: str) -> Any:
    """Keeps `openvino.convert_model` there for a program that uses it itself."""
    if name != "convert_model":
        raise AttributeError(f"module 'openvino' has no attribute {name!r}")
    return importlib.import_module(_CONVERTER).convert_model
