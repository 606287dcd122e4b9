import json
import shutil

import sotkit
from sotkit.data.annotations import read_boxes


def test_eval_follows_links_keeps_earlier_trackers_and_escapes_names(cli, benchmark_root, tmp_path):
    root, out, name = tmp_path / "root", tmp_path / "out", "<b>&car"
    root.mkdir()
    (root / name).symlink_to(benchmark_root / "Car2")
    cli("eval", root, "--tracker", "fct", "--out", out)
    cli("eval", root, "--tracker", "siamfc", "--out", out)
    scores = json.loads((out / "scores.json").read_text())["trackers"]
    assert all(0.6 < scores[tracker]["auc"] < 20 / 21 for tracker in ("fct", "siamfc"))
    assert scores["fct"]["settings"]["weights"] == sotkit.create("fct").fingerprint()["weights"]
    assert read_boxes(out / "fct" / f"{name}.txt").shape == (20, 4)
    page = (out / "report.html").read_text()
    assert "&lt;b&gt;&amp;car" in page
    assert name not in page


def test_eval_refuses_a_missing_first_box_before_it_writes(cli_error, benchmark_root, tmp_path):
    root = shutil.copytree(benchmark_root, tmp_path / "root")
    (root / "Car2/groundtruth_rect.txt").write_text("NaN,NaN,NaN,NaN\n" * 20)
    assert "Car2 has no box in its first frame" in cli_error(
        "eval", root, "--tracker", "fct", "--out", tmp_path / "out"
    )
    assert not (tmp_path / "out").exists()
