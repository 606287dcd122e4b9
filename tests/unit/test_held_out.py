"""No validation or test sequence becomes training data unnoticed."""

import importlib.resources
import json

import pytest
from got10k.datasets import OTB

import toy_benchmarks as toy
from sotkit.data.layouts import lasot, otb
from sotkit.data.readers import read_dataset
from sotkit.data.sequences import find_sequences
from toy_benchmarks import frames, walk, write


def clips(root):
    return [scene.frames[0].relative_to(root).parts[-3:-1] for scene in read_dataset(root).scenes]


@pytest.fixture
def data(tmp_path):
    for split in ("train", "val", "test"):
        toy.got10k(tmp_path / "got", split, 1, walk(3))
    toy.got10k(tmp_path / "only val", "val", 1, walk(3))
    for name in ("cat-1", "cat-2", "atv-1"):
        toy.lasot(tmp_path / "lasot", name, walk(3))
    for chunk in ("TEST", "TRAIN_0"):
        toy.trackingnet(tmp_path / "net", chunk, chunk.lower() + "_0", walk(3))
    for split, name in (("train", "Arrow_Video_ZZ04_done"), ("test", "Assian_video_Z03_done")):
        toy.tnl2k(tmp_path / "tnl2k" / name, walk(3))
        toy.visdrone(tmp_path / f"visdrone/VisDrone2019-SOT-{split}", f"uav{len(split)}_0_s", walk(3))
        toy.anti_uav(tmp_path / "anti" / split / f"{split}-clip", walk(3))
    toy.tnl2k(tmp_path / "TNL2K_test_subset/renamed", walk(3))
    toy.visdrone(tmp_path / "visdrone2018", "uav1_0_s", walk(3))
    toy.anti_uav(tmp_path / "anti600/validation/clip", walk(3))
    toy.uavdt(tmp_path / "uavdt", "S0101", walk(3))
    (tmp_path / "train").mkdir()
    (tmp_path / "train/c").symlink_to(tmp_path / "anti/test/test-clip")
    (tmp_path / "links").mkdir()
    (tmp_path / "links/a").symlink_to(tmp_path / "got/val/GOT-10k_Val_000001")
    (tmp_path / "links/b").symlink_to(tmp_path / "lasot/cat/cat-1")
    return tmp_path


def test_the_published_names_are_got10ks():
    theirs = json.loads((importlib.resources.files("got10k") / "datasets/lasot.json").read_text())
    ours = {name: subset for name, subset in lasot.PUBLISHED_SUBSETS.items() if subset != "extension"}
    assert ours == {name: subset for subset, names in theirs.items() for name in names}
    assert {otb.OTB.tested_by(name) for name in OTB._OTB__otb15_seqs} == {"OTB"}


@pytest.mark.parametrize(
    ("root", "kept", "said"),
    [
        ("got", ("train", "GOT-10k_Train_000001"), "1 in GOT-10k's val split"),
        ("lasot", ("cat-2", "img"), "1 in LaSOT's extension split (such as atv-1) and 1 in LaSOT's test split"),
        ("net", ("frames", "train_0_0"), "1 in TrackingNet's test split"),
        ("tnl2k", ("Arrow_Video_ZZ04_done", "imgs"), "1 in TNL2K's test split"),
        ("visdrone", ("sequences", "uav5_0_s"), "1 in VisDrone-SOT's test split"),
        ("anti", ("train", "train-clip"), "1 in Anti-UAV's test split"),
    ],
)
def test_a_root_gives_its_train_split_and_says_so(data, caplog, root, kept, said):
    assert clips(data / root) == [kept]
    (line,) = caplog.messages
    assert said in line
    assert read_dataset(data / root).protocols == ({"GOT-10k"} if root == "got" else set())


@pytest.mark.parametrize(
    "place",
    [
        "only val",
        "got/val",
        "got/test",
        "got/val/GOT-10k_Val_000001",
        "lasot/cat/cat-1",
        "lasot/atv",
        "net/TEST",
        "links",
        "tnl2k/Assian_video_Z03_done",
        "TNL2K_test_subset",
        "visdrone/VisDrone2019-SOT-test",
        "visdrone2018",
        "anti/test/test-clip",
        "anti600",
        "train",
        "uavdt",
    ],
)
def test_a_held_out_split_is_refused_however_it_is_given(data, place):
    with pytest.raises(ValueError, match=r"holds no training sequences, only 1 in \S+'s \w+ split"):
        read_dataset(data / place)


def test_lasot_is_scored_on_its_published_split_and_a_list_of_ones_own_frees_none_of_it(data):
    assert [item.name for item in find_sequences(data / "lasot")] == ["cat-1"]
    assert [item.name for item in find_sequences(data / "lasot", "extension")] == ["atv-1"]
    toy.lasot(data / "lasot", "cat-3", walk(3))
    write(data / "lasot/testing_set.txt", "cat-3\n")
    assert [item.name for item in find_sequences(data / "lasot")] == ["cat-3"]
    assert clips(data / "lasot/cat") == [("cat-2", "img")]


@pytest.mark.parametrize(
    ("name", "benchmark"),
    [
        ("FaceOcc2", "OTB"),
        ("Yacht4", "DTB70"),
        ("GOT-10k_Val_000002", "GOT-10k"),
        ("cat-1", "LaSOT"),
        ("S0310", "UAVDT"),
        ("Assian_video_Z03_done", "TNL2K"),
        ("mine", None),
    ],
)
def test_folders_in_otbs_layout_train_with_a_warning_for_test_names(tmp_path, caplog, name, benchmark):
    toy.otb(tmp_path / name, walk(3))
    assert clips(tmp_path) == [(name, "img")]
    said = caplog.text
    assert f"test sequences of {benchmark}," in said if benchmark else not said


def test_uav123_is_noticed_and_ones_own_val_folder_is_left_out(tmp_path, caplog):
    toy.uav(tmp_path / "uav", "bike1", walk(3))
    read_dataset(tmp_path / "uav")
    assert "test sequences of UAV123" in caplog.text
    for split in ("train", "val"):
        toy.otb(tmp_path / "own" / split / f"{split}-clip", walk(3))
    assert clips(tmp_path / "own") == [("train-clip", "img")]
    assert "1 in the folder val" in caplog.text


@pytest.mark.parametrize(
    ("year", "line"), [("2017", "{0}\n"), ("480p", "/JPEGImages/480p/{0}/00000.jpg /Annotations/480p/{0}/00000.png \n")]
)
def test_davis_follows_its_train_list(tmp_path, caplog, year, line):
    for name in ("bear", "camel", "other"):
        frames(tmp_path / "JPEGImages/480p" / name, 2)
        frames(tmp_path / "Annotations/480p" / name, 2, "{:04d}.png")
    for listing, name in (("train", "bear"), ("val", "camel")):
        write(tmp_path / f"ImageSets/{year}/{listing}.txt", line.format(name))
    assert clips(tmp_path) == [("480p", "bear")]
    assert "such as camel" in caplog.text
