import json
import shutil
import tracemalloc

import numpy as np
import pytest
from distributed import LocalCluster

import sotkit
import toy_benchmarks as toy
from sotkit.data.annotations import read_boxes
from sotkit_harness.evaluation import command as evaluation
from sotkit_harness.execution import running, tracker_specs
from sotkit_harness.media.video import video_writer
from toy_benchmarks import Wobble, only_entry, rows, scores, walk, write


@pytest.fixture
def root(tmp_path):
    for seed, name in enumerate(("a", "b", "c")):
        toy.otb(tmp_path / "data" / name, walk(12, seed))
    return tmp_path / "data"


@pytest.fixture
def command(root, tmp_path, monkeypatch):
    """Without the page, whose plots take a second."""
    monkeypatch.setattr(evaluation, "html_report", lambda *_: "")
    return ["eval", root, "--tracker", toy.wobble(tmp_path), "--out", tmp_path / "out"]


def test_eval_follows_links_keeps_earlier_trackers_and_escapes_names(cli, benchmark_root, tmp_path):
    root, out, name = tmp_path / "root", tmp_path / "out", "<b>&car"
    root.mkdir()
    (root / name).symlink_to(benchmark_root / "Car2")
    cli("eval", root, "--tracker", "fct", "--out", out)
    first = only_entry(out)
    cli("eval", root, "--tracker", "siamfc", "--out", out)
    entries = scores(out)["trackers"]
    assert entries["fct"] == first
    assert all(0.6 < entries[tracker]["auc"] < 20 / 21 for tracker in ("fct", "siamfc"))
    assert entries["fct"]["settings"]["weights"] == sotkit.create("fct").fingerprint()["weights"]
    assert read_boxes(out / "fct" / f"{name}.txt").shape == (20, 4)
    page = (out / "report.html").read_text()
    assert "&lt;b&gt;&amp;car" in page
    assert name not in page


def test_the_report_shows_attributes_and_the_frame_of_failure(cli, root, tmp_path):
    write(root / "b/attrs.txt", "OCC, <i>\r\n")
    for seed, name in enumerate("abc"):
        boxes = walk(12, seed)
        boxes[6:, 0] += 50 * (name == "b")
        write(tmp_path / "<u>" / f"{name}.txt", rows(boxes))
    cli("eval", root, "--compare", tmp_path / "<u>", "--out", tmp_path / "out")
    entry, page = only_entry(tmp_path / "out"), (tmp_path / "out/report.html").read_text()
    assert entry["attributes"]["<i>"]["auc"] == entry["sequences"]["b"]["auc"] == pytest.approx(10 / 21)
    assert "<h3>b</h3>\n<p>&lt;u&gt; fails at frame 7." in page.partition("Worst sequences")[2][:400]
    assert (page.count("<svg"), page.count('src="data:image/jpeg'), page.count("src=")) == (6, 1, 1)
    assert "<i>" not in page
    assert "<u>" not in page


def test_results_are_reused_only_for_the_same_tracker_and_frames(cli, command, root, tmp_path, monkeypatch):
    def sequences_run(*options):
        before = Wobble.starts
        cli(*command, *options)
        return Wobble.starts - before

    assert sequences_run() == 3
    first, (folder,) = only_entry(tmp_path / "out"), (tmp_path / "out").glob("wobble*")
    assert sequences_run() == 0
    assert only_entry(tmp_path / "out") == first
    write(folder / "a.txt", rows(walk(12)))  # edited
    (folder / ".records/b.json").unlink()  # killed between the two files
    assert sequences_run() == 2
    assert only_entry(tmp_path / "out")["auc"] == first["auc"]
    write(root / "c/img/0005.jpg", toy.JPEG + b" ")
    assert sequences_run() == 1
    assert sequences_run("--threads", 2) == 3
    monkeypatch.setattr(tracker_specs, "harness_code", lambda: "other")
    assert "3 are not known to be of this tracker" in cli(*command, "--threads", 2)
    assert sequences_run("--seed", 1) == 3


def test_an_interrupted_run_resumes(cli, cli_error, command, tmp_path, monkeypatch):
    def start(self, *arguments):
        if any((tmp_path / "out").glob("*/b.txt")):
            raise KeyboardInterrupt
        original(self, *arguments)

    original = Wobble.start
    with monkeypatch.context() as patch:
        patch.setattr(Wobble, "start", start)
        assert "interrupted" in cli_error(*command)
    assert "reusing 2 stored results" in cli(*command)


def test_bad_sequences_are_named_and_the_rest_is_scored(cli, cli_error, command, root, tmp_path):
    write(root / "a/groundtruth_rect.txt", "NaN,NaN,NaN,NaN\n" * 12)
    write(root / "b/img/0009.jpg", toy.JPEG[:300])
    error = cli_error(*command)
    assert "a has no box in its first frame" in error
    assert "0009.jpg" in error
    assert list(scores(tmp_path / "out")["failed"]) == ["a", "b"]
    assert list(only_entry(tmp_path / "out")["sequences"]) == ["c"]
    shutil.rmtree(root / "c")
    assert "no sequence could be scored" in cli_error(*command)


