"""The robustness table, and the page around it."""

import io
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from PIL import Image

from sotkit import InputError
from sotkit.core import boxes
from sotkit.data.corruptions import Corruption
from sotkit_harness.execution.parallel import Failure, Workers
from sotkit_harness.reports.lineup import origin_notes, spread_notes
from sotkit_harness.reports.pages import render
from sotkit_harness.reports.tables import Column, Table
from sotkit_harness.studies.robustness.footage import Footage
from sotkit_harness.studies.robustness.levels import Levels
from sotkit_harness.studies.robustness.runs import Condition

Scores = Mapping[str, Any]

_SAMPLE_SIZE = np.array([256, 192])


def main_table(scores: Scores) -> Table:
    levels = Levels.of_all(scores)
    notes = " ".join([levels.scope, *spread_notes(levels.rows)])
    return Table([Column("tracker", [row.name for row in levels.rows]), *levels.summary()], [notes])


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
    (left, top), (right, bottom) = corner.tolist(), (corner + size).tolist()  # Pillow takes no NumPy integers
    image.crop((left, top, right, bottom)).save(encoded := io.BytesIO(), "WEBP", lossless=True, method=0)
    return encoded.getvalue()


def html_report(scores: Scores, samples: Mapping[str, bytes]) -> str:
    levels = Levels.of_all(scores)
    names = Column("tracker", [row.marked_name for row in levels.rows])
    return render(
        "robustness.html",
        scores=scores,
        scope=levels.scope,
        main_table=Table([names, *levels.summary()]),
        notes=spread_notes(levels.rows) + origin_notes(levels.rows),
        seen=Table([names, levels.seen_in_training()]),
        samples=samples,
        clean_plot=levels.clean_plot().inline(),
        severities={
            key: ([plot.inline() for plot in levels.success_plots(key).values()], Table(levels.by_corruption(key)))
            for key in levels.severities
        },
    )
