"""The frames that the benchmark runs on."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from sotkit.core.code import digest
from sotkit.core.frames import Pixels
from sotkit.data.corruptions import Corruption, frame_label
from sotkit.data.sequences import AnnotatedSequence
from sotkit_harness.copying.inventory import frame_names
from sotkit_harness.evaluation.datasets import Benchmark, raise_failures
from sotkit_harness.evaluation.selection import Selection
from sotkit_harness.media.decoding import is_deep, pictures

QUICK_SEQUENCES, QUICK_FRAMES, QUICK_SIDE = 4, 50, 640


@dataclass(frozen=True)
class Footage:
    source: AnnotatedSequence
    limit: int | None = None
    scale: float = 1

    @cached_property
    def sequence(self) -> AnnotatedSequence:
        """Cut to `limit` frames, with its boxes scaled."""
        frames, boxes = self.source.frames[: self.limit], self.source.boxes[: self.limit]
        return replace(self.source, frames=frames, boxes=boxes * self.scale, attributes={})

    @cached_property
    def origin(self) -> str:
        """What decides the pictures, besides their files. Deep frames get their levels by the boxes."""
        return f"{self.scale} {digest(self.sequence.boxes.tolist())}" if is_deep(self.source) else str(self.scale)

    @property
    def name(self) -> str:
        return self.sequence.name

    @property
    def part(self) -> str:
        """Keeps the results of a short run from replacing those of a long one."""
        return (f"first-{self.limit}" if self.limit else "whole") + ("-scaled" if self.scale < 1 else "")

    def pictures(self) -> Iterator[Pixels]:
        for pixels in islice(pictures(self.source), self.limit):
            if self.scale < 1:
                size = [max(round(side * self.scale), 1) for side in pixels.shape[1::-1]]
                pixels = np.asarray(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA), np.uint8)
            yield pixels

    def corrupted(self, clean: Iterable[Pixels], corruption: Corruption | None) -> Iterator[Pixels]:
        for pixels, name in zip(clean, frame_names(self.sequence), strict=True):
            yield corruption(pixels, frame_label(name)) if corruption else pixels


def choose_footage(root: Path, selection: Selection, frames: int | None, quick: bool) -> list[Footage]:
    """`quick` limits the frames' size, and the number of sequences and frames where these are not given."""
    (listed,) = selection.listed(root)
    if quick and not selection.names and len(listed) > QUICK_SEQUENCES:
        listed = [listed[part * len(listed) // QUICK_SEQUENCES] for part in range(QUICK_SEQUENCES)]
    raise_failures((benchmark := Benchmark.read(listed)).failed)
    limit, chosen = frames or (QUICK_FRAMES if quick else None), []
    for sequence in benchmark.sequences:
        scale = min(QUICK_SIDE / max(next(pictures(sequence)).shape), 1) if quick else 1
        chosen.append(Footage(sequence, limit, scale))
    return chosen
