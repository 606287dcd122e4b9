"""`sotkit train`: from a tracker's name and data folders to a folder that is itself a tracker."""

import json
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from sotkit.core import weights
from sotkit.core.errors import InputError
from sotkit.core.files import exclusive, read_text, sha256, write_text
from sotkit.core.tracker import Settings
from sotkit.data.annotated import AnnotatedSequence
from sotkit.data.readers import read_dataset
from sotkit.data.sampling import Sampler
from sotkit.data.scenes import Dataset
from sotkit.data.styles import read_styles
from sotkit.features.devices import choose_device, limited_threads
from sotkit.training import checkpoint, identity, loop, migration, processes, validation
from sotkit.training.checkpoint import Checkpoint, Progress
from sotkit.training.export import Export
from sotkit.training.identity import Signatures
from sotkit.training.learner import Learner
from sotkit.training.output import Output
from sotkit.training.recipe import Job, Part
from sotkit.training.request import STYLE_DECODER, Plan, Request
from sotkit.training.validation import Groups, Places, Scorer, Validation

_VALIDATIONS = 10  # in a run, besides that of step 0


@dataclass(frozen=True)
class Harness:
    """What training needs of the evaluation code, which it does not import."""

    read_sequences: Callable[[Path], Sequence[AnnotatedSequence]]
    score: Scorer
    stylize: Callable[[Path, Path, Path, Settings], object]  # the data set, the styles, and the folder for the copy


@dataclass(frozen=True)
class Outcome:
    progress: Progress
    was_finished: bool  # before this command


@dataclass(frozen=True)
class _Data:
    datasets: list[Dataset]  # without what validation uses
    left_out: Places
    groups: Groups
    paintings: list[Path]
    described: list[str]
    identity: dict[str, Any]


def train(request: Request, harness: Harness) -> Outcome | None:
    """Train or fine-tune into `request.out`, or resume there. Under torchrun, only the first process has an outcome."""
    plan = request.plan()
    device = choose_device(plan.settings.device)
    with ExitStack() as stack:
        stack.enter_context(processes.joined(device))
        if is_first := processes.rank() == 0:
            stack.enter_context(exclusive(request.out))
        processes.wait_for_all()
        request.check_out_is_free()
        stack.enter_context(limited_threads(plan.settings.threads))
        stack.enter_context(torch.random.fork_rng(devices=[]))
        outcome = _train(request, plan, harness, device)
    return outcome if is_first else None


def _train(request: Request, plan: Plan, harness: Harness, device: torch.device) -> Outcome:
    path = request.out / checkpoint.FILE
    earlier = Checkpoint.read(path) if path.exists() else None
    if earlier and earlier.progress.step == 0:  # it holds no work
        earlier = None
    progress = earlier.progress if earlier else Progress()
    settings = migration.with_backbone_of_0_3(plan.settings) if progress.began_in_0_3 else plan.settings

    data = _read_data(request, harness, may_hold_out=plan.entry is not None and not progress.began_in_0_3)
    steps, batch = request.steps or plan.recipe_class.default_steps, request.batch or plan.recipe_class.default_batch
    current = data.identity | {"batch": batch, "number of processes": processes.count(), "--scratch": request.scratch}
    if earlier and earlier.format == 1:
        migration.check_identity(earlier, path, request, plan.recipe_name, data.described, batch)
    recorded = earlier.identity if earlier and earlier.format > 1 else {}
    identity.check_same(recorded, current, path)  # already now, since painting takes long

    sampler = Sampler(data.datasets + _stylized(request, data, harness, settings))
    options = request.scratch, request.compile, request.workers, data.paintings, request.start, progress.began_in_0_3
    job = Job(sampler, device, steps, batch, *options)
    torch.default_generator.manual_seed(settings.seed)
    recipe = plan.recipe_class(settings, job)
    if not job.is_restored:
        request.refuse_settings([key for key in recipe.networks if getattr(settings, key, None) not in recipe.sources])
    learner = Learner(recipe, job, settings.seed, request.rate)
    current |= identity.of_recipe(recipe, settings) | {"learning rate": [f"{rate:.6g}" for rate in learner.rates]}
    identity.check_same(recorded, current, path)

    if earlier:
        if earlier.format == 1 and "backbone" not in recipe.networks and hasattr(settings, "backbone"):
            migration.check_backbone(settings.backbone, path)
        _restore(learner, earlier, path)
        if progress.is_finished and progress.step == steps and (request.out / weights.MANIFEST).exists():
            return Outcome(progress, was_finished=True)
    processes.wait_for_all()  # each has read the checkpoint before it is replaced
    output = None
    if processes.rank() == 0:
        interval = request.val_every or -(-steps // _VALIDATIONS)
        scoring = Validation(data.groups, harness.score, interval, settings) if data.groups else None
        protocols = frozenset() if request.styles else frozenset.intersection(*(d.protocols for d in data.datasets))
        export = Export(Part(plan.entry, settings, recipe), data.described, protocols)
        command = request.command(settings, steps, batch)
        output = Output(request.out, learner, export, progress, current, command, scoring)
    loop.run(learner, progress, output)
    return Outcome(progress, was_finished=False)


def _restore(learner: Learner, earlier: Checkpoint, path: Path) -> None:
    if earlier.progress.step > learner.job.steps:
        raise InputError(f"{path} is already at step {earlier.progress.step}, past the {learner.job.steps} asked for")
    try:
        learner.restore(earlier.state)
    except (RuntimeError, ValueError, KeyError) as error:
        raise InputError(f"{path} belongs to a run with other networks; choose another --out") from error


def _read_data(request: Request, harness: Harness, may_hold_out: bool) -> _Data:
    datasets, signatures = [read_dataset(path) for path in request.data], Signatures()
    names = [path.resolve().name for path in request.val]
    groups = {
        name if names.count(name) == 1 else f"{name}-{number}": harness.read_sequences(path)
        for number, (name, path) in enumerate(zip(names, request.val, strict=True), 1)
    }
    left_out = validation.shared_scenes(datasets, groups, signatures) if groups else set()
    if left_out:
        _say(f"{len(left_out)} clips or images of --data are also in --val, and are left out of training.")
    if not groups and may_hold_out and request.is_fine_tuning and not request.no_val:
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
    return _Data(datasets, left_out, dict(groups), paintings, described, identity.of_data(datasets, signatures) | known)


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


def _stylized(request: Request, data: _Data, harness: Harness, settings: Settings) -> list[Dataset]:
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
