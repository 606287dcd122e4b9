import resource
import signal
import subprocess
import sys
from contextlib import contextmanager
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

from sotkit import Frame, InputError, TrackerGroup
from sotkit.core.footage import read_frames
from sotkit.data.sequences import find_sequences
from sotkit_harness.cli import main
from sotkit_harness.media.decoding import pictures
from sotkit_harness.tools.track import Painter
from sotkit_harness.tools.track_targets import Sighting
from videos import BOX, picture, punch_hole, write_video

TRACK = ("track", "--tracker", "ncc", "--box", BOX)


def true_rows(count):
    return "".join(f"{30 + number // 2},40,24,20\n" for number in range(1, count + 1))


def names(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.fixture
def frames(tmp_path):
    (folder := tmp_path / "clip" / "img").mkdir(parents=True)
    for number in range(1, 11):
        Image.fromarray(picture(number)).save(folder / f"{number:04}.png")
    return folder


@pytest.fixture
def out(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out"


@contextmanager
def files_limited_to(size):
    """A full disk, for files that grow beyond it."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_frames_named_by_time_and_stacks_give_the_rows_of_numbered_ones(cli, frames, tmp_path):
    expected = cli(*TRACK, frames)
    pages = [Image.fromarray(picture(number)) for number in range(1, 11)]
    pages[0].save(tmp_path / "stack.tif", save_all=True, append_images=pages[1:])
    assert cli(*TRACK, tmp_path / "stack.tif") == expected
    for index, file in enumerate(sorted(frames.iterdir())):
        file.rename(file.with_stem(str(round(1700000000 + index * 0.05, 2))))
    assert cli(*TRACK, frames) == expected


def test_a_hole_keeps_each_row_at_its_frame(cli_error, tmp_path, out):
    video = punch_hole(write_video(tmp_path / "in.mp4", "mpeg4"), 25, 27)
    for name in ("a.txt", "a.csv"):
        message = cli_error(*TRACK, video, "--out", out / name)
        assert "in.mp4 is damaged" in message
        assert message.endswith(f"the rows so far are in {out / name}")
    plain, table = np.loadtxt(out / "a.txt", delimiter=","), np.loadtxt(out / "a.csv", delimiter=",", skiprows=1)
    is_read = np.isfinite(plain[:, 0])
    assert len(plain) == 60
    assert not is_read[26:30].any()
    np.testing.assert_array_equal(table[:, :5], np.column_stack([np.arange(1, 61), plain])[is_read])
    np.testing.assert_allclose(table[:, 1], 30 + table[:, 0] // 2, atol=2)


def test_a_video_without_its_first_frame_is_not_tracked(cli_error, tmp_path, out):
    video = write_video(tmp_path / "in.mp4")
    with av.open(str(video)) as file:
        first = next(file.demux(video=0))
    with video.open("r+b") as file:
        file.seek(first.pos)
        file.write(bytes(first.size))
    assert "frame 1, in which the box lies" in cli_error(*TRACK, video, "--out", out / "a.csv")
    assert not names(out)


def test_eval_scores_no_damaged_video_even_if_the_counts_agree(tmp_path, out, capfd):
    video = punch_hole(write_video(tmp_path / "in.mkv", "mjpeg", muxing={"cluster_time_limit": "200"}))
    with av.open(str(video)) as file:
        video.with_suffix(".txt").write_text(true_rows(sum(1 for packet in file.demux() if packet.size)))
    assert main(["eval", str(video), "--tracker", "ncc", "--out", str(out), "--jobs", "1"]) != 0
    assert "in.mkv is damaged" in capfd.readouterr().err
    assert not list(out.rglob("in.txt"))


@pytest.mark.parametrize(("stack", "boxes"), [("clip.tif", "clip.txt"), ("clip/img/all.tif", "clip/groundtruth.txt")])
def test_eval_scores_a_stack_as_it_does_its_pages(cli, frames, tmp_path, out, stack, boxes):
    (frames.parent / "groundtruth.txt").write_text(true_rows(10))
    (stack := tmp_path / "stacks" / stack).parent.mkdir(parents=True)
    pages = [Image.fromarray(picture(number)) for number in range(1, 11)]
    pages[0].save(stack, save_all=True, append_images=pages[1:])
    (tmp_path / "stacks" / boxes).write_text(true_rows(10))
    for root in ("clip", "stacks"):
        cli("eval", tmp_path / root, "--tracker", "ncc", "--out", out / root, "--jobs", 1)
    assert (out / "stacks/ncc/clip.txt").read_text() == (out / "clip/ncc/clip.txt").read_text()
    stack.replace(frames / "0004.tif")
    (frames / "0004.png").unlink()
    with pytest.raises(InputError, match=r"0004\.tif has several pages"):
        list(pictures(find_sequences(frames.parent)[0]))


def test_a_bad_frame_keeps_the_work_so_far_and_every_earlier_file(cli, cli_error, frames, out):
    whole = cli(*TRACK, frames).splitlines(keepends=True)
    (frames / "0009.png").write_bytes((frames / "0009.png").read_bytes()[:900])
    for name in ("a.txt", "a.mp4", "a.partial.mp4"):
        (out / name).write_text("earlier")
    message = cli_error(*TRACK, frames, "--out", out / "a.txt", "--video", out / "a.mp4")
    assert all(name in message for name in ("0009.png", "a.partial.txt", "a.partial2.mp4"))
    assert names(out) == ["a.mp4", "a.partial.mp4", "a.partial.txt", "a.partial2.mp4", "a.txt"]
    assert {(out / name).read_text() for name in ("a.txt", "a.mp4", "a.partial.mp4")} == {"earlier"}
    assert (out / "a.partial.txt").read_text() == "".join(whole[:8])
    assert len(list(read_frames(out / "a.partial2.mp4"))) == 8


def test_ctrl_c_keeps_the_rows_so_far(frames, out, monkeypatch, capfd):
    def interrupt(self, frame):
        raise KeyboardInterrupt

    monkeypatch.setattr(TrackerGroup, "update", interrupt)
    assert main([*TRACK, str(frames), "--out", str(out / "a.txt")]) == 130
    assert capfd.readouterr().err == f"sotkit: interrupted; the rows so far are in {out / 'a.txt'}\n"
    assert (names(out), (out / "a.txt").read_text()) == (["a.txt"], "30.000,40.000,24.000,20.000\n")


def test_sigterm_keeps_the_rows_and_the_video_so_far(frames, out):
    script = """
import signal, sys, sotkit, sotkit_harness.cli as cli
sotkit.TrackerGroup.update = lambda *_: signal.raise_signal(signal.SIGTERM)
sys.exit(cli.main())"""
    command = [sys.executable, "-c", script, *TRACK, frames, "--out", out / "a.csv", "--video", out / "a.mp4"]
    assert subprocess.run(command, capture_output=True).returncode == 128 + signal.SIGTERM
    assert names(out) == ["a.csv", "a.mp4"]
    assert (len((out / "a.csv").read_text().split()), len(list(read_frames(out / "a.mp4")))) == (2, 1)


@pytest.mark.parametrize("suffix", [".mp4", ".avi", ".mkv"])
def test_a_full_disk_keeps_the_old_video_and_the_new_rows(cli_error, frames, out, suffix):
    (video := out / f"v{suffix}").write_text("earlier")
    with files_limited_to(2000):
        message = cli_error(*TRACK, frames, "--out", out / "a.txt", "--video", video)
    assert f"cannot write the video {video}" in message
    assert (names(out), video.read_text()) == (["a.txt", video.name], "earlier")
    assert (out / "a.txt").read_text().startswith("30.000,40.000,")


def test_a_full_disk_leaves_whole_rows(cli_error, tmp_path, out):
    video = write_video(tmp_path / "in.mp4")
    with files_limited_to(1000):
        assert "rows so far" in cli_error(*TRACK, video, "--out", out / "a.txt")
    assert np.loadtxt(out / "a.txt", delimiter=",").shape == (1000 // 28, 4)


@pytest.mark.parametrize("suffix", [".mp4", ".mov", ".mkv", ".avi"])
def test_an_odd_size_is_written_whole(cli, frames, out, suffix):
    for file in frames.iterdir():
        (pixels := np.zeros((95, 127, 3), np.uint8))[-1] = pixels[:, -1] = 255
        Image.fromarray(pixels).save(file)
    cli(*TRACK, frames, "--video", video := out / f"v{suffix}")
    written = [frame.pixels() for frame in read_frames(video)]
    assert np.shape(written) == (10, 96, 128, 3)
    assert written[0][94].min() > 200
    assert written[0][60:, 126].min() > 200
    assert written[0][90, :120].max() < 50


def test_the_video_has_the_sources_rate_and_plays_in_browsers(cli, tmp_path, out):
    cli(*TRACK, write_video(tmp_path / "in.mp4", count=5, rate=Fraction(119937, 1000)), "--video", out / "v.mp4")
    with av.open(str(out / "v.mp4")) as file:
        stream = file.streams.video[0]
        assert (stream.codec_context.name, stream.codec_context.pix_fmt, stream.frames) == ("h264", "yuv420p", 5)
        assert float(stream.average_rate) == pytest.approx(119.937)
    data = (out / "v.mp4").read_bytes()
    assert data.index(b"moov") < data.index(b"mdat")


def test_annotations_are_not_overwritten(cli_error, frames, tmp_path):
    video, table = write_video(tmp_path / "drive.mp4", count=10), frames.parent / "groundtruth_rect.txt"
    exact = "".join(f"{30 + number}.000,40.000,24.000,20.000\n" for number in range(10))
    for source, file in ((frames, table), (frames.parent, table), (video, video.with_suffix(".csv"))):
        for text in (true_rows(10), exact):
            file.write_text(text)
            assert "annotation" in cli_error(*TRACK, source, "--out", file)
            assert file.read_text() == text


@pytest.mark.parametrize("suffix", [".csv", ".txt"])
def test_own_output_is_replaced_until_it_is_edited(cli, cli_error, tmp_path, suffix):
    video = write_video(tmp_path / "drive.mp4", count=10)
    cli(*TRACK, video, "--out", file := video.with_suffix(suffix))
    cli(*TRACK[:-1], "50,40,24,20", video, "--out", file)
    file.write_text(edited := file.read_text().replace("50.000,40.000", "51.000,40.000"))
    assert "51.000,40.000" in edited
    assert "annotation" in cli_error(*TRACK, video, "--out", file)


def test_own_csv_is_known_without_a_record(cli, tmp_path):
    video = write_video(tmp_path / "drive.mp4", count=10)
    (file := tmp_path / "drive.csv").write_text("frame,x,y,w,h,score,lost\n1,1.000,2.000,3.000,4.000,1.0000,0\n")
    cli(*TRACK, video, "--out", file)
    assert len(file.read_text().split()) == 11


def test_links_to_inputs_and_between_outputs_are_refused(cli_error, frames, out):
    (definition := out / "mine.yaml").write_text("format: 1\nclass: sotkit.methods.ncc:NCC\n")
    for name, target in (("a.txt", frames / "0002.png"), ("b.txt", definition), ("c.txt", out / "c.mp4")):
        (out / name).symlink_to(target)
    assert "would be overwritten" in cli_error(*TRACK, frames, "--out", out / "a.txt")
    assert "would be overwritten" in cli_error(
        "track", frames, "--box", BOX, "--tracker", definition, "--out", out / "b.txt"
    )
    assert "the same file" in cli_error(*TRACK, frames, "--out", out / "c.txt", "--video", out / "c.mp4")


@pytest.mark.parametrize(("option", "value"), [("--tracker", "ncc"), ("--out", "a.txt"), ("--video", "a.mp4")])
def test_an_option_with_one_value_is_not_given_twice(cli_error, frames, option, value):
    assert option in cli_error("track", frames, "--box", BOX, option, value, option, f"b{value}")


def test_the_video_shows_deep_and_resized_frames_steadily_at_the_first_size():
    painter, seen = Painter(), Sighting(1, np.array([30.0, 40, 24, 20]), 1, False, None, "")
    counts = 7000 + picture(1).astype(np.uint16)
    first = painter.paint(Frame(counts), [seen])
    second = painter.paint(Frame(counts.repeat(2, 0).repeat(2, 1)), [seen._replace(box=2 * seen.box)])
    assert first[70:].std() > 30
    np.testing.assert_allclose(second, first.astype(int), atol=2)
