"""Which files and folders count as sequences, and what is said of the others."""

import json
import shutil

import numpy as np
import pytest

import toy_benchmarks as toy
from sotkit.data.sequences import annotation_files, find_sequences
from sotkit_harness.evaluation.compared import find_results, read_results
from sotkit_harness.evaluation.datasets import Benchmark, list_benchmark
from sotkit_harness.evaluation.rules import RULES
from sotkit_harness.media.video import video_writer
from toy_benchmarks import frames, rows, walk, write

TRUTH, OTHER = rows(walk(3)), rows(walk(3) + 1)


def read(root):
    return Benchmark.read(list_benchmark(root, videos=True))


def names(root):
    return [sequence.name for sequence in read(root).sequences]


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    with video_writer(path := tmp_path_factory.mktemp("video") / "a.mp4", 25) as append:
        for _ in range(3):
            append(np.zeros((64, 96, 3), np.uint8))
    return path.read_bytes()


@pytest.mark.parametrize("duplicate", [lambda source, name: name.symlink_to(source), shutil.copytree])
def test_pysots_folders_per_target_add_no_sequences(tmp_path, caplog, duplicate):
    for name in ("Jogging", "Human4"):
        frames(tmp_path / name / "img", 3)
        write(tmp_path / name / "groundtruth_rect.1.txt", TRUTH if name == "Jogging" else "")
        write(tmp_path / name / "groundtruth_rect.2.txt", OTHER)
    for name in ("Jogging-1", "Jogging-2", "Human4-2"):
        duplicate(tmp_path / name[:-2], tmp_path / name)
    assert names(tmp_path) == ["Human4", "Jogging.1", "Jogging.2"]
    assert not caplog.text
    assert rows(read(tmp_path / "Jogging-2").sequences[0].boxes) == OTHER


def test_a_backup_is_passed_over_where_the_layout_names_the_annotation(tmp_path):
    toy.otb(tmp_path, walk(3))
    write(tmp_path / "groundtruth_rect - Copy.txt", OTHER)
    write(tmp_path / "groundtruth.txt", TRUTH)
    assert [rows(item.boxes) for item in find_sequences(tmp_path)] == [TRUTH]


@pytest.mark.parametrize(
    ("images", "first", "second"),
    [
        ("color", "groundtruth.txt", "groundtruth_old.txt"),
        ("color", "groundtruth_1.txt", "groundtruth_1 - Copy.txt"),
        ("img", "groundtruth_rect.txt", "groundtruth_rect.1.txt"),
        ("img", "groundtruth_rect.txt", "groundtruth.txt"),
        ("img", "a_gt.txt", "b_gt.txt"),
        (".", "groundtruth.txt", "groundtruth.csv"),
        (None, "drive.csv", "drive.txt"),
    ],
)
def test_rival_annotations_are_named(tmp_path, video, images, first, second):
    frames(tmp_path / images, 3) if images else write(tmp_path / "drive.mp4", video)
    write(tmp_path / first, TRUTH)
    write(tmp_path / second, OTHER)
    (cause,) = read(tmp_path).failed.values()
    assert first in cause
    assert second in cause


def test_videos_in_any_spelling_and_at_any_level_are_found(tmp_path, video):
    for clip, boxes in (("B.MP4", "B.TXT"), ("c.mp4", "C.CSV"), ("more/D.MTS", "more/D.txt")):
        write(tmp_path / clip, video)
        write(tmp_path / boxes, TRUTH + ",,,\n")
    assert [(item.name, item.length) for item in read(tmp_path).sequences] == [("B", 3), ("c", 3), ("D", 3)]
    write(tmp_path / "B.TXT", "60,30,80,50\n" * 3)
    assert "corners" in read(tmp_path).failed["B"]


def test_footage_that_is_left_out_is_said(tmp_path, caplog, video):
    for number in (1, 2):
        toy.got10k(tmp_path, "val", number, walk(3))
    write(tmp_path / "val/list.txt", "GOT-10k_Val_000001")
    toy.otb(tmp_path / "a/b/deep", walk(3))
    frames(tmp_path / "bare/img", 3)
    (tmp_path / "gone").symlink_to(tmp_path / "nowhere")
    for name, content in (("x.mp4", video), ("y.mp4", video), ("y.txt", TRUTH)):
        write(tmp_path / name, content)
    assert names(tmp_path) == ["GOT-10k_Val_000001"]
    assert [line.partition("left out, as ")[2] for line in caplog.messages] == [
        "more than 2 folders deep: a/b/deep",
        "images without an annotation such as groundtruth.txt: bare/img",
        "a link that leads nowhere: gone",
        "not named in list.txt: val/GOT-10k_Val_000002",
        "video without a box file of the same name: x.mp4",
        "video where frame folders are read: y.mp4",
    ]