def test_scores_of_an_earlier_release_stay_in_the_comparison(cli, command, tmp_path):
    for seed, name in enumerate("abc"):
        write(tmp_path / "out/old" / f"{name}.txt", rows(walk(12, seed)))
    old = {"auc": 20 / 21, "precision": 1, "fps": 77, "settings": {"seed": 0}, "sequences": dict.fromkeys("abc", 0)}
    write(tmp_path / "out/scores.json", json.dumps({"format": 1, "dataset": "data", "trackers": {"old": old}}))
    cli(*command)
    kept = scores(tmp_path / "out")["trackers"]["old"]
    assert (kept["auc"], kept["fps"], kept["settings"]) == (pytest.approx(20 / 21), 77, {"seed": 0})


def test_pysot_and_pytracking_results_join_under_their_spellings(cli, cli_error, tmp_path):
    for name in ("Human4", "Tiger1"):
        toy.otb(tmp_path / "otb" / name, walk(9))
    for folder, human, separator in (("results/OTB100/rpn", "Human4-2", ","), ("atom/default", "Human4_2", "\t")):
        write(tmp_path / folder / f"{human}.txt", rows(walk(9), separator))
        write(tmp_path / folder / "Tiger1.txt", rows(walk(9)[5:], separator))
    for name, count in (("Human4_2", 9), ("Tiger1", 4)):
        write(tmp_path / f"atom/default/{name}_time.txt", "0.02\n" * count)
    command = [
        "eval",
        tmp_path / "otb",
        "--out",
        tmp_path / "out",
        "--compare",
        tmp_path / "results",
        tmp_path / "atom",
    ]
    cli(*command)
    entries = scores(tmp_path / "out")["trackers"]
    assert {name: entry["auc"] for name, entry in entries.items()} == pytest.approx(
        {"OTB100/rpn": 20 / 21, "atom/default": 20 / 21}
    )
    assert entries["atom/default"]["sequences"]["Human4"]["fps"] == pytest.approx(50)
    write(tmp_path / "atom/default/Human4_2.txt", rows(walk(8)))
    assert "8 boxes for 9 frames" in cli_error(*command)
    (tmp_path / "atom/default/Human4_2.txt").unlink()
    assert "lacks 1 of the 2 sequences" in cli_error(*command)


def test_videos_with_box_files(cli, cli_error, clip, tmp_path):
    with video_writer(tmp_path / "own/drive.mp4", 25) as append:
        for frame in clip[0][:15]:
            append(frame)
    write(tmp_path / "own/drive.txt", rows(clip[1][:15]))
    cli("eval", tmp_path / "own", "--tracker", "fct", "--out", tmp_path / "out")
    assert only_entry(tmp_path / "out")["auc"] > 0.6
    shutil.copytree(tmp_path / "own", tmp_path / "fct")
    assert "would overwrite" in cli_error("eval", tmp_path / "fct", "--tracker", "fct", "--out", tmp_path)
    write(tmp_path / "own/drive.txt", rows(clip[1][:14]))
    error = cli_error("eval", tmp_path / "own/drive.mp4", "--tracker", "fct", "--out", tmp_path / "out")
    assert "14 boxes for 15 frames" in error


def test_bad_requests_are_named(cli_error, command, root, tmp_path):
    assert "no subset 'val'" in cli_error(*command, "--subset", "val")
    assert "holds no results" in cli_error(*command, "--compare", root)
    assert "unknown tracker" in cli_error(*command, "--tracker", "nope", "--jobs", 2)
    assert "Dask scheduler" in cli_error(*command, "--cluster", "nope://127.0.0.1:x")
    assert not (tmp_path / "out").exists()
    toy.lasot(root, "cat-1", walk(3))
    assert "rules differ" in cli_error(*command)
    toy.got10k(tmp_path / "got", "test", 1, walk(3))
    assert "sotkit submit" in cli_error("eval", tmp_path / "got", *command[2:])


def test_frames_are_not_kept(cli, command, root, monkeypatch):
    monkeypatch.setattr(running, "_CHUNK_BYTES", 2**18)
    toy.otb(root / "a", walk(1500))
    tracemalloc.start()
    cli(*command)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1500 * np.prod(toy.SIZE) * 3 / 4


def test_boxes_are_the_same_on_one_job_two_jobs_and_dask_with_a_killed_worker(
    cli, command, benchmark_root, tmp_path, monkeypatch
):
    def boxes(label, *options):
        out = tmp_path / label
        cli("eval", benchmark_root, "--tracker", "siamrpnpp", toy.wobble(tmp_path), "--out", out, *options)
        assert not order.exists()
        return {path.relative_to(out): path.read_text() for path in out.glob("*/*.txt")}

    monkeypatch.setenv("WOBBLE_DIES", str(order := tmp_path / "order"))
    expected = boxes("one", "--jobs", 1)
    assert len(expected) == 4
    order.touch()
    assert boxes("two", "--jobs", 2) == expected
    order.touch()
    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0", local_directory=tmp_path
    ) as cluster:
        assert boxes("dask", "--cluster", cluster.scheduler_address) == expected
