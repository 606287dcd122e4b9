"""Training pairs: two search crops of one object, each of which can serve as the other's reference."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from sotkit.core import boxes
from sotkit.core.boxes import Floats
from sotkit.core.frames import Frame, Pixels
from sotkit.data import camera, compositing
from sotkit.data.compositing import Tint
from sotkit.data.odds import SEARCH_ODDS
from sotkit.data.sampling import Draw, Sampler, draw_from
from sotkit.data.scenes import Subject
from sotkit.features.crops import PADDING
from sotkit.features.poses import Pose

_MAX_FRAME_GAP = 60
_BLURRED_SIDE = 46  # blur grows with the target up to this side


class Pairs(NamedTuple):
    """Crops 2i and 2i + 1 show the same object. If it is not `present`, the second box holds something else."""

    crops: Pixels
    boxes: NDArray[np.float32]
    present: NDArray[np.bool_]

    def mirrored(self) -> "Pairs":
        targets = np.asarray(self.boxes).copy()
        targets[:, 0] = self.crops.shape[2] - targets[:, 0] - targets[:, 2]
        return Pairs(mirrored(self.crops), targets, self.present)


def mirrored(pictures: Pixels) -> Pixels:
    """Of shape (n, h, w, ...). They may be a tensor, which allows no negative step."""
    return pictures[:, :, list(reversed(range(pictures.shape[2])))]


@dataclass(frozen=True)
class PairSpec:
    size: int  # of the crops
    target_side: float  # the usual mean side of the target in them
    scale_jitter: float = 0.16


class View(NamedTuple):
    picture: Pixels
    box: Floats
    mask: Pixels  # of what is visible of the target; of its outline, if it has no mask


def make_pairs(sampler: Sampler, count: int, spec: PairSpec, rng: np.random.Generator) -> Pairs:
    makers = PairMaker.for_batch([sampler.draw(rng) for _ in range(count)], sampler, spec, rng)
    return as_pairs(makers, [view for maker in makers for view in maker.views()])


def as_pairs(makers: Sequence["PairMaker"], views: Sequence[View]) -> Pairs:
    present = np.array([(True, maker.stays) for maker in makers]).ravel()
    return Pairs(
        np.stack([view.picture for view in views]), np.array([view.box for view in views], np.float32), present
    )


class PairMaker:
    """Decides what two views share, then draws each of them."""

    odds = SEARCH_ODDS

    def __init__(self, draw: Draw, others: list[Subject], spec: PairSpec, rng: np.random.Generator) -> None:
        self.spec, self.rng, self.others = spec, rng, others
        self.cutouts = [other for other in others if other.mask is not None]
        self.is_video = len(draw.scene.frames) > 1
        self.subjects = self._two_subjects(draw)
        self.has_mask = self.subjects[0].mask is not None
        self.stays = not self._chance(self.odds.absent)  # whether the second view shows the target
        # On a foreign background, the context cannot give the target away.
        self.pasted = self.has_mask and self._chance(
            self.odds.pasted_video if self.is_video else self.odds.pasted_still
        )
        self.in_sky = self.pasted and self._chance(self.odds.in_sky)
        if self._chance(self.odds.loose_in_sky if self.in_sky else self.odds.loose):
            margins = rng.uniform(0, 0.6 if self.in_sky else 0.2) * rng.uniform(0.3, 1, 4)
            self.subjects = [subject.loosened(margins) for subject in self.subjects]
        self.background = self._other().frame, rng.uniform(30, 150) if self.in_sky else rng.uniform(1, 2.5)
        self.lookalike = self._lookalike(draw)
        self.mirrored = self._chance(self.odds.mirrored)
        self.angle = rng.uniform(-np.pi, np.pi) if self.pasted and self._chance(self.odds.any_angle) else 0.0
        self.stretch = np.exp(rng.normal(0, 0.2))
        self.camera = camera.Camera.random(rng)
        self.light = rng.normal(0, 0.8 * self.odds.light_change, 7)
        self.resolution = 1.0
        is_coarse = self._chance(self.odds.coarse_in_sky if self.in_sky else self.odds.coarse)
        if is_coarse and boxes.mean_side(self.subjects[0].box) >= 24:
            self.resolution = np.exp(rng.uniform(*np.log(self.odds.coarse_sides))) / spec.target_side

    @classmethod
    def for_batch(cls, draws: list[Draw], sampler: Sampler, spec: PairSpec, rng: np.random.Generator) -> list[Self]:
        """A maker per draw. The other draws are its backgrounds, distractors and occluders."""
        others = [[other.subject for other in draws if other is not draw] for draw in draws]
        return [
            cls(draw, rest or [sampler.draw(rng).subject], spec, rng) for draw, rest in zip(draws, others, strict=True)
        ]

    def views(self) -> tuple[View, View]:
        return self._view(0, True), self._view(1, self.stays)

    def _view(self, index: int, present: bool) -> View:
        subject, pose = self.subjects[index], self._pose()
        picture, mask, outline = self._stage(subject, pose, present)
        if self._chance(self.odds.second_occluded if index else self.odds.first_occluded) and not self.in_sky:
            self._occlude(picture, mask, boxes.enclose(outline))
        if self._chance(self.odds.bent_video if self.is_video else self.odds.bent_still):
            layers, outline = compositing.bend(np.dstack([picture, mask]), outline, self._shifts(pose))
            picture, mask = np.ascontiguousarray(layers[..., :3]), layers[..., 3]
        view = View(self._photograph(picture), boxes.enclose(outline), mask)
        if self._chance(self.odds.at_edge):
            view = self._end_frame(view)
        return view._replace(box=boxes.from_centre(boxes.centre(view.box), np.maximum(view.box[2:], 2)))

    def _stage(self, subject: Subject, pose: Pose, present: bool) -> tuple[Pixels, Pixels, Floats]:
        """The target among distractors, its mask and its outline.

        An absent target is left out, replaced, moved or covered.
        """
        shown, shown_pose, outline, covered = subject, pose, pose.apply(subject.outline)[1], False
        if not (present or self.pasted):
            if self._chance(self.odds.replaced):
                shown = self.lookalike or self._other()
                outline = pose.apply(shown.outline)[1]
            elif self._chance(self.odds.moved_away):
                away = self.rng.permutation([self.rng.choice([-1, 1]), self.rng.uniform(-0.5, 0.5)])
                shown_pose = replace(
                    pose, centre=self.spec.size / 2 + away * (self.spec.size + np.ptp(outline, axis=0)) / 2
                )
            else:
                covered = True
        size = self.spec.size, self.spec.size
        if self.pasted:
            picture = self._backdrop()
        else:
            fills_image = 4 * boxes.mean_side(shown.box) > min(shown.frame.size)
            beyond = self._backdrop() if fills_image and self._chance(self.odds.backdrop_beyond_image) else None
            picture = compositing.render(shown, shown_pose, size, beyond)[0]
        box, mask = boxes.enclose(outline), compositing.silhouette(shown, pose, size)
        self._add_distractors(picture, None if self.pasted else mask, subject, box)
        if present and self.pasted:
            compositing.paste(picture, subject, pose)
        if covered:
            self._cover(picture, None, boxes.from_centre(pose.centre, box[2:] * 1.3 + 4))
        return picture, mask, outline

    def _shifts(self, pose: Pose) -> Floats:
        cells = round(1.5 * self.spec.size / self.spec.target_side)
        return self.rng.normal(0, self.rng.uniform(0.02, 0.09) * pose.side, (cells, cells, 2))

    def _end_frame(self, view: View) -> View:
        """Pad one side as the edge of a frame does, near the target or through it."""
        axis, direction = self.rng.integers(2), self.rng.choice([-1, 1])
        edge = boxes.centre(view.box)[axis] + direction * view.box[2 + axis] * self.rng.uniform(0.2, 1.5)
        edge = max(round(edge), 0)
        beyond = slice(edge, None) if direction > 0 else slice(edge)
        view.picture.swapaxes(0, 1 - axis)[beyond] = PADDING
        view.mask.swapaxes(0, 1 - axis)[beyond] = 0
        corners = np.array([view.box[:2], view.box[:2] + view.box[2:]])  # a box stops at the edge
        corners[:, axis] = (np.minimum if direction > 0 else np.maximum)(corners[:, axis], edge)
        return view._replace(box=boxes.enclose(corners))

    def _two_subjects(self, draw: Draw) -> list[Subject]:
        if self.is_video:
            near = [number for number in draw.frame_numbers if 0 < abs(number - draw.frame_number) <= _MAX_FRAME_GAP]
            other = draw.scene.load(draw.object_index, int(self.rng.choice(near)))[1] if near else None
            return [draw.subject, other or draw.subject]
        takes_part = draw.subject.has_parts and self._chance(self.odds.part)
        subject = draw.subject.part(self.rng) if takes_part else draw.subject
        return [subject, subject]

    def _lookalike(self, draw: Draw) -> Subject | None:
        chance = self.odds.lookalike_pasted if self.pasted else self.odds.lookalike
        if self.is_video or draw.next_scene is draw.scene or not self._chance(chance):
            return None
        similar = draw_from(draw.next_scene, self.rng)
        return similar.subject if similar else None

    def _backdrop(self) -> Pixels:
        frame, zoom = self.background
        if not (self.in_sky or self._chance(self.odds.same_background)):
            frame, zoom = self._other().frame, self.rng.uniform(1, 2.5)
        return compositing.backdrop(frame, (self.spec.size, self.spec.size), zoom, self.rng.random(2))

    def _pose(self) -> Pose:
        rng = self.rng
        freedom = 0.5 if self.is_video else 1.0
        turn = 0.08 if self.subjects[0].mask is None else 0.14
        reach = self.spec.size * (0.3 if self._chance(self.odds.far_from_centre) else 0.1)
        jitter = self.spec.scale_jitter * (2 if self._chance(self.odds.wrong_size) else 1)
        return Pose(
            centre=self.spec.size / 2 + rng.uniform(-reach, reach, 2),
            side=self.spec.target_side * np.exp(np.clip(rng.normal(0, jitter), -0.6, 0.6)),
            angle=self.angle + rng.normal(0, turn * (3.5 if self._chance(self.odds.strong_turn) else freedom)),
            stretch=self.stretch
            * np.exp(rng.normal(0, freedom * (0.25 if self._chance(self.odds.strong_stretch) else 0.08))),
            shear=rng.normal(0, 0.06 * freedom),
            mirrored=self.mirrored != self._chance(self.odds.flipped),
        )

    def _add_distractors(self, picture: Pixels, mask: Pixels | None, subject: Subject, box: Floats) -> None:
        distractors: list[tuple[Subject, Tint | None]] = []
        if self.cutouts and self._chance(self.odds.stranger_pasted if self.pasted else self.odds.stranger):
            distractors.append((self._cutout(), None))
        if self.lookalike is not None:
            distractors.append((self.lookalike, None))
        if self._chance(self.odds.twin_pasted if self.pasted else self.odds.twin):
            distractors.append((subject, Tint.random(self.rng)))
        for distractor, tint in distractors:
            pose = self._pose()
            pose = replace(pose, centre=self._distractor_place())
            if tint is not None:
                pose = replace(pose, mirrored=not self.mirrored, stretch=pose.stretch * np.exp(self.rng.normal(0, 0.2)))
            if (np.abs(pose.centre - boxes.centre(box)) / box[2:]).max() > (0.55 if self.pasted else 0.85):
                compositing.paste(picture, distractor, pose, tint, mask)

    def _distractor_place(self) -> Floats:
        return self.spec.size * self.rng.uniform(0.12, 0.88, 2)

    def _occlude(self, picture: Pixels, mask: Pixels, box: Floats) -> None:
        direction = self.rng.uniform(0, 2 * np.pi)
        offset = np.array([np.cos(direction), np.sin(direction)]) * self.rng.uniform(0.3, 0.75)
        centre = boxes.centre(box) + offset * box[2:]
        if self.cutouts and self._chance(self.odds.occluded_by_object):
            pose = Pose(centre, boxes.mean_side(box) * self.rng.uniform(0.6, 1.2))
            compositing.paste(picture, self._cutout(), pose, hidden=mask)
        elif self._chance(self.odds.occluded_by_pole):
            sides = box[2:] * self.rng.permutation([0.25, 3])
            self._cover(picture, mask, boxes.from_centre(centre - offset * box[2:] / 2, sides))
        else:
            self._cover(picture, mask, boxes.from_centre(centre, box[2:] * self.rng.uniform(0.6, 1.3, 2)))

    def _photograph(self, picture: Pixels) -> Pixels:
        rng, side = self.rng, min(self.spec.target_side, _BLURRED_SIDE)
        if self._chance(self.odds.shaded):
            picture = camera.shade(picture, rng.normal(0, 0.35, (7, 7)))
        change = self.odds.light_change * rng.normal(0, 1.3 if self._chance(self.odds.strong_relighting) else 0.5, 7)
        picture = camera.relight(picture, self.light + change, self.camera.grey)
        if self._chance(self.odds.motion_blur):
            picture = camera.smear(picture, np.clip(rng.normal(0, 0.14, 2), -0.35, 0.35) * side)
        elif self._chance(self.odds.defocus):
            picture = np.asarray(cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.01, 0.045) * side), np.uint8)
        resolution = self.resolution * np.exp(rng.normal(0, 0.25)) if self.resolution < 1 else 1.0
        if self._chance(self.odds.other_resolution):
            resolution = rng.uniform(0.2, 0.6)
        return self.camera.record(picture, rng, resolution)

    def _cover(self, picture: Pixels, mask: Pixels | None, box: Floats) -> None:
        texture: Frame = self._other().frame
        compositing.cover(picture, box, texture, self.rng.random(2), mask)

    def _other(self) -> Subject:
        return self.others[self.rng.integers(len(self.others))]

    def _cutout(self) -> Subject:
        return self.cutouts[self.rng.integers(len(self.cutouts))]

    def _chance(self, probability: float) -> bool:
        return self.rng.random() < probability
