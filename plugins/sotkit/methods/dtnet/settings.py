"""DTNet's settings, and the experts that they name."""

from pathlib import Path
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from sotkit.core import weights
from sotkit.core.errors import WeightsError
from sotkit.core.registry import Entry, absolute, create
from sotkit.core.settings import Settings, within
from sotkit.core.tracker import Tracker
from sotkit.methods.base import BackboneSettings, NetworkSettings
from sotkit.methods.dtnet import lineups
from sotkit.tracking.settings import PursuitSettings

_OWN_SETTINGS = {"backbone", "refine", "masks", "refiner", "refiner_size"}
_READ_BY_THE_LOOP = {"seed", "refine", "masks", "refiner", "refiner_size", "predict_motion", "regions_while_lost"}


class DTNetSettings(NetworkSettings, PursuitSettings, frozen=True):
    experts: tuple[str, ...] = Field(min_length=2)  # whatever `create` takes
    costs: tuple[float, ...] = ()  # what a frame of each expert takes off the reward, in IoU
    max_share: float = Field(1.0, ge=0, le=1)  # of the frames, for the costliest expert
    sees_features: bool = True  # whether the state holds the box's features, which costs a backbone pass per frame
    doubt_below: float = Field(0.65, ge=0, le=1)  # see `Switch._forced_option`
    search_every: int = Field(0, ge=0)  # the expert that can relocate runs once in so many frames at least; 0: no rule
    recorded_clips: int = Field(0, ge=0)  # train on so many clips, which the costliest expert tracks only once
    joint: bool = False  # while training, also update the experts that were not chosen
    without_refiner: str | None = Field(None, exclude=True)  # the tracker whose line-up then stands in; see `lineups`
    # What was given as `fct.size_rate`. Fingerprints and written folders have it in the experts' own settings.
    expert_changes: tuple[tuple[str, Any], ...] = Field((), exclude=True)

    @classmethod
    def overridden(cls, values: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
        return super().overridden(lineups.base_for(values, changes), changes)

    @classmethod
    def gathered(cls, values: dict[str, Any]) -> dict[str, Any]:
        changes = tuple((key, value) for key, value in values.items() if "." in key)
        own = {key: value for key, value in values.items() if "." not in key}
        return own | {"expert_changes": changes} if changes else own

    @field_validator("experts", mode="before")
    @classmethod
    def _as_names(cls, value: Any) -> Any:
        items = lineups.as_list(value)
        if not isinstance(items, list | tuple):
            return items
        return [absolute(str(item).strip()) for item in items]

    @field_validator("costs", mode="before")
    @classmethod
    def _as_numbers(cls, value: Any) -> Any:
        return lineups.as_list(value)

    @model_validator(mode="after")
    def _has_a_cost_per_expert(self) -> Self:
        if self.costs and len(self.costs) != len(self.experts):
            raise ValueError(f"costs must have one number for each of the {len(self.experts)} experts")
        if self.joint and self.recorded_clips:
            raise ValueError("joint training needs live experts, so recorded_clips must be 0")
        if self.max_share < 1 and len(set(self.costs)) < 2:
            raise ValueError("max_share bounds the costliest expert, so it needs costs that differ")
        return self

    @model_validator(mode="after")
    def _changes_reach_an_expert(self) -> Self:
        names = [Entry(name).name for name in self.experts] if self.expert_changes else []
        for key, _ in self.expert_changes:
            if all(within(name, key) is None for name in names):
                raise ValueError(f"{key} names none of its experts, which are {', '.join(names)}")
            if (setting := key.rpartition(".")[2]) in _READ_BY_THE_LOOP:
                raise ValueError(f"{key} has no effect on an expert; set {setting} itself")
        return self

    @property
    def costliest(self) -> int:
        return max(range(len(self.experts)), key=self.cost)

    def cost(self, option: int) -> float:
        return self.costs[option] if self.costs else 0.0

    def for_expert(self, entry: Entry) -> dict[str, Any]:
        """DTNet's settings that hold for an expert too, and those given for it. The backbone goes where it fits."""
        given = self.model_fields_set & BackboneSettings.model_fields.keys() - _OWN_SETTINGS
        kind = entry.tracker_class.settings_class
        fields = kind.model_fields
        own = {rest: value for key, value in self.expert_changes if (rest := within(entry.name, key)) is not None}
        if "backbone" in fields and "backbone" in self.model_fields_set and self._carries(entry.settings(**own)):
            given.add("backbone")
        unrefined = {key: False for key in ("refine", "masks") if key in entry.definition.settings}
        shared = unrefined | {key: getattr(self, key) for key in given if key in fields and not fields[key].frozen}
        return {key: value for key, value in kind.overridden(shared, own).items() if key in shared | own}

    def of_experts(self) -> list[tuple[str, Settings]]:
        return [(entry.name, entry.settings(**self.for_expert(entry))) for entry in map(Entry, self.experts)]

    def _carries(self, expert: Settings) -> bool:
        """Whether an expert's weights were trained on this backbone."""
        try:
            head = weights.verify(Path(str(getattr(expert, "weights", ""))))
        except WeightsError:  # such as an authors' checkpoint
            return False
        return head.backbone == weights.verify(self.backbone).sha256

    def create_experts(self) -> list[Tracker]:
        return [create(name, **self.for_expert(Entry(name))) for name in self.experts]
