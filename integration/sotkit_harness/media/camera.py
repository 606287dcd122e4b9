"""Frames from a camera."""

from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic

import cv2

from sotkit import Frame, InputError
from sotkit.core.footage import DEFAULT_FPS, Footage, Shot


@contextmanager
def open_camera(number: int) -> Iterator[Footage]:
    capture = cv2.VideoCapture(number)
    try:
        if not capture.isOpened():
            raise InputError(f"cannot open camera {number}")
        fps = capture.get(cv2.CAP_PROP_FPS)
        yield Footage(_shots(capture, number), fps=fps if 0 < fps < 1000 else DEFAULT_FPS, is_live=True)
    finally:
        capture.release()


def _shots(capture: cv2.VideoCapture, camera: int) -> Iterator[Shot]:
    count, start = 0, 0.0
    while (result := capture.read())[0]:
        count, now = count + 1, monotonic()
        start = start or now
        yield Shot(count, now - start, Frame(result[1][..., ::-1]))
    raise InputError(f"camera {camera} stopped after {count} frames")
