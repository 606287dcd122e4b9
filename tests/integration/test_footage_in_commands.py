"""Frames that change their size, deep frames, stacks and videos, in every command that reads a data set."""

import json
import shutil

import cv2
import numpy as np
import pytest
from got10k.experiments import ExperimentGOT10k
from PIL import Image

import sotkit
import toy_benchmarks as toy
from sotkit.core.footage import read_frames
from sotkit.data.sequences import find_sequences
from sotkit_harness.evaluation.datasets import read_benchmark
from sotkit_harness.evaluation.selection import Selection
from sotkit_harness.labelling import pieces
from sotkit_harness.studies import cutaway
from sotkit_harness.studies.robustness.footage import choose_footage
from sotkit_harness.studies.switch_ablation import _as_trackers_see
from videos import picture, punch_hole, write_video

MILD = ("--corruption", "jpeg_compression", "--severity", 1, "--jobs", 1)


def drifting(count):
    """The boxes of a patch of the texture in `videos.picture`."""
    return np.array([[20.0 + number // 2, 40, 30, 24] for number in range(1, count + 1)])


def write_frames(folder, count, shrinks_at=None):
    """Returns the boxes."""
    truth = drifting(count)
    folder.mkdir(parents=True)
    for index in range(count):
        image = Image.fromarray(picture(index + 1)).crop((0, 0, 126, 96))
        if shrinks_at and index >= shrinks_at:
            image, truth[index] = image.resize((84, 64)), truth[index] * 2 / 3
        image.save(folder / f"{index + 1:08d}.jpg", quality=95)
    return truth


@pytest.fixture
def got10k_root(tmp_path):
    """In both splits, the second sequence is the first, but for shrinking to two thirds midway."""
    for split in ("val", "test"):
        for number, shrinks_at in ((1, None), (2, 10)):
            toy.got10k(tmp_path / "data", split, number, drifting(20))
            folder = tmp_path / "data" / split / f"GOT-10k_{split.title()}_{number:06d}"
            truth = write_frames(frames := tmp_path / f"{split}{number}", 20, shrinks_at)
            shutil.copytree(frames, folder, dirs_exist_ok=True)
            if split == "val":
                toy.write(folder / "groundtruth.txt", toy.rows(truth))
                toy.write(folder / "meta_info.ini", "[METAINFO]\nresolution: (126, 96)\n")
    return tmp_path / "data"


def test_stock_got10k_and_eval_score_a_sequence_that_shrinks(cli, got10k_root, tmp_path):
    experiment = ExperimentGOT10k(str(got10k_root), "val", str(tmp_path / "results"), str(tmp_path / "reports"))
    experiment.run(tracker := sotkit.create("ncc"))
    report = experiment.report([tracker.name])[tracker.name]
    unchanged, shrinking = (report["seq_wise"][f"GOT-10k_Val_00000{number}"]["ao"] for number in (1, 2))
    assert unchanged > 0.8
    assert shrinking == pytest.approx(unchanged, abs=0.03)

    cli("eval", got10k_root, "--tracker", "ncc", "--compare", tmp_path / "results", "--out", tmp_path / "out")
    scores = toy.scores(tmp_path / "out")
    assert not scores["failed"]
    assert [entry["ao"] for entry in scores["trackers"].values()] == pytest.approx([report["overall"]["ao"]] * 2, 1e-3)


def test_a_test_sequence_that_shrinks_is_submitted_and_valid(cli, got10k_root, tmp_path):
    cli("submit", got10k_root, "--tracker", "ncc", "--partial", "--out", archive := tmp_path / "entry.zip")
    assert "valid for GOT-10k, with 2 of" in cli("validate", archive, "--root", got10k_root, "--partial")
    last = np.loadtxt(tmp_path / "entry-results/ncc/GOT-10k_Test_000002.txt", delimiter=",")[-1]
    assert last == pytest.approx(drifting(20)[-1] * 2 / 3, abs=1.5)


def test_the_oracle_of_ablate_sees_the_truth_at_the_first_frames_size(got10k_root):
    _, shrinking = read_benchmark(got10k_root)
    assert _as_trackers_see(shrinking) == pytest.approx(drifting(20), abs=1e-3)


def test_cutaway_moves_the_target_by_a_third_of_the_frame_as_it_is_then(tmp_path):
    toy.write(tmp_path / "groundtruth_rect.txt", toy.rows(write_frames(tmp_path / "img", 64, shrinks_at=10)))
    (sequence,) = find_sequences(tmp_path)
    *_, (pixels, box) = cutaway._cut_frames(sequence, sequence, cutaway.painted_out)
    assert abs(box[0] - sequence.boxes[-1][0]) == pixels.shape[1] // 3 == 28


def write_stacks(folder, *lengths):
    folder.mkdir(parents=True, exist_ok=True)
    pages = (Image.fromarray(picture(number)) for number in range(1, sum(lengths) + 1))
    for number, length in enumerate(lengths):
        first, *rest = (next(pages) for _ in range(length))
        first.save(folder / f"part{number}.tif", save_all=True, append_images=rest)
    toy.write(folder / "groundtruth.txt", toy.rows(drifting(sum(lengths))) + ",,,\n")


@pytest.mark.parametrize("lengths", [(9,), (1, 5, 3)])
def test_a_folder_of_stacks_is_one_sequence(cli, cli_error, tmp_path, monkeypatch, lengths):
    monkeypatch.setattr("sotkit_harness.evaluation.command.html_report", lambda *_: "")
    write_stacks(stacks := tmp_path / "data" / "cells", *lengths)
    command = ("eval", stacks.parent, "--tracker", "ncc", "--starts", 2, "--out", tmp_path / "out")
    cli(*command)
    assert toy.only_entry(tmp_path / "out")["auc"] > 0.8
    assert "reusing 2" in cli(*command)
    copying = ("corrupt", stacks.parent, *MILD, "--out", tmp_path / "copy")
    assert "written: 9" in cli(*copying)
    np.testing.assert_array_equal(find_sequences(tmp_path / "copy")[0].boxes, drifting(9))

    (stacks / "part0.tif").touch()
    assert "reusing 0" in cli(*command)
    assert "changed files" in cli_error(*copying)


def test_bench_and_cutaway_take_videos(cli, tmp_path):
    for name in "ab":
        toy.write(write_video(tmp_path / f"{name}.mp4", count=64).with_suffix(".txt"), toy.rows(drifting(64)))
    assert float(cli("bench", tmp_path, "--tracker", "ncc").splitlines()[2].split("|")[3]) > 0.7
    assert "target painted out | 2 " in cli("cutaway", tmp_path, "--tracker", "ncc")


def test_bench_says_that_single_frames_give_no_speed(cli_error, tmp_path):
    toy.otb(tmp_path / "still", toy.walk(1))
    assert "no update to time" in cli_error("bench", tmp_path, "--tracker", "ncc")


@pytest.mark.parametrize(("boxes", "damage", "cause"), [(10, str, "10 boxes for 40"), (40, punch_hole, "damaged")])
def test_a_bad_video_is_refused_by_corrupt_each_time(cli_error, tmp_path, boxes, damage, cause):
    toy.write(tmp_path / "data" / "a.txt", toy.rows(drifting(boxes)))
    damage(write_video(tmp_path / "data" / "a.mp4", count=40))
    for _ in range(2):
        assert cause in cli_error("corrupt", tmp_path / "data", *MILD, "--out", tmp_path / "copy")
    assert not list((tmp_path / "copy").rglob("*.txt"))


@pytest.fixture
def thermal(tmp_path):
    """Counts in a narrow band. Far from the target, something hot is there in every other frame."""
    (folder := tmp_path / "data" / "warm" / "img").mkdir(parents=True)
    for number in range(1, 9):
        counts = 7800 + picture(number)[..., 0].astype(np.uint16)
        counts[-8:, -12:] += np.uint16(20_000 * (number % 2))
        cv2.imwrite(str(folder / f"{number}.png"), counts)
    toy.write(folder.with_name("groundtruth_rect.txt"), toy.rows(drifting(8)))
    return tmp_path / "data"


def assert_steady(frames):
    targets = [frame[40:64, 20:50].astype(float) for frame in frames]
    assert min(target.std() for target in targets) > 15
    assert np.abs(np.diff([target.mean() for target in targets])).max() < 10


def test_corruptions_start_from_a_steady_picture_of_deep_frames(cli, thermal, tmp_path):
    (footage,) = choose_footage(thermal, Selection(), None, quick=False)
    assert_steady(footage.pictures())
    cli("corrupt", thermal, *MILD, "--out", tmp_path / "copy")
    assert_steady(sotkit.Frame(file).pixels() for file in find_sequences(tmp_path / "copy")[0].frames)

    cli("robustness", thermal, "--tracker", "ncc", *MILD, "--out", tmp_path / "out")
    assert json.loads((tmp_path / "out/robustness.json").read_text())["trackers"]["ncc"]["clean"]["auc"] > 0.8
    earlier = footage.origin
    toy.write(thermal / "warm/groundtruth_rect.txt", toy.rows([drifting(1)[0]] * 8))
    assert choose_footage(thermal, Selection(), None, quick=False)[0].origin != earlier


@pytest.mark.parametrize(("kind", "channels"), [(np.float32, slice(3)), (np.float64, 1)])
def test_float_tiffs_are_read_as_track_reads_them(cli, tmp_path, kind, channels):
    (folder := tmp_path / "data" / "floats").mkdir(parents=True)
    for number in range(1, 5):
        cv2.imwrite(str(folder / f"{number}.tif"), picture(number)[..., channels].astype(kind) / 255)
    toy.write(folder / "groundtruth.txt", toy.rows(drifting(4)))
    np.testing.assert_array_equal(sotkit.Frame(folder / "1.tif").pixels(), next(read_frames(folder)).pixels())
    assert float(cli("bench", folder, "--tracker", "ncc").splitlines()[2].split("|")[3]) > 0.8
    assert "written: 4" in cli("corrupt", folder, *MILD, "--out", tmp_path / "copy")


def test_label_sees_no_cut_where_deep_frames_cross_a_power_of_two(tmp_path):
    for number in range(1, 9):
        counts = (picture(1)[..., 0].clip(20, 220) - 20).astype(np.uint16) * (6 if number % 2 else 5)
        cv2.imwrite(str(tmp_path / f"{number}.png"), counts)
    (piece,) = pieces.cut(tmp_path, every=1, length=8)
    assert len(piece.pictures) == 8


def test_a_workspace_keeps_the_frames_that_its_results_belong_to(cli, cli_error, tmp_path):
    toy.otb(tmp_path / "clean" / "car", toy.walk(3))
    cli("corrupt", tmp_path / "clean", "--corruption", "shot_noise", *MILD[2:], "--out", tmp_path / "noisy")
    command = ("vot", "init", tmp_path / "workspace", "--sequences")
    cli(*command, tmp_path / "clean")
    assert "holds other frames" in cli_error(*command, tmp_path / "noisy")
    cli(*command, shutil.copytree(tmp_path / "clean", tmp_path / "copy"))
    cli(*command, (tmp_path / "copy").rename(tmp_path / "moved"))
    assert (tmp_path / "workspace/sequences/car/color/00000001.jpg").read_bytes() == toy.JPEG
