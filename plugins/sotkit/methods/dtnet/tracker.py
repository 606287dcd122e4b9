"""DTNet's tracking loop: one expert runs per frame, until its option terminates."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field, field_validator
from torch import Tensor

from sotkit.core.boxes import Floats
from sotkit.core.frames import Frame
from sotkit.core.registry import Entry, create, list_trackers
from sotkit.core.tracker import Estimate, Tracker
from sotkit.features.runtime import Runner
from sotkit.methods.base import BackboneSettings, NetworkSettings, NetworkTracker
from sotkit.methods.dtnet.history import History
from sotkit.methods.dtnet.network import DecisionModule


class DTNetSettings(NetworkSettings, frozen=True):
    experts: tuple[str, ...] = Field(min_length=2)  # tracker names, definition files or training folders
    doubt_below: float = Field(0.65, ge=0, le=1)  # see `forced_option`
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

    def for_expert(self, entry: Entry) -> dict[str, Any]:
        """The settings given to DTNet that hold for an expert too. Each expert keeps its own backbone."""
        given = self.model_fields_set & BackboneSettings.model_fields.keys() - {"backbone"}
        return {key: getattr(self, key) for key in given if key in entry.tracker_class.settings_class.model_fields}

    def create_experts(self) -> list[Tracker]:
        return [create(name, **self.for_expert(Entry(name))) for name in self.experts]


def start_experts(experts: list[Tracker], frame: Frame, box: Floats, seed: int) -> None:
    """Each expert gets the generator that it would have on its own."""
    for expert in experts:
        expert.start(frame, box.copy(), np.random.default_rng(seed))


def forced_option(experts: list[Tracker], history: History, doubt_below: float) -> int | None:
    """The options' initiation sets: after a doubtful answer, only the first expert that can relocate may run.

    The reward looks barely beyond one frame, so it cannot teach that a search pays off later.
    """
    if history.last_score >= doubt_below:
        return None
    return next((index for index, expert in enumerate(experts) if expert.can_relocate), None)


class DTNet(NetworkTracker):
    settings_class = DTNetSettings
    settings: DTNetSettings
    option: int  # the index of the expert that answered the last frame

    def __init__(self, settings: DTNetSettings) -> None:
        super().__init__(settings)
        self.experts = settings.create_experts()
        network = self.load(DecisionModule, len(self.experts)).network
        network.check_lineup(self.experts, settings.weights)
        # The values of the options lie too close together for bfloat16.
        self.head = Runner(network, replace(self.backend, precision="f32"))
        self.warm_up()

    def start(self, frame: Frame, box: Floats, rng: np.random.Generator) -> None:
        start_experts(self.experts, frame, box, self.settings.seed)
        self._history = History.begin(self.features.view(frame, box), box, len(self.experts))
        self.option = int(self._decide()[0].argmax())

    def locate(self, frame: Frame, box: Floats) -> Estimate:
        if (forced := forced_option(self.experts, self._history, self.settings.doubt_below)) is not None:
            self.option = forced
        else:
            values, terminations = self._decide()
            if terminations[0, self.option] > 0.5:
                self.option = int(values.argmax())
        estimate = self.experts[self.option].propose(frame, box)
        self._history = self._history.after(self.features.view(frame, box), self.option, estimate)
        return estimate

    def accept(self, frame: Frame, estimate: Estimate) -> None:
        self.experts[self.option].accept(frame, estimate)

    def _decide(self) -> Sequence[Tensor]:
        """Each option's value and termination probability in the present state."""
        return self.head(self._history.state()[None].to(self.backend.device))

    def fingerprint(self) -> dict[str, Any]:
        return super().fingerprint() | {"experts": [[type(e).__name__, e.fingerprint()] for e in self.experts]}
