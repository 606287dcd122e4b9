"""The settings that every tracker has."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

HARDWARE_SETTINGS = frozenset({"device", "threads"})


class Settings(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    device: str = Field("auto", pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$")
    threads: int = Field(1, ge=1, le=1024)
    seed: int = Field(0, ge=0)
    refiner: Path | None = None  # other weights for the refiner than the shipped ones

    @classmethod
    def overridden(cls, values: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
        """Unchecked values with changes made to them. A subclass lets other settings follow a change."""
        return values | changes
