"""`--start`, `--end` and `--both-ways`."""

import subprocess
import sys
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image

from sotkit.core import footage as reading
from sotkit.core.footage import backwards, open_footage, read_frames
from sotkit.core.video_file import VideoFile
from videos import BOX, picture, punch_hole, shown_number, write_video

NCC = ("--tracker", "ncc")


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("span") / "in.mp4")


def rows(text):
    return np.genfromtxt(text.splitlines(), delimiter=",", names=True, ndmin=1)


@pytest.mark.parametrize(
    ("start", "end"), [("21", "31"), ("0.8s", "1.2s"), ("0.77s", "1.23s"), ("0:00.8", "31"), ("21", "0:00:01.2")]
)
def test_a_span_has_the_sources_numbers_and_times(cli, video, start, end):
    found = rows(cli("track", video, *NCC, "--box", "40,40,24,20", "--start", start, "--end", end, "--format", "csv"))
    np.testing.assert_array_equal(found["frame"], np.arange(21, 32))
    np.testing.assert_allclose(found["time"], np.arange(20, 31) / 25)
    np.testing.assert_allclose(found["x"], 30 + found["frame"] // 2, atol=1)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--start", "61"], "number 60, at 2.360 s"),
        (["--start", "1:00"], "behind the source's last frame"),
        (["--start", "9", "--end", "8"], "no frame lies"),
        (["--start", "0"], "not a positive"),
        (["--end", "1.5"], "such as 4.5s"),
        (["--end", "1:75"], "such as 4.5s"),
        (["--live"], "is for streams"),
    ],
)
def test_a_span_that_cannot_be_is_refused(cli_error, video, words, cause):
    assert cause in cli_error("track", video, *NCC, "--box", BOX, *words)


@pytest.mark.parametrize(
    ("words", "more"),
    [
        ([], ""),
        (["--box", BOX], ",target"),
        (["--format", "csv"], ",time"),
        (["--start", "0s"], ",time"),
        (["--end", 2, "--box", BOX], ",time,target"),
    ],
)
def test_a_plain_csv_has_the_columns_that_it_had_in_0_3_0(cli, video, tmp_path, words, more):
    cli("track", video, *NCC, "--box", BOX, "--out", tmp_path / "a.csv", *words)
    assert (tmp_path / "a.csv").read_text().split()[0] == f"frame,x,y,w,h,score,lost{more}"


def test_frames_without_times_take_only_numbers(cli, cli_error, tmp_path):
    for number in range(1, 5):
        Image.fromarray(picture(number)).save(tmp_path / f"{number}.png")
    assert len(cli("track", tmp_path, *NCC, "--box", BOX, "--start", 2, "--end", 3).split()) == 2
    assert "no timestamps" in cli_error("track", tmp_path, *NCC, "--box", BOX, "--start", "1s")


def test_damage_counts_only_up_to_the_end(cli, cli_error, tmp_path):
    command = "track", punch_hole(write_video(tmp_path / "in.mp4", "mpeg4"), 25, 27), *NCC, "--box", BOX
    assert len(cli(*command, "--end", 15).split()) == 15
    assert "is damaged" in cli_error(*command, "--end", 40)
    assert "frame 28, in which the box lies" in cli_error(*command, "--start", 28)


def test_both_ways_covers_the_frames_before_the_box_in_their_order(cli, video, tmp_path):
    words = "--start", 41, "--end", 50, "--both-ways", "--format", "csv", "--video", tmp_path / "out.mp4"
    found = rows(cli("track", video, *NCC, "--box", "50,40,24,20", *words))
    np.testing.assert_array_equal(found["frame"], np.arange(1, 51))
    np.testing.assert_allclose(found["time"], np.arange(50) / 25)
    np.testing.assert_allclose(found["x"], 30 + found["frame"] // 2, atol=1)
    assert [shown_number(frame.pixels()) for frame in read_frames(tmp_path / "out.mp4")] == list(range(1, 51))


def read_back(path, monkeypatch):
    monkeypatch.setattr(reading, "_BUFFER_FRAMES", 7)
    with open_footage(path) as footage:
        forwards = [next(footage.shots)]
        while forwards[-1].number < 60:
            forwards.append(next(footage.shots))
        for shot, again in zip(forwards[::-1], backwards(footage, forwards[-1]), strict=True):
            assert (shot.number, shot.time) == (again.number, again.time)
            np.testing.assert_array_equal(shot.frame.pixels(), again.frame.pixels())


@pytest.mark.parametrize(
    ("name", "options", "is_sought"),
    [
        ("in.mp4", {"ticks": np.cumsum(np.arange(60) % 3 + 1)}, True),
        ("in.mp4", {"x264-params": "open-gop=1:b-adapt=0"}, True),
        ("in.mkv", {}, True),
        ("in.ts", {"codec": "mpeg4"}, True),
        ("in.ts", {}, True),
        ("in.avi", {"codec": "mjpeg"}, True),
        ("in.avi", {}, False),
        ("in.h264", {}, False),
    ],
)
def test_a_video_read_backwards_has_the_same_frames(tmp_path, monkeypatch, name, options, is_sought):
    passes, pictures = [], VideoFile.pictures
    monkeypatch.setattr(VideoFile, "pictures", lambda video: passes.append(1) or pictures(video))
    read_back(write_video(tmp_path / name, **options), monkeypatch)
    assert (len(passes) == 1) == is_sought


def test_damaged_and_joined_videos_and_stacks_are_read_backwards_too(tmp_path, monkeypatch):
    read_back(punch_hole(write_video(tmp_path / "hole.mp4", "mpeg4"), 25, 27), monkeypatch)
    (joined := tmp_path / "joined.ts").write_bytes(2 * write_video(tmp_path / "part.ts", count=30).read_bytes())
    read_back(joined, monkeypatch)
    pages = [Image.fromarray(picture(number)) for number in range(1, 61)]
    (folder := tmp_path / "frames").mkdir()
    for index, stack in enumerate([*([page] for page in pages[:20]), pages[20:45], pages[45:]]):
        stack[0].save(folder / f"{index}.tif", save_all=True, append_images=stack[1:])
    read_back(folder, monkeypatch)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads the peak from /proc")
def test_memory_is_flat_from_1000_to_10000_frames(tmp_path):
    """Keeping the longer clip's frames would take 330 MB more, and its masks 110 MB."""
    with av.open(str(write_video(tmp_path / "part.mp4", count=10, bf="0"))) as part:
        packets = [packet for packet in part.demux() if packet.size]
        with av.open(str(tmp_path / "long.mp4"), "w") as file:
            stream = file.add_stream_from_template(part.streams.video[0])
            for number in range(10_000):
                packet = av.Packet(bytes(model := packets[number % 10]))
                packet.stream, packet.time_base, packet.is_keyframe = stream, model.time_base, model.is_keyframe
                packet.pts = packet.dts = number * model.duration
                file.mux(packet)
    script = """
import sys, sotkit_harness.cli as cli
assert cli.main() == 0
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])"""
    peaks = []
    for count in (1000, 10_000):
        words = ["track", tmp_path / "long.mp4", "--tracker", "toy_trackers:Patch", "--box", BOX, "--both-ways"]
        words += ["--start", count // 2, "--end", count, "--out", tmp_path / "a.xml", "--video", tmp_path / "a.mp4"]
        command = [sys.executable, "-c", script, *map(str, words)]
        peaks.append(int(subprocess.check_output(command, cwd=Path(__file__).parents[1])))
        assert (tmp_path / "a.xml").read_text().count("<polygon") == count
    assert peaks[1] - peaks[0] < 15_000  # kB
