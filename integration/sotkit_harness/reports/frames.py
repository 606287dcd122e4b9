"""The truth and several trackers' boxes on the same frames. All text stands outside the pictures."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np
from PIL import ImageColor

from sotkit.core import boxes
from sotkit.core.boxes import Floats
from sotkit.core.footage import DEFAULT_FPS, open_footage
from sotkit.core.frames import Pixels
from sotkit.data.sequences import AnnotatedSequence
from sotkit_harness.media.decoding import pictures
from sotkit_harness.media.video import video_writer
from sotkit_harness.reports.lineup import Row
from sotkit_harness.reports.plots import PAGE_WIDTH, Key, Plot
from sotkit_harness.reports.tables import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_TRUTH = "ground truth"
_PANEL_SHAPE = np.array([1, 0.75])
_MOST_PANELS = 6  # side by side
_CONTEXT, _MARGIN = 3.5, 1.15  # a panel's least size, in sides of the target and of all boxes together
_FEWEST_PIXELS = 120  # across a panel
_NAME_WIDTH, _TITLE_HEIGHT, _GAP = 0.2, 0.19, 0.03  # inches
_VIDEO_SIDES = 640, 960  # the longer side of a video's frames is brought within these
_STRIP_SIZE = 5.5, 0.2  # inches, for the frame's number above the legend
_FAR = 1e4  # pixels: OpenCV takes no coordinate much larger


@dataclass(frozen=True)
class Scene:
    """A sequence, with each row's boxes."""

    sequence: AnnotatedSequence
    rows: Sequence[Row]
    boxes: Floats  # by row and frame

    def pictures(self, indices: Sequence[int]) -> Iterator[Pixels]:
        """The indices must rise."""
        sequence, wanted = self.sequence, set(indices)
        if sequence.video:
            return (item for at, item in enumerate(islice(pictures(sequence), indices[-1] + 1)) if at in wanted)
        frames = [sequence.frames[index] for index in indices]
        return pictures(replace(sequence, frames=frames, boxes=sequence.boxes[list(indices)]))

    def caption(self, index: int) -> str:
        return f"frame {index + 1}" + ("" if boxes.is_present(self.sequence.boxes[index]) else ", target absent")

    def outlined(self, pixels: Pixels, index: int, size: Sequence[int]) -> Pixels:
        """The picture at that size, with the truth in white. The first row's box lies on top."""
        scale, weight = np.tile(np.divide(size, pixels.shape[1::-1]), 2), max(2, round(max(size) / 480))
        method = cv2.INTER_AREA if scale[0] < 0.5 else cv2.INTER_LINEAR  # the latter is quick, but then skips pixels
        picture = np.asarray(cv2.resize(pixels, size, interpolation=method), np.uint8)
        truth = self.sequence.boxes[index]
        strokes = [(box, row.look.colour, weight) for row, box in zip(self.rows, self.boxes[:, index], strict=True)]
        for box, colour, width in reversed([*strokes, (truth, "white", weight + 2), (truth, "black", weight + 4)]):
            if boxes.is_present(box):
                corners = np.clip(np.concatenate([box[:2], box[:2] + box[2:]]) * scale, -_FAR, _FAR)
                left, top, right, bottom = np.rint(corners).astype(int).tolist()
                cv2.rectangle(picture, (left, top), (right, bottom), ImageColor.getrgb(colour), width)
        return picture


def fitted(pixels: Pixels, side: float) -> list[int]:
    """The picture's size, with the longer side at that length."""
    size = np.array(pixels.shape[1::-1])
    return np.maximum(np.rint(size * side / size.max()), 1).astype(int).tolist()


def _truth_style() -> dict[str, Any]:
    from matplotlib.patheffects import withStroke

    return {"color": "white", "linewidth": 1.6, "path_effects": [withStroke(linewidth=2.5, foreground="black")]}


def _keys(rows: Sequence[Row]) -> list[Key]:
    from matplotlib.lines import Line2D

    lines = [Key(Line2D([], [], color=row.look.colour, linewidth=2), row.marked_name) for row in rows]
    return [Key(Line2D([], [], **_truth_style()), _TRUTH), *lines]


