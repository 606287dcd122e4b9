"""Names, settings, definitions and weights."""

import json
import re
import shutil

import pytest
import torch
from safetensors.torch import load_file, save_file

import sotkit
from sotkit.core import weights
from sotkit.core.files import sha256


@pytest.fixture
def copied(tmp_path):
    return shutil.copytree(weights.SHIPPED, tmp_path / "weights")


def rehash(path):
    manifest = json.loads((path.parent / "manifest.json").read_text())
    manifest["files"][path.name]["sha256"] = sha256(path)
    (path.parent / "manifest.json").write_text(json.dumps(manifest))


def test_the_name_changes_with_what_changes_the_boxes(name, copied):
    default = sotkit.create(name, threads=2, device="cpu", seed=0)
    assert (default.label, default.name) == (name, sotkit.create(name).name)
    others = {"ncc": {"reach": 5}, "dtnet-max": {"sam2.context": 4.9}}
    setting = others.get(name, {"size_rate": 0.1} if "goturn" in name else {"context": 4.9})
    names = {sotkit.create(name, **change).name for change in ({}, {"seed": 1}, {"seed": 2}, setting)}
    assert len(names) == 4
    assert all(re.fullmatch(f"{name}-[0-9a-f]{{8}}", other) for other in names)


def test_the_name_changes_with_the_content_of_the_weights(copied):
    path = copied / "fct.safetensors"
    before = sotkit.create("fct", weights=path).name
    save_file(load_file(path) | {"output.bias": torch.zeros(6)}, path)
    rehash(path)
    assert sotkit.create("fct", weights=path).name not in (before, "fct")


@pytest.mark.parametrize(
    ("tracker_name", "settings", "cause"),
    [
        ("dtnot", {}, "unknown tracker 'dtnot'.*dtnet"),
        ("fct", {"colour": 1}, "no setting 'colour'.*crop_size"),
        ("fct", {"threads": 0}, "threads"),
        ("fct", {"context": float("nan")}, "context"),
        ("fct", {"device": "gpu"}, "device"),
        ("fct", {"device": "cuda:99"}, "cuda:99 is not available"),
        ("fct", {"weights": "nowhere.safetensors"}, "nowhere.safetensors do not exist"),
        ("fct", {"weights": weights.SHIPPED / "siamfc.safetensors"}, "for SiamFCHead, not FCTHead"),
        ("dtnet-fct-siamfc", {"experts": ["fct"]}, "at least 2"),
        ("dtnet-fct-siamfc", {"experts": "siamfc,fct"}, "not trained to switch between siamfc, fct"),
    ],
)
def test_bad_requests_are_named(tracker_name, settings, cause):
    with pytest.raises(ValueError, match=cause):
        sotkit.create(tracker_name, **settings)


def test_damaged_incomplete_and_mismatched_weights_are_refused(copied):
    head, backbone = copied / "fct.safetensors", copied / "backbone.safetensors"
    state = load_file(weights.SHIPPED / "fct.safetensors")
    head.write_bytes(head.read_bytes()[:-1] + b"!")
    with pytest.raises(sotkit.WeightsError, match="damaged"):
        sotkit.create("fct", weights=head)

    del state["output.bias"]
    save_file(state, head)
    rehash(head)
    with pytest.raises(sotkit.WeightsError, match=r"output\.bias"):
        sotkit.create("fct", weights=head)

    save_file(load_file(weights.SHIPPED / backbone.name) | {"stem.bias": torch.zeros(16)}, backbone)
    rehash(backbone)
    with pytest.raises(sotkit.WeightsError, match="another backbone"):
        sotkit.create("fct", backbone=backbone)


def test_a_newer_format_is_refused(copied):
    (copied / "manifest.json").write_text('{"format": 2}')
    with pytest.raises(sotkit.WeightsError, match="newer release"):
        sotkit.create("fct", weights=copied / "fct.safetensors")


def test_the_manifest_describes_exactly_the_shipped_files():
    files = sorted(weights.SHIPPED.glob("*.safetensors"))
    assert sorted(weights.Manifest.read(weights.SHIPPED).files) == [file.name for file in files]
    assert sum(file.stat().st_size for file in files) < 40e6
    for record in map(weights.verify, files):
        assert "sotkit train" in record.command
        assert record.trained_on
        assert record.minutes > 1


def test_a_users_definition_finds_weights_beside_it(copied):
    text = "format: 1\nclass: sotkit.methods.fct.tracker:FCT\nsettings: {weights: fct.safetensors, size_rate: 0.25}\n"
    (copied / "slow growth.yaml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    tracker = sotkit.create(copied / "slow growth.yaml")
    assert (tracker.settings.weights, tracker.settings.size_rate) == (copied / "fct.safetensors", 0.25)
    assert tracker.name.startswith("slow_growth-")


@pytest.mark.parametrize(
    ("text", "cause"),
    [("{", "not valid YAML"), ("format: 2\nclass: a:B", "format"), ("format: 1\nclass: os:getcwd", "not a Tracker")],
)
def test_bad_definitions_are_named(tmp_path, text, cause):
    (tmp_path / "bad.yaml").write_text(text)
    with pytest.raises(ValueError, match=cause):
        sotkit.create(tmp_path / "bad.yaml")


def test_another_package_adds_a_tracker(outside_tracker, clip, cli):
    assert outside_tracker in sotkit.list_trackers()
    assert outside_tracker in cli("list")
    assert sotkit.create(outside_tracker).track(clip[0][:3], (1, 2, 3, 4))[0].tolist() == [[1, 2, 3, 4]] * 3
