"""A user's tracker in one file, in each place that takes a tracker."""

import copy
import json
import pickle
import random
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from test_vot import stored_boxes, vot

import sotkit
import toy_benchmarks as toy
from sotkit.core import labels
from sotkit.core.boxes import overlap
from sotkit.core.registry import Entry
from sotkit_harness.cli import main
from sotkit_harness.execution.tracker_specs import TrackerSpec
from toy_benchmarks import write

MINE = """
import sotkit

class MineSettings(sotkit.Settings):
    step: float = 0.0

class Mine(sotkit.Tracker):
    settings_class = MineSettings

    def start(self, frame, box, rng):
        pass

    def locate(self, frame, box):
        x, y, w, h = box
        return sotkit.Estimate((x + 1 * self.settings.step, y, w, h))

class Plain:
    def __init__(self, step=0.0, noise=0.0, table=None):
        self.step, self.noise, self.table, self.starts = step, noise, table, 0

    def init(self, image, box):
        assert image.mode == "RGB"
        self.box, self.starts = list(box), self.starts + 1

    def update(self, image):
        import random, numpy, torch
        self.box[0] += self.step
        self.box[1] += self.noise * (random.random() + numpy.random.rand() + torch.rand(1).item())
        return self.box
"""
CHEAP = MINE.replace("import random, numpy, torch", "").replace("self.box[1] +=", "#")
FRAMES, BOX = [np.zeros((60, 80, 3), np.uint8)] * 4, (5, 10, 20, 20)


@pytest.fixture(autouse=True)
def _in_a_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    write(tmp_path / "mine.py", CHEAP)
    for name in "ab":
        toy.otb(tmp_path / "data" / name, [(5 + 2 * row, 10, 20, 20) for row in range(6)])


def scores():
    return json.loads(Path("out/scores.json").read_text())["trackers"]


def edit(file, old, new):
    Path(file).write_text(Path(file).read_text().replace(old, new))


def last_x(reference, **settings):
    return sotkit.create(reference, **settings).track(FRAMES, BOX)[0][-1, 0]


def test_both_kinds_are_scored_on_workers_and_an_edit_makes_their_runs_stale(cli):
    command = "eval", "data", "--tracker", "mine.py:Mine", "mine.py:Plain", "--set", "step=2", "--out", "out"
    cli(*command, "--jobs", 2)
    assert {name: entry["ao"] for name, entry in scores().items()} == {"Mine+step=2.0": 1, "Plain+step=2.0": 1}
    assert cli(*command, "--jobs", 1).count("reusing 2 stored results") == 2
    edit("mine.py", "x + 1", "x - 1")  # of the same size
    cli(*command, "--jobs", 1)
    assert scores()["Mine+step=2.0"]["ao"] < 0.5


