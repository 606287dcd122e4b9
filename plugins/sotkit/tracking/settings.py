"""The settings that the loop reads."""

from typing import Any

from pydantic import Field

from sotkit.core.errors import InputError
from sotkit.core.settings import Settings

_SIZE_STEP = 16
_TRAINED_SIDES = 38, 48  # of a target in its crop, in pixels


class RegionSettings(Settings, frozen=True):
    crop_size: int = Field(224, ge=96, le=384, multiple_of=_SIZE_STEP)
    context: float = Field(4.8, ge=2, le=8)  # the side of the search region over the target's mean side

    @classmethod
    def overridden(cls, values: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
        """Networks know targets of one size in the crop, so if only one of the two is changed, the other follows."""
        merged = super().overridden(values, changes)
        if ("crop_size" in changes) == ("context" in changes):
            return merged
        size, context = (cls._number(key, values) for key in ("crop_size", "context"))
        wanted = cls._number("crop_size" if "crop_size" in changes else "context", changes)
        if size is None or context is None or wanted is None:
            return merged  # checking the values will name the bad one
        if "crop_size" in changes:
            low, high = cls._bounds("context")
            return merged | {"context": min(max(context * (wanted / size), low), high)}
        return merged | {"crop_size": cls._crop_size_for(wanted, side=size / context)}

    @classmethod
    def _crop_size_for(cls, context: float, side: float) -> int:
        """The one that shows the target nearest to `side` pixels wide, within the trained sides if `side` is."""
        (low, high), (least, most) = cls._bounds("crop_size"), _TRAINED_SIDES
        sizes = list(range(int(low), int(high) + 1, _SIZE_STEP))
        if least <= side <= most and not (sizes := [size for size in sizes if least <= size / context <= most]):
            raise InputError(f"no crop_size suits context={context:g}; set crop_size too, to use it all the same")
        return min(sizes, key=lambda size: abs(size / context - side))

    @classmethod
    def _number(cls, key: str, values: dict[str, Any]) -> float | None:
        """A value or its default, or None if it is no number within the setting's bounds."""
        try:
            number = float(values.get(key, cls.model_fields[key].default))
        except (TypeError, ValueError, OverflowError):
            return None
        low, high = cls._bounds(key)
        return number if low <= number <= high else None

    @classmethod
    def _bounds(cls, key: str) -> tuple[float, float]:
        rules = cls.model_fields[key].metadata
        return next(r.ge for r in rules if hasattr(r, "ge")), next(r.le for r in rules if hasattr(r, "le"))


class PursuitSettings(RegionSettings, frozen=True):
    """A tracker with these settings is run with a `RelocatingPursuit`."""

    predict_motion: bool = True  # search where the target is expected, not where it last was
    regions_while_lost: int = Field(1, ge=1, le=16)  # searched per frame, besides the one where it is expected


class RelocationSettings(PursuitSettings, frozen=True):
    """For an expert whose scores are good enough to find a lost target by."""

    relocation: bool = True
    follow_above: float = Field(0.2, ge=0, le=1)  # the box follows a nearby candidate from this score on, even if lost
    lost_below: float = Field(0.33, ge=0, le=1)  # the target then stays lost until the score reaches `search_below`
    sudden_drop: float = Field(0.7, ge=0, le=1)  # a fall to this share of the recent scores is a loss too
    update_above: float = Field(0.5, ge=0, le=1)  # from this score on, an answer is trusted and learned from
    search_below: float = Field(0.47, ge=0, le=1)  # under this score, one more region is searched per frame
    found_above: float = Field(0.58, ge=0, le=1)  # the score that a target found elsewhere must reach
    found_lead: float = Field(0.1, ge=0, le=1)  # and by how much it must beat the nearby candidate

    @property
    def candidate_floor(self) -> float:
        """The score under which `locate` offers no box."""
        return min(self.follow_above, self.lost_below) if self.relocation else self.lost_below
