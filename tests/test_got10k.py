"""Stock got10k experiments, judged by the files that they leave."""

import json
import shutil

import numpy as np
import pytest
from got10k.datasets import OTB
from got10k.experiments import ExperimentGOT10k, ExperimentOTB

import sotkit
from sotkit.data.sequences import find_sequences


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
    experiment.run(sotkit.create("dtnet"))
    files = sorted(path.name for path in (tmp_path / "results/GOT-10k/dtnet" / folder.name).iterdir())
    assert files == [f"{folder.name}_001.txt", f"{folder.name}_time.txt"]
    assert experiment.report(["dtnet"])["dtnet"]["overall"]["ao"] > 0.65
