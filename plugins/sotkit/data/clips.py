"""Training clips: stretches of real video, and moving scenes made from stills."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from sotkit.core import boxes
from sotkit.core.boxes import Floats
from sotkit.core.feed import Feed
from sotkit.core.frames import Frame
from sotkit.data import camera, compositing
from sotkit.data.compositing import Tint
from sotkit.data.odds import CLIP_ODDS, ClipOdds
from sotkit.data.sampling import Draw, Sampler, draw_from
from sotkit.data.scenes import Subject
from sotkit.features.poses import Pose

Clip = Iterator[tuple[Frame, Floats | None]]  # a box for each frame, or None while the target is absent

MAX_SKIP = 5
_SKIP_CHANCE = 0.2
_SIZE = (288, 224)
_TINY_SCALE = 1 / 3


def make_clip(sampler: Sampler, length: int, rng: np.random.Generator, odds: ClipOdds = CLIP_ODDS) -> Clip:
    """At most `length` frames, some of them up to five frames apart. The first always shows the target."""
    skips = rng.integers(MAX_SKIP + 1, size=length - 1) * (rng.random(length - 1) < _SKIP_CHANCE)
    times = np.concatenate([[0], np.cumsum(1 + skips)])
    draw = sampler.draw(rng, odds.video_weight)
    if len(draw.scene.frames) > 1:
        return _video_clip(draw, times)
    if odds.part and draw.subject.has_parts and rng.random() < odds.part:
        draw = draw._replace(subject=draw.subject.part(rng))
    scale = _TINY_SCALE if odds.tiny and rng.random() < odds.tiny else 1
    return _moving_still(draw, sampler.draw(rng).subject, sampler.draw(rng).subject, times, scale, rng)


def _video_clip(draw: Draw, times: Floats) -> Clip:
    yield draw.subject.frame, draw.subject.box
    first, last, feed = draw.frame_numbers[0], draw.frame_numbers[-1], Feed(draw.subject.frame.size)
    direction = 1 if draw.frame_number - first < last - draw.frame_number else -1  # where more of it lies
    for number in draw.frame_number + direction * times[1:]:
        if first <= number <= last:
            frame, subject = draw.scene.load(draw.object_index, int(number))
            frame = feed.take(frame)
            yield frame, None if subject is None else feed.box_in(subject.box)


class _Wander:
    """A smooth random path that starts at zero, with about unit spread."""

    def __init__(self, rng: np.random.Generator, shape: tuple[int, ...], period: float) -> None:
        self._speeds = 2 * np.pi / period * np.exp(rng.normal(0, 0.7, (3, *shape)))
        self._phases = rng.uniform(0, 2 * np.pi, (3, *shape))

    def __call__(self, time: float) -> Floats:
        return np.asarray(0.6 * (np.sin(self._speeds * time + self._phases) - np.sin(self._phases)).sum(axis=0))


@dataclass(frozen=True)
class _Passer:
    """Something that crosses the target's path at a given time."""

    subject: Subject
    tint: Tint | None
    time: float
    miss: Floats
    velocity: Floats
    side: float

    def pose(self, target: Pose, time: float) -> Pose:
        offset = (self.miss + self.velocity * (time - self.time)) * target.side
        return Pose(target.centre + offset, self.side * target.side, mirrored=True)


def _moving_still(
    draw: Draw, scenery: Subject, occluder: Subject, times: Floats, scale: float, rng: np.random.Generator
) -> Clip:
    subject, duration = draw.subject, float(times[-1])
    pasted = subject.mask is not None and rng.random() < 0.7
    side, zoom = scale * rng.uniform(28, 60), rng.uniform(1.2, 2.5)
    vigour = rng.random() ** 1.5  # some targets stay nearly rigid, others change in every way
    travel, growth, turn, stretch, flex, flicker = (
        rng.uniform(0.3, 1, 6) * vigour * (60 * scale, 0.4, 0.9, 0.5, 0.16, 2)
    )
    place, form, light = _Wander(rng, (4,), 90), _Wander(rng, (3,), 100), _Wander(rng, (7,), 150)
    shifts = _Wander(rng, (7, 9, 2), 50)
    lens, resolution = camera.Camera.random(rng), rng.uniform(0.25, 1.5)

    def passer(who: Subject, tint: Tint | None, size: float) -> _Passer:
        heading = rng.uniform(0, 2 * np.pi)
        when = rng.uniform(0.3, 1) * duration + 1
        velocity = np.array([np.cos(heading), np.sin(heading)]) * rng.uniform(2, 5) / when
        return _Passer(who, tint, when, rng.normal(0, 0.3, 2), velocity, size)

    behind = [passer(subject, Tint.random(rng), 1)] if rng.random() < 0.3 else []
    if draw.next_scene is not draw.scene and rng.random() < 0.4 and (similar := draw_from(draw.next_scene, rng)):
        behind.append(passer(similar.subject, None, 1))
    in_front = [passer(occluder, None, rng.uniform(0.6, 1.3))] if rng.random() < 0.4 else []
    vanishes = rng.uniform(0.3, 1) * duration + 1 if rng.random() < 0.15 else np.inf

    still = Pose(np.array(_SIZE) / 2, side)
    for time in times:
        growing, angle, shape = form(time) * (growth, turn if subject.mask is not None else turn / 3, stretch)
        centre = np.clip(still.centre + travel * place(time)[:2], 10, np.array(_SIZE) - 10)
        pose = replace(still, centre=centre, side=side * np.exp(growing), angle=angle, stretch=np.exp(shape))
        absent = vanishes <= time < vanishes + 8
        picture = compositing.backdrop(scenery.frame, _SIZE, zoom, np.clip(0.5 + 0.1 * place(time)[2:], 0, 1))
        outline = pose.apply(subject.outline)[1]
        if not pasted:
            picture = compositing.render(subject, pose, _SIZE, picture)[0]
        for other in behind if pasted else []:
            compositing.paste(picture, other.subject, other.pose(pose, time), other.tint)
        if pasted and not absent:
            compositing.paste(picture, subject, pose)
        for other in in_front if pasted else behind + in_front:
            compositing.paste(picture, other.subject, other.pose(pose, time), other.tint)
        if absent and not pasted:
            hidden = boxes.from_centre(centre, 1.4 * boxes.enclose(outline)[2:])
            compositing.cover(picture, hidden, scenery.frame, np.full(2, 0.5))
        picture, outline = compositing.bend(picture, outline, flex * side * shifts(time))
        picture = camera.relight(picture, flicker * light(time), lens.grey)
        picture = camera.smear(picture, np.clip(0.6 * travel * (place(time) - place(time - 1))[:2], -12, 12))
        yield Frame(lens.record(picture, rng, resolution)), None if absent else boxes.enclose(outline)
