"""The time of `sotkit report` on generated results of the size of LaSOT's test set."""

import shutil
import time
from pathlib import Path

import numpy as np
from PIL import Image

from sotkit.data.annotations import read_boxes
from sotkit.data.layouts.lasot import TEST_SEQUENCES

from .batch import Batch
from .results import Figures
from .session import Session

_FOOTAGE = "dev/aerial/boat5"
_FRAMES, _TRACKERS = 2500, 10


def report_time(session: Session, batch: Batch) -> Figures:
    """No tracker runs. Every sequence repeats the same footage, and the boxes are its true ones with noise."""
    top = session.work / "report"
    shutil.rmtree(top, ignore_errors=True)
    width, height = _generate(session.work / _FOOTAGE, top)
    session.sotkit("eval", "report/LaSOT", "--compare", "report/boxes", "--out", "report/results")
    started = time.perf_counter()
    session.sotkit("report", "report/results", "--out", "report/paper")
    row = {"Sequences": len(TEST_SEQUENCES), "Frames of each": _FRAMES, "Frame size": f"{width}x{height}"}
    row |= {"Trackers": _TRACKERS, "Seconds": f"{time.perf_counter() - started:.1f}"}
    return {"sotkit report": [{key: str(value) for key, value in row.items()}]}


def _generate(footage: Path, top: Path) -> tuple[int, int]:
    """Write the data set and the trackers' boxes. Returns the size of the frames."""
    files, rng = sorted((footage / "img").iterdir()), np.random.default_rng(0)
    order = np.arange(_FRAMES) % len(files)
    truth = read_boxes(footage / "groundtruth_rect.txt")[order]
    (frames := top / "img").mkdir(parents=True)
    for number, index in enumerate(order, 1):
        (frames / f"{number:08d}.jpg").symlink_to(files[index].resolve())
    for name in sorted(TEST_SEQUENCES):
        (folder := top / "LaSOT" / name.partition("-")[0] / name).mkdir(parents=True)
        (folder / "img").symlink_to(frames.resolve(), target_is_directory=True)
        np.savetxt(folder / "groundtruth.txt", truth, "%d", ",")
        for labels in ("full_occlusion.txt", "out_of_view.txt"):
            (folder / labels).write_text(",".join("0" * _FRAMES), encoding="utf-8")
        for rank in range(_TRACKERS):
            deviation = (0.04 + 0.008 * rank) * rng.uniform(0.5, 2)
            (out := top / "boxes" / f"tracker-{rank}").mkdir(parents=True, exist_ok=True)
            found = truth + rng.normal(0, deviation, truth.shape) * np.tile(truth[:, 2:], 2)
            np.savetxt(out / f"{name}.txt", found, "%.1f", ",")
            (out / f"{name}_time.txt").write_text(f"{0.002 * 1.5**rank:.4f}\n" * _FRAMES, encoding="utf-8")
    with Image.open(files[0]) as image:
        return image.size
