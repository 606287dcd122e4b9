"""The settings that the loop reads."""

from pydantic import Field

from sotkit.core.settings import Settings


class RegionSettings(Settings, frozen=True):
    crop_size: int = Field(224, ge=96, le=384, multiple_of=16)
    context: float = Field(4.8, ge=2, le=8)  # the side of the search region over the target's mean side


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
