"""CFNet: SiamFC, with the correlation filter of a running template."""

import numpy as np
from pydantic import Field

from sotkit.core.boxes import Floats
from sotkit.core.frames import Frame
from sotkit.features.runtime import Runner
from sotkit.methods.base import Evidence
from sotkit.methods.cfnet.network import CFNetHead
from sotkit.methods.siamfc.tracker import SiamFC, SiamFCSettings
from sotkit.tracking.expert import Correction, Estimate


class CFNetSettings(SiamFCSettings, frozen=True):
    template_rate: float = Field(0.01, ge=0, le=1)
    lost_below: float = Field(0.2, ge=0, le=1)
    update_above: float = Field(0.3, ge=0, le=1)


class CFNet(SiamFC):
    settings_class = CFNetSettings
    head_class = CFNetHead
    settings: CFNetSettings
    head: Runner[CFNetHead]  # type: ignore[assignment]

    def start(self, frame: Frame, box: Floats, rng: np.random.Generator) -> None:
        view = self.features.view(frame, box)
        self._appearance = self.head.network.appearance(self.head(*view.features)[0], view.tensor(box))
        self._template = self.head.network.solve(self._appearance)

    def accept(self, frame: Frame, estimate: Estimate) -> None:
        if estimate.score >= self.settings.update_above:
            self._learn(estimate.evidence, estimate.box, self.settings.template_rate)

    def believe(self, frame: Frame, given: Correction) -> None:
        view = self.features.view(frame, given.box)
        self._learn(Evidence(view, self.head(*view.features)[0]), given.box, given.share)

    def _learn(self, evidence: Evidence, box: Floats, share: float) -> None:
        seen = self.head.network.appearance(evidence.embedding, evidence.view.tensor(box))
        self._appearance = self._appearance.lerp(seen, share)
        self._template = self.head.network.solve(self._appearance)
