"""got10k's experiments, stock and repaired, judged by the files that they leave."""

import json
import shutil

import numpy as np
import pytest
from got10k import experiments
from got10k.datasets import OTB
from got10k.experiments import ExperimentGOT10k, ExperimentOTB

import sotkit
from sotkit.data.sequences import find_sequences
from sotkit_harness import got10k
from toy_trackers import Boxes, corner, paint


@pytest.fixture
def run_otb(tmp_path, monkeypatch):
    monkeypatch.setattr(OTB, "_download", lambda *_: None)  # it would fetch each missing sequence

    def run(root, tracker):
        experiment = ExperimentOTB(str(root), 2015, str(tmp_path / "results"), str(tmp_path / "reports"))
        experiment.run(tracker)
        experiment.report([tracker.name])
        report = json.loads((tmp_path / "reports/OTB2015" / tracker.name / "performance.json").read_text())
        return tmp_path / "results/OTB2015" / tracker.name, report[tracker.name]["overall"]

    return run


def test_otb_results_equal_the_python_api(run_otb, tracker, benchmark_root, tmp_path):
    shutil.copytree(benchmark_root / "Car1", tmp_path / "otb" / "Car1")
    results, scores = run_otb(tmp_path / "otb", tracker)
    (sequence,) = find_sequences(tmp_path / "otb")
    tracker.init(sequence.frames[0], sequence.boxes[0])
    expected = [sequence.boxes[0], *map(tracker.update, sequence.frames[1:])]
    np.testing.assert_allclose(np.loadtxt(results / "Car1.txt", delimiter=","), expected, atol=1e-3)
    assert scores["success_score"] > 0.65


def test_on_real_video_got10k_eval_and_the_independent_scorer_agree(run_otb, cli, dev_root, reference_scorer, tmp_path):
    results, scores = run_otb(dev_root, sotkit.create("dtnet"))
    cli("eval", dev_root, "--tracker", "dtnet", "--out", tmp_path / "eval")
    ours = json.loads((tmp_path / "eval" / "scores.json").read_text())["trackers"]["dtnet"]
    read = reference_scorer.read_boxes
    independent = [
        reference_scorer.score(read(results / f"{s.name}.txt"), read(s / "groundtruth_rect.txt"))
        for s in dev_root.iterdir()
    ]
    assert [ours["auc"], ours["precision"]] == pytest.approx(np.mean(independent, axis=0), abs=1e-6)
    assert ours["auc"] == pytest.approx(scores["success_score"], abs=1e-6)
    assert ours["auc"] > 0.65


def test_got10k_validation_runs_once_and_reports(benchmark_root, tmp_path):
    folder = shutil.copytree(benchmark_root / "Car1" / "img", tmp_path / "data/val/GOT-10k_Val_000001")
    shutil.copyfile(benchmark_root / "Car1" / "groundtruth_rect.txt", folder / "groundtruth.txt")
    (folder.parent / "list.txt").write_text(folder.name + "\n")
    (folder / "meta_info.ini").write_text("[METAINFO]\nresolution: (480, 270)\n")
    for label, value in (("cover", 8), ("absence", 0), ("cut_by_image", 0)):
        (folder / f"{label}.label").write_text(f"{value}\n" * 20)
    experiment = ExperimentGOT10k(str(tmp_path / "data"), "val", str(tmp_path / "results"), str(tmp_path / "reports"))
    (old := tmp_path / "results/GOT-10k/dtnet" / folder.name).mkdir(parents=True)  # of an earlier release
    (old / f"{folder.name}_001.txt").write_text("1,1,2,2\n" * 20)
    experiment.run(tracker := sotkit.create("dtnet"))
    files = sorted(path.name for path in (tmp_path / "results/GOT-10k" / tracker.name / folder.name).iterdir())
    assert files == [f"{folder.name}_001.txt", f"{folder.name}_time.txt"]
    assert experiment.report([tracker.name])[tracker.name]["overall"]["ao"] > 0.65
    assert (old / f"{folder.name}_001.txt").read_text() == "1,1,2,2\n" * 20


