"""What users stored with release 0.3.0 opens whole. tests/released/make.py wrote the files with that release."""

import gzip
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
import yaml
from safetensors.torch import load_file

import sotkit
from released.make import date_footage
from sotkit.core import weights
from sotkit.core.boxes import overlap
from sotkit.core.registry import Entry, import_class
from sotkit.features import architectures
from sotkit.training.checkpoint import Checkpoint
from sotkit.training.recipe import Recipe

RELEASED = Path(__file__).parents[1] / "released" / "0.3.0"
CONDITION = ["--corruption", "contrast", "--severity", 3, "--jobs", 1]


@pytest.fixture(autouse=True)
def _in_a_users_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(folder := shutil.copytree(RELEASED, tmp_path / "stored"))
    date_footage(folder / "street")
    for packed in folder.rglob("*.gz"):
        packed.with_suffix("").write_bytes(gzip.decompress(packed.read_bytes()))
    for tracker in ("head", "switch", "switch/experts/1"):
        shutil.copyfile(
            weights.backbone_of(folder / tracker / "weights.safetensors"), f"{tracker}/backbone.safetensors"
        )


def read_json(path):
    return json.loads(Path(path).read_text())


def assert_holds(now, then, where=""):
    """All that was stored is still there. There may be more."""
    if isinstance(then, dict):
        for key, value in then.items():
            assert key in now, f"{where}/{key}"
            assert_holds(now[key], value, f"{where}/{key}")
    elif isinstance(then, list):
        for new, old in zip(now, then, strict=True):
            assert_holds(new, old, where)
    else:
        assert now == (pytest.approx(then, abs=1e-9) if isinstance(then, float) else then), where


def test_every_definition_keeps_its_classes_and_all_its_settings():
    paths = sorted(Path("definitions").glob("*.yaml"))
    assert len(paths) == 16
    for path in paths:
        stored, entry, shipped = yaml.safe_load(path.read_text()), Entry(path), Entry(path.stem)
        assert entry.tracker_class is shipped.tracker_class
        if "recipe" in stored:
            assert import_class(stored["recipe"], Recipe) is import_class(shipped.definition.recipe, Recipe)
        settings = {key: value.name if isinstance(value, Path) else value for key, value in entry.settings()}
        assert_holds(settings, stored["settings"], path.name)


def test_the_manifest_keeps_every_record():
    manifest = weights.Manifest.read(Path("definitions"))
    assert_holds(manifest.model_dump(), read_json("definitions/manifest.json"))
    assert architectures.of(Path("head/backbone.safetensors")).name == "mobilenetv3"


@pytest.mark.parametrize("folder", ["head", "switch"])
def test_a_training_folder_tracks_as_it_did(folder):
    ((name, entry),) = [item for item in read_json("results/scores.json")["trackers"].items() if folder in item[0]]
    tracker = sotkit.create(folder, compiled=False, device="cpu")
    assert tracker.fingerprint()["backbone"] == entry["settings"]["backbone"]
    torch.testing.assert_close(dict(tracker.head.network.state_dict()), load_file(f"{folder}/weights.safetensors"))
    boxes = np.loadtxt(f"results/{name}/van.txt", delimiter=",")
    assert overlap(tracker.track(sorted(Path("street/van/img").iterdir()), boxes[0])[0], boxes).min() > 0.95


def test_a_head_without_its_backbone_finds_it_among_the_shipped():
    digest = weights.verify(Path("head/backbone.safetensors")).sha256
    Path("head/backbone.safetensors").unlink()
    tracker = sotkit.create("siamfc", weights="head/weights.safetensors", compiled=False)
    assert tracker.fingerprint()["backbone"] == digest


@pytest.mark.parametrize(
    ("folder", "words"), [("head", "siamfc"), ("switch", "dtnet --scratch --set experts=ncc,head --set compiled=false")]
)
def test_a_run_is_known_as_finished_and_goes_on_from_its_checkpoint(cli, folder, words):
    command = ["train", *words.split(), "--data", "street", "--batch", 2, "--out", folder]
    path = Path(folder, "weights.safetensors")
    record, before = weights.verify(path), load_file(path)
    assert "finished already" in cli(*command, "--steps", 2)
    cli(*command, "--steps", 3, "--lr", 1e-9)
    after = load_file(path)
    assert all(torch.allclose(before[key], after[key], atol=1e-7) for key in before if key.endswith("weight"))
    assert weights.verify(path).backbone == record.backbone
    moments = Checkpoint.read(Path(folder, "checkpoint.pt")).state["optimizers"][1]["state"]
    assert {values["step"].item() for values in moments.values()} == {3}


def test_stored_results_stay_in_the_comparison_with_the_same_scores(cli):
    stored = read_json("results/scores.json")["trackers"]
    printed = cli("eval", "street", "--tracker", "ncc", "--out", "results", "--jobs", 1)
    assert [name in printed for name in stored] == [True, True]
    assert "leaves the comparison" not in printed
    assert_holds(read_json("results/scores.json")["trackers"], stored)  # speed and long-term scores need the records


def test_a_robustness_folder_is_taken_up_and_loses_no_boxes(cli):
    stored = read_json("robustness/robustness.json")
    boxes = {path.read_text() for path in Path("robustness").rglob("*.txt")}
    cli("robustness", "street", "--tracker", "ncc", *CONDITION, "--out", "robustness")
    del stored["library"]
    assert_holds(read_json("robustness/robustness.json"), stored)
    assert boxes <= {path.read_text() for path in Path("robustness").rglob("*.txt")}


def test_an_unfinished_copy_is_completed(cli):
    Path("copy/van/img/0002.jpg").rename("earlier.jpg")
    assert "images written: 1; already there: 11" in cli("corrupt", "street", *CONDITION, "--out", "copy")
    assert Path("copy/van/img/0002.jpg").read_bytes() == Path("earlier.jpg").read_bytes()


def test_a_program_that_read_the_graphs_description_finds_the_same_in_a_new_one(cli):
    stored = read_json("graphs/graphs.json")
    for graph in stored["graphs"].values():
        del graph["about"], graph["error"]
    cli("export", "head", "--out", "new")
    assert_holds(read_json("new/graphs.json"), stored)
