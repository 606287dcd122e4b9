"""The results file: every figure as it is printed, with the commands, the version and the hardware that gave it."""

from pathlib import Path
from typing import Literal, NamedTuple, Self

from pydantic import BaseModel

from sotkit.core.files import read_text, write_text

ROOT = Path(__file__).resolve().parents[2]
RESULTS_FILE = ROOT / "docs/results.json"
AUC_GROUPS = ("otb", "aerial", "vot", "people", "objects")
PRECISION_GROUP = "sky"  # its boxes are too loose for AUC
BOX_TRACKERS = (
    "dtnet",
    "dtnet-fast",
    "noisyotnet",
    "goturn-stylized",
    "fct",
    "act",
    "goturn",
    "atom",
    "siamrpnpp",
    "siamfc",
    "cfnet",
    "ncc",
    "dtnet-atom-siamrpnpp",
    "dtnet-fct-siamfc",
)

Row = dict[str, str]
Figures = dict[str, list[Row]]  # by variant


class Variant(NamedTuple):
    """A tracker with settings, written as NAME or NAME:KEY=VALUE,KEY=VALUE."""

    name: str
    settings: tuple[str, ...] = ()

    @classmethod
    def parse(cls, text: str) -> Self:
        name, _, settings = text.partition(":")
        return cls(name, tuple(sorted(filter(None, settings.split(",")))))

    def with_setting(self, setting: str) -> Self:
        return self._replace(settings=tuple(sorted([*self.settings, setting])))

    def __str__(self) -> str:
        return f"{self.name}:{','.join(self.settings)}" if self.settings else self.name


class Measurement(BaseModel, extra="forbid"):
    commands: list[str]
    version: str
    hardware: str
    note: str = ""  # how it differs from what `measure` does
    figures: Figures


class Results(BaseModel, extra="forbid"):
    format: Literal[1] = 1
    parts: dict[str, list[Measurement]] = {}

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls.model_validate_json(read_text(path)) if path.exists() else cls()

    def write(self, path: Path) -> None:
        write_text(path, self.model_dump_json(indent=1) + "\n")

    def add(self, part: str, new: Measurement) -> None:
        """It replaces the earlier figures of its variants, and no others."""
        earlier = self.parts.get(part, [])
        for old in earlier:
            old.figures = {variant: rows for variant, rows in old.figures.items() if variant not in new.figures}
        self.parts[part] = [*(old for old in earlier if old.figures), new]

    def measured(self, part: str) -> dict[str, Measurement]:
        """By variant."""
        return {variant: item for item in self.parts.get(part, []) for variant in item.figures}
