"""The annotated video, and the times of the rows."""

import json
import os
import signal
import subprocess
from fractions import Fraction
from functools import partial
from http.server import SimpleHTTPRequestHandler
from queue import Queue

import av
import cv2
import numpy as np
import pytest

from programs import needs, serving
from sotkit import Frame
from sotkit.core.footage import read_frames
from sotkit_harness.media.video import Mark, colour_of, draw_targets
from videos import BOX, square_at, write_phone_clip, write_video

TIMES = np.cumsum([0, *np.random.default_rng(0).integers(11, 45, 39)])  # in 1/600 s
BEEP = 1.2
PAGE = """<video muted autoplay src="out.mp4"></video><script>
const video = document.querySelector("video");
const tell = facts => fetch("/", {method: "POST", body: JSON.stringify(facts)});
video.onerror = () => tell({error: video.error.message});
video.onended = () => {
  const canvas = new OffscreenCanvas(96, 160).getContext("2d");
  canvas.drawImage(video, 0, 0, 96, 160);
  tell({
    shape: video.videoWidth / video.videoHeight, duration: video.duration, sound: video.webkitAudioDecodedByteCount,
    frames: video.getVideoPlaybackQuality().totalVideoFrames, pixels: [...canvas.getImageData(0, 0, 96, 160).data],
  });
};
</script>"""


@pytest.fixture
def track_phone(cli, tmp_path):
    def track(first=1, *words, video="out.mp4"):
        source, box = write_phone_clip(tmp_path / "phone.mov", TIMES, BEEP), ",".join(map(str, square_at(first)))
        outputs = "--format", "csv", "--out", tmp_path / "out.csv", "--video", tmp_path / video
        cli("track", source, "--tracker", "toy_trackers:Boxes", "--box", box, *outputs, *words)
        return np.genfromtxt(tmp_path / "out.csv", delimiter=",", names=True)

    return track


def frame_times(path):
    with av.open(str(path)) as file:
        return np.array([frame.time for frame in file.decode(video=0)])


