import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from torch.nn import functional as F

import sotkit
from sotkit.core import weights
from sotkit.core.boxes import overlap
from sotkit.features.mobilenet import MobileNet
from sotkit.training import checkpoint
from sotkit.training.replay import Replay


def assert_same_weights(a, b):
    torch.testing.assert_close(
        load_file(a / "weights.safetensors"), load_file(b / "weights.safetensors"), atol=0, rtol=0
    )


def differs(path, shipped):
    trained, original = load_file(path), load_file(weights.SHIPPED / f"{shipped}.safetensors")
    return any(not torch.equal(trained[key], original[key]) for key in trained if key.endswith("weight"))


@pytest.mark.parametrize("method", ["fct", "siamfc", "cfnet", "atom", "siamrpnpp", "noisyotnet", "dtnet-fct-siamfc"])
def test_fine_tuning_gives_a_folder_that_tracks_from_anywhere(cli, method, stills_root, benchmark_root, clip, tmp_path):
    cli("train", method, "--data", stills_root, benchmark_root, "--out", tmp_path / "run", "--steps", 3, "--batch", 2)
    moved = shutil.move(tmp_path / "run", tmp_path / "moved")
    assert differs(moved / "weights.safetensors", method)
    record = weights.verify(moved / "weights.safetensors")
    assert f"{stills_root.name} (image + mask, 8 images)" in record.trained_on
    assert set(weights.verify(weights.SHIPPED / f"{method}.safetensors").trained_on) < set(record.trained_on)
    assert str(stills_root) not in record.command
    assert overlap(sotkit.create(moved).track(clip[0][:10], clip[1][0])[0], clip[1][:10]).mean() > 0.6


def test_a_head_learns_to_track_from_scratch(cli, stills_root, clip, tmp_path):
    scores = []
    for steps in (1, 80):
        out = tmp_path / str(steps)
        cli(
            "train",
            "fct",
            "--scratch",
            "--data",
            stills_root,
            "--out",
            out,
            "--steps",
            steps,
            "--batch",
            4,
            "--set",
            "crop_size=128",
        )
        tracker = sotkit.create(out, online_weight=0)
        scores.append(overlap(tracker.track(clip[0], clip[1][0])[0], clip[1]).mean())
    assert scores[1] > max(scores[0], 0.45)


@pytest.mark.parametrize("method", ["noisyotnet", "dtnet-fct-siamfc"])
def test_a_killed_run_resumes_to_the_same_weights(cli, method, stills_root, tmp_path):
    command = ["train", method, "--scratch", "--data", str(stills_root), "--steps", "6", "--batch", "2", "--out"]
    killed_at_step_3 = """
import os, sys
from sotkit.training import learner, loop
from sotkit_harness.cli import main

loop.CHECKPOINT_SECONDS, factor = 0, learner.rate_factor
learner.rate_factor = lambda step, steps: os._exit(9) if step == 3 else factor(step, steps)
main(sys.argv[1:])
"""
    assert subprocess.run([sys.executable, "-c", killed_at_step_3, *command, tmp_path / "killed"]).returncode == 9
    assert torch.load(tmp_path / "killed" / "checkpoint.pt")["progress"]["step"] == 3
    cli(*command, tmp_path / "killed")
    cli(*command, tmp_path / "whole")
    assert_same_weights(tmp_path / "killed", tmp_path / "whole")


def test_another_run_or_a_damaged_checkpoint_is_refused(cli, cli_error, stills_root, tmp_path):
    command = ["train", "siamfc", "--data", stills_root, "--steps", 1, "--out", tmp_path]
    cli(*command, "--batch", 1)
    before = (tmp_path / "weights.safetensors").read_bytes()
    assert "a run with other batch" in cli_error(*command, "--batch", 2)
    (tmp_path / "checkpoint.pt").write_bytes(b"junk")
    assert "damaged" in cli_error(*command, "--batch", 1)
    (tmp_path / "checkpoint.pt").unlink()
    assert "already holds a tracker" in cli_error(*command, "--batch", 1)
    assert (tmp_path / "weights.safetensors").read_bytes() == before


