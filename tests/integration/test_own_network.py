"""The worked example of a user's own network and recipe, as the docs give it."""

import shutil
from pathlib import Path

import numpy as np

import sotkit
from sotkit.core.boxes import overlap
from toy_benchmarks import scores
from toy_training import documented, documented_commands

PAGE = "own-network.md"


def test_the_example_learns_to_track(cli, stills_root, benchmark_root, clip, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("matcher.py").write_text(documented(PAGE, "python"))
    Path("matcher.yaml").write_text(documented(PAGE, "yaml"))
    shutil.copytree(stills_root, "DUTS-TR")
    shutil.copytree(benchmark_root, "OTB")
    train, evaluate = documented_commands(PAGE)
    cli(*train, "--steps", 40, "--batch", 4)
    cli(*evaluate, "--jobs", 1)
    assert len(scores("results")["trackers"]) == 2

    shifts, (frame, box) = range(0, 100, 5), (part[0] for part in clip)
    frames, truth = (
        [np.roll(frame, x, axis=1) for x in shifts],
        np.array([box + np.array([x, 0, 0, 0]) for x in shifts]),
    )
    assert overlap(sotkit.create("runs/matcher").track(frames, box)[0], truth).min() > 0.6
