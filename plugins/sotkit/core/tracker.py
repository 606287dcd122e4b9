"""The tracker that users drive."""

import copy
import os
import time
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, ClassVar, Self

import numpy as np

from sotkit.core import boxes, masks
from sotkit.core.boxes import Floats
from sotkit.core.building import BUILDING
from sotkit.core.errors import InputError, WeightsError
from sotkit.core.feed import Feed
from sotkit.core.files import sha256
from sotkit.core.footage import read_frames
from sotkit.core.frames import Frame, ImageLike
from sotkit.core.masks import Mask
from sotkit.core.settings import HARDWARE_SETTINGS, Settings
from sotkit.tracking import loop
from sotkit.tracking.controller import Controller
from sotkit.tracking.expert import Expert
from sotkit.tracking.pursuit import Pursuit
from sotkit.tracking.refinement import Refinement
from sotkit.tracking.relocating import RelocatingPursuit
from sotkit.tracking.settings import PursuitSettings
from sotkit.tracking.shared import SharedAttributes


class Tracker(Expert):
    """Follows one target: call `init` once, then `update` on each later frame.

    A method subclasses it, and implements the hooks of `Expert`. This class checks the input, and runs that expert
    through `tracking.loop`.
    """

    settings_class: ClassVar[type[Settings]] = Settings
    is_deterministic = True  # `init` reseeds, so got10k need not repeat a run

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.label = self.name  # for tables and pictures: it stays the same when the code changes
        # Two underscores keep these from clashing with the attributes of users' trackers.
        self.__target: loop.Target | None = None
        self.__shared = SharedAttributes()
        self.__has_own_masks, self.gives_masks = self.gives_masks, self.gives_masks or settings.masks
        self.__attach_networks()
        if self.__shared.values:
            self.__warm_up()
        self.score, self.lost = 0.0, False
        self.mask: Mask | None = None

    def init(self, image: ImageLike, box: Any) -> None:
        """Forget the last target and start on the one at `box`: x, y, w, h, or a mask of the frame's size."""
        self.__target, frame = None, Frame(image)
        self.init_within(Feed(frame.size), frame, box)

    def update(self, image: ImageLike) -> Floats:
        """The target's box in the next frame. Also sets `score`, `lost` and `mask`."""
        self.__started("update")
        return Tracker.update_together([self], self.__feed.take(Frame(image)))[0]

    def correct(self, image: ImageLike, box: Any) -> None:
        """Move the target to a box or mask on this frame, and learn from it. What was learned before is kept."""
        target = self.__started("correct")
        frame, box, mask = _take_target(self.__feed, Frame(image), box)
        with self.running():
            mask = loop.correct(frame, target, box, mask)
        self.score, self.lost = 1.0, False
        self.mask = None if mask is None else self.__feed.mask_out(mask)

    def track(
        self, img_files: Iterable[ImageLike] | str | os.PathLike[str], box: Any, visualize: bool = False
    ) -> tuple[Floats, Floats]:
        """Run a whole sequence as got10k does: a box and a time per frame, with decoding left out of the time.

        The sequence is its images, or the path of a video or of a folder of frames.
        """
        results: list[Floats] = []
        seconds = []
        for file in read_frames(img_files) if isinstance(img_files, str | os.PathLike) else img_files:
            frame = Frame(file)
            started = time.perf_counter()
            if results:
                results.append(self.update(frame))
            else:
                self.init(frame, box)
                mask = masks.parse_mask(box, frame.size)
                results.append(boxes.parse_box(box, frame.size) if mask is None else masks.enclosing_box(mask))
            seconds.append(time.perf_counter() - started)
            if visualize:
                _show(frame, results[-1])
        return np.array(results).reshape(-1, 4), np.array(seconds)

    def status(self) -> str:
        """A few words on how the last answer came about, for annotated videos."""
        return ""

    def fingerprint(self) -> dict[str, Any]:
        """All that decides the boxes: the settings, with files as their SHA-256."""
        values = self.settings.model_dump(exclude=set(HARDWARE_SETTINGS))
        return values | {key: sha256(path) for key, path in self.settings.files().items()}

    # What a method may override, besides the hooks of `Expert`.

    def load_networks(self) -> None:
        """Set the attributes that no target changes. Copies share them, and unpickling calls this again."""

    def running(self) -> AbstractContextManager[object]:
        """Wraps each `init`, `update` and `correct`, for instance to limit threads."""
        return nullcontext()

    def make_pursuit(self, frame: Frame, box: Floats) -> Pursuit:
        """Where the loop looks and what it believes. As an expert of DTNet, a tracker needs none of its own."""
        settings = self.settings
        return RelocatingPursuit(frame, box, settings) if isinstance(settings, PursuitSettings) else Pursuit(frame, box)

    def make_controller(self) -> Controller:
        """Which expert the loop asks. It is called after `start`, and likewise not for an expert of DTNet."""
        return Controller(self)

    # What groups and dtnet-max build on.

    def sibling(self) -> Self:
        """A tracker like this one, for another target. It loads no networks."""
        twin = copy.copy(self) if self.__shared.values else type(self)(self.settings)
        twin.name, twin.label, twin.__target = self.name, self.label, None
        return twin

    def init_within(self, feed: Feed, frame: Frame, target: Any) -> None:
        """`init`, on the latest frame of a `feed` that other trackers may share."""
        frame, box, mask = _take_target(feed, frame, target)
        with self.running():
            self.__target, mask = self.__start_target(frame, box, mask)
        self.__feed, self.score, self.lost = feed, 1.0, False
        self.mask = None if mask is None else feed.mask_out(mask)

    def search_from(self, frame: Frame, box: Floats) -> None:
        """Look about this box in the next frame. Unlike `correct`, it learns nothing, so the box may be wrong."""
        with self.running():
            loop.move(frame, self.__started("search_from"), box)

    @staticmethod
    def update_together(trackers: Sequence["Tracker"], frame: Frame) -> Floats:
        """`update` for trackers of one kind, on a frame that their `Feed` has taken. It gives a row for each."""
        with trackers[0].running():
            answers = loop.step(frame, [tracker.__started("update") for tracker in trackers])
        for tracker, answer in zip(trackers, answers, strict=True):
            tracker.score, tracker.lost = answer.score, answer.lost
            if tracker.mask is not None and answer.mask is not None:
                tracker.mask = tracker.__feed.mask_out(answer.mask)
        return trackers[0].__feed.answer(np.array([answer.box for answer in answers]))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in self.__shared.values}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__attach_networks()

    def __start_target(self, frame: Frame, box: Floats, given: Mask | None) -> tuple[loop.Target, Mask | None]:
        """The target, and its first mask if masks are given."""
        rng, mask, refinement = np.random.default_rng(self.settings.seed), None, None
        if self.__has_own_masks:
            mask = given = self.start_masked(frame, box.copy(), given, rng)
        else:
            self.start(frame, box.copy(), rng)
        if self.__shared.refiner:
            refinement = Refinement(self.__shared, frame, box, given, self.settings.masks)
            self.attach(refinement)
            if self.settings.masks:
                mask = refinement.mask_at(frame, box) if given is None else given
        shape = None if mask is None else masks.Shape(mask, box)
        return loop.Target(self, self.make_controller(), self.make_pursuit(frame, box), refinement, shape), mask

    def __attach_networks(self) -> None:
        shared = self.__shared
        if (path := self.settings.refiner_weights) and not shared.refiner:
            from sotkit.features.close_look import SharedRefiner  # trackers without a network need no PyTorch

            with BUILDING:
                shared.refiner = SharedRefiner(path, self.settings)
        if not shared.values:
            before = set(vars(self))
            with BUILDING:
                self.load_networks()
            if shared.pickled_fingerprint and shared.pickled_fingerprint != self.fingerprint():
                raise WeightsError(f"the weights of {self.label} have changed since it was pickled")
            shared.values = {name: value for name, value in vars(self).items() if name not in before}
            shared.fingerprint = self.fingerprint
        vars(self).update(shared.values)

    def __warm_up(self) -> None:
        """Compile the networks now, so that harnesses do not time it."""
        self.track([255 * np.eye(64, dtype=np.uint8)] * 2, (24, 24, 16, 16))
        self.__target = None

    def __started(self, call: str) -> loop.Target:
        if self.__target is None:
            raise InputError(f"{call} was called before a successful init")
        return self.__target


def _take_target(feed: Feed, frame: Frame, target: Any) -> tuple[Frame, Floats, Mask | None]:
    """A frame, and the box or mask that the user gave for it, as the loop takes them."""
    mask = masks.parse_mask(target, frame.size)
    box = boxes.parse_box(target, frame.size) if mask is None else masks.enclosing_box(mask)
    box = boxes.confine(boxes.cut_oversize(box, frame.size), frame.size)
    return feed.take(frame, box), feed.box_in(box), None if mask is None else feed.mask_in(mask)


def _show(frame: Frame, box: Floats) -> None:
    import cv2

    picture = cv2.cvtColor(frame.pixels(), cv2.COLOR_RGB2BGR)
    cv2.imshow("sotkit", cv2.rectangle(picture, np.rint(box).astype(int).tolist(), (0, 255, 0), 2))
    cv2.waitKey(1)
