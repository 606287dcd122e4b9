"""Training with bad gradients, options that have no effect, full disks and broken downloads."""

import errno
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

import sotkit
from sotkit.core import weights
from sotkit.features.hub import hub_weights
from sotkit.training import learner
from sotkit.training.checkpoint import Checkpoint
from toy_training import (
    contents,
    enter_toy_folder,
    hidden_files,
    speed,
    write_clip,
)


@pytest.fixture
def toy(tmp_path, monkeypatch):
    return enter_toy_folder(tmp_path, monkeypatch)


def test_gradients_that_are_all_nan_are_an_error_and_a_few_leave_no_trace(cli, cli_error, toy, monkeypatch):
    monkeypatch.setenv("NAN_AT", " ".join(map(str, range(100))))
    for steps in (2, 100):
        assert "NaN" in cli_error(*toy, "--out", "run", "--steps", steps)
    assert not Path("run").exists()
    monkeypatch.setenv("NAN_AT", "1 9")
    cli(*toy, "--out", "run")
    assert all(tensor.isfinite().all() for tensor in load_file("run/weights.safetensors").values())


def test_float16_losses_are_scaled_without_changing_the_result(cli, toy, monkeypatch):
    cli(*toy, "--out", "plain")
    monkeypatch.setattr(learner, "low_precision", lambda device: torch.autocast("cpu", torch.float16))
    cli(*toy, "--out", "scaled")
    assert Checkpoint.read(Path("scaled/checkpoint.pt")).state["scaler"]["scale"] > 1
    assert speed("scaled") == speed("plain")


@pytest.mark.parametrize(
    "words",
    [
        f"backbone --set backbone={weights.SHIPPED}/goturn-backbone.safetensors",
        f"backbone --set weights={weights.SHIPPED}/fct.safetensors",
        "backbone --scratch",
        f"siamfc --scratch --set compiled=false --set weights={weights.SHIPPED}/siamfc.safetensors",
        "siamfc --start data",
        "siamfc --val-every 5",
        "dtnet --workers 2",
        "dtnet --compile",
        "adain --val data",
        "adain --set refiner=data",
    ],
)
def test_what_has_no_effect_is_refused(cli_error, toy, words):
    assert "has no effect" in cli_error("train", *words.split(), "--data", "data", "--out", "run")
    assert not Path("run").exists()


def test_out_never_overwrites_what_the_run_reads(cli, cli_error, toy):
    write_clip(Path("val/b"), seed=1)
    cli(*toy, "--out", "runs/mine", "--val", "val")
    before = contents("runs")
    for words in (
        "runs/mine",
        "runs/mine/latest --out runs/mine",
        "toy.yaml --set weights=runs/mine/weights.safetensors --out runs/mine",
        "dtnet --scratch --set experts=ncc,runs/mine --out runs/mine",
    ):
        assert "would write over it" in cli_error("train", *words.split(), "--data", "data")
    assert contents("runs") == before


@pytest.mark.parametrize("mishap", [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()])
def test_a_failed_export_leaves_the_earlier_tracker_whole(cli, cli_error, toy, monkeypatch, mishap):
    def fail(*_):
        raise mishap

    cli(*toy, "--out", "run", "--steps", 2)
    earlier = speed("run")
    with monkeypatch.context() as patch:
        patch.setattr(weights.Manifest, "write", fail)
        cli_error(*toy, "--out", "run")
    assert speed("run") == earlier
    assert not hidden_files("run")
    assert "Trained" in cli(*toy, "--out", "run")
    assert speed("run") > earlier


def test_a_full_disk_gives_one_line(cli_error, toy):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        line = cli_error(*toy, "--out", "run")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "checkpoint.pt" in line


def test_a_download_that_breaks_off_is_an_input_error(monkeypatch):
    class RemoteProtocolError(Exception):
        """Like those of the hub's transport, it is no OSError."""

    def break_off(*_, **__):
        raise RemoteProtocolError("peer closed connection")

    monkeypatch.setattr("huggingface_hub.hf_hub_download", break_off)
    with pytest.raises(sotkit.InputError, match=r"^cannot download nobody/nothing .*RemoteProtocolError\)$"):
        hub_weights("nobody/nothing", 1)
