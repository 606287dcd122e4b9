"""Backbones from timm."""

import shutil
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

import sotkit
from conftest import downloading
from sotkit.core import weights
from sotkit.features import architectures, networks
from sotkit.features.runtime import Backend, Runner
from sotkit_harness.cli import main
from toy_benchmarks import scores
from toy_training import documented_commands

pytestmark = pytest.mark.skipif(not find_spec("timm"), reason="it needs the timm extra")

BACKBONE = "backbone.safetensors"
SMALL, HUB_FOLDER = "timm/test_resnet", "sotkit.features.timm_models.hub_folder"
CROPS = torch.randint(256, (1, 96, 96, 3), dtype=torch.uint8, generator=torch.Generator().manual_seed(0))


@pytest.fixture(scope="module")
def hub(tmp_path_factory):
    """Stands in for `hub_folder`, with random weights and statistics of the whole classifier."""
    import timm  # not at collection, when the hub's client would be imported before it is set offline

    root = tmp_path_factory.mktemp("hub")

    def hub_folder(model, file):
        if not (folder := root / model).exists():
            state = timm.create_model(folder.name).state_dict()
            state |= {key: torch.rand_like(value) / 100 for key, value in state.items() if key.endswith("running_mean")}
            folder.mkdir(parents=True)
            save_file(state, folder / file)
        return folder

    return hub_folder


@pytest.fixture(scope="module")
def brief(stills_root):
    return ["--data", str(stills_root), "--steps", "2", "--batch", "1", "--device", "cpu", "--set", "compiled=false"]


@pytest.fixture(scope="module")
def base(hub, brief, tmp_path_factory):
    out = tmp_path_factory.mktemp("runs") / "base"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(HUB_FOLDER, hub)
        assert main(["train", "backbone", "--architecture", SMALL, *brief, "--out", str(out)]) == 0
    return out


def test_training_starts_from_timms_weights_and_keeps_their_statistics(base, hub):
    record, trained = weights.verify(base / BACKBONE), load_file(base / BACKBONE)
    assert record.architecture.startswith(f"{SMALL}.")  # with the tag of the weights
    assert record.architecture in record.trained_on[0]
    start = load_file(hub(record.architecture, "model.safetensors") / "model.safetensors")
    moved = {key: (trained[f"body.{key}"] - start[key]).abs().max() for key in start if f"body.{key}" in trained}
    assert {moved[key].item() for key in moved if "running" in key or key.startswith(("conv1", "layer1"))} == {0}
    assert 0 < max(moved[key] for key in moved if key.startswith("layer3")) < 1e-3
    assert not any(key.startswith("layer4") for key in moved)


@pytest.mark.parametrize("method", ["fct", "siamfc", "cfnet", "atom", "siamrpnpp", "noisyotnet", "act", "goturn"])
def test_every_head_trains_and_tracks_on_it(cli, base, hub, brief, clip, method, tmp_path, monkeypatch):
    if method == "goturn":  # it has a backbone of its own; the others need no download
        monkeypatch.setattr(HUB_FOLDER, hub)
    choice = ["--architecture", SMALL] if method == "goturn" else ["--set", f"backbone={base / BACKBONE}"]
    cli("train", method, "--scratch", *choice, *brief, "--out", tmp_path)
    tracker, (frames, truth) = sotkit.create(tmp_path), clip
    assert architectures.of(tracker.settings.backbone) is architectures.find(SMALL)
    assert np.isfinite(tracker.track(frames[:3], truth[0])[0]).all()


@pytest.mark.parametrize("model", ["test_vit", "test_convnext", "test_efficientnet", "swin_tiny_patch4_window7_224"])
def test_each_kind_of_model_gives_the_three_maps_and_compiles(model, hub, monkeypatch):
    """A plain transformer, one without stride 2, one with hooks, and one with a fixed size and channels last."""
    monkeypatch.setattr(HUB_FOLDER, hub)
    backbone = architectures.find(f"timm/{model}").build_pretrained().eval().requires_grad_(False)
    expected = backbone(CROPS)
    assert [tuple(part.shape) for part in expected] == [(1, 64, 12, 12), (1, 128, 6, 6)]
    for ours, theirs in zip(Runner(backbone, Backend(torch.device("cpu")).exact)(CROPS), expected, strict=True):
        torch.testing.assert_close(ours, theirs, atol=1e-3, rtol=1e-3)


def test_a_model_without_published_weights_learns_in_all_layers(cli, brief, tmp_path):
    cli("train", "backbone", "--architecture", "timm/mnasnet_050", *brief, "--out", tmp_path)
    backbone = networks.load_backbone(tmp_path / BACKBONE)
    backbone.freeze_costly_layers()
    assert all(parameter.requires_grad for parameter in backbone.parameters())
    assert backbone.body.bn1.running_mean.any()


@pytest.mark.parametrize(
    ("reductions", "chosen"),
    [
        ([2, 4, 8, 16, 32], [1, 2, 3]),
        ([1, 2, 4, 8, 16, 16], [2, 3, 5]),
        ([14] * 12, [3, 7, 11]),
        ([8, 16, 32], [0, 0, 1]),
        ([32, 32], [0, 1, 1]),
    ],
)
def test_the_maps_nearest_to_the_strides_are_taken(reductions, chosen):
    from sotkit.features.timm_models import choose_levels

    assert choose_levels(reductions) == chosen


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("resnet19", "timm has no model 'resnet19'"),
        ("hf-hub:someone/model", "timm has no model"),
        ("resnet18.best", "for that model it has resnet18.a1_in1k"),
    ],
)
def test_a_bad_name_is_refused_with_the_cause(cli_error, brief, name, cause, tmp_path):
    assert cause in cli_error("train", "backbone", "--architecture", f"timm/{name}", *brief, "--out", tmp_path / "run")


def test_a_model_without_feature_maps_is_refused(monkeypatch):
    def refuse(*_, **__):
        raise RuntimeError("features_only not implemented")

    monkeypatch.setattr("timm.create_model", refuse)
    with pytest.raises(sotkit.InputError, match="with feature maps: features_only not implemented"):
        architectures.find(SMALL).build()


def test_the_commands_of_the_docs(cli, stills_root, benchmark_root, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("DUTS-TR", "VOC2007", "DAVIS"):
        shutil.copytree(stills_root, name)
    for group in ("objects", "people"):
        shutil.copytree(benchmark_root / "Car1", f"dev/{group}/clip")
    backbone, head, *evaluations = documented_commands("training.md")
    for words in (backbone, head):
        words[words.index("--steps") + 1] = words[words.index("--batch") + 1] = 1
        with downloading():
            cli(*words)
    for words, group in zip(evaluations, ("objects", "people"), strict=True):
        cli(*words, "--jobs", 1)
        assert len(scores(f"results/{group}")["trackers"]) == 2
    assert weights.verify(Path("runs/resnet18-rpn", BACKBONE)).architecture == "timm/resnet18.a1_in1k"
