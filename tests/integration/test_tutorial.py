"""docs/tutorial.md, from its first block to its last."""

import csv
import re
import shutil
import sys
from pathlib import Path

from test_examples import TUTORIAL, code_blocks, commands, run_commands

import toy_benchmarks as toy
from sotkit.core.registry import Entry


def test_a_tracker_in_a_file_ends_as_a_table_and_a_plot(cli, benchmark_root, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())  # loading a user's file adds its folder
    shutil.copytree(benchmark_root / "Car1", "my-validation-set/clip")
    shutil.copytree(benchmark_root, "OTB")
    toy.write(Path("mine.py"), *code_blocks(TUTORIAL, "python"))
    run_commands(commands("".join(code_blocks(TUTORIAL, "sh"))), cli, monkeypatch)

    assert Entry("tuned").tracker_class.__name__ == "Mine"
    assert "multistart: EAO Curve" in next(Path("workspace/reports").glob("*/report.html")).read_text()
    scores, table = toy.scores("results")["trackers"], Path("paper/table.tex").read_text()
    rows = list(csv.DictReader(Path("paper/table.csv").read_text().splitlines()))
    origins = {"Ours": "", "DTNet": "reimplementation", "ATOM": "reimplementation"}
    assert [(row["tracker"], row["origin"]) for row in rows] == list(origins.items())
    for row, label in zip(rows, ("tuned", "dtnet", "atom"), strict=True):
        assert float(row["OTB: success AUC"]) == scores[label]["auc"] > 0.5
        assert f"{scores[label]['auc']:.3f}" in table
    included = [Path(name).read_bytes()[:4] for name in re.findall(r"{(paper/.+)}", *code_blocks(TUTORIAL, "latex"))]
    assert included == [rb"\beg", b"%PDF"]
