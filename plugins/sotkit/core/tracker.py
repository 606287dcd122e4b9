"""The contract that every tracker keeps."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np
from pydantic import BaseModel, Field

from sotkit.core import boxes, masks
from sotkit.core.boxes import Floats, Size
from sotkit.core.errors import InputError
from sotkit.core.files import sha256
from sotkit.core.frames import Frame, ImageLike
from sotkit.core.masks import Mask

HARDWARE_SETTINGS = frozenset({"device", "threads"})


class Settings(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    device: str = Field("auto", pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$")
    threads: int = Field(1, ge=1, le=1024)
    seed: int = Field(0, ge=0)
    refiner: Path | None = None  # other weights for the refiner than the shipped ones


@dataclass(frozen=True)
class Estimate:
    """A tracker's answer for one frame."""

    box: Floats
    score: float  # confidence in 0..1
    lost: bool = False
    rival: float = 0.0  # the score of the best other place, as a share of this one
    evidence: Any = None  # whatever the tracker wants back in `accept`
    others: Sequence["Estimate"] = ()  # other places that may hold the target
    provisional: bool = False  # good enough for an answer, but not to learn from
    mask: Mask | None = None


class Search(NamedTuple):
    """A call of `locate` that is about to be made."""

    tracker: "Tracker"
    box: Floats


