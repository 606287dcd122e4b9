"""Our scores against the benchmarks' own scorers, on the same boxes."""

import json
import subprocess
import sys

import numpy as np
import pytest
from got10k import experiments
from got10k.datasets import OTB
from got10k.trackers import Tracker
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import toy_benchmarks as toy
from sotkit.data.sequences import AnnotatedSequence, find_sequences
from sotkit_harness import metrics
from sotkit_harness.evaluation.failures import failure_index
from sotkit_harness.evaluation.rules import RULES
from toy_benchmarks import only_entry, rows, walk, write


class Random(Tracker):
    def __init__(self):
        super().__init__("random")
        self.rng = np.random.default_rng(0)

    def init(self, image, box):
        self.box = box

    def update(self, image):
        return self.box + self.rng.normal(0, (12, 8, 3, 3))


@pytest.fixture
def both(cli, tmp_path, monkeypatch):
    """got10k runs and scores a tracker, and sotkit scores the result folder."""
    monkeypatch.setattr(OTB, "_download", lambda *_: None)

    def score(kind):
        monkeypatch.setattr(kind, "plot_curves", lambda *_: None)
        folders = {"result_dir": str(tmp_path / "results"), "report_dir": str(tmp_path / "reports")}
        experiment = kind(str(tmp_path / "data"), **folders)
        experiment.run(Random())
        cli("eval", tmp_path / "data", "--compare", experiment.result_dir, "--out", tmp_path / "out")
        return only_entry(tmp_path / "out"), experiment.report(["random"])["random"]["overall"]

    return score


def assert_equal_curves(ours, theirs):
    assert 0.1 < ours["auc"] < 0.8
    assert [ours["auc"], ours["precision"]] == pytest.approx(
        [theirs["success_score"], theirs["precision_score"]], abs=1e-6
    )
    for curve in ("success", "precision"):
        assert ours["curves"][curve] == pytest.approx(theirs[f"{curve}_curve"], abs=1e-6)


def test_otb_equals_got10k(both, tmp_path):
    toy.otb(tmp_path / "data/Car1", walk(40))
    toy.otb(tmp_path / "data/Deer", walk(15, 1))
    assert_equal_curves(*both(experiments.ExperimentOTB))