def assert_box_is_on_the_square(pixels, number):
    x, y, w, h = square_at(number)
    assert pixels[y + h // 2, x + w // 2].min() > 200
    for edge in (pixels[y + h - 1, x + w // 2], pixels[y + h // 2, x], pixels[y + h // 2, x + w - 1]):
        assert np.abs(edge.astype(int) - colour_of(1)).max() < 70


@pytest.mark.parametrize(
    ("first", "last", "words"), [(1, 40, []), (12, 35, ["--start", f"{TIMES[11] / 600:.6f}s", "--end", 35])]
)
def test_a_phone_clip_keeps_its_times_sound_and_shape(track_phone, tmp_path, first, last, words):
    rows, numbers = track_phone(first, *words), np.arange(first, last + 1)
    times = frame_times(tmp_path / "phone.mov")[numbers - 1]
    np.testing.assert_array_equal(rows["frame"], numbers)
    np.testing.assert_allclose(rows["time"], times, atol=1e-6)
    np.testing.assert_allclose([list(row)[1:5] for row in rows], list(map(square_at, numbers)), atol=1)
    np.testing.assert_allclose(frame_times(tmp_path / "out.mp4"), times - times[0], atol=1e-6)
    with av.open(str(tmp_path / "out.mp4")) as file:
        assert file.streams.video[0].sample_aspect_ratio == Fraction(4, 3)
        for number, frame in zip(numbers, file.decode(video=0), strict=True):
            assert_box_is_on_the_square(frame.to_ndarray(format="rgb24"), number)
    with av.open(str(tmp_path / "out.mp4")) as file:
        sound = np.hstack([frame.to_ndarray()[0] for frame in file.decode(audio=0)])
    assert np.argmax(np.abs(sound) > 0.3) / 48000 == pytest.approx(BEEP - times[0], abs=0.005)
    assert len(sound) / 48000 == pytest.approx(times[-1] - times[0], abs=0.1)


@pytest.mark.parametrize(("suffix", "slack"), [(".mov", 1e-6), (".mkv", 1e-3), (".avi", 0.3)])
def test_other_containers_have_every_frame_and_the_sound(track_phone, tmp_path, suffix, slack):
    """AVI has a constant rate."""
    track_phone(video=f"out{suffix}")
    np.testing.assert_allclose(frame_times(tmp_path / f"out{suffix}"), TIMES / 600, atol=slack)
    with av.open(str(tmp_path / f"out{suffix}")) as file:
        assert max(np.abs(frame.to_ndarray()).max() for frame in file.decode(audio=0)) > 0.5


@pytest.mark.parametrize("name", ["joined.ts", "reordered.avi", "raw.h264"])
def test_a_source_without_orderly_timestamps_gives_an_even_video(cli, tmp_path, name):
    source = write_video(tmp_path / name, count=20)
    if name == "joined.ts":
        source.write_bytes(2 * write_video(source, count=10).read_bytes())
    cli("track", source, "--tracker", "ncc", "--box", BOX, "--video", tmp_path / "out.mp4")
    np.testing.assert_allclose(frame_times(tmp_path / "out.mp4"), np.arange(20) / 25, atol=1e-4)


@needs("chromium")
def test_a_browser_plays_the_video(track_phone, tmp_path):
    track_phone()
    (tmp_path / "index.html").write_text(PAGE)
    told = Queue()

    class Site(SimpleHTTPRequestHandler):
        def do_POST(self):
            told.put(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))

    options = ["--headless", "--disable-gpu", "--no-first-run", f"--user-data-dir={tmp_path / 'profile'}"]
    options += ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
    options += ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    options += ["--no-sandbox"] if os.geteuid() == 0 else []
    with (
        serving(partial(Site, directory=tmp_path)) as host,
        subprocess.Popen(["chromium", *options, f"http://{host}/"], start_new_session=True) as browser,
    ):
        try:
            facts = told.get(timeout=180)
        finally:
            os.killpg(browser.pid, signal.SIGKILL)
    assert "error" not in facts
    assert facts["shape"] == pytest.approx(96 * 4 / 3 / 160, abs=0.01)
    assert facts["duration"] == pytest.approx(TIMES[-1] / 600, abs=0.1)
    assert (facts["frames"], facts["sound"] > 0) == (40, True)
    assert_box_is_on_the_square(np.reshape(facts["pixels"], (160, 96, 4))[..., :3], 40)


def test_only_ids_are_written_unless_details_are_asked_for(cli, cli_error, tmp_path, monkeypatch):
    written, put_text = [], cv2.putText
    monkeypatch.setattr(cv2, "putText", lambda *words: written.append(words[1]) or put_text(*words))
    monkeypatch.setattr("sotkit.Tracker.status", lambda _: "Q +0.5")
    command = "track", write_video(tmp_path / "in.mp4", count=1), "--tracker", "ncc", "--box", BOX
    cli(*command, "--video", tmp_path / "a.mp4")
    cli(*command, "--video", tmp_path / "b.mp4", "--details")
    assert written == ["1", "1", "score 1.00  Q +0.5"]
    assert len(list(read_frames(tmp_path / "b.mp4"))) == 1
    assert "--video" in cli_error(*command, "--details")


def test_a_target_keeps_its_colour_and_its_label_stays_in_the_picture():
    frame, corner = Frame(np.zeros((200, 300, 3), np.uint8)), Mark("17", np.array([290.0, 0, 20, 30]))
    other = Mark("3", np.array([50.0, 100, 40, 40]))
    alone, together = draw_targets(frame, {17: corner}), draw_targets(frame, {3: other, 17: corner})
    np.testing.assert_array_equal(alone[:, 200:], together[:, 200:])
    assert tuple(alone[40, 299]) == colour_of(17) != tuple(together[120, 50])
    assert alone[33:45, 282:297, 0].min() < 50  # the black digits
    assert len({colour_of(target) for target in range(100)}) == 100
