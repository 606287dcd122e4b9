"""Training pairs: two search crops of one object, each of which can serve as the other's reference."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from sotkit.core import boxes
from sotkit.core.boxes import Floats
from sotkit.core.frames import Frame, Pixels
from sotkit.data import camera, compositing
from sotkit.data.compositing import Pose, Tint
from sotkit.data.sampling import Draw, Sampler, draw_from
from sotkit.data.scenes import Subject
from sotkit.features.crops import PADDING

_MAX_FRAME_GAP = 60


class Pairs(NamedTuple):
    """Crops 2i and 2i + 1 show the same object. If it is not `present`, the second box holds something else."""

    crops: Pixels
    boxes: NDArray[np.float32]
    present: NDArray[np.bool_]


@dataclass(frozen=True)
class PairSpec:
    size: int  # of the crops
    target_side: float  # the usual mean side of the target in them
    scale_jitter: float = 0.16
    absent_share: float = 0.15


def make_pairs(sampler: Sampler, count: int, spec: PairSpec, rng: np.random.Generator) -> Pairs:
    draws = [sampler.draw(rng) for _ in range(count)]
    views = []
    for draw in draws:
        others = [other.subject for other in draws if other is not draw] or [sampler.draw(rng).subject]
        maker = _PairMaker(draw, others, spec, rng)
        views += [maker.view(0, True), maker.view(1, rng.random() >= spec.absent_share)]
    crops, targets, present = zip(*views, strict=True)
    return Pairs(np.stack(crops), np.array(targets, np.float32), np.array(present))


class _PairMaker:
    """Decides what two views share, then draws each of them."""

    def __init__(self, draw: Draw, others: list[Subject], spec: PairSpec, rng: np.random.Generator) -> None:
        self.spec, self.rng, self.others = spec, rng, others
        self.cutouts = [other for other in others if other.mask is not None]
        self.is_video = len(draw.scene.frames) > 1
        self.subjects = self._two_subjects(draw)
        # On a foreign background, the context cannot give the target away.
        self.pasted = self.subjects[0].mask is not None and self._chance(0.3 if self.is_video else 0.7)
        self.background = self._other().frame, rng.uniform(1, 2.5)
        self.lookalike = self._lookalike(draw)
        self.mirrored = self._chance(0.5)
        self.angle = rng.uniform(-np.pi, np.pi) if self.pasted and self._chance(0.2) else 0.0
        self.stretch = np.exp(rng.normal(0, 0.2))
        self.camera = camera.Camera.random(rng)
        self.light = rng.normal(0, 0.8, 7)
        self.resolution = np.exp(rng.uniform(np.log(8), np.log(32))) / spec.target_side if self._chance(0.25) else 1.0
        if boxes.mean_side(self.subjects[0].box) < 24:
            self.resolution = 1.0

    def view(self, index: int, present: bool) -> tuple[Pixels, Floats, bool]:
        subject, pose = self.subjects[index], self._pose()
        picture, outline = self._stage(subject, pose, present)
        if self._chance(0.4 if index else 0.1):
            self._occlude(picture, boxes.enclose(outline))
        if self._chance(0.15 if self.is_video else 0.5):
            cells = round(1.5 * self.spec.size / self.spec.target_side)
            shifts = self.rng.normal(0, self.rng.uniform(0.02, 0.09) * pose.side, (cells, cells, 2))
            picture, outline = compositing.bend(picture, outline, shifts)
        picture, box = self._photograph(picture), boxes.enclose(outline)
        if self._chance(0.15):
            self._end_frame(picture, box)
        return picture, boxes.from_centre(boxes.centre(box), np.maximum(box[2:], 2)), present

    def _stage(self, subject: Subject, pose: Pose, present: bool) -> tuple[Pixels, Floats]:
        """The target among distractors, and its outline. An absent target is left out, replaced, moved or covered."""
        shown, shown_pose, outline, covered = subject, pose, pose.apply(subject)[1], False
        if not (present or self.pasted):
            if self._chance(0.35):
                shown = self.lookalike or self._other()
                outline = pose.apply(shown)[1]
            elif self._chance(0.5):
                away = self.rng.permutation([self.rng.choice([-1, 1]), self.rng.uniform(-0.5, 0.5)])
                shown_pose = replace(
                    pose, centre=self.spec.size / 2 + away * (self.spec.size + np.ptp(outline, axis=0)) / 2
                )
            else:
                covered = True
        if self.pasted:
            picture = self._backdrop()
        else:
            fills_image = 4 * boxes.mean_side(shown.box) > min(shown.frame.size)
            beyond = self._backdrop() if fills_image and self._chance(0.65) else None
            picture = compositing.render(shown, shown_pose, (self.spec.size, self.spec.size), beyond)[0]
        box = boxes.enclose(outline)
        self._add_distractors(picture, subject, box)
        if present and self.pasted:
            compositing.paste(picture, subject, pose)
        if covered:
            self._cover(picture, boxes.from_centre(pose.centre, box[2:] * 1.3 + 4))
        return picture, outline

    def _end_frame(self, picture: Pixels, box: Floats) -> None:
        """Pad one side as the edge of a frame does, near the target or through it."""
        axis, direction = self.rng.integers(2), self.rng.choice([-1, 1])
        edge = max(round(boxes.centre(box)[axis] + direction * box[2 + axis] * self.rng.uniform(0.2, 1.5)), 0)
        picture.swapaxes(0, 1 - axis)[slice(edge, None) if direction > 0 else slice(edge)] = PADDING

    def _two_subjects(self, draw: Draw) -> tuple[Subject, Subject]:
        if self.is_video:
            near = [number for number in draw.frame_numbers if abs(number - draw.frame_number) <= _MAX_FRAME_GAP]
            return draw.subject, draw.scene.load(draw.object_index, int(self.rng.choice(near)))[1] or draw.subject
        takes_part = boxes.mean_side(draw.subject.box) > 90 and self._chance(0.2)
        subject = draw.subject.part(self.rng) if takes_part else draw.subject
        return subject, subject

    def _lookalike(self, draw: Draw) -> Subject | None:
        if self.is_video or draw.next_scene is draw.scene or not self._chance(0.5 if self.pasted else 0.2):
            return None
        similar = draw_from(draw.next_scene, self.rng)
        return similar.subject if similar else None

    def _backdrop(self) -> Pixels:
        frame, zoom = self.background if self._chance(0.6) else (self._other().frame, self.rng.uniform(1, 2.5))
        return compositing.backdrop(frame, (self.spec.size, self.spec.size), zoom, self.rng.random(2))

    def _pose(self) -> Pose:
        rng = self.rng
        freedom = 0.5 if self.is_video else 1.0
        turn = 0.08 if self.subjects[0].mask is None else 0.14
        reach = self.spec.size * (0.3 if self._chance(0.6) else 0.1)
        # Now and then the size is far off, as after an occlusion; the network must be able to correct that.
        jitter = self.spec.scale_jitter * (2 if self._chance(0.15) else 1)
        return Pose(
            centre=self.spec.size / 2 + rng.uniform(-reach, reach, 2),
            side=self.spec.target_side * np.exp(np.clip(rng.normal(0, jitter), -0.6, 0.6)),
            angle=self.angle + rng.normal(0, turn * (3.5 if self._chance(0.15) else freedom)),
            stretch=self.stretch * np.exp(rng.normal(0, freedom * (0.25 if self._chance(0.25) else 0.08))),
            shear=rng.normal(0, 0.06 * freedom),
            mirrored=self.mirrored != self._chance(0.15),
        )

    def _add_distractors(self, picture: Pixels, subject: Subject, box: Floats) -> None:
        distractors: list[tuple[Subject, Tint | None]] = []
        if self.cutouts and self._chance(0.7 if self.pasted else 0.15):
            distractors.append((self._cutout(), None))
        if self.lookalike is not None:
            distractors.append((self.lookalike, None))
        if self._chance(0.45 if self.pasted else 0.2):
            distractors.append((subject, Tint.random(self.rng)))
        for distractor, tint in distractors:
            pose = self._pose()
            pose = replace(pose, centre=self.spec.size * self.rng.uniform(0.12, 0.88, 2))
            if tint is not None:
                pose = replace(pose, mirrored=not self.mirrored, stretch=pose.stretch * np.exp(self.rng.normal(0, 0.2)))
            if (np.abs(pose.centre - boxes.centre(box)) / box[2:]).max() > (0.55 if self.pasted else 0.85):
                compositing.paste(picture, distractor, pose, tint)

    def _occlude(self, picture: Pixels, box: Floats) -> None:
        direction = self.rng.uniform(0, 2 * np.pi)
        offset = np.array([np.cos(direction), np.sin(direction)]) * self.rng.uniform(0.3, 0.75)
        centre = boxes.centre(box) + offset * box[2:]
        if self.cutouts and self._chance(0.55):
            compositing.paste(picture, self._cutout(), Pose(centre, boxes.mean_side(box) * self.rng.uniform(0.6, 1.2)))
        elif self._chance(0.25):  # a pole or a branch
            self._cover(
                picture, boxes.from_centre(centre - offset * box[2:] / 2, box[2:] * self.rng.permutation([0.25, 3]))
            )
        else:
            self._cover(picture, boxes.from_centre(centre, box[2:] * self.rng.uniform(0.6, 1.3, 2)))

    def _photograph(self, picture: Pixels) -> Pixels:
        rng, side = self.rng, self.spec.target_side
        if self._chance(0.2):
            picture = camera.shade(picture, rng.normal(0, 0.35, (7, 7)))
        picture = camera.relight(
            picture, self.light + rng.normal(0, 1.3 if self._chance(0.25) else 0.5, 7), self.camera.grey
        )
        if self._chance(0.15):
            picture = camera.smear(picture, np.clip(rng.normal(0, 0.14, 2), -0.35, 0.35) * side)
        elif self._chance(0.1):
            picture = np.asarray(cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.01, 0.045) * side), np.uint8)
        resolution = self.resolution * np.exp(rng.normal(0, 0.25)) if self.resolution < 1 else 1.0
        if self._chance(0.04):  # the target has come much nearer, or gone far away
            resolution = rng.uniform(0.2, 0.6)
        return self.camera.record(picture, rng, resolution)

    def _cover(self, picture: Pixels, box: Floats) -> None:
        texture: Frame = self._other().frame
        compositing.cover(picture, box, texture, self.rng.random(2))

    def _other(self) -> Subject:
        return self.others[self.rng.integers(len(self.others))]

    def _cutout(self) -> Subject:
        return self.cutouts[self.rng.integers(len(self.cutouts))]

    def _chance(self, probability: float) -> bool:
        return self.rng.random() < probability
