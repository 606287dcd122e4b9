"""A template that mixes the target's first look with its recent ones."""

import torch

from sotkit.core.boxes import Floats
from sotkit.features.extractor import View
from sotkit.features.matcher import Template
from sotkit.features.runtime import Runner
from sotkit.methods.fct.network import FCTHead


class RunningTemplate:
    current: Template

    def __init__(self, layers: Runner[FCTHead], view: View, box: Floats, rate: float, first_share: float) -> None:
        self._first = self._recent = Template.empty(layers.backend.device)
        self._shares = torch.tensor([1.0, 0.0], device=layers.backend.device)
        self.learn(layers, view, box)
        self._first, self._shares = self._recent, self._shares.new_tensor([rate, first_share])

    def learn(self, layers: Runner[FCTHead], view: View, box: Floats) -> None:
        parts = layers.method("renew")(*view.features, view.tensor(box), self._shares, *self._recent, *self._first)
        self._recent, self.current = Template(*parts[:3]), Template(*parts[3:])
