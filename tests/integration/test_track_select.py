"""Getting a first box: the window, and the picture with a grid."""

import os
import subprocess
import sys
import time

import numpy as np
import pytest
from PIL import Image

from programs import needs
from sotkit.core.footage import read_frames
from sotkit_harness.media.video import colour_of
from videos import shown_number, write_video

ZOOM = 4  # at which the window shows so small a frame


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("select") / "in.mp4", count=12)


@pytest.fixture
def screen():
    """The environment of a program on a new virtual screen."""
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "800x600x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield os.environ | {"DISPLAY": f":{int(server.stdout.readline())}"}
        finally:
            server.terminate()


def draw(screen, words, drags, keys):
    """Runs the command, drags the mouse between points of the frame, and presses keys."""
    command, pipe = [sys.executable, "-m", "sotkit_harness", "track", "--tracker", "ncc", *words], subprocess.PIPE
    with subprocess.Popen(command, env=screen, stdout=pipe, stderr=pipe, text=True) as process:
        try:
            search, window = ["xdotool", "search", "--onlyvisible", "--name", "drag a box"], ""
            while not window:
                assert process.poll() is None, process.stderr.read()
                time.sleep(0.3)
                window = subprocess.run(search, env=screen, capture_output=True, text=True).stdout.strip()
            steps = []
            for x1, y1, x2, y2 in ZOOM * np.array(drags):
                steps += (
                    f"mousemove -w {window} {x1} {y1} mousedown 1 mousemove -w {window} {x2} {y2} mouseup 1".split()
                )
            subprocess.run(["xdotool", *steps, "sleep", "1", "key", *keys], env=screen, check=True)
            return process.communicate(timeout=120)
        finally:
            process.kill()


@needs("Xvfb", "xdotool")
def test_boxes_are_drawn_in_a_window(screen, video):
    drags = [(35, 40, 59, 60), (5, 5, 5, 5), (110, 80, 90, 50), (10, 20, 30, 40)]  # the second is only a click
    output, _ = draw(screen, [video, "--select", "--start", "10"], drags, ["BackSpace", "Return"])
    rows = np.loadtxt(output.split(), delimiter=",")
    np.testing.assert_array_equal(rows[0], [35, 40, 24, 20, 90, 50, 20, 30])
    np.testing.assert_allclose(rows[2, :4], [36, 40, 24, 20], atol=1)


@needs("Xvfb", "xdotool")
def test_the_window_opens_unasked_and_can_be_cancelled(screen, video, tmp_path):
    _, error = draw(screen, [video, "--out", tmp_path / "a.csv"], [(35, 40, 59, 60)], ["Escape"])
    assert (error, list(tmp_path.iterdir())) == ("sotkit: error: no box was drawn\n", [])


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
@pytest.mark.parametrize("words", [[], ["--select"]])
def test_without_a_display_the_error_leads_to_a_frame_with_a_grid(cli, cli_error, video, tmp_path, monkeypatch, words):
    monkeypatch.delenv("DISPLAY", raising=False)
    monkeypatch.chdir(tmp_path)
    command = "track", video, "--start", 10, "--out", "a.csv", *words
    assert "Frame 10, of 128x96" in cli(*command, *cli_error(*command).split("`")[1].split())
    assert [file.name for file in tmp_path.iterdir()] == ["frame.png"]
    grid, plain = np.asarray(Image.open("frame.png")), list(read_frames(video))[9].pixels()
    assert shown_number(plain) == 10
    is_changed = grid[20:, 45:] != plain[20:, 45:]
    assert (np.flatnonzero(is_changed[10].any(axis=1)) + 45).tolist() == [49, 50, 99, 100]
    assert (np.flatnonzero(is_changed[:, 30].any(axis=1)) + 20).tolist() == [49, 50]


def test_the_grid_shows_a_guess_and_spares_the_source(cli, cli_error, video, tmp_path):
    for name in ("1.png", "2.png"):
        cli("track", video, "--box", "60,60,24,20", "--grid", tmp_path / name)
    assert Image.open(tmp_path / "1.png").getpixel((60, 70)) == colour_of(1)
    assert "would be overwritten" in cli_error("track", tmp_path, "--grid", tmp_path / "1.png")
    assert "taken for a frame" in cli_error("track", tmp_path, "--grid", tmp_path / "frame.png")
    assert ".png or .jpg" in cli_error("track", video, "--grid", tmp_path / "a.csv")
