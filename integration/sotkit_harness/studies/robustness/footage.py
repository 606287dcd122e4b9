"""The frames that the benchmark runs on."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from sotkit.core.frames import Pixels
from sotkit.data.corruptions import Corruption, frame_label
from sotkit.data.sequences import AnnotatedSequence
from sotkit_harness.copying.inventory import frame_names
from sotkit_harness.evaluation.datasets import Benchmark, list_benchmark, raise_failures, select_sequences
from sotkit_harness.media.decoding import pictures

QUICK_SEQUENCES, QUICK_FRAMES, QUICK_SIDE = 4, 50, 640


@dataclass(frozen=True)
class Footage:
    sequence: AnnotatedSequence  # cut to `limit` frames, with its boxes scaled
    limit: int | None = None
    scale: float = 1

    @property
    def name(self) -> str:
        return self.sequence.name

    @property
    def part(self) -> str:
        """Keeps the results of a short run from replacing those of a long one."""
        return (f"first-{self.limit}" if self.limit else "whole") + ("-scaled" if self.scale < 1 else "")

    def pictures(self) -> Iterator[Pixels]:
        for pixels in islice(pictures(self.sequence), self.limit):
            if self.scale < 1:
                size = [max(round(side * self.scale), 1) for side in pixels.shape[1::-1]]
                pixels = np.asarray(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA), np.uint8)
            yield pixels

    def corrupted(self, clean: Iterable[Pixels], corruption: Corruption | None) -> Iterator[Pixels]:
        for pixels, name in zip(clean, frame_names(self.sequence), strict=True):
            yield corruption(pixels, frame_label(name)) if corruption else pixels


def choose_footage(root: Path, names: Sequence[str], frames: int | None, quick: bool) -> list[Footage]:
    """`quick` limits the frames' size, and the number of sequences and frames where these are not given."""
    listed = select_sequences(list_benchmark(root, videos=True), names, root)
    if quick and not names and len(listed) > QUICK_SEQUENCES:
        listed = [listed[part * len(listed) // QUICK_SEQUENCES] for part in range(QUICK_SEQUENCES)]
    raise_failures((benchmark := Benchmark.read(listed)).failed)
    limit, chosen = frames or (QUICK_FRAMES if quick else None), []
    for sequence in benchmark.sequences:
        scale = min(QUICK_SIDE / max(next(pictures(sequence)).shape), 1) if quick else 1
        cut = replace(sequence, frames=sequence.frames[:limit], boxes=sequence.boxes[:limit] * scale, attributes={})
        chosen.append(Footage(cut, limit, scale))
    return chosen
