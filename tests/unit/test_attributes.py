"""The attributes of benchmarks' sequences come without anyone typing them."""

import pytest
from got10k.datasets import OTB

import toy_benchmarks as toy
from sotkit import InputError
from sotkit.data.layouts import lasot
from sotkit.data.layouts.attribute_files import published_attributes
from sotkit.data.sequences import find_sequences
from toy_benchmarks import rows, walk, write


def attributes(root):
    return {sequence.name: set(sequence.attributes) for sequence in find_sequences(root)}


def test_the_tables_cover_the_published_sequences():
    assert set(published_attributes("otb")) == set(OTB._OTB__otb15_seqs)
    assert set(published_attributes("lasot")) == {n for n, s in lasot.PUBLISHED_SUBSETS.items() if s != "extension"}
    assert len(published_attributes("tnl2k")) == 700
    for table, count in (("otb", 11), ("lasot", 14)):
        assert len(set().union(*published_attributes(table).values())) == count


def test_otbs_sequences_have_theirs_for_each_target_and_keep_the_users(tmp_path):
    for name in ("Car4", "Skating2-1", "mine"):
        toy.otb(tmp_path / name, walk(3))
    write(tmp_path / "Car4/attrs.txt", "tunnel")
    toy.frames(tmp_path / "Jogging/img", 3)
    for target in (1, 2):
        write(tmp_path / f"Jogging/groundtruth_rect.{target}.txt", rows(walk(3, target)))
    found = attributes(tmp_path)
    assert found["Car4"] == {"illumination variation", "scale variation", "tunnel"}
    assert found["Jogging.1"] == found["Jogging.2"] == {"occlusion", "deformation", "out-of-plane rotation"}
    assert "fast motion" in found["Skating2-1"]
    assert found["mine"] == set()
    assert attributes(tmp_path / "Car4") == {"Car4": found["Car4"]}


def test_a_namesake_in_another_data_set_has_none_of_otbs(tmp_path):
    for name in ("Car4", "Yacht4"):  # as in DTB70
        toy.otb(tmp_path / name, walk(3))
    assert attributes(tmp_path) == {"Car4": set(), "Yacht4": set()}


def test_lasots_sequences_have_theirs(tmp_path):
    toy.lasot(tmp_path, "airplane-1", walk(3))
    assert attributes(tmp_path) == {
        "airplane-1": {"partial occlusion", "rotation", "scale variation", "low resolution"}
    }


def test_flags_follow_each_toolkits_order(tmp_path):
    toy.uavdt(tmp_path / "uavdt", "S0101", walk(3))
    write(tmp_path / "uavdt/UAV-benchmark-SOT_v1.0/anno/att/S0101_att.txt", "0,1,0,0,0,0,0,0,1\r\n")
    assert attributes(tmp_path / "uavdt") == {"S0101": {"camera motion", "large occlusion"}}
    toy.anti_uav(tmp_path / "anti/test/a", walk(3))
    write(tmp_path / "anti/annos/test/att/a.txt", "1,0,0,0,0,0,1,0,0,0")
    assert attributes(tmp_path / "anti") == {"a": {"thermal crossover", "tiny size"}}
    toy.visdrone(tmp_path / "visdrone", name := "uav0000011_00000_s", walk(3))
    write(flags := tmp_path / f"visdrone/attributes/{name}_attr.txt", "1,0,0,0,0,0,0,0,0,1,0,0")
    assert attributes(tmp_path / "visdrone") == {name: {"aspect ratio change", "similar object"}}
    write(flags, "1,0,1")
    with pytest.raises(InputError, match="has 3 flags for 12 attributes"):
        attributes(tmp_path / "visdrone")
