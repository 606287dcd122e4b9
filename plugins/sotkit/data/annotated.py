"""A sequence with its annotations, and the handle by which it is listed before it is read."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sotkit.core.boxes import Floats
from sotkit.core.errors import InputError


@dataclass(frozen=True)
class AnnotatedSequence:
    name: str
    frames: list[Path]  # empty for a video
    boxes: Floats  # NaN or empty where the target is absent; only the first, where a test set withholds the rest
    source: Path = Path()  # the annotation file
    attributes: Mapping[str, bool | NDArray[np.bool_]] = field(default_factory=dict)  # of all frames, or of each
    video: Path | None = None

    @property
    def length(self) -> int:
        return len(self.frames) or len(self.boxes)

    def check(self, may_withhold: bool = False) -> None:
        if not len(self.boxes):
            raise InputError(f"{self.source} holds no boxes")
        if not self.video and len(self.boxes) != len(self.frames):
            withheld = len(self.boxes) == 1 and bool(self.frames)
            if not (withheld and may_withhold):
                hint = "; a test set that withholds the rest is for `sotkit submit`" * withheld
                raise InputError(f"{self.source} has {len(self.boxes)} boxes for {len(self.frames)} frames{hint}")


@dataclass(frozen=True)
class Listed:
    """A sequence that is not read yet, so that a fault in it stays its own."""

    name: str
    layout: str
    read: Callable[[], AnnotatedSequence]
    subset: str = ""
