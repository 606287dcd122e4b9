"""All that `sotkit track` reads: files, cameras, stream addresses and standard input."""

import errno
import os
import re
import ssl
import warnings
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from functools import partial
from pathlib import Path
from time import monotonic

import av
import cv2
from av.container import InputContainer

from sotkit import Frame, InputError
from sotkit.core.footage import Footage, Shot, as_shots, open_footage, usable_fps
from sotkit.core.video_file import Picture, VideoFile
from sotkit_harness.media.live import keeping_up

TIMEOUT = 10.0  # seconds without an answer from a stream
_SECURE_SCHEMES = ("rtsps", "rtmps", "https")
_SCHEMES = ("rtsp", "rtmp", "http", "tcp", "udp", "rtp", *_SECURE_SCHEMES)
_ADDRESS = re.compile(r"://|:.*@")  # also a mistyped one, which must not be shown as a missing file


def source_file(source: str) -> Path | None:
    """The file or folder that `source` names, even if it is missing. None for any other kind of source."""
    is_other = source.isdecimal() or _ADDRESS.search(source)
    return None if source == "-" or (is_other and not os.path.exists(source)) else Path(source)


def open_source(source: str, is_live: bool = False) -> AbstractContextManager[Footage]:
    """`is_live` makes a stream or standard input count as live, whatever it seems to be."""
    if path := source_file(source):
        if is_live:
            raise InputError(f"--live is for streams and standard input, and {path} is neither")
        return open_footage(path)
    if source.isdecimal():
        return _open_camera(int(source))
    if source == "-":
        if os.isatty(0):
            raise InputError("standard input is a terminal; pipe a video into it")
        video = VideoFile("standard input", partial(_open, "fd:", is_live, None))
        return _open_stream(video, video.live_pictures() if is_live else video.pictures(), is_live)
    scheme, _, rest = source.partition("://")
    if scheme.lower() not in _SCHEMES:
        raise InputError(f"the source is no file, and an address must begin with {'://, '.join(_SCHEMES)}://")
    # Cameras take passwords in every part of an address, so no message has any of it.
    video = VideoFile("the stream", partial(_open, f"{scheme.lower()}://{rest}", True, TIMEOUT))
    is_live = is_live or not _has_known_end(video.container)
    return _open_stream(video, _endless_pictures(video) if is_live else video.pictures(), is_live)


def _open(address: str, may_be_live: bool, timeout: float | None) -> InputContainer:
    options = {"rtsp_flags": "prefer_tcp"}  # UDP loses packets
    if may_be_live:
        options["fpsprobesize"] = "0"  # measuring the rate would hold the first frames back
    if certificates := ssl.get_default_verify_paths().cafile:
        options["ca_file"] = certificates  # PyAV's wheels look only where Red Hat keeps them
    try:
        with warnings.catch_warnings(action="ignore"):  # of options that this protocol does not take
            return av.open(address, container_options=options, timeout=timeout)
    except OSError as error:
        if error.errno == errno.EIO and address.startswith(_SECURE_SCHEMES):
            raise InputError(
                "cannot connect to the stream: its host may be unknown, or its certificate not trusted;"
                " to trust a camera's own, set SSL_CERT_FILE to a copy of it"
            ) from None
        raise


def _has_known_end(container: InputContainer) -> bool:
    if container.format.name in ("hls", "dash", "rtsp"):  # a size would be that of the playlist
        return bool(container.duration)
    return bool(container.size) and container.format.name != "mpjpeg"


def _endless_pictures(video: VideoFile) -> Iterator[Picture]:
    """With most protocols, FFmpeg takes a lost connection for the stream's end."""
    number = 0
    for picture in video.live_pictures():
        number = picture[0]
        yield picture
    raise InputError(f"{video.name} broke off after frame {number}: the connection was closed")


@contextmanager
def _open_stream(video: VideoFile, pictures: Iterator[Picture], is_live: bool) -> Iterator[Footage]:
    shots = _then(as_shots(pictures), video.close)
    with closing(keeping_up(shots) if is_live else shots) as taken:
        yield Footage(taken, length=video.length, fps=usable_fps(video.fps), is_live=is_live, video=video)


@contextmanager
def _open_camera(number: int) -> Iterator[Footage]:
    capture = cv2.VideoCapture(number)
    if not capture.isOpened():
        raise InputError(f"cannot open camera {number}")
    with closing(keeping_up(_then(_camera_shots(capture, number), capture.release))) as shots:
        yield Footage(shots, fps=usable_fps(capture.get(cv2.CAP_PROP_FPS)), is_live=True)


def _camera_shots(capture: cv2.VideoCapture, camera: int) -> Iterator[Shot]:
    count, start = 0, 0.0
    while (result := capture.read())[0]:
        count, now = count + 1, monotonic()
        start = start or now
        yield Shot(count, now - start, Frame(result[1][..., ::-1]))
    raise InputError(f"camera {camera} stopped after {count} frames")


def _then(shots: Iterator[Shot], close: Callable[[], None]) -> Generator[Shot, None, None]:
    """The thread that reads a source also closes it, so that this never happens in the middle of a read."""
    try:
        yield from shots
    finally:
        close()
