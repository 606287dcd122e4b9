"""`sotkit corrections`: is a detector's or a person's box worth more to `correct` than to a new `init`?"""

from itertools import product

import numpy as np

from sotkit import Frame, Tracker
from sotkit.core import boxes
from sotkit.core.boxes import Floats
from sotkit.core.frames import Pixels
from sotkit.data.sequences import AnnotatedSequence
from sotkit_harness.evaluation.statistics import lead
from sotkit_harness.execution.running import run_sequence
from sotkit_harness.reports.tables import Column, Number, Table
from sotkit_harness.studies.study import Findings, Study, Trackers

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


def _measure(trackers: Trackers, sequence: AnnotatedSequence) -> dict[str, dict[str, dict[str, float]]]:
    """The AUC by tracker, kind of given box and call."""
    cases = list(product(trackers, _ERRORS, _CALLS))
    followers = {
        str(index): _Helped(trackers[label].sibling(), call, given_boxes(sequence, _ERRORS[error]))
        for index, (label, error, call) in enumerate(cases)
    }
    aucs: dict[str, dict[str, dict[str, float]]] = {}
    for (label, error, call), run in zip(cases, run_sequence(followers, sequence).values(), strict=True):
        aucs.setdefault(label, {}).setdefault(error, {})[call] = run.auc
    return aucs


def corrections(study: Study) -> Findings:
    figures, rows = study.run(_measure, study.sequences), list(product(study.labels, _ERRORS))
    aucs = {
        call: [np.array([result[label][error][call] for result in figures]) for label, error in rows] for call in _CALLS
    }
    columns = [
        Column("tracker", [label for label, _ in rows]),
        Column("given boxes", [error for _, error in rows]),
        *(Column(f"AUC with {call}", [Number(float(row.mean())) for row in aucs[call]]) for call in _CALLS),
        Column("lead of correct (95%)", list(map(lead, aucs["correct"], aucs["init"])), "+.3f"),
    ]
    return Findings(Table(columns), study.sequences, figures)