def frame_grid(strips: Sequence[tuple[Scene, Sequence[int]]]) -> Plot:
    """A line of panels for each scene, which show the frames with those indices."""
    across = min(max(4, *(len(indices) for _, indices in strips)), _MOST_PANELS)
    lines = [(scene, indices[at : at + across]) for scene, indices in strips for at in range(0, len(indices), across)]
    panel = ((PAGE_WIDTH - _NAME_WIDTH) / across - _GAP) * _PANEL_SHAPE
    step = panel + np.array([_GAP, _TITLE_HEIGHT])
    size = np.array([PAGE_WIDTH, len(lines) * step[1] + _GAP])

    def draw(figure: "Figure") -> list[Key]:
        for line, (scene, indices) in enumerate(lines):
            for column, (index, pixels) in enumerate(zip(indices, scene.pictures(indices), strict=True)):
                left, bottom = _NAME_WIDTH + column * step[0], size[1] - (line + 1) * step[1]
                axes = figure.add_axes((left / size[0], bottom / size[1], *(panel / size)), xticks=[], yticks=[])
                _draw_panel(axes, scene, index, pixels)
                if not column:
                    axes.set_ylabel(printable(scene.sequence.name), labelpad=2)
        return _keys(strips[0][0].rows)

    return Plot(draw, (size[0], size[1]))


def _draw_panel(axes: "Axes", scene: Scene, index: int, pixels: Pixels) -> None:
    from matplotlib.patches import Rectangle

    truth, answers = scene.sequence.boxes[index], scene.boxes[:, index]
    low, high = _window(truth, answers, np.array(pixels.shape[1::-1]))
    (left, top), (right, bottom) = np.maximum(low, 0).astype(int), np.ceil(high).astype(int)
    part = pixels[top:bottom, left:right]
    axes.imshow(part, extent=(left, left + part.shape[1], top + part.shape[0], top), aspect="auto")
    styles = [_truth_style(), *({"color": row.look.colour, "linewidth": 0.9} for row in reversed(scene.rows))]
    for box, style in zip([truth, *answers[::-1]], styles, strict=True):
        if boxes.is_present(box):
            axes.add_patch(Rectangle((box[0], box[1]), box[2], box[3], fill=False, in_layout=False, **style))
    axes.set_title(scene.caption(index), fontsize="small", pad=2)
    axes.set(xlim=(low[0], high[0]), ylim=(high[1], low[1]), facecolor="0.15")
    axes.spines[:].set_visible(False)


def _window(truth: Floats, answers: Floats, frame: Floats) -> tuple[Floats, Floats]:
    """The corners of the part that a panel shows: all boxes, and enough about a small target to know it."""
    shown = np.vstack([truth, answers])
    if not len(shown := shown[boxes.is_present(shown)]):
        shown = np.array([[0, 0, *frame]])
    low, high = np.clip([shown[:, :2].min(axis=0), (shown[:, :2] + shown[:, 2:]).max(axis=0)], 0, frame)
    needed = (high - low) / _PANEL_SHAPE
    wished = max(_MARGIN * needed.max(), _CONTEXT * (shown[0, 2:] / _PANEL_SHAPE).max(), _FEWEST_PIXELS)
    size = max(min(wished, (frame / _PANEL_SHAPE).min()), needed.max()) * _PANEL_SHAPE
    corner = np.where(size > frame, (frame - size) / 2, np.clip((low + high - size) / 2, 0, np.abs(frame - size)))
    return corner, corner + size


def write_video(path: Path, scene: Scene, indices: Sequence[int]) -> None:
    """A strip below the frames holds the legend and the frame's number."""
    fps, strip, size = DEFAULT_FPS, None, [0, 0]
    if scene.sequence.video:
        with open_footage(scene.sequence.video) as footage:
            fps = footage.fps
    with video_writer(path, fps) as append:
        for index, pixels in zip(indices, scene.pictures(indices), strict=True):
            if strip is None:
                size = fitted(pixels, np.clip(max(pixels.shape[:2]), *_VIDEO_SIDES))
                strip = _strip(scene.rows, max(size[0], _VIDEO_SIDES[0]))
            picture = np.vstack([_centred(scene.outlined(pixels, index, size), strip.shape[1]), strip])
            scale = strip.shape[1] / 1100
            corner = round(12 * scale), size[1] + round(30 * scale)
            cv2.putText(picture, scene.caption(index), corner, cv2.FONT_HERSHEY_SIMPLEX, 0.8 * scale, 0, 1, cv2.LINE_AA)
            append(picture)


def _strip(rows: Sequence[Row], width: int) -> Pixels:
    legend = Plot(lambda _: _keys(rows), _STRIP_SIZE).pixels(width)
    height = round(legend.shape[0] * width / legend.shape[1])
    return np.asarray(cv2.resize(legend, (width, height), interpolation=cv2.INTER_AREA), np.uint8)


def _centred(picture: Pixels, width: int) -> Pixels:
    spare = width - picture.shape[1]
    return np.pad(picture, ((0, 0), (spare // 2, spare - spare // 2), (0, 0))) if spare else picture
