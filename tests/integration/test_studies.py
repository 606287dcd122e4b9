"""The options and the output that the commands which score trackers share."""

import csv
import json

import numpy as np
import pytest

import toy_benchmarks as toy
from sotkit_harness.evaluation.statistics import share_interval


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("studies") / "data"
    for name in "abc":
        toy.otb(root / name, np.tile([20.0, 15, 30, 24], (64, 1)))
    return root


@pytest.mark.parametrize("command", ["eval", "robustness", "ablate", "cutaway", "corrections"])
def test_all_choose_their_sequences_alike(cli_error, command, root, tmp_path):
    words = command, root, "--tracker", "ncc", "--out", tmp_path / "out", "--jobs", 1
    assert "has no sequence d" in cli_error(*words, "--sequence", "a", "d")
    assert "has no subset 'val'" in cli_error(*words, "--subset", "val")
    assert not (tmp_path / "out").exists()


def test_a_study_writes_the_same_files_with_any_number_of_jobs(cli, root, tmp_path):
    def files(jobs):
        out = tmp_path / str(jobs)
        cli("cutaway", root, "--tracker", toy.wobble(tmp_path), "--sequence", "c", "a", "--jobs", jobs, "--out", out)
        return {path.name: path.read_text() for path in out.glob("cutaway.*")}

    written = files(1)
    assert files(2) == written
    sequences = json.loads(written["cutaway.json"])["sequences"]
    assert [(item["dataset"], item["sequence"]) for item in sequences] == [("data", "a"), ("data", "c")]
    row = next(csv.DictReader(written["cutaway.csv"].splitlines()))
    assert not any(item["figures"][row["gap"]]["wobble"]["flagged"] for item in sequences)
    assert (row["loss flagged"], float(row["flagged, 95% interval, high"])) == ("0.0", share_interval(0, 2)[1])
    assert r"wobble & other footage & 2 & 0\%" in written["cutaway.tex"]


def test_a_study_stops_before_it_would_replace_the_users_file(cli_error, root, tmp_path):
    toy.write(tmp_path / "cutaway.tex", "mine")
    starts = toy.Wobble.starts
    assert "does not come from sotkit" in cli_error(
        "cutaway", root, "--tracker", toy.wobble(tmp_path), "--out", tmp_path
    )
    assert ((tmp_path / "cutaway.tex").read_text(), toy.Wobble.starts) == ("mine", starts)


def test_ablate_names_a_tracker_without_parts(cli_error, root):
    assert "ncc is not a DTNet or a NoisyOTNet" in cli_error("ablate", root, "--tracker", "ncc")


def test_ablate_tells_experts_of_one_name_apart_and_gives_intervals(cli, stills_root, tmp_path):
    for seed, name in enumerate("ab"):
        toy.otb(tmp_path / "data" / name, toy.walk(4, seed))
    settings = [f"--set={text}" for text in ("experts=ncc,ncc", "costs=0,0", "compiled=false", "refine=false")]
    cli("train", "dtnet", "--scratch", *settings, "--data", stills_root, "--steps", 1, "--out", tmp_path / "twins")
    cli("ablate", tmp_path / "data", "--tracker", tmp_path / "twins", "--out", tmp_path / "out")
    rows = {row["switch"]: row for row in csv.DictReader((tmp_path / "out/ablation.csv").read_text().splitlines())}
    assert {"pinned to ncc (1)", "pinned to ncc (2)"} < set(rows)
    sequences = json.loads((tmp_path / "out/ablation.json").read_text())["sequences"]
    aucs = sorted(item["figures"]["random"]["auc"] for item in sequences)
    assert [float(rows["random"][f"all, 95% interval, {end}"]) for end in ("low", "high")] == pytest.approx(aucs)
