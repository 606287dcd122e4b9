"""The settings that every tracker has."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from sotkit.core.weights import SHIPPED

HARDWARE_SETTINGS = frozenset({"device", "threads"})


class Settings(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    device: str = Field("auto", pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$")
    threads: int = Field(1, ge=1, le=1024)
    seed: int = Field(0, ge=0)
    refine: bool = False  # whether the refiner places the edges, and judges the answer
    masks: bool = False  # the same, with a mask on every frame
    refiner: Path | None = None  # other weights for it than the shipped ones
    refiner_size: int = Field(128, ge=96, le=128, multiple_of=32)  # of its crop

    @property
    def refiner_weights(self) -> Path | None:
        """None if the refiner is not used."""
        return (self.refiner or SHIPPED / "refiner.safetensors") if self.refine or self.masks else None

    def files(self) -> dict[str, Path]:
        """The files that decide the boxes, by their setting."""
        values = dict(self) | {"refiner": self.refiner_weights}
        return {key: value for key, value in values.items() if isinstance(value, Path)}

    @classmethod
    def overridden(cls, values: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
        """Unchecked values with changes made to them. A subclass lets other settings follow a change."""
        return values | changes
