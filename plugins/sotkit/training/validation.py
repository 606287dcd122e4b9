"""Scoring the tracker in training on real sequences, and keeping those out of the training data."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch

from sotkit.core import boxes
from sotkit.core.errors import InputError
from sotkit.core.registry import create
from sotkit.core.settings import Settings
from sotkit.core.tracker import Tracker
from sotkit.data.annotated import AnnotatedSequence
from sotkit.data.scenes import Dataset, Scene
from sotkit.training.identity import Signatures, digest

Scorer = Callable[[Tracker, AnnotatedSequence], float]
Groups = Mapping[str, Sequence[AnnotatedSequence]]
Places = set[tuple[int, int]]  # of scenes: the index of the data set, and the index within it

MIN_CLIPS, MIN_FRAMES = 5, 10  # to hold any out
_HELD_SHARE, _MAX_HELD_CLIPS, _MAX_HELD_FRAMES = 0.2, 20, 200


@dataclass(frozen=True)
class Validation:
    groups: Groups
    scorer: Scorer
    interval: int
    settings: Settings  # of which the hardware is used

    def score(self, folder: Path) -> dict[str, float]:
        """Each group's mean over its sequences."""
        with torch.random.fork_rng(devices=[]):
            tracker = create(folder, device=self.settings.device, threads=self.settings.threads)
            return {
                name: float(np.mean([self.scorer(tracker, sequence) for sequence in sequences]))
                for name, sequences in self.groups.items()
            }


def hold_out(datasets: Sequence[Dataset]) -> list[AnnotatedSequence]:
    """A fifth of the clips, evenly spread, or none if there are too few."""
    clips = [scene for dataset in datasets for scene in dataset.scenes if len(scene.frames) >= MIN_FRAMES]
    if len(clips) < MIN_CLIPS:
        return []
    count = min(math.ceil(_HELD_SHARE * len(clips)), _MAX_HELD_CLIPS)
    chosen = [clips[int((index + 0.5) * len(clips) / count)] for index in range(count)]
    return [sequence for scene in chosen if (sequence := _as_sequence(scene))]


def _as_sequence(scene: Scene) -> AnnotatedSequence | None:
    """One object's track, from the frame where it appears."""
    index, numbers = scene.choose_object(np.random.default_rng(0))
    span = range(numbers[0], numbers[-1] + 1)[:_MAX_HELD_FRAMES] if numbers else range(0)
    subjects = (scene.load(index, number)[1] for number in span)
    track = np.array([subject.box if subject else np.full(4, np.nan) for subject in subjects]).reshape(-1, 4)
    if len(shown := np.flatnonzero(boxes.is_present(track))) < 2:
        return None
    frames = [scene.frames[number] for number in span[shown[0] :]]
    return AnnotatedSequence(scene.name, frames, track[shown[0] :])


def shared_scenes(datasets: Sequence[Dataset], groups: Groups, signatures: Signatures) -> Places:
    """The scenes with a frame of a validation sequence, or with its name and length, as a re-encoded copy has."""
    sequences = [sequence for listed in groups.values() for sequence in listed]
    frames = [file for sequence in sequences for file in sequence.frames]
    signatures.add([*frames, *(file for dataset in datasets for scene in dataset.scenes for file in scene.frames)])
    pictures, clips = {signatures[file] for file in frames}, {(item.name, item.length) for item in sequences}
    return {
        (number, index)
        for number, dataset in enumerate(datasets)
        for index, scene in enumerate(dataset.scenes)
        if any(signatures[file] in pictures for file in scene.frames) or (scene.name, len(scene.frames)) in clips
    }


def without(places: Places, datasets: Sequence[Dataset]) -> list[Dataset]:
    remaining = [
        replace(dataset, scenes=[scene for index, scene in enumerate(dataset.scenes) if (number, index) not in places])
        for number, dataset in enumerate(datasets)
    ]
    if not any(dataset.scenes for dataset in remaining):
        raise InputError("all of --data is also in --val; validation needs other sequences than training")
    return [dataset for dataset in remaining if dataset.scenes]


def of_groups(groups: Groups, signatures: Signatures) -> list[list[str]]:
    """For a run's identity."""
    return [
        [signatures.digest(item.files) + digest([item.boxes.tobytes()]) for item in listed]
        for listed in groups.values()
    ]