def test_uav123_with_absent_frames_equals_got10k(both, tmp_path):
    for name, count in (("uav2", 133), ("uav6", 109)):
        truth = walk(count, count)
        truth[20 : count // 3] = np.nan
        toy.uav(tmp_path / "data", name, truth)
        write(tmp_path / "data" / f"{name}.pdf", "")
    assert_equal_curves(*both(experiments.ExperimentUAV123))


def test_got10k_with_covered_frames_and_three_repetitions_equals_got10k(both, tmp_path):
    toy.got10k(tmp_path / "data", "val", 1, walk(40), covered=range(5, 12))
    toy.got10k(tmp_path / "data", "val", 2, walk(15, 1))
    ours, theirs = both(experiments.ExperimentGOT10k)
    expected = [theirs["ao"], theirs["sr"], theirs["succ_curve"][75]]
    assert min(expected) > 0
    assert [ours["ao"], ours["sr50"], ours["sr75"]] == pytest.approx(expected, abs=1e-6)


def test_got10k_with_frames_that_change_their_size_equals_got10k(both, tmp_path):
    truth = walk(30) + np.array([50, 10, 0, 0])
    truth[15:] *= 2 / 3
    toy.got10k(tmp_path / "data", "val", 136, truth)
    toy.got10k(tmp_path / "data", "val", 137, walk(9))
    for path in sorted((tmp_path / "data/val/GOT-10k_Val_000136").glob("*.jpg"))[15:]:
        Image.new("RGB", (64, 43)).save(path)
    ours, theirs = both(experiments.ExperimentGOT10k)
    assert len(ours["sequences"]) == 2
    assert [ours["ao"], ours["sr50"]] == pytest.approx([theirs["ao"], theirs["sr"]], abs=1e-6)


@pytest.mark.parametrize("rule", ["got10k", "vot"])
def test_without_a_stated_size_each_frame_bounds_its_own_boxes(tmp_path, rule):
    toy.frames(tmp_path, 1)
    Image.new("RGB", (300, 200)).save(tmp_path / "0002.jpg")
    truth = np.array([[10.0, 10, 20, 20], [200, 100, 40, 40]])
    judge = RULES[rule](AnnotatedSequence("a", sorted(tmp_path.glob("*.jpg")), truth, tmp_path / "groundtruth.txt"))
    assert judge.measure(truth + np.array([0, 0, 0, 40]))[1, 0] == pytest.approx(0.5)


def test_the_vot_rule_takes_the_shapes_that_lie_beside_rectangles(tmp_path):
    toy.otb(tmp_path, [[20, 10, 40, 40]] * 3)
    write(tmp_path / "groundtruth.txt", "40,10,60,30,40,50,20,30\n" * 3)  # half of the rectangle
    (sequence,) = find_sequences(tmp_path)
    overlaps = {rule: RULES[rule](sequence).measure(sequence.boxes)[1, 0] for rule in ("otb", "vot")}
    assert overlaps == pytest.approx({"otb": 1, "vot": 0.5}, abs=0.04)


def test_vot_accuracy_and_long_term_scores_equal_the_toolkits(cli, tmp_path):
    lines = {
        "boxes": rows(walk(90)).split(),
        "polygons": rows(
            [x + 5, y, x + w, y + 5, x + w - 5, y + h, x, y + h - 5] for x, y, w, h in walk(40, 1)
        ).split(),
        "masks": [f"m{10 + step},12,20,20,30,300,10,40" for step in range(20)],
    }
    lines["boxes"][30:45], lines["polygons"][7], lines["masks"][9] = ["nan,nan,nan,nan"] * 15, "0", "m0,0,0,0,0"
    for name, truth in lines.items():
        toy.vot(tmp_path / "sequences" / name, truth)
    write(tmp_path / "sequences/list.txt", "\n".join(lines))
    write(tmp_path / "sequences/boxes/occlusion.tag", "0\n1\n1\n")
    cli("eval", tmp_path / "sequences", "--tracker", toy.wobble(tmp_path), "--out", tmp_path / "out")

    (folder,) = (tmp_path / "out").glob("wobble*")
    for name in lines:
        stem = f"results/wobble/baseline/{name}/{name}_001"
        write(tmp_path / f"{stem}.txt", "1\n" + (folder / f"{name}.txt").read_text().partition("\n")[2])
        scores = json.loads((folder / f".records/{name}.json").read_text())["scores"]
        write(tmp_path / f"{stem}_confidence.value", "\n" + "".join(f"{score}\n" for score in scores))
    analyses = [{"type": "average_accuracy", "burnin": 1}, {"type": "average_tpr"}]
    baseline = {"type": "unsupervised", "repetitions": 1, "analyses": analyses}
    write(tmp_path / "stack.yaml", json.dumps({"title": "toy", "experiments": {"baseline": baseline}}))
    write(tmp_path / "config.yaml", json.dumps({"registry": ["./trackers.ini"], "stack": "stack.yaml"}))
    write(tmp_path / "trackers.ini", "[wobble]\nprotocol = traxpython\ncommand = unused\n")
    offline = "import vot.utilities.cli as cli; cli.check_updates = lambda: (False, None); cli.main()"
    command = [sys.executable, "-c", offline, "analysis", "wobble", "--format", "json"]
    subprocess.run(command, cwd=tmp_path, check=True, timeout=200)

    (report,) = (tmp_path / "analysis").rglob("*.json")
    theirs = np.concatenate(list(map(np.ravel, json.loads(report.read_text())["results"]["baseline"]["results"])))
    ours = only_entry(tmp_path / "out")
    long_term = [ours["long_term"][key] for key in ("precision", "recall", "f_score")]
    assert [ours["ao"], *long_term] == pytest.approx(theirs.tolist(), abs=1e-6)
    assert ours["attributes"]["occlusion"]["ao"] > ours["sequences"]["boxes"]["ao"] > 0.1  # it strays later


def scored(rule, results, truth):
    judge = RULES[rule](AnnotatedSequence("a", [], np.array(truth, float)))
    return judge.tally(judge.measure(np.array(results, float))).scores


def test_lasot_counts_absent_frames_as_misses_and_repeats_the_last_valid_answer():
    box, absent = [10, 10, 40, 40], [np.nan] * 4
    truth = [box, box, box, absent, [0, 10, 40, 40]]
    results = [absent, [10, 10, 40, 21], absent, box, [500, 10, 40, 40]]
    # IoU 1, 0.525 twice and two misses. The kit calls a true box at x = 0 a miss, but without centre error.
    scores = scored("lasot", results, truth)
    assert (scores["auc"], scores["precision"]) == pytest.approx(((20 + 2 * 11) / (5 * 21), 4 / 5))
    assert scores["normalised_precision"] == pytest.approx(2 / 5)  # 9.5 / 40 is over 0.2


def test_the_uav_rule_counts_absent_frames_as_misses_for_success_and_hits_for_precision():
    box, absent, far = [10, 10, 40, 40], [np.nan] * 4, [500, 10, 40, 40]
    truth, results = [box, box, absent, absent, box], [box, [0, 0, 0, 0], far, far, far]
    # IoU 1 twice, since an empty answer repeats the last, and three misses, of which one has a centre error.
    scores = scored("uav", results, truth)
    assert (scores["auc"], scores["precision"]) == pytest.approx((2 * 20 / (5 * 21), 4 / 5))
    assert scored("otb", [box, box, far, far, far], truth)["auc"] == pytest.approx(2 * 20 / (3 * 21))


def test_anti_uavs_state_accuracy_rewards_giving_no_box_only_where_the_target_is_absent():
    box, absent = [100, 100, 40, 40], [np.nan] * 4
    truth = [box, box, box, absent, absent, [0, 0, 0, 0]]  # the last target exists, but nobody has drawn its box
    scores = scored("antiuav", [box, [100, 100, 40, 20], absent, absent, box, box], truth)
    assert scores["state_accuracy"] == pytest.approx((1 + 0.5 + 0 + 1 + 0) / 5)
    assert (scores["auc"], scores["precision"]) == pytest.approx(((20 + 10) / (6 * 21), 5 / 6))


def test_only_anti_uavs_rule_takes_a_lost_tracker_to_give_no_box():
    sequence, lost = AnnotatedSequence("a", [], walk(3)), np.array([True, False])
    missing = {
        rule: np.isnan(RULES[rule](sequence).answers(walk(3), lost)[:, 0]).tolist() for rule in ("uav", "antiuav")
    }
    assert missing == {"uav": [False] * 3, "antiuav": [False, True, False]}


def test_trackingnet_takes_areas_of_rounded_boxes():
    box = [10, 10, 40, 40]
    scores = scored("trackingnet", [box, [20.4, 10, 40, 40]], [box, box])
    # The second frame has IoU 0.6 and is 10 px off: a step in each curve, whose slope adds half a threshold.
    expected = [(1 + 0.575) / 2, (1 + 0.825) / 2, (1 + 0.525) / 2]  # 0.6 lies just under the 13th threshold
    assert [scores[key] for key in ("auc", "precision", "normalised_precision")] == pytest.approx(expected)


@given(st.lists(st.lists(st.floats(-99, 99) | st.just(np.nan), min_size=4, max_size=4), min_size=1, max_size=8))
def test_any_answers_score_between_zero_and_the_truth(results):
    truth = np.abs(walk(len(results))) + 1
    for rule in ("otb", "uav", "lasot", "trackingnet", "antiuav"):
        best = scored(rule, truth, truth)
        assert all(0 <= value <= best[key] + 1e-9 for key, value in scored(rule, results, truth).items())


def test_the_interval_is_that_of_the_weighted_mean():
    scores = np.random.default_rng(0).normal(0.5, 0.1, 400)
    low, high = metrics.interval(scores, np.ones(400))
    assert (high - low) / 2 == pytest.approx(1.96 * scores.std() / 20, rel=0.05)
    assert metrics.interval(scores, np.where(scores > 0.6, 1000, 1))[0] > 0.6


def test_a_failure_is_a_long_loss_or_one_that_lasts_to_the_end():
    assert failure_index(np.array([1] + [0] * 9 + [1, np.nan] + [0] * 10 + [1])) == 12
    assert failure_index(np.array([1, 1, 0, 0.0])) == 2
    assert failure_index(np.array([1, 0, 1] + [np.nan] * 12)) is None
