"""`python -m scripts.figures measure`, on generated footage."""

import shutil
import sys

import numpy as np
import pytest
from scripts.figures.__main__ import main
from scripts.figures.mask_overlap import jaccard
from scripts.figures.results import Results
from scripts.figures.sheet import render
from scripts.figures.tables import TABLES

import sotkit
from sotkit.core.boxes import overlap
from sotkit.data.sequences import find_sequences
from sotkit_harness import metrics


@pytest.fixture
def measure(tmp_path, benchmark_root, monkeypatch):
    for group, source, name in (("otb", "Car1", "Deer"), ("aerial", "Car2", "truck2"), ("sky", "Car1", "bird")):
        shutil.copytree(benchmark_root / source, tmp_path / "dev" / group / name)

    def run(*words):
        paths = ["--dev", tmp_path / "dev", "--work", tmp_path / "work", "--results", tmp_path / "results.json"]
        monkeypatch.setattr(sys, "argv", ["figures", "measure", *map(str, [*words, *paths])])
        main()
        return Results.read(tmp_path / "results.json")

    return run


def test_the_figures_are_those_of_the_python_api_and_runs_are_reused(measure, tmp_path):
    results = measure("accuracy", "lost", "--tracker", "ncc:refine=false")
    expected, tracker, lost_while_held = {}, sotkit.create("ncc"), []
    for group, score in (("otb", metrics.success_auc), ("aerial", metrics.success_auc), ("sky", metrics.precision)):
        (sequence,) = find_sequences(tmp_path / "dev" / group)
        tracker.init(sequence.frames[0], sequence.boxes[0])
        boxes = sequence.boxes.copy()
        for number, frame in enumerate(sequence.frames[1:], 1):
            boxes[number] = tracker.update(frame)
            if group != "sky" and overlap(boxes[number], sequence.boxes[number]) > 0.5:
                lost_while_held.append(tracker.lost)
        expected[group] = f"{score(boxes, sequence.boxes):.3f}"
    (accuracy,), (lost,) = results.parts.values()
    assert accuracy.figures == {"ncc:refine=false": [expected]}
    assert accuracy.commands == ["sotkit eval dev --rule otb --tracker ncc --set refine=false --out results"]
    assert lost.figures["ncc:refine=false"][0]["held"] == f"{np.mean(lost_while_held):.1%}"
    assert not any((tmp_path / "work").rglob(".earlier"))
    assert f"| `ncc` | {expected['otb']} / " in render(TABLES["accuracy"], results, with_commands=False)


def test_a_part_without_its_inputs_is_refused_before_any_runs(measure, tmp_path):
    with pytest.raises(SystemExit, match="the part speed needs --peers"):
        measure("accuracy", "speed")
    assert not (tmp_path / "results.json").exists()


def test_mask_overlap():
    left, both, empty = np.array([[True, False], [True, True], [False, False]])
    assert [jaccard(left, both), jaccard(left, empty), jaccard(empty, empty)] == [0.5, 0, 1]
