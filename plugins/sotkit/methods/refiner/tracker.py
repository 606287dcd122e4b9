"""The refiner on its own: it follows a target for as long as that stays within its close-up."""

from collections.abc import Sequence
from typing import cast

import numpy as np

from sotkit.core.boxes import Floats
from sotkit.core.errors import InputError
from sotkit.core.frames import Frame
from sotkit.core.tracker import Tracker
from sotkit.tracking.controller import Controller
from sotkit.tracking.expert import Estimate, Query
from sotkit.tracking.refinement import Refinement
from sotkit.tracking.settings import PursuitSettings


class RefinerAlone(Tracker):
    """It has no state of its own. As an expert, it works with the refinement of its DTNet's target."""

    settings_class = PursuitSettings
    looks_closely = True

    def start(self, frame: Frame, box: Floats, rng: np.random.Generator) -> None:
        pass

    def attach(self, refinement: Refinement) -> None:
        self._refinement = refinement

    def make_controller(self) -> Controller:
        if not self.settings.refiner_weights:
            raise InputError("the tracker `refiner` is the refiner alone, so it needs refine=true")
        return super().make_controller()

    def prepare(self, frame: Frame, queries: Sequence[Query]) -> None:
        Refinement.looks(frame, [(cast(RefinerAlone, query.expert)._refinement, query.box) for query in queries])

    def locate(self, frame: Frame, box: Floats) -> Estimate:
        return self._refinement.follow(frame, box)
