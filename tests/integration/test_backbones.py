"""The registry of backbones, and how heads and backbones find each other."""

import importlib.util
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

import sotkit
from sotkit.core import code, weights
from sotkit.core.frames import Frame
from sotkit.core.registry import Entry
from sotkit.features import architectures, networks
from sotkit.features.backbone import Levels
from sotkit.features.refiner import Refiner
from sotkit.methods.fct.network import FCTHead
from sotkit.training.checkpoint import Checkpoint
from sotkit.training.optimizers import joint_optimizers
from sotkit.training.request import Request
from sotkit_harness.cli import main
from toy_backbone import TINY

BACKBONE, HEAD, REFINER = "backbone.safetensors", "weights.safetensors", "refiner.safetensors"


@pytest.fixture(scope="module", autouse=True)
def _installed(tmp_path_factory):
    (info := tmp_path_factory.mktemp("site") / "tiny-1.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: tiny\nVersion: 1\n")
    lines = [f"{name} = toy_backbone:{name.upper()}" for name in ("tiny", "miscounted", "misspelt", "missing")]
    (info / "entry_points.txt").write_text("\n".join(["[sotkit.backbones]", *lines, "renamed = toy_backbone:TINY"]))
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(info.parent)
        yield


@pytest.fixture(scope="module")
def brief(stills_root):
    return ["--data", str(stills_root), "--steps", "2", "--batch", "1", "--device", "cpu", "--set", "compiled=false"]


@pytest.fixture(scope="module")
def base(brief, tmp_path_factory):
    """The result of training the tiny backbone."""
    out = tmp_path_factory.mktemp("runs") / "base"
    assert main(["train", "backbone", "--architecture", "tiny", *brief, "--out", str(out)]) == 0
    return out


def copy_listed(sources, folder):
    """Weights files under new names, with a manifest."""
    folder.mkdir()
    for name, source in sources.items():
        shutil.copyfile(source, folder / name)
    weights.Manifest(files={name: weights.verify(source) for name, source in sources.items()}).write(folder)
    return folder


def test_a_registered_backbone_trains_as_its_record_says(base):
    record, tensors = weights.verify(base / BACKBONE), load_file(base / BACKBONE)
    assert (record.architecture, record.trained_on[0]) == ("tiny", "a constant")
    assert "--architecture tiny" in record.command
    assert (tensors["detail.bias"] == 0.25).all()
    assert 0 < (tensors["fine.bias"] - 0.25).abs().max() < 6e-4  # two steps at the rate of pretrained layers
    cpu = torch.device("cpu")
    backbone = networks.shared_backbone(base / BACKBONE, cpu)
    refiner = networks.shared_head(Refiner, base / REFINER, cpu, base / BACKBONE)
    seen = refiner.describe(*backbone.with_detail(torch.zeros((1, 96, 96, 3), dtype=torch.uint8)))
    assert seen.detail.shape == (1, 5, 24, 24)


@pytest.mark.parametrize("method", ["cfnet", "atom", "siamrpnpp", "noisyotnet", "goturn"])
def test_every_head_trains_and_tracks_on_it(cli, base, brief, clip, method, tmp_path):
    choice = ["--architecture", "tiny"] if method == "goturn" else ["--set", f"backbone={base / BACKBONE}"]
    cli("train", method, "--scratch", *choice, *brief, "--out", tmp_path)
    tracker, (frames, truth) = sotkit.create(tmp_path), clip
    assert [part.shape[1] for part in tracker.features.view(Frame(frames[0]), truth[0]).features] == [7, 9]
    assert np.isfinite(tracker.track(frames[:3], truth[0])[0]).all()
    assert "toy_backbone" in code.outside_code(tracker)  # so results are not reused after an edit to it


def test_going_on_keeps_the_architecture_and_needs_no_refiner(cli, cli_error, base, brief, tmp_path):
    start = copy_listed({name: base / name for name in (BACKBONE, HEAD)}, tmp_path / "start")
    command = ["train", "backbone", "--start", start, *brief, "--out", tmp_path / "run"]
    assert "has no effect" in cli_error(*command, "--architecture", "mobilenetv3")
    cli(*command)
    assert architectures.of(tmp_path / "run" / BACKBONE) is TINY


