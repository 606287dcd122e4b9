import json
import re
import shutil
import zipfile

import pytest

import toy_benchmarks as toy
from sotkit.core import weights
from sotkit_harness.execution.tracker_specs import TrackerSpec
from sotkit_harness.submission import archives
from sotkit_harness.submission.command import _protocol_warnings
from toy_benchmarks import rows, walk, write

FIRST = "GOT-10k_Test_000001/GOT-10k_Test_000001"


@pytest.fixture
def submit(tmp_path):
    return ["submit", tmp_path / "data", "--tracker", toy.wobble(tmp_path), "--out", tmp_path / "out.zip"]


def contents(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}


def pack(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return path


def test_a_whole_got10k_test_set(cli, cli_error, submit, tmp_path):
    toy.got10k(tmp_path / "data", "val", 1, walk(3))
    for number in range(1, 180):
        toy.got10k(tmp_path / "data", "test", number, walk(3))
    assert "lacks 1 of the 180 sequences" in cli_error(*submit)
    toy.got10k(tmp_path / "data", "test", 180, walk(3))
    assert "has no record of its training data" in cli(*submit)
    files = contents(tmp_path / "out.zip")
    assert len(files) == 360
    assert [files[f"{FIRST}_{kind}.txt"].count("\n") for kind in ("001", "time")] == [3, 3]
    assert "valid for GOT-10k, with 180" in cli("validate", tmp_path / "out.zip")


def test_trackingnet_and_a_repair_after_a_bad_frame(cli, cli_error, submit, tmp_path):
    for chunk, name in (("TEST", "0-6LB4FqxoE_0"), ("TEST", "abc_1"), ("TRAIN_0", "other_0")):
        toy.trackingnet(tmp_path / "data", chunk, name, walk(11))
    write(frame := tmp_path / "data/TEST/frames/abc_1/10.jpg", "junk")
    assert "10.jpg" in cli_error(*submit, "--partial")
    assert not (tmp_path / "out.zip").exists()
    write(frame, toy.JPEG)
    assert "reusing 1 stored" in cli(*submit, "--partial")
    assert {name: text.count("\n") for name, text in contents(tmp_path / "out.zip").items()} == {
        "0-6LB4FqxoE_0.txt": 11,
        "abc_1.txt": 11,
    }
    assert "test set has 511" in cli_error("validate", tmp_path / "out.zip")


def test_lasot_packs_only_its_test_split(cli, cli_error, submit, tmp_path):
    for name in ("airplane-1", "airplane-10"):
        toy.lasot(tmp_path / "data", name, walk(4), hidden=[2])
    assert "valid for LaSOT, with 1 of its 280" in cli(*submit, "--partial")
    assert [(name, text.count("\n")) for name, text in contents(tmp_path / "out.zip").items()] == [
        ("airplane-1.txt", 4)
    ]
    assert "lacks 279" in cli_error("validate", tmp_path / "out.zip")


def test_other_data_sets_are_refused(cli_error, submit, tmp_path):
    toy.got10k(tmp_path / "data", "val", 1, walk(3))
    assert "holds GOT-10k val, not the test set" in cli_error(*submit, "--partial")


GOOD = rows(walk(3))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({f"{FIRST}_001.txt": GOOD.replace(",", " ")}, "line 1: expected 4 finite numbers between commas"),
        ({f"{FIRST}_001.txt": GOOD.replace(",", "\t")}, "between commas"),
        ({f"{FIRST}_001.txt": "\ufeff" + GOOD}, "byte order mark"),
        ({f"{FIRST}_001.txt": rows(walk(2)) + "nan,nan,nan,nan"}, "line 3"),
        ({f"{FIRST}_001.txt": rows(walk(2)) + "1,1,1e999,1"}, "line 3"),
        ({f"{FIRST}_001.txt": rows(walk(2)) + "1,1,-5,1"}, "negative width"),
        ({f"{FIRST}_001.txt": rows(walk(2))}, "2 rows for 3 frames"),
        ({f"{FIRST}_001.txt": rows(walk(3) + 9)}, "given box"),
        ({f"{FIRST}_001.txt": ""}, "is empty"),
        ({f"{FIRST}_002.txt": GOOD, f"{FIRST}_time.txt": "1,1\n1\n1,1"}, r"time\.txt, line 2: expected 2"),
        ({f"{FIRST}_time.txt": None}, "needs both"),
        ({f"mine/{FIRST}_001.txt": GOOD}, "no enclosing folder"),
        ({"GOT-10k_Val_000001/GOT-10k_Val_000001_001.txt": GOOD}, "not in the given folder"),
        ({f"{FIRST}_001.txt": None, f"{FIRST}_time.txt": None}, "holds no results"),
        ({"big.txt": 2**26 + 1}, "over the limit"),
    ],
)
def test_the_validator_names_each_fault(cli, cli_error, tmp_path, changes, cause):
    toy.got10k(tmp_path, "test", 1, walk(3))
    files = {f"{FIRST}_001.txt": GOOD.replace("\n", "\r\n"), f"{FIRST}_time.txt": "1e-2\n" * 3}
    command = ["validate", pack(tmp_path / "a.zip", files), "--root", tmp_path, "--partial"]
    assert "is valid" in cli(*command)
    changed = {name: "0" * text if isinstance(text, int) else text for name, text in (files | changes).items()}
    pack(tmp_path / "a.zip", {name: text for name, text in changed.items() if text is not None})
    assert re.search(cause, cli_error(*command))


