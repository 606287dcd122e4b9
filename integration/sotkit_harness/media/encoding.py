"""Writing H.264 video as browsers play it, with the timing and the sound of a source."""

import logging
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.container import OutputContainer

from sotkit import InputError
from sotkit.core.frames import Pixels
from sotkit.core.video_file import open_file
from sotkit_harness.media.partial_files import keeping_partial

_log = logging.getLogger(__name__)

_CONTAINERS = {".mp4": "mp4", ".avi": "avi", ".mkv": "matroska", ".mov": "mov"}
_H264 = {"preset": "veryfast", "crf": "20", "bf": "0", "colorspace": "smpte170m", "color_range": "tv"}
_SAMPLE_RATE, _SAMPLES_PER_PACKET = 48_000, 1024


@dataclass(frozen=True)
class Playback:
    fps: float  # for pictures that come without a time
    tick: Fraction | None = None  # the unit of timestamps; by default a frame's period
    pixel_shape: Fraction = Fraction(1)
    sound: Path | None = None  # a file whose sound is taken over, if it has any
    sound_start: float = 0  # that file's timestamp at the first picture, in seconds


def container_for(path: Path) -> str:
    if path.suffix.lower() not in _CONTAINERS:
        raise InputError(f"the video {path} must end in .mp4, .avi, .mkv or .mov")
    return _CONTAINERS[path.suffix.lower()]


@contextmanager
def encoding(path: Path, playback: Playback) -> Iterator["Encoder"]:
    """A video that cannot be ended is dropped."""
    container = container_for(path)
    with keeping_partial(path, "the video so far is") as scratch:
        encoder = Encoder(path, scratch, container, playback)
        try:
            yield encoder
        except BaseException:
            with suppress(InputError):
                encoder.finish()
            raise
        encoder.finish()


class Encoder:
    def __init__(self, path: Path, scratch: Path, container: str, playback: Playback) -> None:
        self._path, self._scratch, self._has_failed = path, scratch, False
        options = {"movflags": "+faststart"} if container in ("mp4", "mov") else {}
        self._file: OutputContainer = av.open(str(scratch.absolute()), "w", container, container_options=options)
        rate = Fraction(playback.fps).limit_denominator(10_000)
        self._tick = playback.tick if playback.tick and container != "avi" else 1 / rate  # AVI has no timestamps
        self._period = max(round(1 / (rate * self._tick)), 1)
        self._stream = self._file.add_stream("libx264", rate, dict(_H264), pix_fmt="yuv420p", time_base=self._tick)
        self._stream.codec_context.sample_aspect_ratio = playback.pixel_shape
        self._sound = _Sound(self._file, playback.sound, playback.sound_start) if playback.sound else None
        self._last: tuple[int, float | None] | None = None  # the last picture's timestamp, and the time given for it
        self._shift = 0  # in ticks, from the times that are given to those of the video

    def write(self, picture: Pixels, time: float | None = None) -> None:
        """Append an RGB picture of the first one's size. `time` is in seconds, from any origin."""
        height, width = picture.shape[:2]
        if height % 2 or width % 2:  # 4:2:0 needs even sides
            picture = np.pad(picture, ((0, height % 2), (0, width % 2), (0, 0)), mode="edge")
        if not self._last:
            self._stream.codec_context.height, self._stream.codec_context.width = picture.shape[:2]
        frame = av.VideoFrame.from_ndarray(picture, "rgb24")
        timestamp = self._timestamp(time)
        frame.pts, frame.time_base, self._last = timestamp, self._tick, (timestamp, time)
        with self._writing():
            self._encode(frame)
            if self._sound:
                self._sound.write_until(float((timestamp + self._period) * self._tick))

    def _timestamp(self, time: float | None) -> int:
        """Where times are missing or start again, as in recordings that were joined, the video goes on evenly."""
        last, last_time = self._last or (-self._period, None)
        if time is None:
            return last + self._period
        ticks = round(time / self._tick)
        if last_time is None or time <= last_time:
            self._shift = last + self._period - ticks
        return max(ticks + self._shift, last + 1)

    def _encode(self, frame: av.VideoFrame | None) -> None:
        for packet in self._stream.encode(frame):
            packet.duration = self._period  # it counts only for the last frame
            self._file.mux(packet)

    def finish(self) -> None:
        is_whole = False
        try:
            with self._writing(), self._file:
                if self._last and not self._has_failed:
                    self._encode(None)
                    if self._sound:
                        self._sound.finish()
            is_whole = not self._has_failed
        finally:
            if not is_whole and self._scratch != self._path:
                self._scratch.unlink(missing_ok=True)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except av.FFmpegError as error:
            self._has_failed = True
            raise InputError(f"cannot write the video {self._path}: {error.strerror}") from error


class _Sound:
    """A file's sound as AAC, which keeps pace with the pictures."""

    def __init__(self, file: OutputContainer, source: Path, start: float) -> None:
        self._file, self._frames = file, _sound_frames(source, start)
        self._next = next(self._frames, None)
        self._stream = file.add_stream("aac", _SAMPLE_RATE, layout=self._next.layout.name) if self._next else None

    def write_until(self, seconds: float) -> None:
        while self._stream and self._next and (self._next.time or 0) < seconds:
            self._file.mux(self._stream.encode(self._next))
            self._next = next(self._frames, None)

    def finish(self) -> None:
        with closing(self._frames):
            if self._stream:
                self._file.mux(self._stream.encode(None))


def _sound_frames(source: Path, start: float) -> Generator[av.AudioFrame, None, None]:
    """From the timestamp `start` on, which becomes 0. Gaps and damaged packets become silence."""
    with open_file(source) as file:
        if not isinstance(stream := file.streams.best("audio"), av.AudioStream) or not stream.codec_context:
            if file.streams.audio:
                _log.warning("the sound of %s cannot be decoded, and is left out", source)
            return
        layout = "mono" if stream.codec_context.channels == 1 else "stereo"
        options = {"async": "1", "first_pts": "0", "min_hard_comp": "0.02"}
        resampler = av.AudioResampler("fltp", layout, _SAMPLE_RATE, _SAMPLES_PER_PACKET, options)
        try:
            for packet in file.demux(stream):
                frames = []
                with suppress(av.FFmpegError):
                    frames = packet.decode()
                for frame in frames:
                    if frame.pts is not None and frame.time_base:
                        frame.pts -= round(start / frame.time_base)
                    if (frame.time or 0) + frame.samples / frame.sample_rate > 0:
                        yield from resampler.resample(frame)
            yield from resampler.resample(None)
        except (av.FFmpegError, ValueError):  # the latter where the kind of sound changes
            _log.warning("the sound of %s cannot be read to its end; the rest is left out", source)
