"""`--seeds`, and the intervals of `sotkit robustness`."""

import json
from statistics import fmean, stdev

import pytest

import toy_benchmarks as toy
from sotkit_harness.evaluation import command as evaluation
from sotkit_harness.studies.robustness import benchmark


@pytest.fixture
def options(tmp_path, monkeypatch):
    for module in (evaluation, benchmark):
        monkeypatch.setattr(module, "html_report", lambda *_: "")
    for seed, name in enumerate("abc"):
        toy.otb(tmp_path / "data" / name, toy.walk(8, seed))
    return [tmp_path / "data", "--tracker", toy.wobble(tmp_path), "--out", tmp_path / "out", "--jobs", 1]


def test_eval_gives_the_mean_and_spread_over_seeds(cli, cli_error, options, tmp_path):
    printed = cli("eval", *options, "--seeds", 3, "--set", "refine=false")
    entries = toy.scores(tmp_path / "out")["trackers"]
    assert list(entries) == ["wobble", "wobble+seed=1", "wobble+seed=2"]
    aucs = [entry["auc"] for entry in entries.values()]
    assert f"| wobble    | {fmean(aucs):.3f} ± {stdev(aucs):.3f} " in printed
    assert "over 3 runs" in printed
    assert "at most 200" in cli_error("eval", *options, "--seeds", 10**9)


def test_robustness_gives_the_spread_over_seeds_and_intervals_over_sequences(cli, options, tmp_path):
    printed = cli("robustness", *options, "--seeds", 2, "--corruption", "contrast", "--severity", 1)
    *runs, still = json.loads((tmp_path / "out/robustness.json").read_text())["trackers"].values()
    aucs = [entry["clean"]["auc"] for entry in runs]
    assert f"| wobble    | {fmean(aucs):.3f} ± {stdev(aucs):.3f} " in printed
    level, by_sequence = still["severities"]["1"], still["clean"]["sequences"].values()
    low, high = still["clean"]["interval"]
    assert min(by_sequence) - 1e-9 <= low < still["clean"]["auc"] < high <= max(by_sequence) + 1e-9
    assert (level["interval"], level["drop_interval"]) == (pytest.approx([low, high]), [0, 0])
    assert f"{low:.3f} to {high:.3f}" in printed
