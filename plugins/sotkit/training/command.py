"""`sotkit train`: from a tracker's name and data folders to a folder that is itself a tracker."""

import math
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import torch

from sotkit.core import weights
from sotkit.core.errors import InputError
from sotkit.core.files import exclusive
from sotkit.data.sampling import Sampler
from sotkit.data.scenes import Dataset
from sotkit.features.devices import choose_device, limited_threads
from sotkit.training import checkpoint, identity, loop, migration, processes
from sotkit.training.checkpoint import Checkpoint, Progress
from sotkit.training.export import Export
from sotkit.training.learner import Learner
from sotkit.training.material import Harness, read_material, stylized_copies
from sotkit.training.output import Output
from sotkit.training.recipe import Job, Part
from sotkit.training.request import Plan, Request
from sotkit.training.validation import Validation

_VALIDATIONS = 10  # in a run, besides that of step 0
_AMPLE_VARIETY = 1000  # so many stills, or 100 clips of 100 frames, get all of a recipe's steps


@dataclass(frozen=True)
class Outcome:
    progress: Progress
    was_finished: bool  # before this command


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

    may_hold_out = plan.is_fine_tuning and plan.entry is not None and not progress.began_in_0_3
    data = read_material(request, harness, may_hold_out)
    steps, batch = request.steps or plan.recipe_class.default_steps, request.batch or plan.recipe_class.default_batch
    if plan.is_fine_tuning and not (request.steps or progress.began_in_0_3):
        steps = _fine_tuning_steps(steps, data.datasets)
    current = data.identity | {"batch": batch, "number of processes": processes.count(), "--scratch": request.scratch}
    current["architecture"] = plan.architecture.name
    if earlier and earlier.format == 1:
        migration.check_identity(earlier, path, request, plan.recipe_name, data.described, batch)
    recorded = earlier.identity if earlier and earlier.format > 1 else {}
    identity.check_same(recorded, current, path)  # already now, since painting takes long

    sampler = Sampler(data.datasets + stylized_copies(request, data, harness, settings))
    options = request.scratch, request.compile, request.workers, data.paintings, request.start, progress.began_in_0_3
    job = Job(sampler, device, steps, batch, *options, plan.architecture)
    torch.default_generator.manual_seed(settings.seed)
    recipe = plan.recipe_class(settings, job)
    if not job.is_restored:
        unread = [key for key in recipe.networks if getattr(settings, key, None) not in recipe.sources]
        request.refuse_settings(plan, unread)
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


def _fine_tuning_steps(most: int, datasets: Sequence[Dataset]) -> int:
    """Many steps on little data make a network forget all else. The frames of one clip are much alike."""
    variety = sum(math.sqrt(len(scene.frames)) for dataset in datasets for scene in dataset.scenes)
    return math.ceil(most * min(variety / _AMPLE_VARIETY, 1))


def _restore(learner: Learner, earlier: Checkpoint, path: Path) -> None:
    if earlier.progress.step > learner.job.steps:
        raise InputError(f"{path} is already at step {earlier.progress.step}, past the {learner.job.steps} asked for")
    try:
        state, networks = earlier.state, learner.recipe.networks
        learner.restore(migration.with_added_networks(state, networks) if earlier.format == 1 else state)
    except (RuntimeError, ValueError, KeyError) as error:
        raise InputError(f"{path} belongs to a run with other networks; choose another --out") from error
