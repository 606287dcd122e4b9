"""SAM 2.1 as an expert: segment a region about the expected place, pick a mask, and remember it if it is sure."""

import os
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
import torch
from numpy.typing import ArrayLike
from pydantic import Field, field_validator
from torch import Tensor

from sotkit.core import boxes
from sotkit.core.boxes import Floats
from sotkit.core.files import sha256
from sotkit.core.frames import Frame, Pixels
from sotkit.core.masks import Mask
from sotkit.core.settings import Settings
from sotkit.core.tracker import Tracker
from sotkit.features.blank import is_uniform
from sotkit.features.cpu_engine import quickest_type
from sotkit.features.devices import choose_device, limited_threads, low_precision
from sotkit.features.runtime import Backend, Precision, Runner
from sotkit.methods.sam2 import hub, network
from sotkit.methods.sam2.network import Candidates, Features, Memory
from sotkit.methods.sam2.region import Map, Region
from sotkit.tracking.expert import Correction, Estimate
from sotkit.tracking.pursuit import Pursuit
from sotkit.tracking.widening import WideningPursuit

_FIRST_MARGIN = 1.2  # the first mask is cut to the given box, grown by this factor
_FIRST_QUALITY = 0.5  # its weight against the overlap with that box
_ON_PATH = 0.4  # from this overlap with the expected box on, a mask is no jump
_WIDENING = (1.0, 1.7, 2.9)  # of the region, in turn, while the target is lost
_CERTAIN = 10.0  # a logit
# A frame shows a distractor if the mask is sure, and yet fills so little of the box about all three candidates.
_SURE_SCORE, _CONTESTED_BELOW = 0.8, 0.7
_DISTRACTOR_INTERVAL = 5  # remembered frames


class SAM2Settings(Settings, frozen=True):
    model: str = Field("facebook/sam2.1-hiera-tiny", min_length=1)  # a hub name or a folder
    compiled: bool = True  # on a CPU; other devices run it eagerly
    precision: Precision = "auto"
    input_size: int = Field(448, ge=128, le=1024, multiple_of=32)  # multiples of 224 fill the attention windows
    context: float = Field(4.0, ge=2, le=32)  # the side of the region over the target's mean side
    whole_frame: bool = False  # in place of a region
    memories: int = Field(2, ge=1, le=6)  # recent frames, kept besides the first
    remembers_distractors: bool = False  # the last frame with one takes the place of the oldest recent frame
    searches_everywhere: bool = False  # whether the search for a lost target takes in the whole frame
    motion_weight: float = Field(0.4, ge=0, le=1)  # of a mask's overlap with the expected box, against its quality
    lost_below: float = Field(0.15, ge=0, le=1)
    found_above: float = Field(0.6, ge=0, le=1)  # the score that a mask away from the expected box must reach
    update_above: float = Field(0.4, ge=0, le=1)  # from this score on, a frame is remembered

    @field_validator("model", mode="before")
    @classmethod
    def _as_text(cls, value: Any) -> Any:
        is_folder = isinstance(value, os.PathLike) or (isinstance(value, str) and os.path.isdir(value))
        return str(Path(value).resolve()) if is_folder else value


class Sighting(NamedTuple):
    """What it takes to remember a frame."""

    coarse: Tensor
    cover: Tensor
    pointer: Tensor
    has_distractor: bool = False


