"""The paper's joint training: an expert learns from the frames on which it was not chosen."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from torch import Tensor

from sotkit.core import boxes
from sotkit.core.boxes import Floats
from sotkit.core.errors import InputError
from sotkit.core.frames import Frame, Pixels
from sotkit.core.registry import import_class
from sotkit.core.tracker import Tracker
from sotkit.data.pairs import Pairs
from sotkit.features.crops import Window, crop
from sotkit.features.runtime import Runner
from sotkit.methods.base import NetworkTracker
from sotkit.methods.head_recipe import HeadRecipe
from sotkit.training.recipe import Job, Part, Recipe

_PAIRS_PER_CLIP = 8


class JointTraining:
    def __init__(self, parts: Sequence[Part], experts: Sequence[Tracker], job: Job) -> None:
        self.recipes: dict[int, HeadRecipe] = {}  # by option
        for option, (part, expert) in enumerate(zip(parts, experts, strict=True)):
            if not isinstance(expert, NetworkTracker):  # it has nothing to learn
                continue
            kind = part.entry and part.entry.definition.recipe and import_class(part.entry.definition.recipe, Recipe)
            if not (kind and issubclass(kind, HeadRecipe)):
                raise InputError(f"joint training needs experts that are a head on the backbone; {expert.label} is not")
            recipe = kind(part.settings, replace(job, scratch=False, compile=False))
            expert.head = Runner(
                recipe.head, replace(expert.backend, compiled=False)
            )  # it tracks with the live weights
            self.recipes[option] = recipe
        if not self.recipes:
            raise InputError("joint training needs experts that are a head on the backbone; none of these is")
        self._samples: dict[int, list[tuple[Pixels, Floats]]] = {option: [] for option in self.recipes}

    def freeze_statistics(self) -> None:
        for recipe in self.recipes.values():
            recipe.head.eval()  # batches from one clip would spoil the normalisation statistics

    def collect(self, pair: Sequence[tuple[Frame, Floats]], chosen: int, rng: np.random.Generator) -> None:
        """Keep two frames with their true boxes for every expert but the chosen one."""
        for index, recipe in self.recipes.items():
            if index != chosen:
                samples = self._samples[index]
                for image, box in pair:
                    guess = boxes.from_centre(
                        boxes.centre(box) + rng.uniform(-0.6, 0.6, 2) * boxes.mean_side(box),
                        box[2:] * np.exp(rng.normal(0, recipe.spec.scale_jitter)),
                    )
                    window = Window.around(guess, recipe.spec.size / recipe.spec.target_side, recipe.spec.size)
                    samples.append((crop(image, [window])[0], window.to_crop(box)))
                del samples[: -2 * _PAIRS_PER_CLIP]

    def losses(self, rng: np.random.Generator) -> dict[str, Tensor]:
        """Each expert's own loss on what was collected for it since the last call."""
        losses: dict[str, Tensor] = {}
        for index, recipe in self.recipes.items():
            if samples := self._samples[index]:
                crops, targets = zip(*samples, strict=True)
                pairs = Pairs(np.stack(crops), np.array(targets, np.float32), np.ones(len(crops), bool))
                losses |= {f"expert{index}_{name}": loss for name, loss in recipe.losses_on(pairs, rng).items()}
                samples.clear()
        return losses