def test_names_that_trackingnet_would_match_twice_and_damaged_archives(cli_error, tmp_path):
    path = pack(tmp_path / "a.zip", {"b_0.txt": GOOD, "ab_0.txt": GOOD})
    assert [problem[:24] for problem in archives.validate(path, partial=True).problems] == ["b_0.txt is also part of "]
    assert "not a zip" in cli_error("validate", write(path, path.read_bytes()[:-30]))


@pytest.mark.parametrize("times", ["0.020000\n", "0.02,0.03,0.02\n"])
def test_three_repetitions_with_pytrackings_or_got10ks_times(cli, tmp_path, times):
    toy.got10k(tmp_path, "test", 1, walk(3))
    files = {f"{FIRST}_00{run}.txt": GOOD for run in (1, 2, 3)} | {f"{FIRST}_time.txt": times * 3}
    assert "is valid" in cli("validate", pack(tmp_path / "a.zip", files), "--root", tmp_path, "--partial")


def test_lasots_extension_set_and_its_over_long_sequence(cli, submit, tmp_path):
    toy.lasot(tmp_path / "data", "atv-3", walk(3))
    assert "valid for LaSOT's extension, with 1 of its 150" in cli(*submit, "--partial")
    assert "LaSOT's extension" in cli("validate", tmp_path / "out.zip", "--partial")
    toy.lasot(tmp_path / "data", "monkey-17", walk(3))
    archive = pack(tmp_path / "a.zip", {"monkey-17.txt": rows(walk(5))})
    assert "valid for LaSOT, with 1" in cli("validate", archive, "--root", tmp_path / "data", "--partial")


def test_the_protocol_warning_goes_by_the_record_of_all_that_the_weights_saw(cli, submit, tmp_path):
    def warnings(backbone, *data):
        out = tmp_path / f"run{len(list(tmp_path.glob('run*')))}"
        options = ["--scratch", "--set", f"backbone={backbone}", "--steps", 1, "--batch", 2]
        cli("train", "siamfc", "--data", *(tmp_path / name for name in data), "--out", out, *options)
        return list(_protocol_warnings(TrackerSpec(str(out)).identity(), "GOT-10k"))

    toy.got10k(tmp_path / "any name", "train", 1, walk(3) + 9)
    toy.lasot(tmp_path / "GOT-10k", "cat-2", walk(3) + 9)
    shutil.copytree(weights.SHIPPED, tmp_path / "clean", ignore=shutil.ignore_patterns("goturn*", "adain*"))
    manifest = weights.Manifest.read(tmp_path / "clean")
    for name, record in manifest.files.items():
        manifest.files[name] = record.model_copy(update={"protocols": ["GOT-10k"]})
    manifest.write(tmp_path / "clean")
    assert not warnings(tmp_path / "clean/backbone.safetensors", "any name")
    assert "GOT-10k" in warnings(tmp_path / "clean/backbone.safetensors", "any name", "GOT-10k")[0]
    assert "DUTS-TR" in warnings(weights.SHIPPED / "backbone.safetensors", "any name")[0]


def test_a_manifest_without_protocols_follows_none(tmp_path):
    record = {"sha256": "0", "network": "A", "backbone": None, "command": "", "minutes": 1, "date": ""}
    record["trained_on"] = ["GOT-10k (GOT-10k, LaSOT or OTB, 9 images in 9335 clips)"]
    write(tmp_path / "manifest.json", json.dumps({"format": 1, "files": {"a": record}}))
    assert weights.Manifest.read(tmp_path).files["a"].protocols == []
