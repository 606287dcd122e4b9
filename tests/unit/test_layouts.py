"""Benchmarks are read as published, and as the standard readers read them."""

import importlib.resources
import json

import numpy as np
import pytest
from got10k import datasets
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import toy_benchmarks as toy
from sotkit import Frame
from sotkit.data.layouts.uav123 import UAV_STARTS
from sotkit.data.regions import enclosing_boxes
from sotkit.data.sequences import find_sequences
from sotkit_harness.media.decoding import decode
from toy_benchmarks import frames, rows, walk, write


def uav123(root):
    toy.uav(root, "bird1_2", walk(703), "bird1", first=775)
    for name in ("ReadMe.txt", "configSeqs.m"):
        write(root / name, "")
    return datasets.UAV123(str(root))


def dtb70(root):
    toy.otb(root / "Animal1", walk(5))
    return datasets.DTB70(str(root))


def nfs(root):
    for rate, count in ((30, 3), (240, 25)):
        frames(root / f"ball/{rate}/ball", count, "{:05d}.jpg")
        corners = (f'0 {x} {y} {x + w} {y + h} 1 0 0 1 "ball"\n' for x, y, w, h in walk(25))
        write(root / f"ball/{rate}/ball.txt", "".join(corners))
    return datasets.NfS(str(root), fps=30)


def tcolor128(root):
    frames(root / "David/img", 9)
    write(root / "David/David_gt.txt", rows(walk(4)))
    write(root / "David/David_frames.txt", "3,6")
    return datasets.TColor128(str(root), download=False)


def got10k_val(root):
    for split in ("train", "val", "test"):
        toy.got10k(root, split, 1, walk(4))
    toy.got10k(root, "val", 2, walk(4))
    write(root / "val/list.txt", "GOT-10k_Val_000002\n")
    return datasets.GOT10k(str(root), "val")


@pytest.mark.parametrize("layout", [uav123, dtb70, nfs, tcolor128, got10k_val])
def test_frames_and_boxes_equal_got10ks(tmp_path, layout):
    theirs, (ours,) = layout(tmp_path), find_sequences(tmp_path)
    files, boxes = theirs[ours.name]
    assert list(map(str, ours.frames)) == files
    np.testing.assert_array_equal(ours.boxes, boxes)


def test_uav_parts_start_where_got10k_says():
    table = json.loads((importlib.resources.files("got10k") / "datasets/uav123.json").read_text())
    for name, part in (table["UAV123"] | table["UAV20L"]).items():
        assert UAV_STARTS.get(name, (name, 1)) == (part["folder_name"], part["start_frame"])


def test_a_partial_uav123_at_10_fps_with_attributes(tmp_path):
    toy.uav(tmp_path, "bird1_3", walk(4), "bird1", first=525, version="UAV123_10fps")
    write(tmp_path / "anno/UAV123_10fps/att/bird1_3.txt", "1,0,0,1,0,0,0,0,0,0,0,1")
    write(tmp_path / "anno/UAV123_10fps/boat1.txt", "1,2,3,4")  # without frames
    (sequence,) = find_sequences(tmp_path)
    assert [int(path.stem) for path in sequence.frames] == [525, 526, 527, 528]
    assert list(sequence.attributes) == ["scale variation", "fast motion", "similar object"]


def test_subsets_keep_test_sequences_out_of_training(tmp_path):
    for name in ("cat-1", "cat-2"):
        toy.lasot(tmp_path / "lasot", name, walk(3))
    write(tmp_path / "lasot/testing_set.txt", "\ufeffcat-1\r\n")
    for chunk in ("TEST", "TRAIN_0", "TRAIN_1"):
        toy.trackingnet(tmp_path / "net", chunk, chunk.lower(), walk(12))
    assert [item.name for item in find_sequences(tmp_path / "lasot")] == ["cat-1"]
    assert [item.name for item in find_sequences(tmp_path / "lasot", subset="train")] == ["cat-2"]
    first, second = find_sequences(tmp_path / "net")
    assert (first.name, second.name) == ("train_0", "train_1")
    assert [int(path.stem) for path in first.frames] == list(range(12))


@given(st.lists(st.lists(st.booleans(), min_size=4, max_size=4), min_size=1, max_size=5), st.integers(0, 50))
def test_a_run_length_mask_gives_the_box_of_its_pixels(tmp_path_factory, mask, x):
    flat = np.ravel(mask)
    runs = np.diff([0, *np.flatnonzero(np.diff(flat, prepend=False)), len(flat)])
    path = write(tmp_path_factory.getbasetemp() / "mask.txt", "m" + rows([[x, 7, 4, len(mask), *runs]]))
    ys, xs = np.nonzero(mask)
    expected = [x + xs.min(), 7 + ys.min(), np.ptp(xs) + 1, np.ptp(ys) + 1] if flat.any() else [0] * 4
    assert enclosing_boxes(path).tolist() == [expected]


def test_vot_polygons_unknown_frames_and_several_objects(tmp_path):
    toy.vot(tmp_path / "bag", ["10,5,20,15,10,25,0,15", "0"])
    toy.vot(tmp_path / "ants", ["1,2,3,4"])
    for suffix in ("1", "2", "_ignore"):
        write(tmp_path / f"ants/groundtruth_{suffix}.txt", "m1,2,3,1,1,2")
    *ants, bag = find_sequences(tmp_path)
    assert [(item.name, item.boxes.tolist()) for item in ants] == [(f"ants_{n}", [[2, 2, 2, 1]]) for n in (1, 2)]
    np.testing.assert_array_equal(bag.boxes, [[0, 5, 20, 20], [np.nan] * 4])


@pytest.mark.parametrize("row", ["m0,0,2,2,1,9", "m0,0,99999,99999,5,5", "m0,0,2,nan", "1,2,3", "mask"])
def test_bad_regions_are_named(tmp_path, row):
    with pytest.raises(ValueError, match="line 2"):
        enclosing_boxes(write(tmp_path / "groundtruth.txt", f"1,2,3,4\n{row}"))


@pytest.mark.parametrize(("mode", "orientation"), [("RGB", 1), ("RGB", 6), ("L", 3), ("CMYK", 1)])
def test_the_quick_decoder_gives_the_same_pixels(tmp_path, clip, mode, orientation):
    (exif := Image.Exif())[0x0112] = orientation
    Image.fromarray(clip[0][0]).convert(mode).save(path := tmp_path / "a.jpg", exif=exif)
    np.testing.assert_array_equal(decode(path), Frame(path).pixels())
    with pytest.raises(ValueError, match=r"cannot read image .*cut\.jpg"):
        decode(write(tmp_path / "cut.jpg", path.read_bytes()[:2000]))