@pytest.mark.parametrize(
    ("properties", "folder", "pattern"),
    [
        ("channels.ir=ir/%08d.png", "ir", "{:08d}.png"),
        ("channels.depth=depth\nchannels.color = img", "img", "{:08d}.jpg"),
        ("channels.ir=both\\%05di.jpg\nchannels.color=both\\%05dv.jpg", "both", "{:05d}v.jpg"),
        ("fps=30", "img", "{:04d}.jpg"),
    ],
)
def test_vot_frames_are_where_the_sequence_file_says(tmp_path, properties, folder, pattern):
    frames(tmp_path / folder, 3, pattern)
    frames(tmp_path / "both", 3, "{:05d}i.jpg")
    frames(tmp_path / "depth", 3, "{:08d}.jpg")
    write(tmp_path / "sequence", properties)
    write(tmp_path / "groundtruth.txt", TRUTH)
    assert find_sequences(tmp_path)[0].frames == [tmp_path / folder / pattern.format(n) for n in (1, 2, 3)]


def test_a_vot_object_is_tracked_from_where_it_appears(tmp_path):
    toy.vot(tmp_path / "ants", ["0", "m0,0,0,0,0", "m5,5,4,4,0,16", "m6,5,4,4,0,16"])
    write(tmp_path / "ants/occlusion.tag", "0\n0\n0\n1\n")
    (sequence,) = read(tmp_path).sequences
    assert ([int(path.stem) for path in sequence.frames], sequence.boxes[0].tolist()) == ([3, 4], [5, 5, 4, 4])
    assert sequence.attributes["occlusion"].tolist() == [False, True]
    write(tmp_path / "results/ants.txt", "0,0,0,0\n" * 2 + rows(sequence.boxes))
    (run,) = read_results(tmp_path / "results", [sequence])["ants"]
    assert RULES["vot"](sequence).measure(run.rows)[1, 0] == 1


def test_the_annotation_files_of_a_source(tmp_path):
    toy.otb(tmp_path / "dog", walk(3))
    toy.uav(tmp_path / "uav", "bird1_1", walk(3), "bird1")
    toy.trackingnet(tmp_path, "TRAIN_0", "a", walk(3))
    for name in ("drive.mp4", "Drive.CSV", "other.txt", "dog/mine.txt"):
        write(tmp_path / name, "")
    for source, file in {
        "dog": "dog/groundtruth_rect.txt",
        "dog/img": "dog/groundtruth_rect.txt",
        "uav/data_seq/UAV123/bird1": "uav/anno/UAV123/bird1_1.txt",
        "TRAIN_0/frames/a": "TRAIN_0/anno/a.txt",
        "drive.mp4": "Drive.CSV",
    }.items():
        assert annotation_files(tmp_path / source) == [tmp_path / file]


def test_results_with_all_of_tiger1_or_too_much_of_monkey_17(tmp_path):
    toy.otb(tmp_path / "data/Tiger1", walk(9))
    toy.lasot(tmp_path / "data", "monkey-17", walk(6))
    frames(tmp_path / "data/monkey/monkey-17/img", 9, "{:08d}.jpg")
    for name in ("Tiger1", "monkey-17"):
        write(tmp_path / f"results/{name}.txt", rows(walk(9, 1)) + (",,,\n" if name == "Tiger1" else ""))
        write(tmp_path / f"results/{name}_time.txt", rows(range(9)))
    runs = read_results(tmp_path / "results", read(tmp_path / "data").sequences)
    for name, count in (("Tiger1", 9), ("monkey-17", 6)):
        np.testing.assert_array_equal(runs[name][0].rows, walk(9, 1)[:count])
        assert runs[name][0].seconds.tolist() == list(range(count))


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"a.txt": TRUTH, "a.csv": OTHER}, "a.csv and a.txt"),
        ({"a.txt": "10,20,40,36\n" * 3}, "holds corners"),
        ({"a.txt": "0.1,0.3,0.3,0.25\n" * 3}, "scaled to 0..1"),
    ],
)
def test_results_that_would_be_misread_are_refused(tmp_path, files, cause):
    toy.otb(tmp_path / "data/a", [[10, 20, 30, 16]] * 3)
    for name, text in files.items():
        write(tmp_path / "results" / name, text)
    with pytest.raises(ValueError, match=cause):
        read_results(tmp_path / "results", read(tmp_path / "data").sequences)


def test_our_own_csv_serves_as_annotation_and_as_result(cli, tmp_path, video):
    clip = write(tmp_path / "data/drive.mp4", video)
    cli("track", clip, "--tracker", "ncc", "--box", "10,20,30,16", "--out", tmp_path / "data/drive.csv")
    with pytest.raises(ValueError, match="holds no results"):  # the annotation is not its own result
        find_results(tmp_path / "data", read(tmp_path / "data").sequences)
    write(tmp_path / "mine/drive.csv", (tmp_path / "data/drive.csv").read_bytes())
    cli("eval", tmp_path / "data", "--compare", tmp_path / "mine", "--out", tmp_path / "out")
    assert json.loads((tmp_path / "out/scores.json").read_text())["trackers"]["mine"]["ao"] == pytest.approx(1)
