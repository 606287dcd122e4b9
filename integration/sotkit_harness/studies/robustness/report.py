"""The robustness table, and the page around it."""

import io
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from markupsafe import Markup
from PIL import Image

from sotkit import InputError
from sotkit.core import boxes
from sotkit.data.corruptions import CORRUPTIONS, SEVERITIES, Corruption
from sotkit_harness.execution.parallel import Failure, Workers
from sotkit_harness.metrics import OVERLAP_THRESHOLDS
from sotkit_harness.reports.pages import render
from sotkit_harness.reports.plots import line_plot
from sotkit_harness.studies.robustness.footage import Footage
from sotkit_harness.studies.robustness.runs import Condition

Scores = Mapping[str, Any]

_SAMPLE_SIZE = np.array([256, 192])
_PLOT_SIZE = (3.6, 3.1)


def _ranked(scores: Scores) -> dict[str, Any]:
    worst = str(scores["severities"][-1])
    return dict(sorted(scores["trackers"].items(), key=lambda item: -item[1]["severities"][worst]["auc"]))


def main_table(scores: Scores) -> tuple[list[str], list[list[str]]]:
    header = ["tracker", "L0 (clean)", *(f"L{severity} (drop)" for severity in scores["severities"])]
    return header, [
        [name, f"{entry['clean']['auc']:.3f}"]
        + [f"{level['auc']:.3f} ({level['drop']:.1%})" for level in entry["severities"].values()]
        for name, entry in _ranked(scores).items()
    ]


def scope(scores: Scores) -> str:
    sequences, conditions = scores["sequences"].values(), len(scores["corruptions"]) * len(scores["severities"])
    shrunk = sum(sequence["scale"] < 1 for sequence in sequences)
    return (
        f"Conditions: {conditions} of {len(CORRUPTIONS) * len(SEVERITIES)}. "
        f"Sequences: {len(sequences)}{f' ({shrunk} scaled down)' if shrunk else ''}. "
        f"Frames: {sum(sequence['frames'] for sequence in sequences)}."
    )


def sample_frames(workers: Workers, footage: Footage, corruptions: Sequence[Corruption]) -> dict[str, bytes]:
    """By caption: the first frame, clean and with each corruption at its highest severity."""
    shown = [None, *{corruption.name: corruption for corruption in corruptions}.values()]
    figures = {}
    for condition, result in workers.run(partial(_sample, footage), shown):
        if isinstance(result, Failure):
            raise InputError(result.message)
        caption = f"{condition.name}, severity {condition.severity}" if condition else f"{footage.name}, clean"
        figures[condition] = caption, result
    return dict(figures[condition] for condition in shown)


def _sample(footage: Footage, condition: Condition) -> bytes:
    """Cut out about the target and stored without loss, since scaling or compression would change the corruption."""
    image = Image.fromarray(next(footage.corrupted(footage.pictures(), condition)))
    size = np.minimum(_SAMPLE_SIZE, image.size)
    corner = np.clip(boxes.centre(footage.sequence.boxes[0]) - size / 2, 0, image.size - size).astype(int)
    image.crop((*corner, *(corner + size))).save(encoded := io.BytesIO(), "WEBP", lossless=True, method=0)
    return encoded.getvalue()


def html_report(scores: Scores, samples: Mapping[str, bytes]) -> str:
    trackers = _ranked(scores)
    return render(
        "robustness.html",
        scores=scores,
        scope=scope(scores),
        trackers=list(trackers),
        main_table=main_table(scores),
        seen=[[name, _listed(entry["training_resembles"])] for name, entry in trackers.items()],
        samples=samples,
        clean_plot=_success_plot("clean", {name: entry["clean"] for name, entry in trackers.items()}),
        severities={severity: _severity(severity, trackers) for severity in scores["severities"]},
    )


def _listed(names: Sequence[str] | None) -> str:
    return "unknown" if names is None else ", ".join(names) or "none"


def _severity(severity: int, trackers: Scores) -> tuple[list[Markup], list[list[object]]]:
    """The plots by group, and the rows by corruption."""
    levels = {name: entry["severities"][str(severity)] for name, entry in trackers.items()}
    first = next(iter(levels.values()))
    groups = {group: {name: level["groups"][group] for name, level in levels.items()} for group in first["groups"]}
    plots = [
        _success_plot(f"{group}, severity {severity}", entries)
        for group, entries in ({"all groups": levels} | groups).items()
    ]
    rows = [[name, *(level["corruptions"][name]["auc"] for level in levels.values())] for name in first["corruptions"]]
    return plots, rows


def _success_plot(title: str, entries: Scores) -> Markup:
    lines = {f"{name} [{entry['auc']:.3f}]": entry["curve"] for name, entry in entries.items()}
    labels = {"title": title, "xlabel": "overlap threshold", "ylabel": "success rate"}
    return line_plot(OVERLAP_THRESHOLDS, lines, size=_PLOT_SIZE, xlim=(0, 1), ylim=(0, 1.02), **labels)
