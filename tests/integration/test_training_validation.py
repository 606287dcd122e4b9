"""Validation while training, and the length and rate of fine-tuning."""

import shutil
import signal
from pathlib import Path

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import toy_recipes
from sotkit.core import weights
from sotkit_harness.cli import main
from toy_training import enter_toy_folder, progress, speed, write_clip, write_definition


@pytest.fixture
def toy(tmp_path, monkeypatch):
    return enter_toy_folder(tmp_path, monkeypatch)


def test_validation_keeps_the_best_weights_and_leaves_training_alone(cli, toy):
    write_definition("RandomDriftRecipe")
    write_clip(Path("val/b"), seed=1, speed=1)
    command = [*toy, "--set", "goal=3", "--steps", 20]
    cli(*command, "--out", "plain")
    printed = cli(*command, "--out", "run", "--val", "val", "--val-every", 1)
    scores = progress("run").scores
    assert list(scores) == list(range(21))
    assert speed("run/latest") == speed("plain") > 2
    assert speed("run") == pytest.approx(1, abs=0.25)
    assert f"with {max(scores.values()):.3f}" in printed
    assert f"{max(scores.values()):.3f}" in cli("eval", "val", "--tracker", "run", "--out", "results", "--jobs", 1)
    events = EventAccumulator("run").Reload()
    assert {event.step: event.value for event in events.Scalars("auc/val")} == pytest.approx(scores)
    assert [event.step for event in events.Scalars("loss/miss")] == list(range(1, 21))


def test_an_interrupted_validation_is_made_up_for(cli, toy, monkeypatch):
    write_clip(Path("val/b"), seed=1, speed=0.3)
    command, start = [*toy, "--val", "val", "--out"], toy_recipes.Drifter.start

    def interrupt(self, *arguments):
        if self.speed > 0.6:
            signal.raise_signal(signal.SIGINT)
        start(self, *arguments)

    with monkeypatch.context() as patch:
        patch.setattr(toy_recipes.Drifter, "start", interrupt)
        assert main([*command, "run"]) == 128 + signal.SIGINT
    assert progress("run").step not in progress("run").scores
    for out in ("run", "whole"):
        cli(*command, out)
    assert (progress("run").scores, speed("run")) == (progress("whole").scores, speed("whole"))


def test_validation_sequences_are_not_trained_on(cli, cli_error, toy):
    shutil.copytree("data/a", "val/renamed")
    assert "also in --val" in cli_error(*toy, "--val", "val", "--out", "run")
    write_clip(Path("data/b"), seed=1)
    assert "left out of training" in cli(*toy, "--val", "val", "--out", "run")
    assert weights.verify(Path("run/weights.safetensors")).trained_on[-1].endswith("12 images in 1 clips)")


def test_fine_tuning_holds_out_clips_and_keeps_the_start_if_it_loses(cli, toy):
    cli(*toy, "--out", "first", "--steps", 40)
    for seed in range(1, 5):
        write_clip(Path(f"data/clip{seed}"), seed)
    command = ["train", "first", "--data", "data", "--set", "goal=3", "--steps", 10, "--out"]
    printed = cli(*command, "run")
    assert "Held out of training, for validation: clip2." in printed
    assert "did not improve" in printed
    assert speed("run") == speed("first")
    cli(*command, "unchecked", "--no-val")
    assert speed("unchecked") > 2


def test_fine_tuning_takes_fewer_steps_on_little_data(cli, toy, monkeypatch):
    cli(*toy, "--out", "first")
    monkeypatch.setattr(toy_recipes.DriftRecipe, "default_steps", 2000)
    cli("train", "first", "--data", "data", "--out", "one")
    write_clip(Path("data/b"), seed=1)
    cli("train", "first", "--data", "data", "--out", "two")
    assert (progress("one").step, progress("two").step) == (7, 14)


def test_the_rate_can_be_set(cli, toy):
    cli(*toy, "--out", "run", "--steps", 1, "--lr", 0.5)
    assert speed("run") == pytest.approx(0.5, abs=0.02)
    assert "--lr 0.5" in weights.verify(Path("run/weights.safetensors")).command
