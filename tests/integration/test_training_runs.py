"""Resuming, refusing, stopping and validating a training run."""

import errno
import gzip
import importlib.util
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import sotkit
import toy_recipes
from sotkit.core import weights
from sotkit.core.files import exclusive
from sotkit.core.registry import Entry
from sotkit.data.readers import read_dataset
from sotkit.data.sampling import Sampler
from sotkit.features.backbone import Backbone
from sotkit.features.hub import hub_weights
from sotkit.methods.goturn.recipe import GOTURNRecipe
from sotkit.training import identity, learner, migration
from sotkit.training.checkpoint import Checkpoint
from sotkit.training.learner import Learner
from sotkit.training.recipe import Job
from sotkit_harness.cli import main
from sotkit_harness.media.traffic import write_sequence

TESTS = Path(__file__).parents[1]
SOTKIT = [sys.executable, "-m", "sotkit_harness"]
TORCHRUN = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2", "--master-addr", "127.0.0.1"]
EAGER = ["--set", "compiled=false", "--batch", 1]


def write_clip(folder, seed, speed=1.0):
    """Twelve frames of noise, with a box that moves right."""
    frames = np.random.default_rng(seed).integers(0, 256, (12, 48, 64, 3), np.uint8)
    write_sequence(folder, ((frame, np.array([8 + speed * n, 8, 16, 16])) for n, frame in enumerate(frames)))


