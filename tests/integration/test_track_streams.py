"""Stream addresses and standard input."""

import base64
import signal
import socket
import ssl
import subprocess
import sys
import time
from contextlib import suppress
from functools import partial
from http.server import BaseHTTPRequestHandler, SimpleHTTPRequestHandler
from itertools import count
from pathlib import Path
from socketserver import BaseRequestHandler
from threading import Event

import cv2
import numpy as np
import pytest

from programs import needs, serving
from sotkit import Frame
from sotkit.core.footage import Shot, read_frames
from sotkit_harness.media import live, sources
from videos import BOX, picture, write_video

TRACK = ("track", "--tracker", "ncc", "--box", BOX)
SLOW = ("track", "--tracker", "toy_trackers:Sluggish", "--box", BOX, "--format", "csv")
COMMAND = (sys.executable, "-m", "sotkit_harness")
SECRET = "hunter2"


@pytest.fixture(autouse=True)
def _no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


def camera(frames, period=0.0, then=lambda: None):
    """It sends Motion JPEG to whoever has the password."""

    class Camera(BaseHTTPRequestHandler):
        def do_GET(self):
            is_known = self.headers["Authorization"] == f"Basic {base64.b64encode(b'me:hunter2').decode()}"
            self.send_response(200 if is_known else 401)
            self.send_header("WWW-Authenticate", 'Basic realm="camera"')
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            if is_known:
                with suppress(ConnectionError):
                    self.send_frames()

        def send_frames(self):
            for number in range(1, frames + 1):
                data = cv2.imencode(".jpg", picture(number % 100))[1].tobytes()
                head = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(data)
                self.wfile.write(head + data + b"\r\n")
                time.sleep(period)
            then()

        def log_message(self, *_):
            pass

    return serving(Camera)


def rows(text):
    return np.genfromtxt(text.splitlines(), delimiter=",", names=True, ndmin=1)


