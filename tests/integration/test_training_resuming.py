"""A run resumes from its checkpoint, unless something that decides it has changed."""

import gzip
import importlib.util
import os
import shutil
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch

import toy_recipes
from sotkit.core import weights
from sotkit.core.registry import Entry
from sotkit.data.readers import read_dataset
from sotkit.data.sampling import Sampler
from sotkit.features.backbone import Backbone
from sotkit.methods.goturn.recipe import GOTURNRecipe
from sotkit.training import identity, migration
from sotkit.training.checkpoint import Checkpoint
from sotkit.training.learner import Learner
from sotkit.training.recipe import Job
from toy_training import EAGER, TESTS, contents, enter_toy_folder, progress, write_clip, write_definition


@pytest.fixture
def toy(tmp_path, monkeypatch):
    return enter_toy_folder(tmp_path, monkeypatch)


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
