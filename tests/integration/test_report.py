"""`sotkit report`, on generated results and on those of release 0.3.0."""

import csv
import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import ImageColor

import toy_benchmarks as toy
from released.make import date_footage
from sotkit import InputError
from sotkit.core.footage import read_frames
from sotkit_harness.evaluation import command as evaluation
from sotkit_harness.paper import report
from sotkit_harness.reports.plots import Plot

RELEASED = Path(__file__).parents[1] / "released" / "0.3.0"
AWKWARD = r"=[a]_b & 50% #1 $\nope{^~} <λ|车> --"
SHIFTS = {"far": 12, "near": 2, "middle": 6}  # of each tracker's boxes, in pixels
ATTRIBUTES = {"a": "OCC, A&B", "b": "OCC, FM", "c": "FM", "d": "FM"}
COLOURS = {"near": "#ff0000", "far": "#0000ff"}
TRUTH = np.tile([20.0, 15, 30, 24], (6, 1))

needs_latex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    for number, (name, attributes) in enumerate(ATTRIBUTES.items()):
        toy.otb(folder / "data" / name, TRUTH)
        toy.write(folder / "data" / name / "attrs.txt", attributes)
        for tracker, shift in SHIFTS.items():
            boxes = TRUTH + np.outer(np.arange(6) > 0, [shift + number, shift, 0, 0])
            toy.write(folder / "boxes" / tracker / f"{name}.txt", toy.rows(boxes))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(evaluation, "html_report", lambda *_: "")
        evaluation.evaluate(folder / "data", [], folder / "results", compared=[folder / "boxes"])
    return folder / "results"


@pytest.fixture(scope="module")
def paper(results):
    wishes = {"trackers": ["far", "near"], "rename": {"near": AWKWARD}, "colours": COLOURS, "show": {"b": [2, 5]}}
    files = report(results, out := results.with_name("paper"), **wishes)
    assert sorted(files) == sorted(path for path in out.rglob("[!.]*") if path.is_file())
    return out


@pytest.fixture
def _without_drawing(monkeypatch):
    """Each plot takes a tenth of a second."""
    monkeypatch.setattr(Plot, "save", lambda _, *paths: [path.touch() for path in paths])


