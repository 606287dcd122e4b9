"""GOTURN's training pairs. Their only changes are of geometry and surroundings, so none resembles a corruption."""

from dataclasses import replace

import numpy as np

from sotkit.core import boxes
from sotkit.core.boxes import Floats
from sotkit.core.frames import Pixels
from sotkit.data import camera, compositing
from sotkit.data.pairs import Pairs
from sotkit.data.sampling import Draw, Sampler
from sotkit.data.scenes import Subject
from sotkit.features.poses import Pose
from sotkit.methods.goturn.network import CONTEXT, CROP_SIZE

_SIZE, _SIDE = (CROP_SIZE, CROP_SIZE), CROP_SIZE / CONTEXT
_SHIFT, _GROWTH = 1 / 5, 1 / 15  # the paper's Laplace scales
_ABSENT_SHARE = 0.12


def make_pairs(sampler: Sampler, count: int, rng: np.random.Generator) -> Pairs:
    """Crop 2i is centred on the target; crop 2i + 1 is cut as if the target had not moved since."""
    draws = [sampler.draw(rng) for _ in range(count + 1)]
    crops, targets, present = [], [], []
    for index, draw in enumerate(draws[:count]):
        others = [draws[(index + step) % len(draws)].subject for step in rng.integers(1, len(draws), 3)]
        shown = rng.random() >= _ABSENT_SHARE
        for picture, box in _pair(draw, others, shown, rng):
            crops.append(picture)
            targets.append(box)
        present += [True, shown]
    return Pairs(np.stack(crops), np.array(targets, np.float32), np.array(present))


def _pair(draw: Draw, others: list[Subject], present: bool, rng: np.random.Generator) -> list[tuple[Pixels, Floats]]:
    (before, after), (scenery, passer, stranger) = _subjects(draw, rng), others
    mirrored, grey = rng.random() < 0.5, rng.random() < 0.12
    pasted = before.mask is not None and rng.random() < (0.6 if before is after else 0.15)
    first = _pose(before, rng.normal(0, 0.012, 2), rng.normal(0, 0.02, 2), mirrored)
    second = _pose(after, rng.laplace(0, _SHIFT, 2).clip(-0.85, 0.85), rng.laplace(0, _GROWTH, 2), mirrored)
    second = replace(second, angle=rng.laplace(0, 0.035), shear=rng.laplace(0, 0.025))
    hidden = not present and rng.random() < 0.35
    if not present and not hidden:
        if rng.random() < 0.35:
            after, pasted = stranger, False
            second = _pose(stranger, rng.laplace(0, _SHIFT, 2), np.zeros(2), mirrored)
        else:
            away = rng.permutation([rng.choice([-1, 1]) * rng.uniform(1.4, 2.5), rng.uniform(-1.5, 1.5)])
            second = replace(second, centre=CROP_SIZE / 2 + away * _SIDE)

    zoom, position = rng.uniform(1, 4), rng.random(2)
    passing = rng.normal(0, 1, 2) if rng.random() < 0.25 else None
    views = []
    for subject, pose in ((before, first), (after, second)):
        if pasted:  # the background then moves apart from the target
            position = (position + rng.laplace(0, 0.1 / zoom, 2)).clip(0, 1)
            picture = compositing.backdrop(scenery.frame, _SIZE, zoom, position)
            box = boxes.enclose(compositing.paste(picture, subject, pose))
        else:
            picture, outline = compositing.render(subject, pose, _SIZE)
            box = boxes.enclose(outline)
        if passing is not None:
            offset = passing / np.abs(passing).max() * rng.uniform(0.5, 1.1) * _SIDE
            _occlude(picture, passer, boxes.from_centre(pose.centre + offset, box[2:]))
        if hidden and pose is second:
            compositing.cover(picture, boxes.from_centre(pose.centre, 1.4 * box[2:]), stranger.frame, rng.random(2))
        views.append((camera.relight(picture, np.zeros(7), grey=True) if grey else picture, box))
    return views


def _subjects(draw: Draw, rng: np.random.Generator) -> tuple[Subject, Subject]:
    if len(draw.scene.frames) > 1:
        wanted = draw.frame_number + rng.choice([-1, 1]) * rng.geometric(0.3)
        number = min(draw.frame_numbers, key=lambda number: abs(number - wanted))
        return draw.subject, draw.scene.load(draw.object_index, number)[1] or draw.subject
    subject = draw.subject.part(rng) if boxes.mean_side(draw.subject.box) > 70 and rng.random() < 0.3 else draw.subject
    return subject, subject


def _pose(subject: Subject, shift: Floats, growth: Floats, mirrored: bool) -> Pose:
    """The subject's box stretched to a square, then shifted and grown, in shares of its sides."""
    width, height = np.exp(growth.clip(-0.4, 0.4))
    stretch = subject.box[3] / subject.box[2] * width / height
    return Pose(CROP_SIZE / 2 + shift * _SIDE, _SIDE * np.sqrt(width * height), stretch=stretch, mirrored=mirrored)


def _occlude(picture: Pixels, occluder: Subject, box: Floats) -> None:
    if occluder.mask is None:
        compositing.cover(picture, box, occluder.frame, np.full(2, 0.5))
    else:
        compositing.paste(picture, occluder, Pose(boxes.centre(box), boxes.mean_side(box)))
