"""dtnet-max's settings."""

from pathlib import Path
from typing import Any

from pydantic import Field

from sotkit.core.errors import InputError
from sotkit.core.registry import Entry
from sotkit.core.tracker import Tracker
from sotkit.features.runtime import Precision
from sotkit.methods.dtnet.expert_settings import ExpertSettings

_FOR_BOTH = {"device", "threads", "seed", "compiled", "precision"}
_FOR_THE_BOX_TRACKER = {"refine", "masks", "refiner", "refiner_size"}


class MaxSettings(ExpertSettings, frozen=True):
    experts: tuple[str, ...] = Field(min_length=2, max_length=2)  # a box tracker, then one that gives masks
    weights: Path
    compiled: bool = True
    precision: Precision = "auto"
    # Taken off the box tracker's Q. It learned from the clips that the switch learned from, and looks too good there.
    handicap: float = Field(0.15, ge=-10, le=10)
    recorded_clips: int = Field(120, ge=1)  # train on so many clips, which the experts track only once

    @property
    def refiner_weights(self) -> None:
        """The refiner serves the box tracker. It would only blunt the segmenter's edges."""
        return None

    def create_experts(self) -> list[Tracker]:
        _, segmenter = experts = super().create_experts()
        if not segmenter.gives_masks:
            raise InputError(f"the second expert of dtnet-max must give masks, and {segmenter.label} gives none")
        return experts

    def for_expert(self, entry: Entry) -> dict[str, Any]:
        is_first = entry.name == Entry(self.experts[0]).name
        given = self.model_fields_set & (_FOR_BOTH | _FOR_THE_BOX_TRACKER if is_first else _FOR_BOTH)
        fields = entry.tracker_class.settings_class.model_fields
        return {key: getattr(self, key) for key in given if key in fields} | self.given_for(entry)