def read_csv(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def test_tables_hold_the_stored_scores_of_the_chosen_trackers(results, paper):
    far, near = (toy.scores(results)["trackers"][name] for name in ("far", "near"))
    rows = [(row["tracker"], float(row["data: success AUC"])) for row in read_csv(paper / "table.csv")]
    assert rows == [("far", far["auc"]), (f"'{AWKWARD}", near["auc"])]
    latex = (paper / "table.tex").read_text("utf-8")
    assert f"far & {far['auc']:.3f} & " in latex
    assert rf" & \textbf{{{near['auc']:.3f}}} & " in latex
    row = next(row for row in read_csv(paper / "data/attributes.csv") if row["attribute"] == "OCC")
    assert float(row["auc"]) == pytest.approx(np.mean([far["sequences"][name]["auc"] for name in "ab"]))
    (test,) = read_csv(paper / "data/tests.csv")
    assert float(test["lead in success AUC (95%)"]) == pytest.approx(far["auc"] - near["auc"])
    assert (test["wins"], test["losses"], float(test["p"])) == ("0", "4", 2 / 2**4)


def test_a_tracker_has_its_name_and_colour_in_every_figure(paper):
    figures = sorted(paper.rglob("*.svg"))
    by_attribute = {f"{curve}-{name}" for curve in ("success", "precision") for name in ("OCC", "FM", "A-B")}
    overall = {"success", "precision", "normalised-precision", "radar", "frames"}
    assert {path.stem for path in figures} == overall | by_attribute
    for path in figures:
        legend = path.read_text("utf-8").partition('id="legend_1"')[2]
        keys = re.findall(r"stroke: (#ff0000|#0000ff).*?<text[^>]*>(?:\[\d\.\d+\] )?(.{3})", legend, re.DOTALL)
        assert sorted(keys) == [("#0000ff", "far"), ("#ff0000", "=[a")], path
        assert b"/Type3" not in path.with_suffix(".pdf").read_bytes()


def test_a_video_shows_the_boxes_and_no_text_on_the_frames(paper):
    frames = [frame.pixels().astype(float) for frame in read_frames(paper / "data/videos/b.mp4")]
    assert len(frames) == len(TRUTH)
    scale = frames[0].shape[1] / toy.SIZE[0]
    picture = frames[3][: int(scale * toy.SIZE[1]) - 8].copy()
    for shift, colour in ((0, "white"), *((SHIFTS[name], colour) for name, colour in COLOURS.items())):
        x, y, w, h = np.rint(scale * (TRUTH[0] + [shift + bool(shift), shift, 0, 0])).astype(int)
        assert np.abs(frames[3][y, x + w - 5] - ImageColor.getrgb(colour)).max() < 90
        for left, top, right, bottom in ((x, y, x + w, y), (x, y + h, x + w, y + h)):
            picture[top - 10 : bottom + 10, left - 10 : right + 10] = 128
        picture[y : y + h, np.r_[x - 10 : x + 10, x + w - 10 : x + w + 10]] = 128
    assert np.abs(picture - 128).max() < 25  # the footage is plain grey


@needs_latex
def test_latex_compiles_with_any_names(paper, tmp_path):
    shutil.copytree(paper, tmp_path, dirs_exist_ok=True)
    own = r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{table.tex}\end{document}"
    for source in (tmp_path / "report.tex", toy.write(tmp_path / "own.tex", own)):
        command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", source.name]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=120)
        assert done.returncode == 0, done.stdout.decode(errors="replace")[-2000:]


@pytest.mark.usefixtures("_without_drawing")
def test_a_report_replaces_only_its_own_unedited_files(cli, cli_error, results, tmp_path):
    command = "report", results, "--out", tmp_path, "--show", "a:1"
    toy.write(tmp_path / "main.tex", "my paper")
    cli(*command)
    assert [row["tracker"] for row in read_csv(tmp_path / "table.csv")] == ["near", "middle", "far"]
    cli(*command, "--tracker", "near", "far", "--rename", "near", "Ours", "--colour", "Ours", "red")
    assert [row["tracker"] for row in read_csv(tmp_path / "table.csv")] == ["Ours", "far"]
    toy.write(tmp_path / "data/tests.tex", "edited")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    assert "tests.tex was edited" in cli_error(*command)
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.*")} == before
    assert before[tmp_path / "main.tex"] == b"my paper"


@pytest.mark.usefixtures("_without_drawing")
def test_scores_need_no_frames_and_a_moved_data_set_can_be_given(results, tmp_path, caplog):
    moved = toy.scores(results) | {"root": str(tmp_path / "gone"), "dataset": "other"}
    del moved["trackers"]["far"]
    toy.write(tmp_path / "copy/scores.json", "\N{BYTE ORDER MARK}" + json.dumps(moved, indent=1).replace("\n", "\r\n"))
    files = report([tmp_path / "copy", results], tmp_path / "both")
    assert "no frames or videos of other" in caplog.text
    assert {path.parts[-3] for path in files if path.suffix == ".mp4"} == {"data"}
    near, _, far = read_csv(tmp_path / "both/table.csv")
    assert (near["other: success AUC"], far["other: success AUC"]) == (near["data: success AUC"], "")
    with pytest.raises(InputError, match="give its place with --data"):
        report(tmp_path / "copy", tmp_path / "one", show="a")
    files = report(tmp_path / "copy", tmp_path / "one", show="a", data=results.with_name("data"))
    assert tmp_path / "one/other/videos/a.mp4" in files


@pytest.mark.usefixtures("_without_drawing")
def test_results_of_release_0_3_0_are_reported_with_their_origins(cli, tmp_path):
    stored = RELEASED / "results", RELEASED / "robustness"
    cli("report", *stored, "--data", *[RELEASED / "street"] * 2, "--show", "van", "--out", tmp_path)
    rows = read_csv(tmp_path / "street/scores.csv")
    expected = {name: (entry["auc"], "reimplementation") for name, entry in toy.scores(stored[0])["trackers"].items()}
    assert {row["tracker"]: (float(row["auc"]), row["origin"]) for row in rows} == expected
    assert r"$^\dagger$ Reimplemented in sotkit." in (tmp_path / "table.tex").read_text()
    ncc = json.loads((stored[1] / "robustness.json").read_text())["trackers"]["ncc"]
    row = next(row for row in read_csv(tmp_path / "street-robustness/scores.csv") if row["tracker"] == "ncc")
    assert (float(row["severity 3: drop"]), row["origin"]) == (ncc["severities"]["3"]["drop"], "")


@pytest.mark.usefixtures("_without_drawing")
def test_scoring_those_results_again_lets_the_report_find_their_frames(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(evaluation, "html_report", lambda *_: "")
    street, stored = (shutil.copytree(RELEASED / name, tmp_path / name) for name in ("street", "results"))
    date_footage(street)
    with pytest.raises(InputError, match="do not say where their data set is"):
        report(stored, tmp_path / "paper", show="van")
    cli("eval", street, "--out", stored)
    assert tmp_path / "paper/street/videos/van.mp4" in report(stored, tmp_path / "paper", show="van")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--tracker best", "no tracker 'best'"),
        ("--rename near a --rename near b", "names near twice"),
        ("--show e", "no sequence e"),
        ("--show a:7", "no frame 7"),
        ("--show a:" + ",".join(["1"] * 121), "at most 120"),
        ("--data a b", "one for each"),
    ],
)
@pytest.mark.usefixtures("_without_drawing")
def test_a_bad_request_is_named_and_writes_nothing(cli_error, words, cause, results, tmp_path):
    assert cause in cli_error("report", results, "--out", tmp_path / "out", *words.split())
    assert not (tmp_path / "out").exists()


def test_damaged_scores_are_named(cli_error, results, tmp_path):
    command, scores = ("report", tmp_path, "--out", tmp_path / "out"), toy.scores(results)
    assert "holds no scores.json" in cli_error(*command)
    toy.write(tmp_path / "scores.json", json.dumps(scores)[:500])
    assert "is damaged" in cli_error(*command)
    toy.write(tmp_path / "scores.json", json.dumps(scores | {"format": 2}))
    assert "format" in cli_error(*command)
    del scores["trackers"]["near"]["sequences"]["a"]["auc"]
    toy.write(tmp_path / "scores.json", json.dumps(scores))
    assert "a score of near is missing" in cli_error(*command)
