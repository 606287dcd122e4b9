"""The registry of backbones: the shipped one, and those of other packages."""

from importlib.metadata import entry_points
from pathlib import Path

from sotkit.core import weights
from sotkit.core.errors import InputError, WeightsError
from sotkit.features.backbone import Architecture, Backbone
from sotkit.features.mobilenet import MOBILENET

ENTRY_POINT_GROUP = "sotkit.backbones"
DEFAULT = MOBILENET
_SHIPPED = {MOBILENET.name: MOBILENET}


def names() -> list[str]:
    return sorted(_SHIPPED.keys() | entry_points(group=ENTRY_POINT_GROUP).names)


def find(name: str) -> Architecture:
    if name in _SHIPPED:  # looking through other packages is slow
        return _SHIPPED[name]
    if name not in names():
        raise InputError(f"no installed package registers the backbone {name!r}; there are {', '.join(names())}")
    entry = entry_points(group=ENTRY_POINT_GROUP)[name]
    try:
        record = entry.load()
    except (ImportError, AttributeError) as error:
        raise InputError(f"cannot import {entry.value}: {error}") from error
    if not (isinstance(record, Architecture) and record.name == name):
        raise InputError(f"{entry.value} is not an Architecture with the name {name!r}")
    return record


def of(backbone: Path) -> Architecture:
    """That of a weights file. A manifest that names none is from when MobileNet was the only one."""
    record = weights.verify(backbone)
    if record.network != Backbone.__name__:
        raise WeightsError(f"weights {backbone} are for {record.network}, not {Backbone.__name__}")
    return find(record.architecture or MOBILENET.name)