@pytest.mark.parametrize("statement", ["from steps import STEP", "from .steps import STEP"])
def test_modules_beside_the_file_are_found_and_followed(statement, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    text = CHEAP.replace("x, y, w, h = box", f"x, y, w, h = box; {statement}").replace("1 * self.settings.step", "STEP")
    write(tmp_path / "my code/v1.2.py", text)
    write(tmp_path / "my code/steps.py", "STEP = 1")
    name = sotkit.create(reference := "my code/v1.2.py:Mine").name
    assert (last_x(reference), sotkit.create(reference).name) == (8, name)
    edit("my code/steps.py", "1", "2")
    assert last_x(reference) == 11
    assert sotkit.create(reference).name != name


def test_an_edit_while_the_file_loads_counts_only_once_it_runs():
    edit(
        "mine.py", "import sotkit", "import sotkit, pathlib; pathlib.Path(__file__).write_text(open('next.py').read())"
    )
    write(Path("next.py"), CHEAP.replace("x + 1", "x + 2"))
    assert (
        sotkit.create("mine.py:Mine").name != sotkit.create("mine.py:Mine").name == sotkit.create("next.py:Mine").name
    )


def test_two_versions_stay_apart_and_never_share_a_helper(cli, tmp_path):
    for folder, step in (("old", 0), ("new", 2)):
        write(
            tmp_path / folder / "mine.py", "from .steps import STEP" + CHEAP.replace("1 * self.settings.step", "STEP")
        )
        write(tmp_path / folder / "steps.py", f"STEP = {step}")
    cli("eval", "data", "--tracker", "old/mine.py:Mine", "new/mine.py:Mine", "./new/mine.py:Mine", "--out", "out")
    assert {name: entry["ao"] == 1 for name, entry in scores().items()} == {"old-Mine": False, "new-Mine": True}
    edit("new/mine.py", ".steps", "steps")
    with pytest.raises(sotkit.InputError, match=r"taken by .*old.steps\.py"):
        sotkit.create("new/mine.py:Mine")


def test_a_moved_file_keeps_its_name_and_another_trackers_edit_does_not_count(cli, tmp_path):
    shutil.copy("mine.py", "other.PY")
    assert sotkit.create("other.PY:Mine").name == sotkit.create("mine.py:Mine").name
    cli(*(command := ["eval", "data", "--tracker", "mine.py:Mine", "other.PY:Plain", "--out", "out"]))
    edit("other.PY", "+= self.step", "-= self.step")
    assert "Mine: reusing 2 stored results\n" in cli(*command)


@pytest.mark.parametrize("kind", ["Mine", "Plain"])
def test_tuning_gives_a_folder_that_is_a_tracker(cli, kind, tmp_path, monkeypatch):
    cli("tune", "data", "--tracker", f"mine.py:{kind}", "--vary", "step=1:3", "--trials", 3, "--out", "tuned")
    (tmp_path / "moved").mkdir()
    for name in ("mine.py", "tuned"):
        shutil.move(name, "moved")
    monkeypatch.chdir("data")
    tracker = sotkit.create(tmp_path / "moved/tuned")
    assert (tracker.label, type(tracker).__name__) == ("tuned", kind)
    assert 1 <= tracker.settings.step <= 3


def test_an_edit_stops_a_search(cli_error):
    edit("mine.py", "        pass", "        open(__file__, 'a').write('#')")
    assert "edited during" in cli_error("tune", "data", "--tracker", "mine.py:Mine", "--vary", "step=1:3", "--out", "o")


def test_the_toolkit_runs_it_and_notices_an_edit_and_logs_its_traceback(cli):
    printed = cli("vot", "init", "w", "--sequences", "data/a", "--tracker", "mine.py:Plain", "--set", "step=1.5")
    assert "Plain-step-1_5" in printed
    vot("w", "evaluate", "Plain-step-1_5")
    assert stored_boxes("w/results/Plain-step-1_5/baseline/a/a_001.txt")[:2, 0].tolist() == [6.5, 8]
    edit("mine.py", "+= self.step", '+= self.größe["x"]')
    vot("w", "evaluate", "Plain-step-1_5")
    assert "mine.py" in next(Path("w/logs").iterdir()).read_text()
    assert Path("w/results/Plain-step-1_5@earlier1/baseline/a/a_001.txt").exists()


@pytest.mark.parametrize("kind", ["Mine", "Plain"])
def test_the_refiner_keeps_a_still_box_on_the_target(kind, clip):
    frames, truth = clip[0][:25], clip[1][:25]
    plain, refined = (sotkit.create(f"mine.py:{kind}", refine=on).track(frames, truth[0])[0] for on in (False, True))
    assert overlap(refined, truth).mean() > overlap(plain, truth).mean() + 0.1


def test_it_becomes_an_expert_of_dtnet(cli, benchmark_root, clip):
    words = "--set", "experts=mine.py:Plain,mine.py:Mine", "--set", "compiled=false", "--steps", 1, "--batch", 2
    cli("train", "dtnet", "--scratch", "--data", benchmark_root, *words, "--set", "refine=false", "--out", "run")
    assert "class: ../../../mine.py:Plain" in Path("run/experts/0/tracker.yaml").read_text()
    tracker = sotkit.create("run", **(steps := {"Plain.step": 3, "Mine.step": 3}))
    assert tracker.track(clip[0][:2], clip[1][0])[0][1, 0] == pytest.approx(clip[1][0, 0] + 3, abs=2)
    edit("mine.py", "x + 1", "x + 2")
    assert sotkit.create("run", **steps).name != tracker.name


@pytest.mark.parametrize("kind", ["Mine", "Plain"])
def test_a_copy_or_a_pickle_goes_on_in_another_process(kind):
    (tracker := sotkit.create(f"mine.py:{kind}", step=2)).init(FRAMES[0], BOX)
    assert copy.deepcopy(tracker).update(FRAMES[1])[0] == 7
    script = "import pickle, sys, sotkit; t, f = pickle.load(sys.stdin.buffer); print(t.update(f)[0], t.settings.step)"
    printed = subprocess.check_output([sys.executable, "-c", script], input=pickle.dumps((tracker, FRAMES[1])), cwd="/")
    assert printed.split() == [b"7.0", b"2.0"]


def test_each_target_and_each_correction_gets_a_start_of_its_own():
    (group := sotkit.TrackerGroup("mine.py:Plain", step=1)).init(FRAMES[0], [BOX, (40, 10, 20, 20)])
    assert group.update(FRAMES[1])[:, 0].tolist() == [6, 41]
    group.correct(0, FRAMES[1], (7, 10, 20, 20))
    assert group.update(FRAMES[2])[:, 0].tolist() == [8, 42]
    assert [tracker.wrapped.starts for tracker in group.trackers] == [2, 1]


def test_global_generators_follow_the_seed_and_are_put_back(tmp_path):
    def states():
        return random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()  # noqa: NPY002

    write(tmp_path / "mine.py", MINE)
    first, second, before = (
        sotkit.create("mine.py:Plain", noise=1),
        sotkit.create("mine.py:Plain", noise=1, seed=1),
        states(),
    )
    boxes = [tracker.track(FRAMES, BOX)[0][:, 1] for tracker in (first, second, first)]
    assert states() == before
    assert boxes[0].tolist() == boxes[2].tolist() != boxes[1].tolist()
    assert len(set(np.diff(boxes[0]).round(6))) == 3


def test_a_constructors_arguments_are_settings_and_their_files_count(tmp_path):
    assert sotkit.create("mine.py:Plain", table="[1, 2]").wrapped.table == [1, 2]
    name = sotkit.create("mine.py:Plain", table=write(tmp_path / "t.txt", "1")).name
    assert sotkit.create("mine.py:Plain", table=write(tmp_path / "t.txt", "2")).name != name
    with pytest.raises(sotkit.InputError, match="step: Input should be a valid number"):
        sotkit.create("mine.py:Plain", step="far")


def test_got10ks_own_base_class_needs_no_name(tmp_path):
    text = "from got10k.trackers import Tracker\nclass A(Tracker):\n init = update = lambda *_: None\n"
    (tracker := sotkit.create(f"{write(tmp_path / 'a.py', text)}:A")).init(FRAMES[0], BOX)
    assert (tuple(tracker.update(FRAMES[1])), tracker.lost, tracker.wrapped.name) == (BOX, True, "A")
    assert last_x("got10k.trackers:IdentityTracker") == 5


@pytest.mark.parametrize(
    "box",
    [
        (1, 2, 3, 4),
        np.array([1, 2, 3, 4], np.uint8),
        np.float32([[1, 2, 3, 4]]),
        torch.tensor([1.0, 2, 3, 4], requires_grad=True),
        [torch.tensor(1.0, requires_grad=True), torch.tensor([2]), np.int64(3), 4.0],
    ],
)
def test_an_estimate_takes_any_four_numbers(box):
    estimate = sotkit.Estimate(box, torch.tensor([0.5], requires_grad=True))
    assert (estimate.box.dtype, estimate.box.tolist(), estimate.score) == (np.float64, [1, 2, 3, 4], 0.5)


@pytest.mark.parametrize(
    "box", [None, (1, 2, 3), "1234", ((1, 2, 3, 4), 0.5), (1, 2, 3, None), {1: 1, 2: 2, 3: 3, 4: 4}]
)
def test_an_estimate_takes_nothing_else(box):
    with pytest.raises(ValueError, match="four numbers"):
        sotkit.Estimate(box)


EVAL = "eval data --out out --tracker mine.py:Mine"


@pytest.mark.parametrize(
    ("command", "old", "new", "cause"),
    [
        (f"{EVAL} --jobs 2", "x, y, w, h = box", "x, y = box", "ValueError: too many values"),
        (EVAL, "import sotkit", "import sotkitt", "No module named 'sotkitt'"),
        (EVAL, "step: float = 0.0", "step: float = = 0", "SyntaxError"),
        ("track data/a --box 5,10,20,20 --tracker mine.py:Mine", "pass", "open('gone.pth')", "gone.pth"),
    ],
)
def test_an_error_shows_the_users_line_once(command, old, new, cause, capfd):
    edit("mine.py", old, new)
    assert main(command.split()) == 1
    *traceback, last = capfd.readouterr().err.splitlines()
    assert [line.strip() for line in traceback].count(new) == 1
    assert all("mine.py" in line for line in traceback if "File " in line)
    assert last.startswith("sotkit: error:")
    assert cause in last


@pytest.mark.parametrize(
    ("reference", "old", "new", "cause"),
    [
        ("mine.py", "", "", "name a class, as in mine.py:Class; the file's classes are Mine, MineSettings, Plain"),
        ("mine.py:mine", "", "", "has no class mine"),
        ("yours.py:Mine", "", "", "there is no file"),
        ("mine.py:MineSettings", "", "", "not a Tracker class"),
        ("mine.py:Mine", "def locate", "def find", "must define locate"),
        ("mine.py:Mine", "frame, box, rng", "frame, box", r"Mine.start must take \(self, frame, box, rng\)"),
        ("mine.py:Mine", "settings_class = MineSettings", "def __init__(self): pass", r"take \(self, settings\)"),
        ("mine.py:Mine", "settings_class = MineSettings", "def __init__(self, _): pass", "must call super"),
        ("mine.py:Plain", "update(self, image)", "update(self, image, info)", r"must take \(self, image\)"),
        ("mine.py:Mine", "sotkit.Estimate", "", "not a sotkit.Estimate"),
        ("mine.py:Plain", "return self.box", "return self.box, 0.5", "not x, y, w, h"),
        ("mine.py:Plain", "step=0.0", "step", "step: Field required"),
        ("mine.py:Mine", "import sotkit", "raise SystemExit(2)", "exits when imported"),
        ("opencv-nanotrack", "", "", "backbone: Field required"),
    ],
)
def test_mistakes_are_named(reference, old, new, cause):
    edit("mine.py", old, new)
    with pytest.raises(sotkit.InputError, match=cause):
        last_x(reference)


def test_opencvs_tracker_runs_by_name_on_any_box(clip):
    tracker, frames, truth = sotkit.create("opencv-mil"), clip[0][:4], clip[1][:4]
    assert overlap(tracker.track(frames, truth[0])[0], truth).min() > 0.6
    assert type(tracker) is Entry("cv2:TrackerMIL").tracker_class
    for box in [(30, 30, 2, 2), (-8, -8, 20, 20), (70, 50, 20, 12), (0, 0, 80, 60)]:
        assert np.isfinite(tracker.track([frames[0][:60, :80]] * 2, box)[0]).all()


def test_only_the_seed_is_left_out_of_a_family():
    def identity(**settings):
        return TrackerSpec.of("mine.py:Mine", settings).identity()

    first, second, other = identity(step="1"), identity(step="1", seed="4"), identity(step="2")
    assert (second.name, labels.without_seed(second.name)) == ("Mine+step=1.0+seed=4", first.name)
    assert first.digest != second.digest
    assert first.family == second.family != other.family
    edit("mine.py", "x + 1", "x + 2")
    assert identity(step="1").family != first.family
