"""Trackers that learn online on FCT's embedding, and so can learn from each other's frames."""

import zlib
from dataclasses import replace
from functools import cached_property
from typing import ClassVar

from sotkit.core.frames import Frame
from sotkit.core.tracker import Estimate, Tracker
from sotkit.methods.fct.network import FCTHead
from sotkit.methods.search.settings import SearchSettings
from sotkit.methods.search.tracker import PursuingTracker


class EmbeddingLearner(PursuingTracker):
    settings: SearchSettings
    watched_score: ClassVar[float] = 1.0  # what another's trusted answer counts as, on this tracker's own scale

    def watch(self, frame: Frame, estimate: Estimate, source: Tracker) -> None:
        if not (isinstance(source, EmbeddingLearner) and source.embedding_kind == self.embedding_kind):
            return
        if estimate.score >= source.settings.update_above:
            self.accept(frame, replace(estimate, score=self.watched_score))

    @cached_property
    def embedding_kind(self) -> tuple[int, int, float]:
        """Equal for trackers whose `Evidence` is the same."""
        layers = next(module for module in self.head.network.modules() if isinstance(module, FCTHead))
        values = b"".join(tensor.cpu().numpy().tobytes() for tensor in layers.shared_classifier.state_dict().values())
        return zlib.crc32(values), self.settings.crop_size, self.settings.context
