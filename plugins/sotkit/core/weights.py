"""Weights files, and the manifest beside them that says what each one is."""

from collections.abc import Callable
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

import sotkit.weights
from sotkit.core.errors import WeightsError, explain
from sotkit.core.files import read_text, sha256, write_text

SHIPPED = Path(sotkit.weights.__file__).parent
MANIFEST = "manifest.json"


class Record(BaseModel, frozen=True):
    sha256: str
    network: str  # the class that the tensors belong to
    architecture: str | None = None  # of a backbone: its name in the registry
    backbone: str | None  # SHA-256 of the backbone that a head was trained on
    trained_on: list[str]  # this run's data, and that of the weights it started from or stood on
    command: str
    minutes: float
    date: str
    protocols: list[str] = []  # the benchmarks whose rules for training are known to allow all of that data


class Manifest(BaseModel):
    format: Literal[1] = 1
    files: dict[str, Record] = {}

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        try:
            return cls.model_validate_json(read_text(folder / MANIFEST))
        except ValidationError as error:
            raise WeightsError(f"{folder / MANIFEST} is damaged or from a newer release: {explain(error)}") from None

    def write(self, folder: Path) -> None:
        write_text(folder / MANIFEST, self.model_dump_json(indent=2) + "\n")


def verify(path: Path) -> Record:
    """The manifest's record of a weights file, once the file is seen to match it."""
    if not path.is_file():
        raise WeightsError(f"weights {path} do not exist")
    record = Manifest.read(path.parent).files.get(path.name) if (path.parent / MANIFEST).exists() else None
    if record is None:
        raise WeightsError(f"weights {path} are not listed in a {MANIFEST} beside them, as `sotkit train` leaves it")
    if sha256(path) != record.sha256:
        raise WeightsError(f"weights {path} are damaged: their SHA-256 is not the one in {MANIFEST}")
    return record


def backbone_of(path: Path) -> Path:
    """The backbone that a network was trained on."""
    wanted = verify(path).backbone
    if found := _find(path.parent, lambda record: record.sha256 == wanted):
        return found
    raise WeightsError(f"the backbone that {path} was trained on is neither beside it nor among the shipped weights")


def head_of(backbone: Path, network: str) -> Path | None:
    """Weights for that class of network which were trained on a backbone."""
    wanted = network, verify(backbone).sha256
    return _find(backbone.parent, lambda record: (record.network, record.backbone) == wanted)


def _find(near: Path, is_wanted: Callable[[Record], bool]) -> Path | None:
    """The first such file in the folder `near`, or else among the shipped ones."""
    for folder in (near, SHIPPED):
        for name, record in Manifest.read(folder).files.items():
            if is_wanted(record) and (folder / name).is_file():
                return folder / name
    return None
