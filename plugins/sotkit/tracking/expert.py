"""What a method supplies to the loop: it starts on a target, locates it, and learns."""

import math
import reprlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from sotkit.core import boxes
from sotkit.core.boxes import Floats, Size
from sotkit.core.errors import InputError
from sotkit.core.frames import Frame
from sotkit.core.masks import Mask
from sotkit.core.settings import Settings

if TYPE_CHECKING:
    from sotkit.tracking.refinement import Refinement


@dataclass(frozen=True)
class Estimate:
    """Where a target is thought to be in one frame."""

    box: Floats  # x, y, w, h; any four numbers are taken
    score: float = 1.0  # confidence in 0..1
    lost: bool = False
    rival: float = 0.0  # the score of the best other place, as a share of this one
    evidence: Any = None  # whatever the expert wants back in `accept`
    others: Sequence["Estimate"] = ()  # other places that may hold the target
    provisional: bool = False  # good enough for an answer, but not to learn from
    mask: Mask | None = None

    def __post_init__(self) -> None:
        if (box := four_numbers(self.box)) is None:
            raise ValueError(f"an Estimate takes four numbers x, y, w, h, not {reprlib.repr(self.box)}")
        object.__setattr__(self, "box", box)
        if not isinstance(self.score, float):
            object.__setattr__(self, "score", float(np.reshape(_plain(self.score), ())))


def four_numbers(value: Any) -> Floats | None:
    """Of a sequence, an array or a tensor, whose items may be arrays or tensors too. None for anything else."""
    if isinstance(value, np.ndarray) and value.shape == (4,) and value.dtype == np.float64:
        return value
    if not isinstance(items := _plain(value), Sequence):
        return None
    try:
        numbers = np.concatenate([np.ravel(_plain(item)) for item in items])
    except (TypeError, ValueError):
        return None
    return numbers.astype(np.float64) if numbers.size == 4 and numbers.dtype.kind in "iuf" else None


def _plain(value: Any) -> Any:
    """NumPy refuses a tensor that is on a GPU or has a gradient."""
    return value.tolist() if hasattr(value, "tolist") else value


class Correction(NamedTuple):
    """The target as a detector or a person saw it."""

    box: Floats
    mask: Mask | None
    share: float  # that it gets of all that is known of the target; the rest is kept, in case the box is a little off


class Expert(ABC):
    """Knows what one target looks like. Where to look, and whether to believe the result, is the loop's business."""

    can_relocate = False  # whether it is worth asking about other places when the target is lost
    gives_masks = False  # whether it starts by `start_masked`, and its estimates have masks
    looks_closely = False  # whether its estimates are the refiner's, with the `CloseLook` as their evidence

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.name = type(self).__name__.lower()  # `create` adds a digest of the weights, settings and code

    @abstractmethod
    def start(self, frame: Frame, box: Floats, rng: np.random.Generator) -> None:
        """Replace all state of the target. All later randomness comes from `rng`."""

    def start_masked(self, frame: Frame, box: Floats, mask: Mask | None, rng: np.random.Generator) -> Mask:
        """`start`, for an expert that `gives_masks`. It gets the user's mask, if any, and returns the first mask."""
        raise NotImplementedError

    def attach(self, refinement: "Refinement") -> None:  # noqa: B027
        """With `refine`, it gets the target's state in the refiner after `start`."""

    @abstractmethod
    def locate(self, frame: Frame, box: Floats) -> Estimate:
        """Look for the target about `box`, which another expert may have found. Learn nothing."""

    def locate_again(self, frame: Frame, box: Floats, attempt: int) -> Estimate:
        """`locate` after so many frames without the target, for an expert that then searches in another way."""
        return self.locate(frame, box)

    def prepare(self, frame: Frame, queries: Sequence["Query"]) -> None:  # noqa: B027
        """Do in one batch what `locate` is about to need for several targets, whose experts are all like this one."""

    def accept(self, frame: Frame, estimate: Estimate) -> None:  # noqa: B027
        """Learn from an estimate that became the answer. It is not called while the target is lost."""

    def observe(self, frame: Frame, box: Floats) -> None:  # noqa: B027
        """As an idle expert: a costlier one has seen the target at `box`."""

    def resume(self, frame: Frame, box: Floats) -> None:  # noqa: B027
        """The target was put at `box`: drop whatever was assumed of its place and motion."""

    def believe(self, frame: Frame, given: Correction) -> Mask | None:
        """Learn from a correction, for good, as from the first frame. Returns a mask for it, if the expert has one."""
        self.observe(frame, given.box.copy())
        return None


def start_expert(expert: Expert, frame: Frame, box: Floats, mask: Mask | None, rng: np.random.Generator) -> Mask | None:
    """Start an expert in the way that it takes. Returns its first mask, if it gives masks."""
    if expert.gives_masks:
        return expert.start_masked(frame, box.copy(), mask, rng)
    expert.start(frame, box.copy(), rng)
    return None


class Query(NamedTuple):
    """An expert, and the box about which it is to look."""

    expert: Expert
    box: Floats
    attempt: int = 0  # see `Expert.locate_again`

    def run(self, frame: Frame) -> Estimate:
        """The expert's estimate, made safe: it is finite, inside the frame and no larger than it."""
        expert, box = self.expert, self.box.copy()
        estimate = expert.locate_again(frame, box, self.attempt) if self.attempt else expert.locate(frame, box)
        if not isinstance(estimate, Estimate):
            raise InputError(f"{type(expert).__name__}.locate returned {reprlib.repr(estimate)}, not a sotkit.Estimate")
        return _made_safe(estimate, self.box, frame.size)


def _made_safe(estimate: Estimate, searched: Floats, frame_size: Size) -> Estimate:
    if not all(map(math.isfinite, (*estimate.box, estimate.score))):
        return Estimate(searched, 0.0, lost=True)
    return replace(
        estimate,
        box=boxes.confine(estimate.box, frame_size),
        score=min(max(float(estimate.score), 0.0), 1.0),
        others=[_made_safe(other, searched, frame_size) for other in estimate.others],
    )
