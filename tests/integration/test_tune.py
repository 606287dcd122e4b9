import json
import shutil

import numpy as np
import pytest
from pydantic import Field

import sotkit
import toy_benchmarks as toy
from sotkit_harness.evaluation import command as evaluation
from toy_benchmarks import only_entry, write


class SlideSettings(sotkit.Settings, frozen=True):
    step: float = Field(0.0, ge=-50, le=50)
    mood: int = 0


class Slide(sotkit.Tracker):
    """Moves right by `step` a frame."""

    settings_class = SlideSettings
    starts = 0

    def start(self, frame, box, rng):
        Slide.starts += 1
        if self.settings.mood == 13:
            raise RuntimeError("out of luck")

    def locate(self, frame, box):
        return sotkit.Estimate(box + np.array([self.settings.step, 0, 0, 0]), 1.0)


@pytest.fixture
def command(tmp_path):
    """One data set with a target that moves by 3, and one with two that move by 2."""
    for folder, step in (("one/a", 3), ("two/a", 2), ("two/b", 2)):
        toy.otb(tmp_path / folder, [(5 + step * row, 10, 20, 20) for row in range(8)])
    definition = write(tmp_path / "slide.yaml", "format: 1\nclass: test_tune:Slide\n")
    return ["tune", tmp_path / "one", tmp_path / "two", "--tracker", definition]


def trials(out):
    return json.loads((out / "tuning.json").read_text())["trials"]


def test_the_folder_is_the_best_tracker_and_data_sets_weigh_equally(cli, command, tmp_path, monkeypatch):
    monkeypatch.setattr(evaluation, "html_report", lambda *_: "")
    cli(*command, "--vary", "step=-2:6", "--trials", 12, "--out", out := tmp_path / "tuned")
    assert trials(out)[0]["settings"] == {"step": 0}
    assert 1.5 < sotkit.create(out).settings.step < 3.5
    for root in ("one", "two"):
        cli("eval", tmp_path / root, "--tracker", out, "--out", tmp_path / f"of-{root}")
    mean = np.mean([only_entry(tmp_path / f"of-{root}")["auc"] for root in ("one", "two")])
    assert max(trial["score"] for trial in trials(out)) == pytest.approx(mean)


def test_a_search_resumes_as_if_it_had_not_stopped(cli, cli_error, command, tmp_path):
    command += ["--vary", "step=-2:6", "--starts", 2]
    cli(*command, "--trials", 5, "--out", tmp_path / "whole")
    cli(*command, "--trials", 3, "--out", out := tmp_path / "parts")
    before = Slide.starts
    cli(*command, "--trials", 5, "--out", out)
    assert Slide.starts - before == 2 * 3 * 2  # trials, sequences, starts
    cli(*command, "--trials", 1, "--out", out)
    assert trials(out) == trials(tmp_path / "whole")
    assert sotkit.create(out).settings == sotkit.create(tmp_path / "whole").settings
    assert "this same search" in cli_error(*command, "--vary", "mood=1:2", "--out", out)


def test_worse_and_failing_trials_leave_the_tracker_unchanged(cli, command, tmp_path):
    cli(*command, "--set", "step=2", "--vary", "step=-9:-5", "mood=13:14", "--trials", 6, "--out", tmp_path / "out")
    assert any("out of luck" in trial.get("error", "") for trial in trials(tmp_path / "out"))
    assert sotkit.create(tmp_path / "out").settings == SlideSettings(step=2)


def test_the_folder_needs_no_file_from_outside(cli, benchmark_root, tmp_path):
    options = "--vary", "doubt_below=0.2:0.8", "--trials", 1, "--out", tmp_path / "out"
    cli("tune", benchmark_root / "Car1", "--tracker", "dtnet-fast", *options)
    tracker = sotkit.create(moved := shutil.move(tmp_path / "out", tmp_path / "moved"))
    assert tracker.fingerprint() == sotkit.create("dtnet-fast").fingerprint()
    assert all(part.settings.weights.is_relative_to(moved) for part in (tracker, tracker.experts[0]))


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["step=1"], "not KEY=LOW:HIGH"),
        (["pace=1:2"], "numbers are seed, refiner_size, step, mood"),
        (["step=2:1"], "the lower one first"),
        (["step=0:99"], "less than or equal to 50"),
        (["mood=0.5:2"], "valid integer"),
        (["step=0:1", "step=0:2"], "twice"),
    ],
)
def test_bad_ranges_are_named(cli_error, command, words, cause, tmp_path):
    assert cause in cli_error(*command, "--out", tmp_path / "out", "--vary", *words)
    assert not (tmp_path / "out").exists()


def test_a_folder_with_other_files_is_refused(cli_error, command, tmp_path):
    mine = write(tmp_path / "out/tracker.yaml", "mine")
    assert "not empty" in cli_error(*command, "--vary", "step=0:1", "--out", mine.parent)
    assert mine.read_text() == "mine"
