"""A DTNet that has the refiner among its experts names another line-up, for settings that leave no place for it."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from sotkit.core import weights
from sotkit.core.errors import WeightsError
from sotkit.core.registry import Entry
from sotkit.methods.dtnet.network import count_experts

REFINER = "refiner"
_OF_A_LINEUP = ("weights", "experts", "costs", "sees_features", "doubt_below", "search_every")


def as_list(value: Any) -> Any:
    """The command line gives a list as text with commas."""
    return [item.strip() for item in value.split(",")] if isinstance(value, str) else value


def base_for(values: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """The unchecked values that the changes are to be made to."""
    if not (other := values.get("without_refiner")) or _suit_the_refiner(values, changes):
        return values
    kept = {key: value for key, value in values.items() if key not in (*_OF_A_LINEUP, "without_refiner")}
    settings = Entry(other).settings()
    lineup = {key: getattr(settings, key) for key in _OF_A_LINEUP if key in settings.model_fields_set}
    return {key: value for key, value in kept.items() if "." not in key} | lineup


def _suit_the_refiner(values: dict[str, Any], changes: dict[str, Any]) -> bool:
    """A bad value counts as suitable. Checking the settings will name it."""
    merged = values | changes
    with suppress(ValidationError, WeightsError, TypeError):
        experts = as_list(merged["experts"])
        if not any(TypeAdapter(bool).validate_python(merged.get(key, False)) for key in ("refine", "masks")):
            return False
        if "experts" in changes:
            return REFINER in experts
        if "costs" in changes and len(as_list(changes["costs"])) != len(experts):
            return False
        if "weights" in changes and weights.verify(path := Path(changes["weights"])).network == "DecisionModule":
            return count_experts(path) == len(experts)
    return True
