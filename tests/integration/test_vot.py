"""Stock vot-toolkit, judged by the files that it leaves: it exits with 0 after most failures."""

import json
import os
import subprocess
import sys
from importlib.metadata import distributions

import numpy as np
import pytest

import sotkit
from sotkit.core.boxes import is_present, overlap
from sotkit.data.sequences import find_sequences

# The toolkit's update check has no switch.
OFFLINE_VOT = "import vot.utilities.cli as cli; cli.check_updates = lambda: (False, None); cli.main()"


def vot(workspace, *words):
    environment = os.environ | {"VOT_RESULTS_BINARY": "false"}
    subprocess.run([sys.executable, "-c", OFFLINE_VOT, *words], cwd=workspace, env=environment, check=True, timeout=200)


def stored_boxes(path):
    return np.loadtxt(path, delimiter=",", skiprows=1)  # the first row marks the initialisation


@pytest.mark.parametrize("data", ["benchmark_root", "dev_root"])
def test_evaluate_and_analysis_agree_with_the_python_api(cli, data, request, tmp_path):
    root, workspace = request.getfixturevalue(data), tmp_path / "my workspace"
    cli("vot", "init", workspace, "--sequences", root)
    vot(workspace, "evaluate", "dtnet")
    vot(workspace, "analysis", "dtnet", "--format", "json", "--name", "scores")

    overlaps = []
    for sequence in find_sequences(root):
        folder = workspace / "results/dtnet/baseline" / sequence.name
        boxes = stored_boxes(folder / f"{sequence.name}_001.txt")
        expected = sotkit.create("dtnet").track(sequence.frames, sequence.boxes[0].astype(np.float32))[0][1:]
        np.testing.assert_allclose(boxes, expected, atol=1e-2)
        confidences = (folder / f"{sequence.name}_001_confidence.value").read_text().splitlines()
        assert confidences[0] == ""
        assert all(0 < float(value) <= 1 for value in confidences[1:])
        overlaps += overlap(boxes, sequence.boxes[1:])[is_present(sequence.boxes[1:])].tolist()
    (report,) = (workspace / "analysis").rglob("*.json")
    accuracy, *long_term = (np.ravel(part) for part in json.loads(report.read_text())["results"]["baseline"]["results"])
    assert accuracy[0] == pytest.approx(np.mean(overlaps), abs=0.02)  # the toolkit counts whole pixels
    if data == "benchmark_root":  # it marks absence
        cli("eval", root, "--tracker", "dtnet", "--out", tmp_path / "ours")
        ours = json.loads((tmp_path / "ours" / "scores.json").read_text())["trackers"]["dtnet"]["long_term"]
        precision, recall = ours["precision"], ours["recall"] * 18 / 19  # the toolkit counts the first frame as a miss
        assert long_term[0][2] == pytest.approx(2 * precision * recall / (precision + recall), abs=0.02)


def test_a_slow_load_and_unfinished_lines_do_not_stall_it(cli, outside_tracker, benchmark_root, tmp_path, monkeypatch):
    (tmp_path / "noisy.yaml").write_text("format: 1\nclass: still_tracker:SlowAndNoisy\n")
    cli("vot", "init", tmp_path, "--sequences", benchmark_root / "Car1", "--tracker", tmp_path / "noisy.yaml")
    name, registry = sotkit.create(tmp_path / "noisy.yaml").label, tmp_path / "trackers.ini"
    registry.write_text(registry.read_text().replace(f"[{name}]", f"[{name}]\ntimeout = 2\npaths = site"))
    monkeypatch.setenv("LOAD_SECONDS", "4")
    vot(tmp_path, "evaluate", name)
    assert len(stored_boxes(tmp_path / "results" / name / "baseline/Car1/Car1_001.txt")) == 19


def test_a_two_object_mask_sequence_leaves_a_result_per_object(cli, benchmark_root, tmp_path):
    cli("vot", "init", tmp_path, "--sequences", benchmark_root / "Car1")
    folder = tmp_path / "sequences" / "Car1"
    (folder / "groundtruth.txt").unlink()
    for label, x in (("a", 170), ("b", 260)):
        (folder / f"groundtruth_{label}.txt").write_text(f"m{x},135,40,20,0,800\n" * 20)
    stack = tmp_path / "stack.yaml"
    stack.write_text(stack.read_text().replace("type: unsupervised", "type: unsupervised\n    multiobject: true"))
    vot(tmp_path, "evaluate", "fct")
    rows = [(tmp_path / f"results/fct/baseline/Car1/Car1_{label}_001.txt").read_text().split()[1] for label in "ab"]
    assert [float(row.removeprefix("m").split(",")[0]) for row in rows] == pytest.approx([170, 260], abs=10)
    assert all(row.startswith("m") for row in rows)


def test_init_keeps_the_users_entries_and_can_be_repeated(cli, tmp_path):
    registry, own = tmp_path / "trackers.ini", "# mine\n[ncc]\nprotocol = traxpython\ncommand = ncc\n"
    registry.write_text(own)
    cli("vot", "init", tmp_path, "--tracker", "fct", "--seed", 3)
    first = registry.read_text()
    assert first.startswith(own)
    assert all(f"[{name}]" in first for name in [*sotkit.list_trackers(), "fct-seed-3"])
    cli("vot", "init", tmp_path)
    assert registry.read_text() == first
    assert first.count("[ncc]") == 1
    assert "ncc" not in cli("vot", "init", tmp_path).splitlines()[0]


def test_init_leaves_an_official_workspace_its_sequences(cli_error, benchmark_root, tmp_path):
    (tmp_path / "config.yaml").write_text("registry: [./trackers.ini]\nstack: vot2020/shortterm\n")
    assert "a stack of its own" in cli_error("vot", "init", tmp_path, "--sequences", benchmark_root)
    assert [path.name for path in tmp_path.iterdir()] == ["config.yaml"]


def test_init_refuses_experiments_that_it_cannot_give(cli, cli_error, benchmark_root, tmp_path):
    init = "vot", "init", tmp_path, "--experiments"
    assert "needs --sequences" in cli_error(*init, "multistart")
    assert "Car2 lacks some" in cli_error(*init, "supervised", "--sequences", benchmark_root)
    assert not list(tmp_path.iterdir())
    cli(*init, "multistart", "--sequences", benchmark_root)
    assert "no experiment longterm" in cli_error(*init, "longterm", "--sequences", benchmark_root)
    (tmp_path / "stack.yaml").unlink()
    cli(*init, "longterm", "--sequences", benchmark_root)
    assert "longterm:" in (tmp_path / "stack.yaml").read_text()


def test_init_does_not_link_a_workspaces_frames_to_themselves(cli, cli_error, benchmark_root, tmp_path):
    cli("vot", "init", tmp_path, "--sequences", benchmark_root / "Car1")
    assert "in the workspace already" in cli_error("vot", "init", tmp_path, "--sequences", tmp_path / "sequences")
    assert (tmp_path / "sequences/Car1/color/00000001.jpg").is_file()


def test_init_loads_no_tracker_that_keeps_its_name(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(sotkit.Tracker, "__init__", lambda *_: pytest.fail("a tracker was built"))
    cli("vot", "init", tmp_path, "--tracker", *sotkit.list_trackers(), "--device", "cuda")
    assert (tmp_path / "trackers.ini").read_text().count('{"device": "cuda"}') == len(sotkit.list_trackers())


def test_exactly_one_opencv_is_installed():
    assert {d.name for d in distributions() if d.name.startswith("opencv")} == {"opencv-python"}
