"""Decoding large frames on a core that tracking leaves free."""

from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from math import ceil
from typing import TypeVar

import cv2

Item = TypeVar("Item")

_FEWEST_PIXELS = 1920 * 1080  # smaller frames are decoded quickly, and a second thread would disturb the timings
_PIXELS_AHEAD = 24_000_000  # about the stretch on which `eval` runs a tracker without asking for a frame


def has_spare_core(busy_threads: int) -> bool:
    return busy_threads < cv2.getNumberOfCPUs()


def read_ahead(frames: Iterator[Item], count_pixels: Callable[[Item], int]) -> Generator[Item, None, None]:
    """The same frames, and any error in its turn. Close this before `frames`, which a thread may be reading."""
    if (first := next(frames, None)) is None:
        return
    if (pixels := count_pixels(first)) < _FEWEST_PIXELS:
        yield first
        yield from frames
        return
    reader = ThreadPoolExecutor(1)
    try:
        waiting = deque(reader.submit(next, frames, None) for _ in range(ceil(_PIXELS_AHEAD / pixels)))
        yield first
        while (frame := waiting.popleft().result()) is not None:
            waiting.append(reader.submit(next, frames, None))
            yield frame
    finally:
        reader.shutdown(cancel_futures=True)
