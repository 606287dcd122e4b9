"""DTNet's settings, and the experts that they name."""

from pathlib import Path
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from sotkit.core import weights
from sotkit.core.errors import WeightsError
from sotkit.core.registry import Entry
from sotkit.core.settings import Settings
from sotkit.methods.base import BackboneSettings, NetworkSettings
from sotkit.methods.dtnet import lineups
from sotkit.methods.dtnet.expert_settings import ExpertSettings
from sotkit.tracking.settings import PursuitSettings

_OWN_SETTINGS = {"backbone", "refine", "masks", "refiner", "refiner_size"}
_READ_BY_THE_LOOP = {"seed", "refine", "masks", "refiner", "refiner_size", "predict_motion", "regions_while_lost"}


class DTNetSettings(ExpertSettings, NetworkSettings, PursuitSettings, frozen=True):
    costs: tuple[float, ...] = ()  # what a frame of each expert takes off the reward, in IoU
    max_share: float = Field(1.0, ge=0, le=1)  # of the frames, for the costliest expert
    sees_features: bool = True  # whether the state holds the box's features, which costs a backbone pass per frame
    doubt_below: float = Field(0.65, ge=0, le=1)  # see `Switch._forced_option`
    search_every: int = Field(0, ge=0)  # the expert that can relocate runs once in so many frames at least; 0: no rule
    recorded_clips: int = Field(0, ge=0)  # train on so many clips, which the costliest expert tracks only once
    joint: bool = False  # while training, also update the experts that were not chosen
    without_refiner: str | None = Field(None, exclude=True)  # the tracker whose line-up then stands in; see `lineups`

    @classmethod
    def overridden(cls, values: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
        return super().overridden(lineups.base_for(values, changes), changes)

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
    def _changes_have_an_effect(self) -> Self:
        for key, _ in self.expert_changes:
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
        own = self.given_for(entry)
        if "backbone" in fields and "backbone" in self.model_fields_set and self._carries(entry.settings(**own)):
            given.add("backbone")
        unrefined = {key: False for key in ("refine", "masks") if key in entry.definition.settings}
        shared = unrefined | {key: getattr(self, key) for key in given if key in fields and not fields[key].frozen}
        return {key: value for key, value in kind.overridden(shared, own).items() if key in shared | own}

    def _carries(self, expert: Settings) -> bool:
        """Whether an expert's weights were trained on this backbone."""
        try:
            head = weights.verify(Path(str(getattr(expert, "weights", ""))))
        except WeightsError:  # such as an authors' checkpoint
            return False
        return head.backbone == weights.verify(self.backbone).sha256
