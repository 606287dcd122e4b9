"""OpenCV's learned trackers, as yardsticks. Their weights come from the user."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from sotkit import InputError
from sotkit.core.boxes import Floats
from sotkit.core.frames import Pixels

REFERENCE = "opencv-nanotrack"
# Per peer: OpenCV's class, and the file pattern for each of its parameters.
_PEERS = {
    REFERENCE: ("TrackerNano", {"backbone": "nanotrack_backbone*.onnx", "neckhead": "nanotrack_head*.onnx"}),
    "opencv-vittrack": ("TrackerVit", {"net": "*[vV]it[tT]rack*.onnx"}),
}


class Peer:
    takes_bgr = True

    def __init__(self, build: Callable[[], Any]) -> None:
        self._build = build

    def init(self, image: Pixels, box: Floats) -> None:
        self._tracker, self._box = self._build(), box
        self._tracker.init(image, np.rint(np.maximum(box, (-np.inf, -np.inf, 1, 1))).astype(int).tolist())

    def update(self, image: Pixels) -> Floats:
        found, box = self._tracker.update(image)
        if found:
            self._box = np.array(box, dtype=np.float64)
        return self._box


@contextmanager
def opencv_threads(threads: int) -> Iterator[None]:
    original = cv2.getNumThreads()
    cv2.setNumThreads(threads)
    try:
        yield
    finally:
        cv2.setNumThreads(original)


def find_peers(folder: Path) -> dict[str, Peer]:
    peers = {}
    for name, (kind, patterns) in _PEERS.items():
        files = {key: min(folder.rglob(pattern), default=None) for key, pattern in patterns.items()}
        if all(files.values()):
            parameters = getattr(cv2, f"{kind}_Params")()
            for key, file in files.items():
                setattr(parameters, key, str(file))
            peers[name] = Peer(_builder(kind, parameters, folder))
    if not peers:
        wanted = ", ".join(pattern for _, patterns in _PEERS.values() for pattern in patterns.values())
        raise InputError(f"no weights of OpenCV's trackers in {folder}; looked for {wanted}")
    return peers


def _builder(kind: str, parameters: Any, folder: Path) -> Callable[[], Any]:
    def build() -> Any:
        try:
            return getattr(cv2, kind).create(parameters)
        except cv2.error as error:
            raise InputError(f"OpenCV cannot load {kind} from {folder}: {error.err}") from None

    return build
