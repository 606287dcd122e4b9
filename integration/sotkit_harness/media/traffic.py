"""A generated traffic clip, seen from a drifting drone, for the demo and the tests."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from sotkit import Frame
from sotkit.core import boxes
from sotkit.core.boxes import Floats, Size
from sotkit.core.files import write_text
from sotkit.core.frames import Pixels
from sotkit.data.annotations import format_boxes
from sotkit.features.crops import warp

_WORLD = (1700, 760)
_CAR = np.array([64.0, 30.0])
_RED = (200, 35, 40)
# Colour, first x, lane y and speed of the other cars.
_TRAFFIC = (
    ((40, 80, 190), 520, 400, 3.0),
    ((225, 225, 220), 230, 448, 5.6),
    ((220, 180, 40), 900, 448, 2.5),
    ((150, 45, 60), 1100, 345, -5.0),
    ((35, 35, 40), 1500, 300, -6.0),
    ((60, 150, 110), 700, 300, -4.0),
)


def traffic_clip(length: int = 150, size: Size = (640, 360)) -> Iterator[tuple[Pixels, Floats]]:
    """RGB frames, with the box of a red car that changes lane and passes under a sign gantry."""
    rng = np.random.default_rng(0)
    ground = _ground(rng)
    for time in range(length):
        world = ground.copy()
        for colour, x, y, speed in _TRAFFIC:
            _draw_car(world, np.array([x + speed * time, y]), colour)
        position = np.rint([380 + 5.5 * time, 400 + 48 / (1 + np.exp((38 - time) / 5))])
        _draw_car(world, position, _RED)
        cv2.rectangle(world, (860, 255), (878, 495), (185, 188, 192), cv2.FILLED)

        zoom = size[0] / 640 * (0.85 + 0.2 * np.sin(time / 35))
        aim = np.array([450 + 4.8 * time + 25 * np.sin(time / 11), 385 + 20 * np.sin(time / 17)])
        shift = np.array(size) / 2 - zoom * aim
        picture = warp(Frame(world), np.column_stack([np.eye(2) * zoom, shift]), size)
        grain = rng.integers(0, 7, picture.shape, np.uint8)
        yield (
            np.asarray(cv2.add(picture, grain), np.uint8),
            boxes.from_centre((position + 0.5) * zoom + shift, (_CAR + 1) * zoom),
        )


def write_sequence(folder: Path, clip: Iterator[tuple[Pixels, Floats]]) -> None:
    """Store a clip in the OTB layout."""
    (folder / "img").mkdir(parents=True, exist_ok=True)
    truth = []
    for number, (picture, box) in enumerate(clip, 1):
        Image.fromarray(picture).save(folder / "img" / f"{number:04d}.jpg", quality=92)
        truth.append(box)
    write_text(folder / "groundtruth_rect.txt", format_boxes(np.array(truth)))


def _ground(rng: np.random.Generator) -> Pixels:
    patches = cv2.resize(rng.normal(0, 9, (40, 90)), _WORLD, interpolation=cv2.INTER_CUBIC)
    colours = np.full((_WORLD[1], _WORLD[0], 3), (92, 124, 70), np.float64)
    colours[272:476] = (88, 88, 92)
    ground = (colours + patches[..., None] * 0.7).clip(0, 255).astype(np.uint8)
    for y in (276, 370, 376, 472):
        cv2.line(ground, (0, y), (_WORLD[0], y), (225, 220, 190), 2)
    for x in range(0, _WORLD[0], 70):
        for y in (323, 424):
            cv2.line(ground, (x, y), (x + 30, y), (225, 225, 225), 2)
        for y in (int(rng.integers(120, 235)), int(rng.integers(515, 640))):
            cv2.circle(
                ground, (x, y), int(rng.integers(14, 30)), (40, int(rng.integers(70, 105)), 45), cv2.FILLED, cv2.LINE_AA
            )
    return ground


def _draw_car(world: Pixels, centre: Floats, colour: tuple[int, int, int]) -> None:
    glass, roof = (30, 40, 55), tuple(min(channel + 25, 255) for channel in colour)
    # Each part as left, top, right and bottom, in halves of the car's size.
    for part, fill in (
        ((-1, -0.75, 1, 0.75), colour),
        ((-0.92, -1, 0.88, 1), colour),
        ((-0.68, -0.8, 0.48, 0.8), glass),
        ((-0.48, -0.7, 0.18, 0.7), roof),
        ((0.9, -0.75, 1, -0.4), (250, 245, 210)),
        ((0.9, 0.4, 1, 0.75), (250, 245, 210)),
    ):
        low, high = np.rint(centre + np.reshape(part, (2, 2)) * _CAR / 2).astype(int).tolist()
        cv2.rectangle(world, low, high, fill, cv2.FILLED)
