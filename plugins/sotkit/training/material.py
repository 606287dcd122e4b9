"""The data of a run: what it trains on, what it validates on, and the stylized copies."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sotkit.core import weights
from sotkit.core.errors import InputError
from sotkit.core.files import read_text, sha256, write_text
from sotkit.core.settings import Settings
from sotkit.data.annotated import AnnotatedSequence
from sotkit.data.readers import read_dataset
from sotkit.data.scenes import Dataset
from sotkit.data.styles import read_styles
from sotkit.training import identity, processes, validation
from sotkit.training.identity import Signatures
from sotkit.training.request import STYLE_DECODER, Request
from sotkit.training.validation import Groups, Places, Scorer


@dataclass(frozen=True)
class Harness:
    """What training needs of the evaluation code, which it does not import."""

    read_sequences: Callable[[Path], Sequence[AnnotatedSequence]]
    score: Scorer
    stylize: Callable[[Path, Path, Path, Settings], object]  # the data set, the styles, and the folder for the copy


@dataclass(frozen=True)
class Material:
    datasets: list[Dataset]  # without what validation uses
    left_out: Places
    groups: Groups
    paintings: list[Path]
    described: list[str]
    identity: dict[str, Any]


def read_material(request: Request, harness: Harness, may_hold_out: bool) -> Material:
    datasets, signatures = [read_dataset(path) for path in request.data], Signatures()
    names = [path.resolve().name for path in request.val]
    groups = {
        name if names.count(name) == 1 else f"{name}-{number}": harness.read_sequences(path)
        for number, (name, path) in enumerate(zip(names, request.val, strict=True), 1)
    }
    left_out = validation.shared_scenes(datasets, groups, signatures) if groups else set()
    if left_out:
        _say(f"{len(left_out)} clips or images of --data are also in --val, and are left out of training.")
    if not groups and may_hold_out and not request.no_val:
        groups, left_out = _hold_out(datasets, signatures)
    if request.val_every and not groups:
        raise InputError("--val-every has no effect without validation; give --val")
    datasets = validation.without(left_out, datasets)

    described, paintings = [dataset.describe() for dataset in datasets], []
    styles = None
    if request.styles:
        paintings = read_styles(request.styles)
        described.append(f"{request.styles.resolve().name} ({len(paintings)} images as styles)")
        painter = None if request.name == STYLE_DECODER else sha256(weights.SHIPPED / f"{STYLE_DECODER}.safetensors")
        styles = [signatures.digest(paintings), painter]
    known = {"styles": styles, "validation data": validation.of_groups(groups, signatures)}
    return Material(
        datasets, left_out, dict(groups), paintings, described, identity.of_data(datasets, signatures) | known
    )


def _hold_out(
    datasets: Sequence[Dataset], signatures: Signatures
) -> tuple[dict[str, Sequence[AnnotatedSequence]], Places]:
    groups: dict[str, Sequence[AnnotatedSequence]] = {"held-out": validation.hold_out(datasets)}
    left_out = validation.shared_scenes(datasets, groups, signatures)
    if not 0 < 2 * len(left_out) < sum(len(dataset.scenes) for dataset in datasets):
        _say("There are too few clips to hold some out. Give --val to see whether the tracker gains.")
        return {}, set()
    names = ", ".join(sequence.name for sequence in groups["held-out"])
    _say(f"Held out of training, for validation: {names}. Give --val or --no-val to train on all clips.")
    return groups, left_out


def stylized_copies(request: Request, data: Material, harness: Harness, settings: Settings) -> list[Dataset]:
    """Painted copies of the data. A finished copy is found again by the content that it was made of."""
    if not request.styles or request.name == STYLE_DECODER:
        return []
    folder = request.out / "stylized"
    finished = folder / f"finished-{identity.digest([repr((data.identity, settings.seed)).encode()])[:12]}.txt"
    if processes.rank() == 0 and not finished.exists():
        names = [f"{number}/{source.resolve().name}" for number, source in enumerate(request.data)]
        for source, name in zip(request.data, names, strict=True):
            harness.stylize(source, request.styles, folder / name, settings)
        write_text(finished, json.dumps(names))
    processes.wait_for_all()
    copies = [read_dataset(folder / name) for name in json.loads(read_text(finished))]
    return validation.without(data.left_out, copies)


def _say(news: str) -> None:
    if processes.rank() == 0:
        print(news)
