"""Annotated pictures, and writing them as a video."""

import colorsys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from sotkit import Frame
from sotkit.core.boxes import Floats
from sotkit.core.frames import Pixels
from sotkit.core.masks import Mask
from sotkit_harness.media.encoding import Playback, encoding

Colour = tuple[int, ...]

_COLOURS = ((60, 220, 60), (255, 170, 40), (80, 170, 255), (240, 90, 220))
_LOST_COLOUR = (255, 60, 60)
_BLACK, _WHITE = (0, 0, 0), (255, 255, 255)
_GOLDEN_TURN = 0.381966  # of the colour wheel; steps of this size keep neighbours far apart
_GRID_STEPS, _GRID_LINES = (50, 100, 200, 500, 1000, 2000), 21


@dataclass(frozen=True)
class Mark:
    label: str
    box: Floats
    lost: bool = False
    detail: str = ""  # a second line
    mask: Mask | None = None


def annotate(frame: Frame, marks: Sequence[Mark], dashed: bool = False) -> Pixels:
    """Boxes with a legend, for answers on one target. With `dashed`, each shows even where several coincide."""
    picture, line = frame.pixels().copy(), 0
    for index, mark in enumerate(marks):
        colour = _LOST_COLOUR if mark.lost else _COLOURS[index % len(_COLOURS)]
        _draw_shape(picture, mark, colour, index, len(marks) if dashed else 1)
        for text in filter(None, (f"{mark.label} lost" if mark.lost else mark.label, mark.detail)):
            _draw_tag(picture, text, 0, line * _tag_height(picture), colour, _BLACK)
            line += 1
    return picture


def draw_targets(frame: Frame, marks: dict[int, Mark]) -> Pixels:
    """Each box has its label above it, and the colour of its id. The box of a lost target is dashed."""
    picture = frame.pixels().copy()
    for target, mark in marks.items():
        _draw_shape(picture, mark, colour_of(target), 0, 2 if mark.lost else 1)
    height = _tag_height(picture)
    for target, mark in marks.items():
        left, top, _, box_height = np.rint(mark.box).astype(int).tolist()
        lines = list(filter(None, (f"{mark.label} lost" if mark.lost else mark.label, mark.detail)))
        top = top - len(lines) * height if top >= len(lines) * height else top + box_height
        for index, text in enumerate(lines):
            _draw_tag(picture, text, left - _weight(picture), top + index * height, _BLACK, colour_of(target))
    return picture


def colour_of(target: int) -> Colour:
    """A light one, on which black text can be read."""
    hue = (1 / 3 + (target - 1) * _GOLDEN_TURN) % 1
    return tuple(round(255 * part) for part in colorsys.hsv_to_rgb(hue, 0.6, 1))


def with_grid(pixels: Pixels) -> Pixels:
    """Lines at round coordinates, with their values along the top and the left edge."""
    height, width = pixels.shape[:2]
    step = next(step for step in _GRID_STEPS if step * _GRID_LINES > max(width, height))
    picture, weight = pixels.copy(), _weight(pixels)
    for offset in range(2 * weight):  # a light line beside a dark one shows on any ground
        for lines in (picture[step + offset - weight :: step], picture[:, step + offset - weight :: step]):
            lines[:] = lines // 2 + (127 if offset >= weight else 0)
    for x in range(step, width, step):
        _draw_tag(picture, str(x), x, 0, _WHITE, _BLACK)
    for y in range(step, height, step):
        _draw_tag(picture, str(y), 0, y, _WHITE, _BLACK)
    return picture


def _weight(picture: Pixels) -> int:
    return max(1, min(picture.shape[:2]) // 480)


def _tag_height(picture: Pixels) -> int:
    return max(18, min(picture.shape[:2]) // 32)


def _draw_tag(picture: Pixels, text: str, left: int, top: int, ink: Colour, ground: Colour) -> None:
    """Text on a filled rectangle, which is moved if it would leave the picture."""
    font, height, weight = cv2.FONT_HERSHEY_SIMPLEX, _tag_height(picture), _weight(picture)
    scale, margin = height / 36, height // 5
    width = cv2.getTextSize(text, font, scale, weight)[0][0] + 2 * margin
    left, top = max(min(left, picture.shape[1] - width), 0), max(min(top, picture.shape[0] - height), 0)
    cv2.rectangle(picture, (left, top, width, height), ground, cv2.FILLED)
    cv2.putText(picture, text, (left + margin, top + height * 3 // 4), font, scale, ink, weight, cv2.LINE_AA)


def _draw_shape(picture: Pixels, mark: Mark, colour: Colour, turn: int, turns: int) -> None:
    """The picture is cut into diagonal stripes, and the box is drawn in one of every `turns` of them."""
    if mark.mask is not None:
        picture[mark.mask] = picture[mark.mask] // 2 + np.array(colour, np.uint8) // 2
    box, weight = np.rint(mark.box).astype(int).tolist(), 2 * _weight(picture)
    if turns == 1:
        cv2.rectangle(picture, box, colour, weight)
        return
    rows, columns = np.nonzero(cv2.rectangle(np.zeros(picture.shape[:2], np.uint8), box, 1, weight))
    is_drawn = (rows + columns) // (3 * weight) % turns == turn
    picture[rows[is_drawn], columns[is_drawn]] = colour


@contextmanager
def video_writer(path: Path, fps: float) -> Iterator[Callable[[Pixels], None]]:
    """Yield a function that appends an RGB picture of the first one's size to a silent video."""
    with encoding(path, Playback(fps)) as encoder:
        yield encoder.write
