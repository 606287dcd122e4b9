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
from sotkit import Frame, InputError
from sotkit.data.annotations import read_boxes
from sotkit.data.layouts.uav123 import UAV_STARTS
from sotkit.data.regions import enclosing_boxes
from sotkit.data.sequences import annotation_files, choose_subset, find_sequences, list_sequences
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


def test_pytrackings_nfs_equals_the_published_one(tmp_path):
    nfs(tmp_path / "published")
    frames(tmp_path / "repacked/sequences/ball", 3, "{:05d}.jpg")
    write(tmp_path / "repacked/anno/nfs_ball.txt", rows(walk(25)[:24:8], "\t"))
    (published,), (repacked,) = find_sequences(tmp_path / "published"), find_sequences(tmp_path / "repacked")
    assert (repacked.name, repacked.boxes.tolist()) == (published.name, published.boxes.tolist())


def test_tnl2k_has_its_published_split_absent_frames_and_frames_of_two_cameras(tmp_path):
    truth = walk(4)
    truth[2] = 0
    root = tmp_path / "TNL2K"
    toy.tnl2k(folder := root / "Assian_video_Z03_done", truth)
    toy.tnl2k(root / "Arrow_Video_ZZ04_done", truth)
    for path, camera in zip(sorted((folder / "imgs").iterdir()), "vvii", strict=True):
        path.rename(path.with_stem(path.stem + camera))
    (sequence,) = find_sequences(root)
    assert [path.stem for path in sequence.frames] == ["00001v", "00002v", "00003i", "00004i"]
    assert np.isnan(sequence.boxes).all(axis=1).tolist() == [False, False, True, False]
    assert [item.name for item in find_sequences(root, "train")] == ["Arrow_Video_ZZ04_done"]


def test_the_sequence_that_is_in_both_of_tnl2ks_splits_counts_once_for_testing(tmp_path):
    for place in ("test_subset/monitor_manypeople", "train_subset/monitor_manypeople", "train_subset/other"):
        toy.tnl2k(tmp_path / f"TNL2K_{place}", walk(3))
    assert [item.source.parents[1].name for item in find_sequences(tmp_path)] == ["TNL2K_test_subset"]
    assert [item.name for item in find_sequences(tmp_path, "train")] == ["other"]


@pytest.mark.parametrize("places", [(), ("sequences", "anno"), ("data_seq", "anno"), (".",)])
def test_uavdt_as_published_and_repacked(tmp_path, places):
    toy.uavdt(tmp_path, "S0101", walk(3), *places)
    (sequence,) = find_sequences(tmp_path)
    assert (sequence.name, len(sequence.frames), sequence.boxes.tolist()) == ("S0101", 3, walk(3).tolist())


def test_visdrone_is_scored_on_test_dev_and_its_sets_for_many_objects_are_not_taken(tmp_path):
    for number, split in enumerate(("train", "val", "test-dev")):
        toy.visdrone(tmp_path / f"VisDrone2019-SOT-{split}", f"uav000000{number}_00000_s", walk(3))
    toy.visdrone(tmp_path / "VisDrone2019-MOT-test-dev", "uav0000009_00000_v", walk(3))
    assert [item.name for item in find_sequences(tmp_path)] == ["uav0000002_00000_s"]
    assert [item.name for item in find_sequences(tmp_path, "val")] == ["uav0000001_00000_s"]


@pytest.mark.parametrize(
    "cameras", [{"IR": "IR_label", "RGB": "RGB_label"}, {"infrared": "infrared", "visible": "visible"}]
)
def test_anti_uavs_videos_are_a_subset_for_each_camera(tmp_path, cameras):
    for seed, (video, label) in enumerate(cameras.items()):
        write(tmp_path / f"test-dev/a/{video}.mp4", "")
        toy.anti_uav_label(tmp_path / f"test-dev/a/{label}.json", walk(3, seed))
    listed = list_sequences(tmp_path, videos=True)
    for seed, (subset, (video, label)) in enumerate(zip(("", "test-visible"), cameras.items(), strict=True)):
        (sequence,) = (item.read() for item in choose_subset(listed, subset))
        assert (sequence.name, sequence.video.stem, sequence.boxes.tolist()) == ("a", video, walk(3, seed).tolist())
        assert [path.stem for path in annotation_files(sequence.video)] == [label]


@given(st.lists(st.none() | st.lists(st.integers(1, 999), min_size=4, max_size=4), min_size=1, max_size=6))
def test_anti_uavs_labels_and_results_give_their_boxes(tmp_path_factory, boxes):
    expected, folder = np.array([box or [np.nan] * 4 for box in boxes]), tmp_path_factory.getbasetemp()
    results = write(folder / "results.txt", "\ufeff" + json.dumps({"res": [box or [0] for box in boxes]}, indent=1))
    for path in (results, toy.anti_uav_label(folder / "IR_label.json", expected)):
        np.testing.assert_array_equal(read_boxes(path), expected)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"gt_rect": [[1, 2, 3', "Invalid JSON"),
        ('{"boxes": []}', "gt_rect: Field required"),
        ('{"gt_rect": [[1, 2, 3, "wide"]]}', "gt_rect: 0: Input should be a valid number"),
        ('{"gt_rect": [[1, 2, 3, 4], [1, 2, 3]]}', "frame 2: expected x,y,w,h, found 3"),
        ('{"gt_rect": [[1, 2, 3, 4]], "exist": [1, 1]}', "1 boxes for 2 flags"),
    ],
)
def test_bad_json_labels_are_named(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read_boxes(write(tmp_path / "IR_label.json", text))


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
