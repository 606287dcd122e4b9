"""Drawing objects from a mixture of data sets."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sotkit.core.errors import InputError
from sotkit.data.scenes import Dataset, Scene, Subject

_VIDEO_WEIGHT = 1.6  # only video shows how appearance really changes
_ATTEMPTS = 200


class Draw(NamedTuple):
    subject: Subject
    scene: Scene
    object_index: int
    frame_number: int
    frame_numbers: list[int]  # all frames that may show the object
    next_scene: Scene  # data sets list their images by class or by place, so it often holds a look-alike


class Sampler:
    """Picks a data set by the square root of its size, then a scene, then an object, then a frame."""

    def __init__(self, datasets: Sequence[Dataset]) -> None:
        self._datasets = datasets
        self._sizes = np.sqrt([dataset.frame_count for dataset in datasets])
        self._is_video = [dataset.is_video for dataset in datasets]
        self._has_masks = [dataset.has_masks for dataset in datasets]

    def draw(self, rng: np.random.Generator, video_weight: float = _VIDEO_WEIGHT, mask_weight: float = 1) -> Draw:
        weights = self._sizes * np.where(self._is_video, video_weight, 1) * np.where(self._has_masks, mask_weight, 1)
        for _ in range(_ATTEMPTS):
            scenes = self._datasets[rng.choice(len(self._datasets), p=weights / weights.sum())].scenes
            position = int(rng.integers(len(scenes)))
            if drawn := draw_from(scenes[position], rng):
                return drawn._replace(next_scene=scenes[(position + 1) % len(scenes)])
        raise InputError(
            "the training data holds no usable object: its boxes or masks are empty, tiny or off the image"
        )


def draw_from(scene: Scene, rng: np.random.Generator) -> Draw | None:
    index, frame_numbers = scene.choose_object(rng)
    if not frame_numbers:
        return None
    number = int(rng.choice(frame_numbers))
    _, subject = scene.load(index, number)
    return None if subject is None else Draw(subject, scene, index, number, frame_numbers, scene)
