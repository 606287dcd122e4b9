"""Training beside other commands, under signals, and on several processes."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from sotkit.core import weights
from sotkit.core.files import exclusive
from toy_training import enter_toy_folder, hidden_files, progress, speed

SOTKIT = [sys.executable, "-m", "sotkit_harness"]
TORCHRUN = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2", "--master-addr", "127.0.0.1"]


@pytest.fixture
def toy(tmp_path, monkeypatch):
    return enter_toy_folder(tmp_path, monkeypatch)


def test_a_second_command_waits_and_then_sees_the_first_ones_run(cli, toy):
    with exclusive(Path("run")):
        second = subprocess.Popen([*SOTKIT, *toy, "--out", "run", "--seed", "1"], stderr=subprocess.PIPE, text=True)
        assert "waiting" in second.stderr.readline()
        cli(*toy, "--out", "run")
    assert "belongs to a run with other" in second.communicate(timeout=120)[1]


@pytest.mark.parametrize("name", ["SIGTERM", "SIGINT"])
def test_a_signal_to_all_processes_leaves_a_checkpoint_and_a_tracker(cli, toy, name):
    stopped = subprocess.run(
        [*SOTKIT, *toy, "--out", "run", "--workers", "2", "--steps", "40"],
        env=os.environ | {"SIGNAL": name, "SIGNAL_AT": "3 0"},
        start_new_session=True,
        capture_output=True,  # so this also waits for the workers
        text=True,
        timeout=120,
    )
    assert stopped.returncode == 128 + signal.Signals[name]
    assert stopped.stderr.splitlines()[-1] == "sotkit: interrupted"
    assert "Traceback" not in stopped.stderr
    assert (progress("run").step, hidden_files("run")) == (4, [])
    assert speed("run") > 0
    assert weights.verify(Path("run/weights.safetensors")).command.endswith("# the weights of step 4")
    for out in ("run", "whole"):
        cli(*toy, "--out", out, "--steps", 40)
    assert speed("run") == speed("whole")


def test_two_processes_average_their_gradients_and_stop_together(cli, toy):
    launched = [*TORCHRUN, "-m", "sotkit_harness", *toy, "--out", "two", "--workers", "1"]
    mishap = os.environ | {"SIGNAL": "SIGTERM", "SIGNAL_AT": "3 1"}  # torchrun gives each process a group of its own
    assert subprocess.run(launched, env=mishap, start_new_session=True, timeout=200).returncode
    assert (progress("two").step, hidden_files("two")) == (4, [])
    subprocess.run(launched, env=os.environ | {"STATISTICS_IN": "."}, check=True, timeout=200)
    assert float(Path("mean-0").read_text()) == float(Path("mean-1").read_text()) != 0  # though their batches differ
    assert weights.verify(Path("two/weights.safetensors")).command.startswith("torchrun --nproc-per-node 2")
    cli(*toy, "--out", "one", "--set", "goal=1.5")  # the processes' goals are 1 and 2
    assert speed("two") == pytest.approx(speed("one"), abs=0.01)


def test_a_process_without_a_loss_does_not_keep_the_others_waiting(toy):
    launched = [*TORCHRUN, "-m", "sotkit_harness", *toy, "--out", "two", "--steps", "3"]
    subprocess.run(launched, env=os.environ | {"NO_LOSS_AT": "1 1"}, check=True, timeout=200)
    assert progress("two").step == 3
