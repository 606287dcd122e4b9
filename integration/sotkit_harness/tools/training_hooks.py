"""The evaluation code that `sotkit train` uses."""

from pathlib import Path

from sotkit import Tracker
from sotkit.core.settings import Settings
from sotkit.data.sequences import AnnotatedSequence
from sotkit.training.material import Harness
from sotkit_harness.copying.command import stylize
from sotkit_harness.evaluation.datasets import read_benchmark
from sotkit_harness.execution.running import run_sequence


def _score(tracker: Tracker, sequence: AnnotatedSequence) -> float:
    return run_sequence({tracker.name: tracker}, sequence)[tracker.name].auc


def _stylize(data: Path, styles: Path, out: Path, settings: Settings) -> str:
    return stylize(data, styles, out, 1.0, settings.seed, settings.device)


HARNESS = Harness(read_benchmark, _score, _stylize)
