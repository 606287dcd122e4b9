import json
import re
import shutil

import numpy as np
import pytest

from sotkit import Frame
from sotkit.core.frames import open_image
from sotkit.data.annotations import read_boxes
from sotkit.data.corruptions import Corruption, select
from sotkit.data.sequences import AnnotatedSequence
from sotkit_harness.evaluation.selection import Selection
from sotkit_harness.media.traffic import write_sequence
from sotkit_harness.studies.robustness.benchmark import score
from sotkit_harness.studies.robustness.footage import Footage, choose_footage

CONDITIONS = ("--corruption", "impulse_noise", "contrast", "--severity", 5)
SMALL = (*CONDITIONS, "--frames", 4)


@pytest.fixture
def probe(tmp_path, monkeypatch):
    """Makes definitions of a tracker whose box shows what pixels it was given."""
    (tmp_path / "probe_tracker.py").write_text("""
import numpy as np, sotkit

class Probe(sotkit.Tracker):
    def start(self, frame, box, rng):
        pass

    def locate(self, frame, box):
        return sotkit.Estimate(np.r_[frame.pixels().mean(axis=(0, 1)), 20], 0.5)
""")
    monkeypatch.syspath_prepend(tmp_path)

    def define(name):
        (path := tmp_path / f"{name}.yaml").write_text("format: 1\nclass: probe_tracker:Probe\n")
        return path

    return define


def stored(out):
    return {path.relative_to(out): path.stat().st_mtime_ns for path in (out / "runs").glob("*/*/*/*.txt")}


def read_scores(out):
    return json.loads((out / "robustness.json").read_text())


def test_levels_average_within_groups_and_then_over_them():
    truth = np.tile([10.0, 10, 20, 20], (4, 1))
    held = {None: 4, "gaussian_noise": 1, "shot_noise": 3, "fog": 4}  # frames on target

    def boxes(footage, condition):
        return truth + 100 * (np.arange(4) >= held[condition and condition.name])[:, None]

    scores = score(
        boxes, [Footage(AnnotatedSequence("car", [], truth))], select(["gaussian_noise", "shot_noise", "fog"], [2])
    )
    level = scores["severities"]["2"]
    assert scores["clean"]["auc"] == pytest.approx(20 / 21)
    assert level["groups"]["noise"]["auc"] == pytest.approx(0.5 * 20 / 21)
    assert (level["auc"], level["drop"]) == pytest.approx((0.75 * 20 / 21, 0.25))


def test_scores_and_report(cli, benchmark_root, probe, tmp_path):
    root, out, name = tmp_path / "root", tmp_path / "out", "<b>&car"
    root.mkdir()
    (root / name).symlink_to(benchmark_root / "Car2")
    trackers = ("--tracker", "siamrpnpp", probe("mine"), "--jobs", 1)
    printed = cli("robustness", root, "--out", out, *trackers, "--corruption", "contrast", "fog", "--severity", 1)
    cli("eval", root, "--tracker", "siamrpnpp", "--out", out)
    ours, mine, still = read_scores(out)["trackers"].values()
    plain = json.loads((out / "scores.json").read_text())["trackers"]["siamrpnpp"]
    assert ours["clean"]["auc"] == pytest.approx(plain["auc"])
    assert ours["severities"]["1"]["auc"] > still["severities"]["1"]["auc"] > 0
    assert re.search(r"still-box .* \(0\.0%\)", printed)
    assert "Conditions: 2 of 75" in printed
    assert "motion_blur" in ours["training_resembles"]
    assert (mine["training_resembles"], still["training_resembles"]) == (None, [])
    page = (out / "robustness.html").read_text()
    assert (page.count("<img"), page.count("<svg")) == (3, 4)
    assert "&lt;b&gt;&amp;car" in page
    assert name not in page
    assert not re.search(r'(src|href)="(?!data:|#)', page)


