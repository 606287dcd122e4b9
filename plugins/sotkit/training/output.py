"""The output folder of a run: its checkpoint, its log, and its result so far, which is a tracker at all times."""

import copy
import datetime
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tqdm import tqdm

from sotkit.training import checkpoint
from sotkit.training.checkpoint import Checkpoint, Progress
from sotkit.training.events import EventLog
from sotkit.training.export import Export
from sotkit.training.learner import Learner
from sotkit.training.request import LATEST
from sotkit.training.signals import HeldSignals
from sotkit.training.validation import Validation


@dataclass
class Output:
    folder: Path
    learner: Learner
    export: Export
    progress: Progress
    identity: dict[str, Any]
    command: str  # for the manifest
    validation: Validation | None

    def __post_init__(self) -> None:
        step = self.progress.step
        self._events = EventLog(self.folder, first_step=step + 1 if step else 0)

    def log(self, losses: Mapping[str, float]) -> None:
        self._events.add(self.progress.step, {f"loss/{name}": loss for name, loss in losses.items()})

    def is_validation_due(self) -> bool:
        step = self.progress.step
        if self.validation is None or step in self.progress.scores:
            return False
        return step % self.validation.interval == 0 or step == self.learner.job.steps

    def validate(self, signals: HeldSignals) -> None:
        assert self.validation
        self.save()
        scores = None
        with signals.abandoning():
            scores = None if signals.pending else self.validation.score(self.folder / LATEST)
        if scores:
            self._record(scores)
            self.save()

    def _record(self, scores: Mapping[str, float]) -> None:
        progress, mean = self.progress, sum(scores.values()) / len(scores)
        if not progress.scores or mean > max(progress.scores.values()):
            progress.best_networks = copy.deepcopy(self.learner.recipe.networks.state_dict())
        progress.scores[progress.step] = mean
        self._events.add(progress.step, {"auc/mean": mean} | {f"auc/{name}": auc for name, auc in scores.items()})
        best = f"the best is {progress.scores[progress.best_step]:.3f}, at step {progress.best_step}"
        tqdm.write(f"step {progress.step}: validation AUC {mean:.3f}; {best}", file=sys.stderr)

    def save(self) -> None:
        progress, networks = self.progress, self.learner.recipe.networks
        progress.is_finished = False
        self._write_checkpoint()
        self._events.flush()
        if self.validation:
            self._export(self.folder / LATEST, progress.step)
        if progress.best_step == progress.step:
            self._export(self.folder, progress.step)
        else:
            latest = copy.deepcopy(networks.state_dict())
            networks.load_state_dict(progress.best_networks)
            self._export(self.folder, progress.best_step)
            networks.load_state_dict(latest)
        if progress.step == self.learner.job.steps and not self.is_validation_due():
            progress.is_finished = True
            self._write_checkpoint()

    def _write_checkpoint(self) -> None:
        Checkpoint(self.identity, self.progress, self.learner.state()).write(self.folder / checkpoint.FILE)

    def _export(self, folder: Path, step: int) -> None:
        provenance = {
            "command": self.command + ("" if step == self.learner.job.steps else f"  # the weights of step {step}"),
            "minutes": round(self.progress.seconds / 60, 1),
            "date": str(datetime.date.today()),
        }
        self.export.write(folder, provenance)
