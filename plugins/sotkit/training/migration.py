"""Resuming a checkpoint of release 0.3.0, which recorded names and counts, but no file's content."""

import re
from pathlib import Path
from typing import Any

from torch import nn

from sotkit.core import weights
from sotkit.core.errors import InputError
from sotkit.core.files import sha256
from sotkit.core.settings import Settings
from sotkit.training.checkpoint import Checkpoint
from sotkit.training.identity import check_same
from sotkit.training.request import Request

BACKBONE_OF_0_3 = "c1b786195ffb91538a4aa295d24ae300ce7c4020dc4ad57addd6a674c5897c3a"


def check_identity(earlier: Checkpoint, path: Path, request: Request, recipe: str, data: list[str], batch: int) -> None:
    """`data` describes the data sets as the manifest does."""
    current = {
        "recipe": recipe,
        "data": _without_layouts(data),
        "batch": batch,
        "start": request.scratch or request.name,
        "settings": str(request.chosen_settings),
    }
    check_same(earlier.identity | {"data": _without_layouts(earlier.identity["data"])}, current, path)


def _without_layouts(data: list[str]) -> list[str]:
    """Layouts had other names then."""
    return [re.sub(r"\([^(]*, (?=\d+ images)", "(", description) for description in data]


def with_backbone_of_0_3(settings: Settings) -> Settings:
    """A head's run that began on the default backbone goes on with that one, which is still shipped."""
    if getattr(settings, "backbone", None) == weights.SHIPPED / "backbone.safetensors":
        for name, record in weights.Manifest.read(weights.SHIPPED).files.items():
            if record.sha256 == BACKBONE_OF_0_3:
                return settings.model_copy(update={"backbone": weights.SHIPPED / name})
    return settings


def with_added_networks(state: dict[str, Any], networks: nn.ModuleDict) -> dict[str, Any]:
    """A network that its recipe has gained since, as the backbone's has the refiner, starts anew."""
    stored = {key.partition(".")[0] for key in state["networks"]}
    added = nn.ModuleDict({name: network for name, network in networks.items() if name not in stored})
    return state | {"networks": state["networks"] | added.state_dict()}


def check_backbone(backbone: Path, checkpoint: Path) -> None:
    """Refuse to go on with a head unless it has learned on `backbone`."""
    digest, folder = sha256(backbone), checkpoint.parent
    if (folder / weights.MANIFEST).exists():
        is_same = any(record.backbone == digest for record in weights.Manifest.read(folder).files.values())
    else:
        is_older = backbone.stat().st_mtime <= checkpoint.stat().st_mtime
        is_same = digest == BACKBONE_OF_0_3 or (backbone.parent != weights.SHIPPED and is_older)
    if not is_same:
        raise InputError(f"the backbone {backbone} has changed since {checkpoint} was written; choose another --out")
