"""DTNet's settings, and the experts that they name."""

from pathlib import Path
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from sotkit.core import weights
from sotkit.core.errors import WeightsError
from sotkit.core.registry import Entry, create, list_trackers
from sotkit.core.tracker import Tracker
from sotkit.methods.base import BackboneSettings, NetworkSettings
from sotkit.tracking.settings import PursuitSettings

_OWN_SETTINGS = {"backbone", "refine", "masks", "refiner", "refiner_size"}


class DTNetSettings(NetworkSettings, PursuitSettings, frozen=True):
    experts: tuple[str, ...] = Field(min_length=2)  # tracker names, definition files or training folders
    costs: tuple[float, ...] = ()  # what a frame of each expert takes off the reward, in IoU
    max_share: float = Field(1.0, ge=0, le=1)  # of the frames, for the costliest expert
    sees_features: bool = True  # whether the state holds the box's features, which costs a backbone pass per frame
    doubt_below: float = Field(0.65, ge=0, le=1)  # see `Switch._forced_option`
    recorded_clips: int = Field(0, ge=0)  # train on so many clips, which the costliest expert tracks only once
    joint: bool = False  # while training, also update the experts that were not chosen

    @field_validator("experts", mode="before")
    @classmethod
    def _as_names(cls, value: Any) -> Any:
        items = value.split(",") if isinstance(value, str) else value
        if not isinstance(items, list | tuple):
            return items
        names = [str(item).strip() for item in items]
        return [
            name if name in list_trackers() or not Path(name).exists() else str(Path(name).resolve()) for name in names
        ]

    @field_validator("costs", mode="before")
    @classmethod
    def _as_numbers(cls, value: Any) -> Any:
        return value.split(",") if isinstance(value, str) else value

    @model_validator(mode="after")
    def _has_a_cost_per_expert(self) -> Self:
        if self.costs and len(self.costs) != len(self.experts):
            raise ValueError(f"costs must have one number for each of the {len(self.experts)} experts")
        if self.joint and self.recorded_clips:
            raise ValueError("joint training needs live experts, so recorded_clips must be 0")
        if self.max_share < 1 and len(set(self.costs)) < 2:
            raise ValueError("max_share bounds the costliest expert, so it needs costs that differ")
        return self

    @property
    def costliest(self) -> int:
        return max(range(len(self.experts)), key=self.cost)

    def cost(self, option: int) -> float:
        return self.costs[option] if self.costs else 0.0

    def for_expert(self, entry: Entry) -> dict[str, Any]:
        """The settings given to DTNet that hold for an expert too. Its backbone goes to those that can run on it."""
        given = self.model_fields_set & BackboneSettings.model_fields.keys() - _OWN_SETTINGS
        fields = entry.tracker_class.settings_class.model_fields
        if "backbone" in fields and "backbone" in self.model_fields_set and self._carries(entry):
            given.add("backbone")
        unrefined = {key: False for key in ("refine", "masks") if key in entry.definition.settings}
        return unrefined | {key: getattr(self, key) for key in given if key in fields and not fields[key].frozen}

    def _carries(self, expert: Entry) -> bool:
        """Whether an expert's weights were trained on this backbone."""
        try:
            head = weights.verify(Path(str(getattr(expert.settings(), "weights", ""))))
        except WeightsError:  # such as an authors' checkpoint
            return False
        return head.backbone == weights.verify(self.backbone).sha256

    def create_experts(self) -> list[Tracker]:
        return [create(name, **self.for_expert(Entry(name))) for name in self.experts]
