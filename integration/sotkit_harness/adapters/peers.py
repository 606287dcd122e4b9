"""OpenCV's learned trackers, as yardsticks. Their weights come from the user."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from sotkit import InputError
from sotkit.core.boxes import Floats
from sotkit.core.frames import Pixels
from sotkit.methods.opencv import build
from sotkit.methods.opencv import opencv_threads as opencv_threads

REFERENCE = "opencv-nanotrack"
# Per peer: OpenCV's class, and the file pattern for each of its parameters.
_PEERS = {
    REFERENCE: ("TrackerNano", {"backbone": "nanotrack_backbone*.onnx", "neckhead": "nanotrack_head*.onnx"}),
    "opencv-vittrack": ("TrackerVit", {"net": "*[vV]it[tT]rack*.onnx"}),
}


class Peer:
    """Unlike the trackers of the same names, it adds no work of its own to what is timed."""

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


def find_peers(folder: Path) -> dict[str, Peer]:
    peers = {}
    for name, (kind, patterns) in _PEERS.items():
        files = {key: min(found) for key, pattern in patterns.items() if (found := list(folder.rglob(pattern)))}
        if len(files) == len(patterns):
            peers[name] = Peer(partial(build, kind, files))
    if not peers:
        wanted = ", ".join(pattern for _, patterns in _PEERS.values() for pattern in patterns.values())
        raise InputError(f"no weights of OpenCV's trackers in {folder}; looked for {wanted}")
    return peers
