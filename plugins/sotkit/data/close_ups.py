"""Training pairs for the refiner: crops about a rough box, stretched to a square, with the target's mask."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sotkit.core.boxes import Floats
from sotkit.core.frames import Pixels
from sotkit.data import compositing
from sotkit.data.compositing import Tint
from sotkit.data.odds import CLOSE_UP_ODDS, CloseUpOdds
from sotkit.data.pairs import PairMaker, Pairs, PairSpec, as_pairs, mirrored
from sotkit.data.sampling import Draw, Sampler, draw_from
from sotkit.data.scenes import Subject
from sotkit.features.poses import Pose
from sotkit.features.refiner import BOX_SHARE

_MASK_WEIGHT = 2.0  # masks give exact edges
_PLACE_ERROR, _SIZE_ERROR = 0.06, 0.12  # the deviations of a rough box, as shares of its sides


class CloseUps(NamedTuple):
    pairs: Pairs
    masks: Pixels
    has_mask: NDArray[np.bool_]  # if not, the mask only fills the box

    def mirrored(self) -> "CloseUps":
        return CloseUps(self.pairs.mirrored(), mirrored(self.masks), self.has_mask)


def make_close_ups(sampler: Sampler, count: int, size: int, rng: np.random.Generator) -> CloseUps:
    draws = [sampler.draw(rng, mask_weight=_MASK_WEIGHT) for _ in range(count)]
    makers = _CloseUpMaker.for_batch(draws, sampler, PairSpec(size, BOX_SHARE * size), rng)
    views = [view for maker in makers for view in maker.views()]
    has_mask = np.repeat([maker.has_mask for maker in makers], 2)
    return CloseUps(as_pairs(makers, views), np.stack([view.mask for view in views]), has_mask)


class _CloseUpMaker(PairMaker):
    odds: CloseUpOdds = CLOSE_UP_ODDS

    def _pose(self) -> Pose:
        rng, side = self.rng, self.spec.target_side
        factor = rng.choice(self.odds.error_factors, p=self.odds.error_chances)
        growth = np.clip(factor * _SIZE_ERROR * (0.6 * rng.normal() + 0.8 * rng.normal(size=2)), -0.8, 0.55)
        shift = np.clip(rng.normal(0, factor * _PLACE_ERROR, 2), -0.45, 0.45)
        return replace(
            super()._pose(),
            centre=self.spec.size / 2 + side * shift,
            side=side * np.exp(growth.mean()),
            aspect=np.exp(growth[0] - growth[1]),
        )

    def _stage(self, subject: Subject, pose: Pose, present: bool) -> tuple[Pixels, Pixels, Floats]:
        picture, mask, outline = super()._stage(subject, pose, present)
        if self.pasted and not present and self._chance(self.odds.replaced_pasted):
            is_twin = self._chance(self.odds.replaced_by_twin)
            other, tint = (subject, Tint.random(self.rng)) if is_twin else (self._stand_in(), None)
            outline = compositing.paste(picture, other, pose, tint)
            mask = compositing.silhouette(other, pose, (self.spec.size, self.spec.size))
        return picture, mask, outline

    def _stand_in(self) -> Subject:
        return self.lookalike or (self._cutout() if self.cutouts else self._other())

    def _lookalike(self, draw: Draw) -> Subject | None:
        """For an absent target, a neighbour in the same scene is the hardest stand-in."""
        if not self.stays and draw.scene.boxes is not None and len(draw.scene.boxes) > 1:
            neighbour = draw_from(draw.scene, self.rng)
            if neighbour and neighbour.object_index != draw.object_index:
                return neighbour.subject
        return super()._lookalike(draw)

    def _distractor_place(self) -> Floats:
        direction = self.rng.permutation([self.rng.choice([-1, 1]), self.rng.uniform(-0.6, 0.6)])
        return np.asarray(self.spec.size / 2 + direction * self.spec.target_side * self.rng.uniform(0.5, 1.1))

    def _shifts(self, pose: Pose) -> Floats:
        """Finer than for search crops, so that limbs move and the template's shape does not give the box away."""
        cells = self.rng.integers(4, 8)
        return self.rng.normal(0, self.rng.uniform(0.12, 0.4) / cells * pose.side, (cells, cells, 2))
