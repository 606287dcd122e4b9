"""The registry of backbones: the shipped one, timm's models, and those of other packages."""

from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path

from sotkit.core import weights
from sotkit.core.errors import InputError, WeightsError
from sotkit.core.extras import require_extra
from sotkit.features.backbone import TIMM_PREFIX, Architecture, Backbone
from sotkit.features.mobilenet import MOBILENET

ENTRY_POINT_GROUP = "sotkit.backbones"
DEFAULT = MOBILENET
_SHIPPED = {MOBILENET.name: MOBILENET}


def names() -> list[str]:
    return sorted(_SHIPPED.keys() | entry_points(group=ENTRY_POINT_GROUP).names)


def find(name: str) -> Architecture:
    if name in _SHIPPED:  # looking through other packages is slow
        return _SHIPPED[name]
    if name.startswith(TIMM_PREFIX):
        return _from_timm(name)
    if name not in names():
        known = f"{', '.join(names())} and {TIMM_PREFIX}NAME"
        raise InputError(f"no installed package registers the backbone {name!r}; there are {known}")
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


def _from_timm(name: str) -> Architecture:
    require_extra("timm", f"the backbone {name}")
    try:
        import_module("timm")
    except (ImportError, RuntimeError) as error:
        raise InputError(
            f"the backbone {name} needs timm, which does not load ({error}); "
            "install torch and torchvision together, from the same package index"
        ) from error
    from sotkit.features import timm_models

    return timm_models.architecture(name.removeprefix(TIMM_PREFIX))