def test_a_checkpoint_cannot_run_code(cli_error, stills_root, tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    torch.save({"format": checkpoint.FORMAT, "identity": Trap()}, tmp_path / "checkpoint.pt")
    assert "damaged" in cli_error("train", "siamfc", "--data", stills_root, "--out", tmp_path)
    assert not (tmp_path / "ran").exists()


def test_dtnet_takes_any_three_registered_trackers(cli, outside_tracker, stills_root, clip, tmp_path):
    out, experts = tmp_path / "triple", f"experts={outside_tracker},siamfc,fct"
    cli("train", "dtnet", "--scratch", "--set", experts, "--data", stills_root, "--out", out, "--steps", 80)
    tracker = sotkit.create(out)
    assert len(tracker.experts) == 3
    # It has learned not to trust the expert that never moves.
    assert overlap(tracker.track(clip[0], clip[1][0])[0], clip[1]).mean() > 0.6


@pytest.mark.parametrize("experts", ["act,cfnet", "atom,cfnet,siamrpnpp"])
def test_one_command_trains_a_lineup_of_the_papers_table(cli, experts, stills_root, clip, tmp_path):
    cli(
        "train",
        "dtnet",
        "--scratch",
        "--set",
        f"experts={experts}",
        "--data",
        stills_root,
        "--out",
        tmp_path,
        "--steps",
        4,
    )
    tracker = sotkit.create(tmp_path)
    assert [type(expert) for expert in tracker.experts] == [type(sotkit.create(name)) for name in experts.split(",")]
    assert overlap(tracker.track(clip[0][:10], clip[1][0])[0], clip[1][:10]).mean() > 0.6


@pytest.mark.parametrize("joint", [False, True])
def test_experts_change_only_in_joint_training(cli, joint, stills_root, tmp_path):
    cli("train", "dtnet-fct-siamfc", "--set", f"joint={joint}", "--data", stills_root, "--out", tmp_path, "--steps", 2)
    experts = sotkit.create(tmp_path).experts
    assert [differs(e.settings.weights, name) for e, name in zip(experts, ["fct", "siamfc"], strict=True)] == [
        joint
    ] * 2


def test_the_other_heads_train_jointly_too(cli, stills_root, tmp_path):
    names, options = ["atom", "siamrpnpp", "noisyotnet"], ["--data", stills_root, "--out", tmp_path, "--steps", 2]
    cli("train", "dtnet", "--scratch", "--set", f"experts={','.join(names)}", "--set", "joint=true", *options)
    assert all(map(differs, [expert.settings.weights for expert in sotkit.create(tmp_path).experts], names))


def test_imagenet_weights_land_in_the_right_layers(imagenet_weights, clip):
    """Every filter is taken once, and the first stages compute what timm's layers do."""
    network = MobileNet().requires_grad_(False).eval()
    network.load_timm(imagenet_weights)
    loaded = [tensor for key, tensor in network.state_dict().items() if key.startswith("st") and "weight" in key]
    given = [tensor for key, tensor in imagenet_weights.items() if key < "blocks.5" or key == "conv_stem.weight"]
    assert sorted(tensor.sum().item() for tensor in loaded) == sorted(t.sum().item() for t in given if t.ndim == 4)

    crops = torch.from_numpy(np.stack(clip[0][:2]))
    pixels = (crops.permute(0, 3, 1, 2) - network.mean) / network.deviation

    def layer(x, conv, norm, **options):
        x = F.conv2d(x, imagenet_weights[f"{conv}.weight"], **options)
        keys = "running_mean", "running_var", "weight", "bias"
        return F.batch_norm(x, *(imagenet_weights[f"{norm}.{key}"] for key in keys))

    x = F.hardswish(layer(pixels, "conv_stem", "bn1", stride=2, padding=1))
    y = layer(x, "blocks.0.0.conv_dw", "blocks.0.0.bn1", padding=1, groups=16).relu()
    x = x + layer(y, "blocks.0.0.conv_pw", "blocks.0.0.bn2")
    for block, stride in (("blocks.1.0", 2), ("blocks.1.1", 1)):
        y = layer(x, f"{block}.conv_pw", f"{block}.bn1").relu()
        y = layer(y, f"{block}.conv_dw", f"{block}.bn2", stride=stride, padding=1, groups=y.shape[1]).relu()
        x = layer(y, f"{block}.conv_pwl", f"{block}.bn3") + (x if stride == 1 else 0)
    torch.testing.assert_close(network.with_detail(crops)[0], x, atol=1e-2, rtol=1e-3)


@pytest.mark.usefixtures("imagenet_weights")
def test_the_backbone_recipe_leaves_a_backbone_that_heads_train_on(cli, cli_error, stills_root, tmp_path):
    options = ["--data", stills_root, "--batch", 1, "--out"]
    cli("train", "backbone", "--steps", 8, *options, tmp_path / "base")
    backbone = tmp_path / "base" / "backbone.safetensors"
    assert differs(backbone, "backbone")
    onward = ["train", "backbone", "--start", tmp_path / "base", "--steps", 1, *options, tmp_path / "onward"]
    cli(*onward, "--lr", 1e-9)
    for network in ("backbone.safetensors", "refiner.safetensors"):
        before, after = (load_file(tmp_path / run / network) for run in ("base", "onward"))
        assert all(torch.allclose(before[key], after[key], atol=1e-6) for key in before if key.endswith("weight"))
    assert "--start base" in weights.verify(tmp_path / "onward" / "weights.safetensors").command
    shutil.copytree(tmp_path / "onward", tmp_path / "onward-copy")
    assert "other starting weights;" in cli_error(*onward[:3], tmp_path / "onward-copy", *onward[4:], "--lr", 1e-9)
    cli("train", "siamfc", "--steps", 1, "--scratch", "--set", f"backbone={backbone}", *options, tmp_path / "head")
    cli("train", "atom", "--steps", 1, "--scratch", "--set", f"backbone={backbone}", *options, tmp_path / "atom")
    reused, fct = (load_file(tmp_path / run / "weights.safetensors") for run in ("atom", "base"))
    assert torch.equal(reused["fct.aspect.weight"], fct["aspect.weight"])
    alone = f"backbone={tmp_path / 'head' / 'backbone.safetensors'}"
    assert "none lies beside" in cli_error("train", "atom", "--scratch", "--set", alone, *options, tmp_path / "other")
    assert sotkit.create(tmp_path / "head").fingerprint()["backbone"] == weights.verify(backbone).sha256


def test_replay_keeps_the_latest_transitions():
    replay = Replay(3)
    for value in range(5):
        replay.add(torch.tensor(value), torch.tensor([value, -value]))
    numbers, pairs = replay.sample(50, np.random.default_rng(0))
    assert set(numbers.tolist()) == {2, 3, 4}
    assert torch.equal(pairs[:, 0], numbers)
