"""dtnet-max: a DTNet whose two experts both follow every frame, each on a path of its own."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from sotkit.core.boxes import Floats
from sotkit.core.frames import Frame
from sotkit.core.masks import Mask
from sotkit.features import networks
from sotkit.features.runtime import Backend, Runner
from sotkit.methods.dtnet.ensemble import Ensemble
from sotkit.methods.dtnet.network import DecisionModule
from sotkit.methods.dtnet_max.arbiter import Arbiter, segmenters_mask
from sotkit.methods.dtnet_max.comparison import STATE_SIZE
from sotkit.methods.dtnet_max.settings import MaxSettings
from sotkit.tracking.expert import Correction, Estimate, Query


class DTNetMax(Ensemble):
    settings_class = MaxSettings
    settings: MaxSettings
    gives_masks = True

    def __init__(self, settings: MaxSettings) -> None:
        self.experts = settings.create_experts()
        super().__init__(settings)

    @property
    def option(self) -> int:
        """The index of the expert whose answer was chosen in the last frame."""
        return self.arbiter.option

    def load_networks(self) -> None:
        path, backend = self.settings.weights, Backend(torch.device("cpu"), compiled=self.settings.compiled).light
        network = networks.shared(DecisionModule, path, backend.device, None, len(self.experts), STATE_SIZE)
        network.check_lineup(self.experts, path)
        self.head = Runner(network, backend)

    def start(self, frame: Frame, box: Floats, rng: np.random.Generator) -> None:
        self.start_masked(frame, box, None, rng)

    def start_masked(self, frame: Frame, box: Floats, mask: Mask | None, rng: np.random.Generator) -> Mask:
        for expert in self.experts:
            expert.init(frame, box if mask is None else mask)
        self.arbiter = Arbiter(self, box)
        return segmenters_mask(self.experts)

    def make_controller(self) -> Arbiter:
        return self.arbiter

    def locate(self, frame: Frame, box: Floats) -> Estimate:
        """Only as the expert of another DTNet, where it is told where to look. The surer of its experts answers."""
        found = []
        for option, expert in enumerate(self.experts):
            with expert.running():
                estimate = Query(expert, box).run(frame)
            found.append(replace(estimate, evidence=(option, estimate), others=()))
        return max(found, key=lambda estimate: (not estimate.lost, estimate.score))

    def accept(self, frame: Frame, estimate: Estimate) -> None:
        option, own = estimate.evidence
        with self.experts[option].running():
            self.experts[option].accept(frame, own)

    def believe(self, frame: Frame, given: Correction) -> Mask:
        for expert in self.experts:
            expert.correct(frame, given.box if given.mask is None else given.mask)
        self.arbiter.begin(given.box)
        return segmenters_mask(self.experts)

    def status(self) -> str:
        return f"{Path(self.settings.experts[self.option]).name}  Q {self.arbiter.values[self.option]:+.3f}"
