"""A template that mixes the target's first look with its recent ones."""

import torch
from torch import Tensor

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
        self._recent, self.current = self._renewed(layers, view, box, self._recent, self._shares)

    def believe(self, layers: Runner[FCTHead], view: View, box: Floats, share: float) -> None:
        """Give this look a share of the first template, and of the recent one."""
        shares = self._shares.clone()
        shares[0] = share
        self._first, _ = self._renewed(layers, view, box, self._first, shares)
        self._recent, self.current = self._renewed(layers, view, box, self._recent, shares)

    def _renewed(
        self, layers: Runner[FCTHead], view: View, box: Floats, known: Template, shares: Tensor
    ) -> tuple[Template, Template]:
        """`known` with this look mixed in, and that mixed with the first."""
        parts = layers.method("renew")(*view.features, view.tensor(box), shares, *known, *self._first)
        return Template(*parts[:3]), Template(*parts[3:])
