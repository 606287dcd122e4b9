"""The settings that every tracker has."""

from collections.abc import Sequence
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

    @classmethod
    def gathered(cls, values: dict[str, Any]) -> dict[str, Any]:
        """Unchecked values by field. A tracker with experts gathers those that are meant for them."""
        return values

    @classmethod
    def names(cls) -> list[str]:
        """Of the settings that a user can give."""
        return [key for key, field in cls.model_fields.items() if not field.exclude]

    def of_experts(self) -> Sequence[tuple[str, "Settings"]]:
        """Each expert's name, and the settings that it runs with."""
        return ()

    def holder_of(self, key: str) -> tuple["Settings", str]:
        """The settings that have a key such as `fct.size_rate`, and its name there."""
        for name, settings in self.of_experts() if "." in key else ():
            if (rest := within(name, key)) is not None:
                return settings.holder_of(rest)
        return self, key

    def value_of(self, key: str) -> Any:
        return getattr(*self.holder_of(key))

    def is_like(self, other: "Settings") -> bool:
        """Whether the two track alike, on whatever hardware."""
        ours, theirs = (settings.model_dump(exclude=set(HARDWARE_SETTINGS)) for settings in (self, other))
        if ours != theirs:
            return False
        return all(a.is_like(b) for (_, a), (_, b) in zip(self.of_experts(), other.of_experts(), strict=True))


def within(expert: str, key: str) -> str | None:
    """What follows an expert's name in a key, or None if the key is not for that expert."""
    return key[len(expert) + 1 :] if key.lower().startswith(f"{expert.lower()}.") else None