class Tracker(ABC):
    """Follows one target: call `init` once, then `update` on each later frame.

    A method implements `start` and `locate`, and `accept` if it learns while tracking.
    The base class checks the input, enforces the call order and keeps boxes finite and bounded.
    """

    settings_class: ClassVar[type[Settings]] = Settings
    can_relocate = False  # whether it searches beyond the last place when in doubt
    gives_masks = False  # whether `mask` is set beside each box
    is_deterministic = True  # `init` reseeds, so got10k need not repeat a run

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.name = type(self).__name__.lower()  # `create` adds a digest of the weights, settings and code
        self.label = self.name  # for tables and pictures: it stays the same when the code changes
        self.score = 0.0
        self.lost = False
        self.mask: Mask | None = None
        self._frame_size: Size | None = None

    def init(self, image: ImageLike, box: Any) -> None:
        """Forget the last target and start on the one at `box`: x, y, w, h, or a mask of the frame's size."""
        self._frame_size = None
        frame = Frame(image)
        mask = masks.parse_mask(box, frame.size)
        self._box = _given_box(box if mask is None else masks.enclosing_box(mask), frame.size)
        rng = np.random.default_rng(self.settings.seed)
        with self.running():
            if self.gives_masks:
                self.mask = self.start_masked(frame, self._box.copy(), mask, rng)
            else:
                self.start(frame, self._box.copy(), rng)
        self._frame_size, self.score, self.lost = frame.size, 1.0, False

    def update(self, image: ImageLike) -> Floats:
        """The target's box in the next frame. Also sets `score` and `lost`."""
        frame = self.later_frame(image, "update")
        with self.running():
            return self.advance(frame)

    def advance(self, frame: Frame) -> Floats:
        """`update` on a checked frame, within `running`."""
        estimate = self.follow(frame, self._box)
        if not (estimate.lost or estimate.provisional):
            self.accept(frame, estimate)
        self._box, self.score, self.lost = estimate.box, estimate.score, estimate.lost
        if self.gives_masks:
            self.mask = masks.empty(frame.size) if estimate.lost or estimate.mask is None else estimate.mask
        return self._box.copy()

    def correct(self, image: ImageLike, box: Any) -> None:
        """Move the target to `box` on this frame, as a detector or a person saw it. What was learned is kept."""
        frame = self.later_frame(image, "correct")
        self._box = _given_box(box, frame.size)
        with self.running():
            self.resume(frame, self._box.copy())
        self.score, self.lost = 1.0, False

    def track(self, img_files: Iterable[ImageLike], box: Any, visualize: bool = False) -> tuple[Floats, Floats]:
        """Run a whole sequence as got10k does: a box and a time per frame, with decoding left out of the time."""
        results: list[Floats] = []
        seconds = []
        for file in img_files:
            frame = Frame(file)
            started = time.perf_counter()
            if results:
                results.append(self.update(frame))
            else:
                self.init(frame, box)
                is_mask = masks.parse_mask(box, frame.size) is not None
                results.append(self._box.copy() if is_mask else boxes.parse_box(box, frame.size))
            seconds.append(time.perf_counter() - started)
            if visualize:
                _show(frame, results[-1])
        return np.array(results).reshape(-1, 4), np.array(seconds)

    def follow(self, frame: Frame, box: Floats) -> Estimate:
        """The answer for a frame when the tracker runs on its own, not as an expert. `box` is its last answer."""
        return self.propose(frame, box)

    def propose(self, frame: Frame, box: Floats) -> Estimate:
        """`locate`, made safe: the result is finite, inside the frame and no larger than it."""
        return _made_safe(self.locate(frame, box.copy()), box, frame.size)

    @abstractmethod
    def start(self, frame: Frame, box: Floats, rng: np.random.Generator) -> None:
        """Replace all state of the target. All later randomness comes from `rng`."""

    def start_masked(self, frame: Frame, box: Floats, mask: Mask | None, rng: np.random.Generator) -> Mask:
        """`start`, for a tracker that `gives_masks`. It gets the user's mask, if any, and returns the first mask."""
        raise NotImplementedError

    @abstractmethod
    def locate(self, frame: Frame, box: Floats) -> Estimate:
        """Look for the target about `box`, its last place, which another tracker may have found. Learn nothing."""

    def accept(self, frame: Frame, estimate: Estimate) -> None:  # noqa: B027
        """Learn from an estimate that became the answer. It is not called while the target is lost."""

    def observe(self, frame: Frame, box: Floats) -> None:  # noqa: B027
        """As an idle expert: a costlier one has seen the target at `box`."""

    def first_search(self, frame: Frame) -> Search:
        """What the update on this frame will begin with."""
        return Search(self, self._box)

    def prepare(self, frame: Frame, searches: Sequence[Search]) -> None:  # noqa: B027
        """Do in one batch what trackers with these same settings are about to need, and leave it in `frame.cache`."""

    def resume(self, frame: Frame, box: Floats) -> None:  # noqa: B027
        """The target was put at `box`: drop whatever was assumed of its place and motion."""

    def status(self) -> str:
        """A few words on how the last answer came about, for annotated videos."""
        return ""

    def running(self) -> AbstractContextManager[object]:
        """Wraps each `init` and `update`, for instance to limit threads."""
        return nullcontext()

    def fingerprint(self) -> dict[str, Any]:
        """All that decides the boxes: the settings, with files as their SHA-256."""
        values = self.settings.model_dump(exclude=set(HARDWARE_SETTINGS))
        return {key: sha256(value) if isinstance(value, Path) else value for key, value in values.items()}

    def later_frame(self, image: ImageLike, call: str) -> Frame:
        if self._frame_size is None:
            raise InputError(f"{call} was called before a successful init")
        frame = Frame(image)
        if frame.size != self._frame_size:
            raise InputError("the frame size changed from {}x{} to {}x{}".format(*self._frame_size, *frame.size))
        return frame


def _given_box(box: Any, frame_size: Size) -> Floats:
    return boxes.confine(boxes.cut_oversize(boxes.parse_box(box, frame_size), frame_size), frame_size)


def _made_safe(estimate: Estimate, last_box: Floats, frame_size: Size) -> Estimate:
    if not all(map(math.isfinite, (*estimate.box, estimate.score))):
        return Estimate(last_box, 0.0, lost=True)
    return replace(
        estimate,
        box=boxes.confine(estimate.box, frame_size),
        score=min(max(float(estimate.score), 0.0), 1.0),
        others=[_made_safe(other, last_box, frame_size) for other in estimate.others],
    )


def _show(frame: Frame, box: Floats) -> None:
    import cv2

    picture = cv2.cvtColor(frame.pixels(), cv2.COLOR_RGB2BGR)
    cv2.imshow("sotkit", cv2.rectangle(picture, np.rint(box).astype(int).tolist(), (0, 255, 0), 2))
    cv2.waitKey(1)