def test_a_checkpoint_from_before_the_refiner_goes_on_with_a_new_one(cli, base, stills_root, tmp_path):
    """Those of release 0.3.0 are too large to keep, so one is made in their form."""
    state = Checkpoint.read(base / "checkpoint.pt").state
    state["networks"] = {key: value for key, value in state["networks"].items() if not key.startswith("refiner.")}
    data = weights.verify(base / BACKBONE).trained_on[1:]
    torch.save(state | {"format": 1, "step": 2, "seconds": 1.0, "identity": {"data": data}}, tmp_path / "checkpoint.pt")
    options = ["--data", stills_root, "--steps", 3, "--batch", 1, "--lr", 1e-9, "--out", tmp_path]
    cli("train", "backbone", "--architecture", "tiny", *options)
    assert torch.allclose(*(load_file(folder / BACKBONE)["coarse.weight"] for folder in (base, tmp_path)), atol=1e-7)
    assert weights.verify(tmp_path / REFINER).backbone == weights.verify(tmp_path / BACKBONE).sha256


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("backbone --architecture huge", "no installed package registers the backbone 'huge'; there are miscounted"),
        ("backbone --architecture missing", "cannot import toy_backbone:MISSING"),
        ("backbone --architecture renamed", "is not an Architecture with the name 'renamed'"),
        ("backbone --architecture miscounted", "(9, 6, 6)] from 96 px; its record says"),
        ("backbone --architecture misspelt", "has no layer 'stem'"),
        ("siamfc --scratch --architecture tiny", "--architecture has no effect on training siamfc"),
        ("goturn --architecture tiny", "--architecture has no effect on fine-tuning"),
    ],
)
def test_a_bad_architecture_is_refused_with_the_cause(cli_error, brief, words, cause, tmp_path):
    assert cause in cli_error("train", *words.split(), *brief, "--out", tmp_path / "run")


def test_timms_models_need_their_extra(monkeypatch):
    monkeypatch.setattr("sotkit.core.extras.find_spec", lambda _: None)
    with pytest.raises(sotkit.InputError, match=r'pip install ".\[timm\]"'):
        architectures.find("timm/resnet18")