def test_frames_are_corrupted_once_and_only_missing_runs_are_made(cli, benchmark_root, probe, tmp_path, monkeypatch):
    calls, real = [], Corruption.__call__
    monkeypatch.setattr(Corruption, "__call__", lambda *arguments: calls.append(1) or real(*arguments))
    root, out = shutil.copytree(benchmark_root, tmp_path / "root"), tmp_path / "out"

    def run(*words, frames=4):
        """How many frames were corrupted for tracking, and how many box files written."""
        calls.clear()
        before = stored(out)
        options = *CONDITIONS, "--frames", frames
        cli("robustness", root, "--out", out, *options, "--jobs", 1, "--tracker", probe("a"), probe("b"), *words)
        return len(calls) - 2, len(stored(out).items() - before.items())

    assert run() == (16, 12)
    scores = read_scores(out)
    first, second = sorted(out.glob("runs/first-4/contrast-5/a/*.txt"))
    first.unlink()
    second.write_text("1,2,3,4\n")
    assert run() == (8, 2)
    assert read_scores(out) == scores
    assert run(frames=2) == (8, 12)
    assert run(probe("c")) == (16, 6)
    assert run("--seed", 1) == (16, 12)
    shutil.copyfile(root / "Car1/img/0001.jpg", root / "Car1/img/0002.jpg")
    assert run() == (8, 6)


def test_trackers_see_what_corrupt_writes_with_any_number_of_jobs(cli, clip, probe, tmp_path):
    write_sequence(tmp_path / "root" / "car", zip(clip[0][:4], clip[1][:4], strict=True))
    for file in (tmp_path / "root/car/img").iterdir():
        open_image(file).save(file.with_suffix(".png"))
        file.unlink()
    cli("corrupt", tmp_path / "root", "--out", tmp_path / "copy", *SMALL[:-2], "--jobs", 1)
    means = [Frame(file).pixels().mean(axis=(0, 1)) for file in sorted(tmp_path.glob("copy/impulse*/car/img/*"))]
    for jobs in (1, 2):
        out = tmp_path / f"out{jobs}"
        cli("robustness", tmp_path / "root", "--out", out, *SMALL, "--tracker", probe("a"), "--jobs", jobs)
        assert read_boxes(next(out.glob("runs/*/impulse*/*/car.txt")))[1:, :3] == pytest.approx(
            np.array(means[1:]), abs=1e-3
        )
    assert read_scores(tmp_path / "out1") == read_scores(tmp_path / "out2")


def test_quick_is_bounded_whatever_the_data(tmp_path):
    write_sequence(tmp_path / "car", [(np.zeros((8, 1920, 3), np.uint8), np.array([30.0, 0, 60, 6]))] * 60)
    (root := tmp_path / "root").mkdir()
    for number in range(8):
        (root / f"car{number}").symlink_to(tmp_path / "car")
    chosen = choose_footage(root, Selection(), None, quick=True)
    assert [(footage.name, len(list(footage.pictures()))) for footage in chosen] == [
        (f"car{n}", 50) for n in (0, 2, 4, 6)
    ]
    assert next(chosen[0].pictures()).shape == (3, 640, 3)
    assert chosen[0].sequence.boxes[0] == pytest.approx([10, 0, 20, 2])


def test_bad_input_is_named_and_good_sequences_are_kept(cli_error, benchmark_root, probe, tmp_path):
    root, out = shutil.copytree(benchmark_root, tmp_path / "root"), tmp_path / "out"
    command = ("robustness", root, "--out", out, *SMALL, "--jobs", 1, "--tracker", probe("a"))
    assert "unknown corruption 'rain'" in cli_error(*command, "--corruption", "rain")
    assert "no sequence Bus" in cli_error(*command, "--sequence", "Car1", "Bus")
    assert "unknown tracker 'best'" in cli_error(*command, "best")
    assert "no weights" in cli_error(*command, "--peers", root)
    assert not out.exists()
    (root / "Car1/img/0002.jpg").write_text("not an image")
    assert "Car1/img/0002.jpg" in cli_error(*command)
    assert len(stored(out)) == 3
