"""DTNet: several experts, and a learned switch that gives each frame to one of them."""

import copy
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from sotkit.core.boxes import Floats
from sotkit.core.errors import InputError
from sotkit.core.frames import Frame
from sotkit.core.masks import Mask
from sotkit.features import networks
from sotkit.features.runtime import Runner
from sotkit.methods.base import NetworkTracker
from sotkit.methods.dtnet.ensemble import Ensemble
from sotkit.methods.dtnet.history import LOOK
from sotkit.methods.dtnet.network import DecisionModule
from sotkit.methods.dtnet.settings import DTNetSettings
from sotkit.methods.dtnet.switch import Switch
from sotkit.tracking.confidence import Confidence
from sotkit.tracking.expert import Correction, Estimate, Query, start_expert
from sotkit.tracking.refinement import Refinement


class DTNet(Ensemble, NetworkTracker):
    settings_class = DTNetSettings
    settings: DTNetSettings

    def __init__(self, settings: DTNetSettings) -> None:
        self.experts = settings.create_experts()
        if not settings.refiner_weights and any(expert.looks_closely for expert in self.experts):
            raise InputError("this DTNet has the refiner among its experts, so it needs refine=true")
        self.gives_masks = any(expert.gives_masks for expert in self.experts)
        super().__init__(settings)

    @property
    def option(self) -> int:
        """The index of the expert that answered the last frame."""
        return self.switch.option

    def load_networks(self) -> None:
        super().load_networks()
        self.head = self._load_decision_module()
        self._pool_look = Runner(LOOK, self.backend.light)

    def start(self, frame: Frame, box: Floats, rng: np.random.Generator) -> None:
        self._start(frame, box, None, rng)

    def start_masked(self, frame: Frame, box: Floats, mask: Mask | None, rng: np.random.Generator) -> Mask:
        mask = self._start(frame, box, mask, rng)
        assert mask is not None
        return mask

    def attach(self, refinement: Refinement) -> None:
        for expert in self.experts:
            expert.attach(refinement)

    def make_controller(self) -> Switch:
        return self.switch

    def locate(self, frame: Frame, box: Floats) -> Estimate:
        """Only for a DTNet that is an expert of another. On its own, the loop asks the experts that `switch` picks."""
        first = Query(self.switch.expert, box).run(frame)
        estimates = [first, *(Query(expert, box).run(frame) for expert in self.switch.second_opinions(first))]
        return replace(estimates[-1], evidence=(box, estimates))

    def accept(self, frame: Frame, estimate: Estimate) -> None:
        """Likewise. The switch takes note of the frame, and picks the expert for the next."""
        settled = self.switch.settle(frame, *estimate.evidence)
        self.switch.teach(frame, replace(estimate, evidence=settled.evidence))
        self.switch.choose(Confidence())

    def resume(self, frame: Frame, box: Floats) -> None:
        self.switch.resume(frame, box)
        for expert in self.experts:
            expert.resume(frame, box.copy())

    def believe(self, frame: Frame, given: Correction) -> Mask | None:
        found = [expert.believe(frame, given) for expert in self.experts]
        return next((mask for mask in found if mask is not None), None)

    def look_of(self, frame: Frame, searched: Floats, box: Floats) -> Floats | None:
        """The features within a box, taken from the region about `searched`."""
        if not self.settings.sees_features:
            return None
        view = self.features.view(frame, searched)
        return self._pool_look(view.features.fine, view.tensor(box))[0].cpu().numpy()

    def status(self) -> str:
        option, name = self.option, Path(self.settings.experts[self.option]).name
        return f"{name}  Q {self.switch.values[option]:+.3f}  termination {self.switch.terminations[option]:.2f}"

    def _start(self, frame: Frame, box: Floats, mask: Mask | None, rng: np.random.Generator) -> Mask | None:
        for expert in self.experts:  # each gets the generator that it would have on its own
            if (first_mask := start_expert(expert, frame, box, mask, copy.deepcopy(rng))) is not None:
                mask = first_mask
        self.switch = self._make_switch(frame, box, rng)
        return mask

    def _make_switch(self, frame: Frame, box: Floats, rng: np.random.Generator) -> Switch:
        return Switch(self, frame, box, rng)

    def _load_decision_module(self) -> Runner[DecisionModule]:
        # Its state comes from the host and is tiny, and its values lie too close for a low precision.
        backend = replace(self.backend.light, device=torch.device("cpu"))
        path, backbone = self.settings.weights, self.settings.backbone
        network = networks.shared(DecisionModule, path, backend.device, backbone, len(self.experts))
        network.check_lineup(self.experts, path)
        return Runner(network, backend)