def test_a_torchvision_that_does_not_suit_torch_is_named(tmp_path, monkeypatch):
    (tmp_path / "timm.py").write_text("raise RuntimeError('operator torchvision::nms does not exist')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "timm", raising=False)
    with pytest.raises(sotkit.InputError, match=r"nms does not exist.*torch and torchvision together"):
        architectures.find("timm/resnet18")


def test_a_record_with_other_strides_is_refused():
    with pytest.raises(sotkit.InputError, match=r"heads need \(4, 8, 16\)"):
        replace(TINY, strides=Levels(8, 16, 32))


@pytest.mark.parametrize(("device", "frozen"), [("cpu", ["detail.weight", "detail.bias"]), ("cuda", [])])
def test_layers_are_frozen_only_on_a_cpu_and_each_has_one_optimizer(device, frozen):
    backbone, head = TINY.build(), FCTHead(TINY.channels)
    optimizers = joint_optimizers(backbone, [head], torch.device(device))
    assert [name for name, parameter in backbone.named_parameters() if not parameter.requires_grad] == frozen
    taught = [id(parameter) for optimizer in optimizers for parameter in optimizer.param_groups[0]["params"]]
    assert sorted(taught) == sorted(map(id, [*backbone.parameters(), *head.parameters()]))


def test_a_head_finds_its_backbone_beside_it_or_among_the_shipped(base, tmp_path):
    assert sotkit.create("fct", weights=base / HEAD, compiled=False).settings.backbone == base / BACKBONE
    alone = copy_listed({HEAD: weights.SHIPPED / "goturn-stylized.safetensors"}, tmp_path / "alone")
    assert Entry("goturn").settings(weights=alone / HEAD).backbone.name == "goturn-stylized-backbone.safetensors"
    with pytest.raises(sotkit.InputError, match="trained on another backbone"):
        sotkit.create("fct", weights=base / HEAD, backbone=weights.SHIPPED / BACKBONE, compiled=False)


def test_a_new_head_does_not_stand_on_the_backbone_of_the_one_it_replaces(base, tmp_path):
    definition = tmp_path / "mine.yaml"
    Entry("fct").definition.model_copy(update={"settings": {"weights": str(base / HEAD)}}).write(definition)
    plans = [Request(str(definition), [], tmp_path / "run", scratch=scratch).plan() for scratch in (False, True)]
    assert [plan.settings.backbone for plan in plans] == [base / BACKBONE, weights.SHIPPED / BACKBONE]


def test_dtnet_passes_its_backbone_to_the_experts_that_were_trained_on_it(cli, base, brief, tmp_path):
    alone = copy_listed({HEAD: base / HEAD}, tmp_path / "alone")
    Entry("fct").definition.model_copy(update={"settings": {"weights": HEAD}}).write(alone / "tracker.yaml")
    changes = ["--set", f"backbone={base / BACKBONE}", "--set", f"experts={alone},siamfc,ncc"]
    cli("train", "dtnet", "--scratch", *changes, *brief, "--out", tmp_path / "run")
    on_tiny, shipped, _ = sotkit.create(tmp_path / "run").experts
    assert architectures.of(on_tiny.settings.backbone) is TINY
    assert architectures.of(shipped.settings.backbone) is architectures.DEFAULT


def test_rebuilding_goes_on_from_the_refiners_run_and_keeps_the_replaced_backbone(brief, tmp_path, monkeypatch):
    path = Path(__file__).parents[2] / "scripts" / "rebuild_weights.py"
    spec = importlib.util.spec_from_file_location("rebuild", path)
    spec.loader.exec_module(script := importlib.util.module_from_spec(spec))
    names = BACKBONE, "fct.safetensors", "cfnet.safetensors"
    shipped = copy_listed({name: weights.SHIPPED / name for name in names}, tmp_path / "shipped")
    old, commands = weights.verify(shipped / BACKBONE).sha256, []

    class InProcess:
        """Runs the script's command briefly, on the tiny backbone."""

        def __init__(self, command):
            commands.append(words := [str(word) for word in command[1 : command.index("--data")]])
            words = [word for word in words[words.index("train") :] if word not in ("--compile", "--steps", "9600")]
            self.returncode = main([*words, *brief, *([] if "--start" in words else ["--architecture", "tiny"])])

        __enter__ = poll = terminate = lambda self: self
        __exit__ = lambda self, *_: None  # noqa: E731

    def rebuild(*words):
        monkeypatch.setattr(sys, "argv", ["rebuild", "data", "--work", str(tmp_path / "work"), "--only", *words])
        script.main()
        assert {path.name for path in shipped.glob("*.safetensors")} == set(weights.Manifest.read(shipped).files)
        return {path.stem: weights.verify(path) for path in shipped.glob("*.safetensors")}

    monkeypatch.setattr(script, "SHIPPED", shipped)
    monkeypatch.setattr(script, "subprocess", type("subprocess", (), {"Popen": InProcess}))
    with pytest.raises(SystemExit, match="which the stage refiner makes"):
        rebuild("backbone", "--start")
    files = rebuild("refiner")
    assert " ".join(commands[0]).startswith("-m sotkit_harness train backbone --compile --steps 9600 ")
    assert files["backbone"].sha256 == files["fct"].backbone == old
    assert files["refiner"].backbone == files["refiner-fct"].backbone == files["refiner-backbone"].sha256

    files = rebuild("backbone", "--start")
    assert set(files) == {"backbone", f"backbone-{old[:8]}", "fct", "refiner", "cfnet"}
    assert files["refiner"].backbone == files["fct"].backbone == files["backbone"].sha256
    assert files["backbone"].architecture == "tiny"
    assert weights.backbone_of(shipped / "cfnet.safetensors") == shipped / f"backbone-{old[:8]}.safetensors"
    assert rebuild("backbone", "--start") == files