@pytest.fixture
def no_downloads(monkeypatch):
    for module in ("otb", "tcolor128", "vot"):
        monkeypatch.setattr(f"got10k.datasets.{module}.download", lambda url, _: pytest.fail(f"it fetched {url}"))


def write_walk(frames, truth, pattern="{:04d}.jpg", length=6, row="{},{},{},{}", decoy=None):
    """A target that the toy tracker follows exactly, but for the frame with a decoy."""
    lines = []
    for number in range(1, length + 1):
        x, y = 10 + number % 100, 20
        paint(frames / pattern.format(number), corner(120, 90) if number == decoy else corner(x, y))
        lines.append(row.format(x, y, 30, 20, right=x + 30, bottom=y + 20) + "\n")
    truth.parent.mkdir(parents=True, exist_ok=True)
    truth.write_text("".join(lines))


def otb(root):
    write_walk(root / "Car1/img", root / "Car1/groundtruth_rect.txt")


def tcolor128(root):
    write_walk(root / "Ball_ce1/img", root / "Ball_ce1/Ball_ce1_gt.txt")
    (root / "Ball_ce1/Ball_ce1_frames.txt").write_text("1,6")


def uav123(root):
    write_walk(root / "data_seq/UAV123/uav2", root / "anno/UAV123/uav2.txt", "{:06d}.jpg", 133)


def nfs(root):
    write_walk(root / "a/240/a", root / "a/240/a.txt", row='0 {0} {1} {right} {bottom} 1 0 0 0 "a"')


@pytest.mark.parametrize(
    ("kind", "write"), [("OTB", otb), ("DTB70", otb), ("TColor128", tcolor128), ("UAV123", uav123), ("NfS", nfs)]
)
def test_one_pass_experiments_run_and_report_on_partial_copies(kind, write, no_downloads, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "data")
    experiment, tracker = getattr(got10k, f"Experiment{kind}")("data"), Boxes(sotkit.Settings())
    experiment.run(tracker)
    assert experiment.report([tracker.name])[tracker.name]["overall"]["success_score"] == pytest.approx(20 / 21)


@pytest.mark.parametrize(
    ("frames", "row"), [("", "{},{},{},{}"), ("color", "{0},{1},{right},{1},{right},{bottom},{0},{bottom}")]
)
def test_vot_experiments_run_and_report_after_a_failure(frames, row, no_downloads, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_walk(tmp_path / "data/a" / frames, tmp_path / "data/a/groundtruth.txt", length=24, row=row, decoy=3)
    (tmp_path / "data/list.txt").write_text("a\n")
    (tmp_path / "data/a/occlusion.tag").write_text("1\n" * 6)
    experiment, tracker = got10k.ExperimentVOT("data"), Boxes(sotkit.Settings())
    experiment.run(tracker)
    baseline, unsupervised, realtime = (
        (tmp_path / f"results/VOT2017/boxes/{kind}/a/a_001.txt").read_text().split()
        for kind in ("baseline", "unsupervised", "realtime")
    )
    assert baseline[2:8] == realtime[2:8] == list("200001")
    assert baseline[8:] == unsupervised[8:]
    scores = experiment.report(["boxes"])["boxes"]
    # got10k weighs its tags by their frames, and the tagged quarter holds the failure and no scored frame.
    assert (scores["accuracy"], scores["robustness"]) == pytest.approx((0.75, 0.25))
    assert not hasattr(np, "NaN")


@pytest.mark.parametrize("kind", ["OTB", "TColor128", "UAV123", "VOT"])
def test_a_missing_data_set_is_an_error_and_no_download(kind, no_downloads, tmp_path):
    with pytest.raises(sotkit.InputError, match="nowhere"):
        getattr(got10k, f"Experiment{kind}")(tmp_path / "nowhere")
    assert not list(tmp_path.iterdir())


def test_every_experiment_class_is_offered():
    assert got10k.__all__ == sorted(name for name in dir(experiments) if name.startswith("Experiment"))
