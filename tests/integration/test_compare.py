"""`--compare` on the results of vot-toolkit, of Anti-UAV's toolkit and of sotkit itself."""

import json

import numpy as np
import pytest
import vot
from vot.region import Special
from vot.region.shapes import Mask, Rectangle
from vot.tracker.results import Results, Trajectory
from vot.workspace.storage import LocalStorage

import toy_benchmarks as toy
from sotkit_harness.cli import main
from toy_benchmarks import only_entry, rows, scores, walk, write

TRUTH = walk(8) + np.array([20, 0, 0, 0])


@pytest.fixture
def compare(tmp_path):
    """The words of a command, on one sequence whose target is absent in the last frame."""
    toy.vot(tmp_path / "sequences/a", [*rows(TRUTH[:-1]).split(), "0"])
    return lambda folder: [
        "eval",
        tmp_path / "sequences",
        "--rule",
        "otb",
        "--out",
        tmp_path / "out",
        "--compare",
        folder,
    ]


def store(folder, name, regions):
    """By the toolkit's own writer."""
    trajectory = Trajectory(len(regions) + 1)
    trajectory.set(0, Special(Trajectory.INITIALIZATION), {"time": 3.0})
    for frame, region in enumerate(regions, 1):
        trajectory.set(frame, region, {"time": 0.02, "confidence": 1 - frame / 10})
    folder.mkdir(parents=True, exist_ok=True)
    trajectory.write(Results(LocalStorage(str(folder))), name)


@pytest.mark.parametrize(("is_binary", "name"), [(True, "a_001"), (False, "a_001"), (True, "a_00000000")])
@pytest.mark.parametrize("given", ["", "results/mine/baseline"])
def test_vot_toolkits_results_keep_their_boxes_times_and_confidence(
    cli, compare, tmp_path, monkeypatch, is_binary, name, given
):
    monkeypatch.setattr(vot, "config", type("Config", (), {"results_binary": is_binary}))
    store(tmp_path / "results/mine/baseline/a", name, [Rectangle(*box) for box in TRUTH[1:]])
    store(tmp_path / "results/mine/baseline/a", "a_00000005", [Rectangle(1, 1, 2, 2)] * 2)  # from a later anchor
    cli(*compare(tmp_path / given))
    entry = scores(tmp_path / "out")["trackers"]["mine/baseline"]
    assert (entry["auc"], entry["fps"], entry["long_term"]["presence_auc"]) == pytest.approx((20 / 21, 50, 1))


def test_masks_are_scored_by_their_boxes_and_that_is_said(compare, tmp_path, capfd):
    masks = [Mask(np.ones((h, w), np.uint8), (x, y)) for x, y, w, h in TRUTH[1:].astype(int).tolist()]
    store(tmp_path / "mine/a", "a_001", masks)
    assert main(list(map(str, compare(tmp_path / "mine")))) == 0
    assert "scored by the boxes that enclose them" in capfd.readouterr().err
    assert only_entry(tmp_path / "out")["auc"] == pytest.approx(20 / 21)


def test_each_object_of_a_vot_sequence_has_its_own_result(cli, compare, tmp_path):
    for number in (1, 2):
        write(tmp_path / f"sequences/a/groundtruth_{number}.txt", rows(TRUTH + number * 9))
        write(tmp_path / f"mine/a/a_{number}_001.txt", "1\n" + rows(TRUTH[1:] + number * 9))
    cli(*compare(tmp_path / "mine"))
    found = {name: entry["auc"] for name, entry in only_entry(tmp_path / "out")["sequences"].items()}
    assert found == pytest.approx({"a_1": 20 / 21, "a_2": 20 / 21})


def test_runs_with_resets_and_damaged_files_are_refused(cli_error, compare, tmp_path):
    text = write(tmp_path / "mine/a/a_001.txt", "1\n" + rows(TRUTH[1:3]) + "2\n0\n0\n1\n" + rows(TRUTH[7:]))
    assert "a run with resets" in cli_error(*compare(tmp_path / "mine"))
    text.unlink()
    write(text.with_suffix(".bin"), b"\x01\x00\x08\x00\x00\x00\x01")
    assert "as a result of vot-toolkit" in cli_error(*compare(tmp_path / "mine"))


def test_our_own_results_keep_their_speed_and_scores_until_they_are_edited(cli, compare, tmp_path):
    cli("eval", tmp_path / "sequences", "--rule", "otb", "--tracker", toy.wobble(tmp_path), "--out", tmp_path / "own")
    cli(*compare(tmp_path / "own"))
    first, again = only_entry(tmp_path / "own"), only_entry(tmp_path / "out")
    assert [again[key] for key in ("auc", "fps", "long_term")] == [first[key] for key in ("auc", "fps", "long_term")]
    (boxes,) = (tmp_path / "own").glob("*/a.txt")
    write(boxes, rows(TRUTH))
    cli(*compare(tmp_path / "own"))
    assert not {"fps", "long_term"} & set(only_entry(tmp_path / "out"))


def test_anti_uavs_results_are_scored_by_its_rule(cli, tmp_path):
    truth = np.concatenate([TRUTH[:6], np.full((2, 4), np.nan)])
    toy.anti_uav(tmp_path / "data/test/a", truth)
    write(tmp_path / "mine/a.txt", json.dumps({"res": [*TRUTH[:7].tolist(), [0]]}))
    cli("eval", tmp_path / "data", "--compare", tmp_path / "mine", "--out", tmp_path / "out")
    assert only_entry(tmp_path / "out")["state_accuracy"] == pytest.approx(7 / 8)
