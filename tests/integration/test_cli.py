import csv
import subprocess
import sys

import cv2
import numpy as np
import pytest

import sotkit
from sotkit.core.boxes import overlap
from sotkit.core.frame_files import list_images
from sotkit.data.annotations import read_boxes
from sotkit_harness.adapters import peers
from sotkit_harness.media.video import video_writer


@pytest.fixture(scope="module")
def video(tmp_path_factory, clip):
    with video_writer(path := tmp_path_factory.mktemp("video") / "in.mp4", 12) as write:
        for frame in clip[0]:
            write(frame)
    return path


@pytest.fixture
def box(clip):
    return ",".join(f"{value:.3f}" for value in clip[1][0])


def test_list_shows_settings_and_training_data(cli):
    text = cli("list")
    assert set(sotkit.list_trackers()) <= set(text.splitlines())
    assert "crop_size=" in text
    assert "DAVIS" in text


def test_track_a_video_to_csv_and_video(cli, video, box, clip, tmp_path):
    cli("track", video, "--box", box, "--out", tmp_path / "out.csv", "--video", tmp_path / "out.mp4")
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    assert [(row["frame"], row["lost"]) for row in rows] == [(str(number), "0") for number in range(1, 41)]
    assert overlap(np.array([[float(row[key]) for key in "xywh"] for row in rows]), clip[1]).mean() > 0.7
    result = cv2.VideoCapture(str(tmp_path / "out.mp4"))
    assert (result.get(cv2.CAP_PROP_FRAME_COUNT), result.get(cv2.CAP_PROP_FPS)) == (40, 12)
    x, y, w, h = np.rint(clip[1][0]).astype(int)
    first = result.read()[1]
    assert first[y, x + w // 2].argmax() == 1  # the green box
    assert first[y + h // 2, x + w // 2].argmax() == 2  # the red car, in OpenCV's order


def test_track_a_folder_equals_the_api(cli, benchmark_root, tmp_path):
    expected = sotkit.create("fct").track(list_images(benchmark_root / "Car1/img"), (-5, 100, 60, 40))[0]
    command = ["track", benchmark_root / "Car1", "--box", "-5,100,60,40", "--tracker", "fct"]
    cli(*command, "--out", tmp_path / "out.txt")
    np.testing.assert_allclose(read_boxes(tmp_path / "out.txt"), expected, atol=1e-3)
    assert cli(*command) == (tmp_path / "out.txt").read_text()


def test_ctrl_c_ends_a_camera_and_keeps_its_boxes(cli, video, box, tmp_path, monkeypatch):
    recording = cv2.VideoCapture(str(video))

    class Camera:
        isOpened, get, release = recording.isOpened, recording.get, recording.release

        def read(self):
            if recording.get(cv2.CAP_PROP_POS_FRAMES) == 5:
                raise KeyboardInterrupt
            return recording.read()

    monkeypatch.setattr(cv2, "VideoCapture", lambda number: Camera())
    cli("track", 0, "--box", box, "--out", tmp_path / "out.txt")
    assert len(read_boxes(tmp_path / "out.txt")) == 5


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--box", "1,2,3"], "not four numbers"),
        (["--box", "1,2,nan,4"], "four finite numbers"),
        (["--box", "900,2,3,4"], "outside"),
        (["--tracker", "nope"], "unknown tracker"),
        (["--set", "nope=1"], "no setting 'nope'"),
        (["--out", "boxes.xlsx"], ".txt or .csv"),
        (["--video", "out.gif"], ".mp4"),
    ],
)
def test_track_names_bad_options(cli_error, video, box, words, cause):
    assert cause in cli_error("track", video, "--box", box, *words)


def test_track_names_bad_sources(cli_error, video, box, tmp_path):
    assert "holds no images" in cli_error("track", tmp_path, "--box", box)
    assert "does not exist" in cli_error("track", tmp_path / "none.mp4", "--box", box)
    (tmp_path / "junk.mp4").write_text("junk")
    command = [sys.executable, "-m", "sotkit_harness", "track", tmp_path / "junk.mp4", "--box", box]
    done = subprocess.run(
        command, capture_output=True, text=True
    )  # a new process, where FFmpeg has not yet been loaded
    message = f"cannot read {tmp_path / 'junk.mp4'} as a video: it is of another kind, damaged or unfinished"
    assert (done.returncode, done.stderr) == (1, f"sotkit: error: {message}\n")
    assert "is the source" in cli_error("track", video, "--box", box, "--video", video)


def test_bench_gives_peers_bgr_frames_and_reports_the_ratio(cli, benchmark_root, tmp_path, monkeypatch):
    seen = []

    class Nano:
        def init(self, image, box):
            self.box = box
            seen.append(image[box[1] + box[3] // 2, box[0] + box[2] // 2].argmax())

        def update(self, image):
            return True, self.box

    monkeypatch.setattr(peers, "build", lambda *_: Nano())
    for file in ("nanotrack_backbone_sim.onnx", "nanotrack_head_sim.onnx"):
        (tmp_path / file).touch()
    lines = cli("bench", benchmark_root, "--tracker", "fct", "--peers", tmp_path).splitlines()
    ours, theirs = ([cell.strip() for cell in line.split("|")] for line in lines[2:])
    assert (ours[2], theirs[2], theirs[5]) == ("fct", peers.REFERENCE, "1.00")
    assert float(ours[3]) > float(theirs[3])
    assert seen == [2, 2]


def test_bench_names_missing_or_damaged_peer_weights(cli_error, benchmark_root, tmp_path):
    assert "nanotrack_backbone" in cli_error("bench", benchmark_root, "--peers", tmp_path)
    (tmp_path / "vitTracker.onnx").write_text("junk")
    assert "cannot load TrackerVit" in cli_error("bench", benchmark_root, "--peers", tmp_path)