def test_a_camera_is_tracked_and_its_password_is_stored_nowhere(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(live, "LONGEST_LAG", 60)
    monkeypatch.setenv("SOTKIT_CACHE", str(tmp_path / "cache"))
    with camera(20) as host:
        for name in ("a.csv", "a.json", "a.xml"):
            outputs = "--out", tmp_path / name, "--video", tmp_path / "a.mp4"
            cli(*TRACK, f"http://me:{SECRET}@{host}/", "--end", 20, *outputs)
    np.testing.assert_allclose(rows((tmp_path / "a.csv").read_text())["x"], 30 + np.arange(1, 21) // 2, atol=1)
    assert len(list(read_frames(tmp_path / "a.mp4"))) == 20
    assert not [file for file in tmp_path.rglob("*") if file.is_file() and SECRET.encode() in file.read_bytes()]


def test_no_error_shows_a_password(cli_error):
    with camera(3) as host, socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        causes = {
            f"http://you:{SECRET}@{host}/": "401",
            f"HTTP://{host}/video?user=me&pwd={SECRET}": "401",
            f"rtsp://me:{SECRET}@127.0.0.1:{deaf.getsockname()[1]}/": "refused",
            f"htp://me:{SECRET}@{host}/": "must begin with rtsp://",
            f"rtsp:/me:{SECRET}@{host}/": "must begin with",
            f"me:{SECRET}@{host}/": "must begin with",
        }
        for address, cause in causes.items():
            assert cause in (message := cli_error(*TRACK, address))
            assert SECRET not in message
        assert "cannot be read again" in cli_error(*TRACK, f"http://me:{SECRET}@{host}/", "--both-ways")


def test_a_slow_tracker_does_not_fall_behind_a_live_source(cli):
    with camera(150, 0.02) as host:
        found = rows(cli(*SLOW, f"http://me:{SECRET}@{host}/", "--end", 150))
    assert (found["frame"][0], found["frame"][-1]) == (1, 150)
    assert len(found) < 100
    assert found["time"][0] == 0 < found["time"][-1]


def test_only_the_last_half_second_waits_for_a_busy_tracker(monkeypatch):
    """The source makes 16 frames a second, and 40 arrive while the first is tracked."""
    clock, has_sent = count(2), Event()
    monkeypatch.setattr(live, "monotonic", lambda: next(clock) / 16)

    def source():
        yield from (Shot(number, None, Frame(picture(1))) for number in range(1, 42))
        has_sent.set()

    shots = live.keeping_up(source())
    assert next(shots).number == 1
    has_sent.wait()
    assert [shot.number for shot in shots] == list(range(33, 42))


@pytest.mark.parametrize("cause", ["it timed out", "the connection was closed"])
def test_a_break_keeps_the_rows_so_far(cli_error, tmp_path, monkeypatch, cause):
    monkeypatch.setattr(sources, "TIMEOUT", 2)
    monkeypatch.setattr(live, "LONGEST_LAG", 60)
    over = Event()
    with camera(30, then=over.wait if cause == "it timed out" else over.set) as host:
        try:
            message = cli_error(*TRACK, f"http://me:{SECRET}@{host}/", "--out", tmp_path / "a.txt")
        finally:
            over.set()
    assert f"the stream broke off after frame 30: {cause}" in message
    assert len((tmp_path / "a.txt").read_text().split()) == 30


def test_a_connection_that_closes_quietly_is_a_break_too(cli_error, tmp_path, monkeypatch):
    monkeypatch.setattr(live, "LONGEST_LAG", 60)
    data = write_video(tmp_path / "in.ts", count=30).read_bytes()

    class Sender(BaseRequestHandler):
        def handle(self):
            self.request.sendall(data)

    with serving(Sender) as host:
        message = cli_error(*TRACK, f"tcp://{host}", "--format", "csv", "--out", tmp_path / "a.csv")
    assert "broke off after frame 30" in message
    np.testing.assert_allclose(rows((tmp_path / "a.csv").read_text())["time"], np.arange(30) / 25, atol=1e-6)


def test_rows_of_a_live_source_appear_at_once_and_ctrl_c_ends_it_well():
    with camera(10_000, 0.03) as host:
        command = [*COMMAND, *TRACK, f"http://me:{SECRET}@{host}/"]
        default_sigint = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
        with subprocess.Popen(command, stdout=subprocess.PIPE, preexec_fn=default_sigint) as process:
            assert process.stdout.readline() == b"30.000,40.000,24.000,20.000\n"
            process.stdout.readline()
            process.send_signal(signal.SIGINT)
            assert len(process.stdout.readlines()) < 200  # fewer than fill a buffer
    assert process.returncode == 0


@pytest.mark.parametrize("name", ["in.mp4", "in.mkv", "in.ts", "in.m3u8"])
def test_a_file_on_a_server_loses_no_frame(cli, tmp_path, monkeypatch, name):
    monkeypatch.setattr(live, "LONGEST_LAG", 0)
    video = write_video(tmp_path / name, muxing={"movflags": "+faststart"} if name == "in.mp4" else {})
    with serving(partial(SimpleHTTPRequestHandler, directory=tmp_path)) as host:
        assert cli(*TRACK, f"http://{host}/{name}", "--format", "csv") == cli(*TRACK, video, "--format", "csv")


@needs("openssl")
def test_a_server_needs_a_trusted_certificate(cli, cli_error, tmp_path, monkeypatch):
    video, certificate, key = write_video(tmp_path / "in.mkv", count=5), tmp_path / "own.pem", tmp_path / "own.key"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=camera -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-out", certificate, "-keyout", key], check=True, capture_output=True)
    (tls := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(certificate, key)
    with serving(partial(SimpleHTTPRequestHandler, directory=tmp_path), tls) as host:
        assert "set SSL_CERT_FILE" in cli_error(*TRACK, f"https://{host}/in.mkv")
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert cli(*TRACK, f"https://{host}/in.mkv") == cli(*TRACK, video)


def test_standard_input_gives_the_rows_of_the_file(cli, tmp_path):
    video = write_video(tmp_path / "in.mkv")
    piped = subprocess.check_output([*COMMAND, *TRACK, "-", "--format", "csv"], input=video.read_bytes())
    assert piped.decode() == cli(*TRACK, video, "--format", "csv")


def test_live_standard_input_skips_frames_and_keeps_their_numbers_and_times(tmp_path):
    video = write_video(tmp_path / "in.ts", count=400, bf="0")
    done = subprocess.run(
        [*COMMAND, *SLOW, "-", "--live", "--end", "200"],
        input=video.read_bytes(),
        capture_output=True,
        cwd=Path(__file__).parents[1],
    )
    found = rows(done.stdout.decode())
    assert len(found) < 150
    assert b"were skipped to keep up" in done.stderr
    np.testing.assert_allclose(found["time"], (found["frame"] - 1) / 25, atol=1e-3)