class SAM2(Tracker):
    settings_class = SAM2Settings
    settings: SAM2Settings
    gives_masks = True
    _with_distractor: Memory | None
    _since_distractor: int

    def load_networks(self) -> None:
        settings, device = self.settings, choose_device(self.settings.device)
        self.backend = Backend(device, settings.threads, settings.compiled and device.type == "cpu", settings.precision)
        if self.backend.compiled and quickest_type() == "f16":  # nobody has checked SAM's range against it
            self.backend = self.backend.exact
        folder = hub.find(settings.model)
        self._digest = sha256(folder / hub.WEIGHTS)
        with self.running():
            steps = network.shared(folder, self._digest, settings.input_size, settings.memories, device)
            self._encoder, self._reader = Runner(steps.encoder, self.backend), Runner(steps.reader, self.backend)
            self._memoriser = Runner(steps.memoriser, self.backend)
            # Compiled in bfloat16, the decoder gives wrong masks and scores.
            self.head = Runner(steps.decoder, self.backend.exact)

    def start(self, frame: Frame, box: Floats, rng: np.random.Generator) -> None:
        self.start_masked(frame, box, None, rng)

    def start_masked(self, frame: Frame, box: Floats, mask: Mask | None, rng: np.random.Generator) -> Mask:
        self._first, mask = self._take_in(frame, box, mask)
        self._restart_from(self._first)
        return mask

    def believe(self, frame: Frame, given: Correction) -> Mask:
        """The first frame stays in memory. The recent ones may show something else, and go."""
        memory, mask = self._take_in(frame, given.box, given.mask)
        self._restart_from(memory)
        return mask

    def make_pursuit(self, frame: Frame, box: Floats) -> Pursuit:
        return WideningPursuit(frame, box)

    def locate(self, frame: Frame, box: Floats) -> Estimate:
        return self._look(frame, self._region(frame, box), box, self._memories())

    def locate_again(self, frame: Frame, box: Floats, attempt: int) -> Estimate:
        # The last memories may be what led it astray, so every other search does without them.
        recent = [self._given] * len(self._recent) if attempt % 2 else self._memories()
        regions = [self._region(frame, box, widening) for widening in _WIDENING]
        if self.settings.searches_everywhere:  # an odd number of regions gives each of them both kinds of memory
            # A close look at whatever shows in the whole frame would be no proof: SAM accepts what lies in the middle.
            regions += [Region.whole(frame.size), regions[0]]
        return self._look(frame, regions[attempt % len(regions)], box, recent)

    def accept(self, frame: Frame, estimate: Estimate) -> None:
        if estimate.score >= self.settings.update_above:
            self._recent.appendleft(self._memorise(estimate.evidence))
            self._since_distractor += 1
            if estimate.evidence.has_distractor and self._since_distractor >= _DISTRACTOR_INTERVAL:
                self._with_distractor, self._since_distractor = self._recent[0], 0

    @contextmanager
    def running(self) -> Iterator[None]:
        with limited_threads(self.settings.threads), torch.no_grad():
            yield

    def fingerprint(self) -> dict[str, Any]:
        return super().fingerprint() | {"model": self._digest}

    def _take_in(self, frame: Frame, box: Floats, mask: Mask | None) -> tuple[Memory, Mask]:
        """The memory of a target that the user has given, and its mask."""
        size, region = self.settings.input_size, self._region(frame, box)
        features = self._encode(region.pixels(frame, size))
        logits, pointer = self._segment_box(features, region, box)
        cover = self._tensor(logits > 0 if mask is None else region.cut(mask, size))
        return self._memorise(Sighting(features.coarse, cover, pointer)), region.paste(logits) if mask is None else mask

    def _restart_from(self, given: Memory) -> None:
        """It stands in for memories yet to come, which keeps all shapes fixed."""
        self._given, self._recent = given, deque([given] * self.settings.memories, self.settings.memories)
        self._with_distractor, self._since_distractor = None, 0

    def _memories(self) -> list[Memory]:
        """Those besides the first, the latest first."""
        if self.settings.remembers_distractors and self._with_distractor:
            return [*list(self._recent)[:-1], self._with_distractor]
        return list(self._recent)

    def _look(self, frame: Frame, region: Region, expected: Floats, recent: Sequence[Memory]) -> Estimate:
        settings = self.settings
        if _is_blank(pixels := region.pixels(frame, settings.input_size)):
            return Estimate(expected, 0.0, lost=True)
        fine, medium, coarse = self._encode(pixels)
        (marked,) = self._run(self._reader, coarse, *map(torch.cat, zip(self._first, *recent, strict=True)))
        found = Candidates(*self.head(fine, medium, marked))
        maps, quality = self._enlarged(found), found.quality.cpu().numpy()
        outlines = np.array([region.outline(logits) for logits in maps])
        fit, exists = boxes.overlap(outlines, expected), boxes.is_present(outlines)
        best = int(np.argmax(exists + (1 - settings.motion_weight) * quality + settings.motion_weight * fit))
        score = float(np.nan_to_num(exists[best] * quality[best] * found.presence.sigmoid().item()))
        if score <= np.interp(fit[best], (0, _ON_PATH), (settings.found_above, settings.lost_below)):
            return Estimate(expected, min(score, settings.lost_below), lost=True)
        has_distractor = score > _SURE_SCORE and _is_contested(outlines[best], outlines[exists])
        sighting = Sighting(coarse, self._tensor(maps[best]).sigmoid(), found.pointers[best], has_distractor)
        return Estimate(outlines[best], score, evidence=sighting, mask=region.paste(maps[best]))

    def _segment_box(self, features: Features, region: Region, box: Floats) -> tuple[Map, Tensor]:
        """The logits and the pointer of the candidate that fills the box best. Failing any, the box is the mask."""
        size = self.settings.input_size
        found = self.head.network.from_box(features, self._tensor(region.corners(box, size)))
        maps = self._enlarged(found)
        fit = boxes.overlap(np.array([region.outline(logits) for logits in maps]), box)
        best = int(np.argmax(fit + _FIRST_QUALITY * found.quality.cpu().numpy()))
        corners = region.corners(boxes.from_centre(boxes.centre(box), _FIRST_MARGIN * box[2:]), size).clip(0)
        (left, top), (right, bottom) = np.floor(corners[:2]).astype(int), np.ceil(corners[2:]).astype(int)
        logits, inside = np.full_like(maps[best], -_CERTAIN), maps[best][top:bottom, left:right]
        logits[top:bottom, left:right] = inside if (inside > 0).any() else _CERTAIN
        return logits, found.pointers[best]

    def _region(self, frame: Frame, box: Floats, widening: float = 1.0) -> Region:
        if self.settings.whole_frame:
            return Region.whole(frame.size)
        return Region.around(box, widening * self.settings.context, frame.size)

    def _encode(self, pixels: Pixels) -> Features:
        return Features(*self._run(self._encoder, torch.from_numpy(pixels)[None]))

    def _memorise(self, sighting: Sighting) -> Memory:
        return Memory(self._run(self._memoriser, sighting.coarse, sighting.cover)[0], sighting.pointer[None])

    def _run(self, step: Runner[Any], *inputs: Tensor) -> Sequence[Tensor]:
        """On CUDA, in half precision. The decoder stays exact."""
        if self.backend.device.type != "cuda" or self.backend.precision == "f32":
            return step(*inputs)
        with low_precision(self.backend.device):
            return [output.float() for output in step(*inputs)]

    def _enlarged(self, found: Candidates) -> list[Map]:
        size = self.settings.input_size
        return [np.asarray(cv2.resize(logits, (size, size)), np.float32) for logits in found.logits.cpu().numpy()]

    def _tensor(self, values: ArrayLike) -> Tensor:
        return torch.as_tensor(values, dtype=torch.float32, device=self.backend.device)


def _is_contested(chosen: Floats, candidates: Floats) -> bool:
    hull = boxes.enclose(np.concatenate([candidates[:, :2], candidates[:, :2] + candidates[:, 2:]]))
    return bool(boxes.overlap(chosen, hull) < _CONTESTED_BELOW)


def _is_blank(pixels: Pixels) -> bool:
    """The model would invent a mask there. The rim is left out, as resampling blends it with the padding."""
    rim = len(pixels) // 16
    return is_uniform(pixels[rim:-rim, rim:-rim])
