"""`sotkit corrections`: is a detector's or a person's box worth more to `correct` than to a new `init`?"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sotkit import Frame, Tracker
from sotkit.core import boxes
from sotkit.core.boxes import Floats
from sotkit.core.frames import Pixels
from sotkit.data.sequences import AnnotatedSequence
from sotkit_harness import metrics
from sotkit_harness.evaluation.datasets import read_benchmark
from sotkit_harness.execution.running import progress_bar, run_sequence
from sotkit_harness.reports.tables import table

_INTERVAL = 30  # frames
_ERRORS = {"true": 0.0, "off by 10%": 0.1}  # the deviation of a given box's centre and sides, as a share of its sides
_CALLS = ("correct", "init")


class _Helped:
    """A tracker that is given a box at intervals. It answers each frame before it sees that frame's box."""

    def __init__(self, tracker: Tracker, call: str, given: Floats) -> None:
        self._tracker, self._help, self._given = tracker, getattr(tracker, call), given

    def init(self, image: Pixels, box: Floats) -> None:
        self._tracker.init(image, box)
        self._number = 0

    def update(self, image: Pixels) -> Floats:
        answer = self._tracker.update(image)
        self._number += 1
        if self._number % _INTERVAL == 0 and self._number < len(self._given):
            given = self._given[self._number]
            if boxes.is_present(given):
                self._help(image, boxes.confine(given, Frame(image).size))
        return answer


def given_boxes(sequence: AnnotatedSequence, error: float) -> Floats:
    """The true boxes with random errors, which depend on the sequence's name alone."""
    truth = sequence.boxes
    noise = np.random.default_rng(list(sequence.name.encode(errors="replace"))).normal(0, error, truth.shape)
    return boxes.from_centre(boxes.centre(truth) + noise[:, :2] * truth[:, 2:], truth[:, 2:] * np.exp(noise[:, 2:]))


def corrections(roots: Sequence[Path], trackers: Sequence[Tracker]) -> str:
    sequences = [sequence for root in roots for sequence in read_benchmark(root)]
    passes = [(tracker, error) for tracker in trackers for error in _ERRORS]
    helped = {
        f"{index} {call}": (tracker.sibling(), call, _ERRORS[error])
        for index, (tracker, error) in enumerate(passes)
        for call in _CALLS
    }
    results = []
    with progress_bar(sequences) as progress:
        for sequence in sequences:
            followers = {
                name: _Helped(tracker, call, given_boxes(sequence, error))
                for name, (tracker, call, error) in helped.items()
            }
            results.append([run.auc for run in run_sequence(followers, sequence, progress).values()])
    rows = []
    aucs = np.transpose(results).reshape(len(passes), len(_CALLS), -1)
    for (tracker, error), (corrected, restarted) in zip(passes, aucs, strict=True):
        low, high = metrics.paired_interval(corrected, restarted)
        lead = f"{(corrected - restarted).mean():+.3f} ({low:+.3f} to {high:+.3f})"
        rows.append([tracker.label, error, f"{corrected.mean():.3f}", f"{restarted.mean():.3f}", lead])
    return table(["tracker", "given boxes", "AUC with correct", "AUC with init", "lead of correct (95%)"], rows)
