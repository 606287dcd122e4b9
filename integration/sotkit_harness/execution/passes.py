"""Passes over a sequence: from its first frame, or from a later one towards the farther end."""

import pickle
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sotkit.core import boxes
from sotkit.core.boxes import Floats
from sotkit.data.sequences import AnnotatedSequence
from sotkit_harness.media.decoding import decode, pictures


@dataclass(frozen=True)
class Pass:
    sequence: AnnotatedSequence
    start: int = 0  # the index of its first frame
    limit: int | None = None  # of frames

    @property
    def name(self) -> str:
        """Also the place of its results in a tracker's folder."""
        return f"starts/{self.sequence.name}/{self.start + 1}" if self.start else self.sequence.name

    @property
    def order(self) -> range:
        """The indices of its frames, as they are tracked."""
        length = self.sequence.length
        return (range(self.start, length) if 2 * self.start < length else range(self.start, -1, -1))[: self.limit]

    @property
    def truth(self) -> Floats:
        return self.sequence.boxes[self.start :: self.order.step][: self.limit]

    @property
    def files(self) -> list[Path]:
        sequence = self.sequence
        return sequence.files if sequence.video else [sequence.frames[index] for index in self.order]

    def pictures(self) -> Iterator[NDArray[Any]]:
        if not self.sequence.video:
            return (decode(file, keep_depth=True) for file in self.files)
        frames = pictures(self.sequence, keep_depth=True)
        if self.order.step > 0:
            return islice(islice(frames, self.start, None), self.limit)
        return islice(_backwards(islice(frames, self.start + 1)), self.limit)


def spread_passes(sequence: AnnotatedSequence, count: int) -> list[Pass]:
    """From evenly spaced frames among those that show the target, the first and the last of them included."""
    present = np.flatnonzero(boxes.is_present(sequence.boxes))
    chosen = np.linspace(0, len(present) - 1, min(count, len(present))).round().astype(int)
    return [Pass(sequence, int(start)) for start in present[chosen]]


def _backwards(frames: Iterable[NDArray[Any]]) -> Iterator[NDArray[Any]]:
    """A video decodes forwards only, and its frames need not fit in memory: they wait on disk, without loss."""
    with TemporaryFile() as file:
        places = [(file.tell(), file.write(zlib.compress(pickle.dumps(pixels), 1))) for pixels in frames]
        for offset, size in reversed(places):
            file.seek(offset)
            yield pickle.loads(zlib.decompress(file.read(size)))
