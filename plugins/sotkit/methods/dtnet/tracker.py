"""DTNet's tracking loop: one expert runs per frame, until its option terminates."""

import copy
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from pydantic import Field, field_validator, model_validator

from sotkit.core.boxes import Floats
from sotkit.core.frames import Frame
from sotkit.core.registry import Entry, create, list_trackers
from sotkit.core.tracker import Estimate, Search, Tracker
from sotkit.features.runtime import Runner
from sotkit.methods.base import BackboneSettings
from sotkit.methods.dtnet.history import LOOK, History
from sotkit.methods.dtnet.network import DecisionModule
from sotkit.methods.search.settings import MotionSettings
from sotkit.methods.search.tracker import PursuingTracker

_LONG_DOUBT = 2  # frames


class DTNetSettings(MotionSettings, frozen=True):
    experts: tuple[str, ...] = Field(min_length=2)  # tracker names, definition files or training folders
    costs: tuple[float, ...] = ()  # training: what a frame of each expert takes off the reward
    sees_features: bool = True  # whether the state holds the box's features, which costs a backbone pass per frame
    doubt_below: float = Field(0.65, ge=0, le=1)  # see `DTNet._forced_option`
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
        return self

    def for_expert(self, entry: Entry) -> dict[str, Any]:
        """The settings given to DTNet that hold for an expert too. Each expert keeps its own backbone."""
        given = self.model_fields_set & BackboneSettings.model_fields.keys() - {"backbone"}
        return {key: getattr(self, key) for key in given if key in entry.tracker_class.settings_class.model_fields}

    def create_experts(self) -> list[Tracker]:
        return [create(name, **self.for_expert(Entry(name))) for name in self.experts]


class DTNet(PursuingTracker):
    settings_class = DTNetSettings
    settings: DTNetSettings
    option: int  # the index of the expert that answered the last frame
    values: list[float]  # each option's Q before that frame
    terminations: list[float]  # and its probability of ending

    def __init__(self, settings: DTNetSettings) -> None:
        super().__init__(settings)
        self.experts = settings.create_experts()
        self._searchers = [index for index, expert in enumerate(self.experts) if expert.can_relocate]
        self.head = self._load_decision_module()
        self._pool_look = Runner(LOOK, self.backend.exact)
        self.warm_up()

    def start(self, frame: Frame, box: Floats, rng: np.random.Generator) -> None:
        for expert in self.experts:  # each gets the generator that it would have on its own
            expert.start(frame, box.copy(), copy.deepcopy(rng))
        super().start(frame, box, rng)
        self._rng = rng
        self._history = History.begin(self._look(frame, box, box), box, len(self.experts))
        self._decide()
        self.option = int(np.argmax(self.values))

    def first_search(self, frame: Frame) -> Search:
        return Search(self._expert_for(frame), self._pursuit.expect(frame))

    def locate(self, frame: Frame, box: Floats) -> Estimate:
        return self._record(frame, box, self._expert_for(frame).propose(frame, box))

    def accept(self, frame: Frame, estimate: Estimate) -> None:
        for option, expert in enumerate(self.experts):
            if option == self.option:
                expert.accept(frame, estimate)
            else:
                expert.observe(frame, estimate.box)

    def resume(self, frame: Frame, box: Floats) -> None:
        super().resume(frame, box)
        self._history = self._history._replace(box=box)
        for expert in self.experts:
            expert.resume(frame, box.copy())

    def status(self) -> str:
        option, name = self.option, Path(self.settings.experts[self.option]).name
        return f"{name}  Q {self.values[option]:+.3f}  termination {self.terminations[option]:.2f}"

    def fingerprint(self) -> dict[str, Any]:
        return super().fingerprint() | {"experts": [[type(e).__name__, e.fingerprint()] for e in self.experts]}

    def _conclude(self, frame: Frame, nearby: Estimate) -> Estimate:
        return self._pursuit.conclude(frame, nearby, self.experts[self.option])

    def _load_decision_module(self) -> Runner[DecisionModule]:
        # Its state comes from the host and is tiny, and its values lie too close for a low precision.
        backend = replace(self.backend.exact, device=torch.device("cpu"))
        network = self.load(DecisionModule, len(self.experts), backend=backend).network
        network.check_lineup(self.experts, self.settings.weights)
        return Runner(network, backend)

    def _expert_for(self, frame: Frame) -> Tracker:
        if self not in frame.cache:
            self._decide()
            frame.cache[self] = self.option = self._choose() if (forced := self._forced_option()) is None else forced
        return self.experts[self.option]

    def _decide(self) -> None:
        self.values, self.terminations = (output.tolist()[0] for output in self.head(self._history.state()))

    def _choose(self) -> int:
        return int(np.argmax(self.values)) if self.terminations[self.option] > 0.5 else self.option

    def _forced_option(self) -> int | None:
        """The options' initiation sets: the first expert that can relocate takes over a long doubt.

        If some expert cannot relocate, it takes over any doubt.
        The reward looks barely beyond one frame, so it cannot teach that a search pays off later.
        """
        confidence = self._pursuit.confidence
        in_doubt = confidence.is_broken or self._history.last_score < self.settings.doubt_below
        is_forced = confidence.doubtful_frames >= _LONG_DOUBT or (in_doubt and len(self._searchers) < len(self.experts))
        return self._searchers[0] if self._searchers and is_forced else None

    def _record(self, frame: Frame, box: Floats, estimate: Estimate) -> Estimate:
        self._history = self._history.after(self._look(frame, box, estimate.box), self.option, estimate)
        return estimate

    def _look(self, frame: Frame, searched: Floats, found: Floats) -> Floats | None:
        if not self.settings.sees_features:
            return None
        view = self.features.view(frame, searched)
        return self._pool_look(view.features.fine, view.tensor(found))[0].cpu().numpy()