@pytest.fixture
def toy(tmp_path, monkeypatch):
    """The words of a command that trains a toy tracker from scratch, in a folder with `data`."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(TESTS))
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo")
    write_clip(Path("data/a"), seed=0)
    write_definition("DriftRecipe")
    return ["train", "toy.yaml", "--scratch", "--device", "cpu", "--data", "data"]


def write_definition(recipe):
    lines = "format: 1", "class: toy_recipes:Drifter", f"recipe: toy_recipes:{recipe}", "settings: {weights: none}"
    Path("toy.yaml").write_text("\n".join(lines))


def speed(folder):
    return sotkit.create(folder).speed


def progress(folder):
    return Checkpoint.read(Path(folder, "checkpoint.pt")).progress


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def hidden_files(folder):
    return list(Path(folder).rglob(".*"))


def test_a_checkpoint_is_refused_once_anything_that_decides_it_has_changed(cli, cli_error, toy, monkeypatch):
    command = [*toy, "--out", "run"]
    cli(*command)
    before = contents("run")
    assert "other learning rate;" in cli_error(*command, "--lr", 0.01)
    assert "other setting goal;" in cli_error(*command, "--set", "goal=2")
    assert "other setting seed;" in cli_error(*command, "--seed", 2)
    with monkeypatch.context() as patch:
        patch.setattr("sotkit.training.processes.count", lambda: 2)
        assert "other number of processes;" in cli_error(*command)
    with monkeypatch.context() as patch:
        patch.setattr(toy_recipes.DrifterSettings.model_fields["goal"], "default", 3.0)
        toy_recipes.DrifterSettings.model_rebuild(force=True)
        assert "other setting goal;" in cli_error(*command)
    toy_recipes.DrifterSettings.model_rebuild(force=True)
    write_definition("RandomDriftRecipe")
    assert "other recipe;" in cli_error(*command)
    write_definition("DriftRecipe")
    write_clip(Path("data/a"), seed=1)
    assert "other frames;" in cli_error(*command)
    write_clip(Path("data/a"), seed=0, speed=2)
    assert "other labels;" in cli_error(*command)
    assert contents("run") == before


def test_changed_masks_styles_or_starting_weights_are_refused(cli, cli_error, toy, stills_root, monkeypatch):
    monkeypatch.setattr(
        "sotkit_harness.tools.training_hooks.stylize", lambda data, _, out, *rest: shutil.copytree(data, out)
    )
    shutil.copytree(stills_root, "stills")
    shutil.copytree(stills_root / "images", "paintings")
    cli(*toy, "--out", "first")
    command = ["train", "first", "--data", "stills", "--styles", "paintings", "--out", "run"]
    cli(*command)
    cli(*toy, "--out", "first", "--steps", 11)
    assert "other starting weights;" in cli_error(*command)
    shutil.copyfile("paintings/1.jpg", "paintings/0.jpg")
    assert "other styles;" in cli_error(*command)
    shutil.copyfile("stills/masks/1.png", "stills/masks/0.png")
    assert "other masks," in cli_error(*command)


def test_an_edit_to_a_recipes_code_is_refused(cli, cli_error, toy, monkeypatch):
    source = "import toy_recipes\nclass Mine(toy_recipes.DriftRecipe):\n    default_steps = 2\n"
    Path("my_recipe.py").write_text(source)
    monkeypatch.syspath_prepend(".")
    Path("toy.yaml").write_text(Path("toy.yaml").read_text().replace("toy_recipes:DriftRecipe", "my_recipe:Mine"))
    cli(*toy, "--out", "run")
    Path("my_recipe.py").write_text(source + "    default_batch = 2\n")
    assert "other recipe;" in cli_error(*toy, "--out", "run")


def test_a_changed_backbone_or_expert_is_refused(cli, cli_error, toy):
    cli(*toy, "--out", "expert")
    shutil.copytree(weights.SHIPPED, "own", ignore=lambda _, names: [n for n in names if not n.startswith(("b", "m"))])
    options = ["--scratch", "--data", "data", "--steps", 1, *EAGER, "--set", "backbone=own/backbone.safetensors"]
    head, switch = ["train", "siamfc", *options], ["train", "dtnet", *options, "--set", "experts=ncc,expert"]
    cli(*head, "--out", "head")
    cli(*switch, "--out", "switch")
    cli(*toy, "--out", "expert", "--steps", 11)
    assert "other experts;" in cli_error(*switch, "--out", "switch")

    shutil.copyfile(other := weights.SHIPPED / "goturn-backbone.safetensors", "own/backbone.safetensors")
    weights.Manifest(files={"backbone.safetensors": weights.verify(other)}).write(Path("own"))
    assert "other setting backbone;" in cli_error(*head, "--out", "head")


def test_a_moved_run_on_copied_data_resumes_and_a_finished_one_says_so(cli, toy):
    cli(*toy, "--out", "run", "--steps", 4)
    before = contents("run")
    assert "finished already" in cli(*toy, "--out", "run", "--steps", 4)
    assert contents("run") == before
    shutil.copytree("data", "elsewhere/renamed", copy_function=shutil.copyfile)
    shutil.move("run", "moved")
    assert "Trained" in cli(*toy[:-1], "elsewhere/renamed", "--out", "moved")
    assert progress("moved").step == 10


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".bmp"])
def test_a_small_edit_within_a_large_picture_changes_its_signature(suffix, tmp_path):
    picture, files = np.random.default_rng(0).integers(0, 256, (400, 400, 3), np.uint8), []
    for number in range(20):
        picture[200:208, 8 * number : 8 * number + 8] //= 2
        files.append(tmp_path / f"{number}{suffix}")
        cv2.imwrite(str(files[-1]), picture)
    (signatures := identity.Signatures()).add(files)
    assert len(set(signatures.values())) == len(files)


@pytest.fixture
def old_run(tmp_path, monkeypatch):
    """The words that resume a checkpoint which release 0.3.0 wrote after two steps."""
    monkeypatch.chdir(tmp_path)
    released = TESTS / "released" / "0.3.0"
    shutil.copytree(released / "street", "street")
    Path("run").mkdir()
    Path("run/checkpoint.pt").write_bytes(gzip.decompress((released / "head" / "checkpoint.pt.gz").read_bytes()))
    return ["train", "siamfc", "--data", "street", "--out", "run", "--batch", 2]


def test_a_checkpoint_of_0_3_resumes_on_the_backbone_that_it_began_on(cli, cli_error, old_run):
    assert "other settings;" in cli_error(*old_run, "--seed", 1)
    assert "other data;" in cli_error(*old_run, "--data", "street")
    cli(*old_run, "--steps", 3)
    cli(*old_run, "--steps", 4)
    assert weights.verify(Path("run/weights.safetensors")).backbone == migration.BACKBONE_OF_0_3
    moments = Checkpoint.read(Path("run/checkpoint.pt")).state["optimizers"][1]["state"]
    assert {values["step"].item() for values in moments.values()} == {4}


def test_a_head_of_0_3_never_gets_another_backbones_hash(cli_error, old_run, monkeypatch):
    monkeypatch.setattr(migration, "BACKBONE_OF_0_3", "one that is no longer shipped")
    assert "has changed since" in cli_error(*old_run, "--steps", 2)
    assert os.listdir("run") == ["checkpoint.pt"]


def test_a_backbone_that_is_replaced_during_a_run_is_not_exported(cli, toy, monkeypatch):
    shutil.copytree(weights.SHIPPED, "own", ignore=lambda _, names: [n for n in names if not n.startswith(("b", "m"))])
    other, step = weights.SHIPPED / "goturn-backbone.safetensors", Learner.step

    def replace_and_step(self, number):
        shutil.copyfile(other, "own/backbone.safetensors")
        weights.Manifest(files={"backbone.safetensors": weights.verify(other)}).write(Path("own"))
        return step(self, number)

    monkeypatch.setattr(Learner, "step", replace_and_step)
    cli("train", "siamfc", *toy[2:], *EAGER, "--steps", 1, "--set", "backbone=own/backbone.safetensors", "--out", "run")
    began_on = weights.verify(weights.SHIPPED / "backbone.safetensors").sha256
    assert weights.verify(Path("run/weights.safetensors")).backbone == began_on


def test_goturn_resumes_on_another_kind_of_device(stills_root, monkeypatch):
    job = Job(Sampler([read_dataset(stills_root)]), torch.device("cpu"), 4, 1, scratch=False, compile=False)
    settings = Entry("goturn").settings()
    on_cpu = Learner(GOTURNRecipe(settings, job), job, 0, None)
    monkeypatch.setattr(Backbone, "freeze_costly_layers", lambda self: None)  # all that a GPU does differently
    on_gpu = Learner(GOTURNRecipe(settings, job), job, 0, None)
    for step, (earlier, later) in enumerate([(on_gpu, on_cpu), (on_cpu, on_gpu)]):
        assert earlier.step(step)
        later.restore(earlier.state())
        moments = [
            side.recipe.optimizers[0].state[side.recipe.optimizers[0].param_groups[0]["params"][-1]]["exp_avg"]
            for side in (earlier, later)
        ]
        assert torch.equal(*moments)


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


def test_rebuilding_resumes_after_installing_and_never_installs_a_stale_run(toy, monkeypatch):
    spec = importlib.util.spec_from_file_location("rebuild", TESTS.parent / "scripts" / "rebuild_weights.py")
    spec.loader.exec_module(script := importlib.util.module_from_spec(spec))
    shipped = shutil.copytree(weights.SHIPPED, Path("shipped").resolve())
    Path("with_other_weights.py").write_text(
        "import pathlib, sys, sotkit.core.weights, sotkit_harness.cli\n"
        f"sotkit.core.weights.SHIPPED = pathlib.Path({str(shipped)!r})\n"
        "sys.exit(sotkit_harness.cli.main([*sys.argv[3:], '--batch', '1', '--set', 'compiled=false']))"
    )
    monkeypatch.setattr(script, "SHIPPED", shipped)
    monkeypatch.setattr(script, "LAUNCHERS", {"cfnet": ["with_other_weights.py"]})
    monkeypatch.setattr(sys, "argv", ["rebuild", "data", "--only", "cfnet"])
    for steps in (1, 2):
        monkeypatch.setattr(script, "STEPS", {"cfnet": steps})
        script.main()
        assert f"--steps {steps} " in weights.verify(shipped / "cfnet.safetensors").command

    shutil.copytree(weights.SHIPPED, shipped, dirs_exist_ok=True)
    before = contents(shipped)
    write_clip(Path("data/a"), seed=1)
    with pytest.raises(SystemExit, match="cfnet was not installed"):
        script.main()
    assert contents(shipped) == before
