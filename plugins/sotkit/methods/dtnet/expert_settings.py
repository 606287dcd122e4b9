"""The settings of a tracker that is made of other trackers."""

from abc import abstractmethod
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from sotkit.core.registry import Entry, absolute, create
from sotkit.core.settings import Settings, within
from sotkit.core.tracker import Tracker
from sotkit.methods.dtnet import lineups


class ExpertSettings(Settings, frozen=True):
    experts: tuple[str, ...] = Field(min_length=2)  # whatever `create` takes
    # What was given as `fct.size_rate`. Fingerprints and written folders have it in the experts' own settings.
    expert_changes: tuple[tuple[str, Any], ...] = Field((), exclude=True)

    @classmethod
    def overridden(cls, values: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
        """The settings of an expert go with it."""
        if isinstance(experts := lineups.as_list(changes.get("experts")), list | tuple):
            values = {
                key: value
                for key, value in values.items()
                if "." not in key or any(within(Entry(name).name, key) is not None for name in map(str, experts))
            }
        return super().overridden(values, changes)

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

    @model_validator(mode="after")
    def _changes_name_an_expert(self) -> Self:
        names = [Entry(name).name for name in self.experts] if self.expert_changes else []
        for key, _ in self.expert_changes:
            if all(within(name, key) is None for name in names):
                raise ValueError(f"{key} names none of its experts, which are {', '.join(names)}")
        return self

    @abstractmethod
    def for_expert(self, entry: Entry) -> dict[str, Any]:
        """The changes to an expert's settings."""

    def given_for(self, entry: Entry) -> dict[str, Any]:
        """Those of the changes that were given with the expert's name."""
        return {rest: value for key, value in self.expert_changes if (rest := within(entry.name, key)) is not None}

    def of_experts(self) -> list[tuple[str, Settings]]:
        return [(entry.name, entry.settings(**self.for_expert(entry))) for entry in map(Entry, self.experts)]

    def create_experts(self) -> list[Tracker]:
        return [create(name, **self.for_expert(Entry(name))) for name in self.experts]
