"""OpenCV's trackers, each under the name of its class there. The learned ones take their ONNX files from the user."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from sotkit.core.black_box import BlackBox
from sotkit.core.boxes import Floats
from sotkit.core.errors import InputError, WeightsError
from sotkit.core.frames import Frame, Pixels
from sotkit.core.settings import Settings
from sotkit.tracking.expert import Estimate

_LEAST_SIDE = 6  # MIL never returns from a start on a smaller box
_LARGEST_SHARE = 0.9  # of the frame's sides: MIL needs room to move the box


@contextmanager
def opencv_threads(threads: int) -> Iterator[None]:
    original = cv2.getNumThreads()
    cv2.setNumThreads(threads)
    try:
        yield
    finally:
        cv2.setNumThreads(original)


def build(kind: str, files: Mapping[str, Path]) -> Any:
    """One of OpenCV's trackers, with these files as its parameters."""
    if not hasattr(cv2, kind):
        raise InputError(f"this OpenCV has no {kind}; install opencv-contrib-python in place of opencv-python")
    parameters = getattr(cv2, f"{kind}_Params")()
    for key, file in files.items():
        setattr(parameters, key, str(file))
    try:
        return getattr(cv2, kind).create(parameters)
    except cv2.error as error:
        cause = " ".join(error.err.split())
        raise WeightsError(f"OpenCV cannot load {kind} from {', '.join(map(str, files.values()))}: {cause}") from None


class _OpenCVTracker(BlackBox):
    def __init__(self, settings: Settings) -> None:
        self._files = {key: path for key, path in settings.files().items() if key != "refiner"}
        self._tracker = build(type(self).__name__, self._files)
        super().__init__(settings)

    def running(self) -> AbstractContextManager[object]:
        return opencv_threads(self.settings.threads)

    def begin(self, frame: Frame, box: Floats) -> None:
        if min(frame.size) < 2 * _LEAST_SIDE:
            raise InputError(f"OpenCV's trackers need frames of at least {2 * _LEAST_SIDE} pixels a side")
        if not self._files:  # KCF keeps some state through `init`; networks are too slow to load again
            self._tracker = build(type(self).__name__, self._files)
        size = np.rint(box[2:].clip(_LEAST_SIDE, _LARGEST_SHARE * np.array(frame.size)))
        corner = np.rint(box[:2] + (box[2:] - size) / 2).clip(0, frame.size - size)
        self._tracker.init(_bgr(frame), np.concatenate([corner, size]).astype(int).tolist())

    def follow(self, frame: Frame) -> Estimate | None:
        is_found, box = self._tracker.update(_bgr(frame))
        return Estimate(box, self._tracker.getTrackingScore() if self._files else 1.0) if is_found else None


def _bgr(frame: Frame) -> Pixels:
    return np.asarray(cv2.cvtColor(frame.pixels(), cv2.COLOR_RGB2BGR), np.uint8)


class NanoSettings(Settings, frozen=True):
    backbone: Path
    neckhead: Path


class VitSettings(Settings, frozen=True):
    net: Path


class DaSiamRPNSettings(Settings, frozen=True):
    model: Path
    kernel_cls1: Path
    kernel_r1: Path


class TrackerMIL(_OpenCVTracker):
    is_deterministic = False  # it draws from C's generator, which no seed reaches


class TrackerKCF(_OpenCVTracker):
    pass


class TrackerCSRT(_OpenCVTracker):
    pass


class TrackerNano(_OpenCVTracker):
    settings_class = NanoSettings


class TrackerVit(_OpenCVTracker):
    settings_class = VitSettings


class TrackerDaSiamRPN(_OpenCVTracker):
    settings_class = DaSiamRPNSettings
