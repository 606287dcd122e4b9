"""Decoding a video, from a file or a stream."""

import re
from array import array
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, suppress
from errno import EIO
from fractions import Fraction
from functools import partial
from itertools import dropwhile
from pathlib import Path
from time import monotonic
from typing import Any

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from sotkit.core.errors import InputError
from sotkit.core.video_numbers import Numbering, NumberUnknown
from sotkit.core.video_packets import Packets

Picture = tuple[int, float | None, NDArray[Any]]  # the frame's number, its time on a player's clock, its upright pixels

_SEEK_LEADS = (0, 2, 16)  # seconds; in a file without an index, a seek may land behind the key frame


def open_file(path: Path) -> InputContainer:
    # With `sortdts`, an AVI is read by its index; otherwise a hole would renumber the packets behind it.
    return av.open(str(path.resolve()), container_options={"fflags": "+sortdts"})


class VideoFile:
    def __init__(self, name: str, open_container: Callable[[], InputContainer]) -> None:
        """Messages show only `name`, never where the container comes from."""
        self.name, self._reopen = name, partial(VideoFile, name, open_container)
        try:
            self.container = open_container()
        except av.FFmpegError as error:
            raise InputError(f"cannot read {name} as a video: {_reason(error)}") from None
        best = self.container.streams.best("video")
        # FFmpeg would show a text file as a terminal's screen.
        if not isinstance(best, av.VideoStream) or self.container.format.name == "tty":
            self.close()
            raise InputError(f"{name} holds no video")
        self._stream = best
        if not best.codec_context:
            self.close()
            raise InputError(f"{name} has a codec that PyAV cannot decode")
        best.codec_context.thread_count = 1
        self.fps = float(best.average_rate or best.guessed_rate or 0)
        self.length = best.frames or None  # as announced, which counts frames that an edit has cut off
        self.tick = tick = _fraction(best.time_base)
        self.origin = max(self.container.start_time or 0, 0) / av.time_base  # the timestamp that a player calls 0
        self.pixel_shape = Fraction(1)  # width to height, upright; known once a frame is read

        self._packets, self._converter = Packets(self.container, best), VideoReformatter()
        period = 1 / (best.guessed_rate * tick) if self._packets.are_timed and best.guessed_rate and tick else None
        self._numbering = Numbering(period, self._packets.are_indexed)
        # Timestamps that were made up by counting packets are out of order where frames are stored out of order.
        self._is_shuffled = not self._packets.are_timed and best.codec_context.has_b_frames
        self._matrix: NDArray[np.int32] | None = None
        self._sound_frames = 0  # before the first damage
        self._timestamps = array("q")  # of the frames from the first on, for as long as they can be sought by them

    def close(self) -> None:
        self.container.close()

    def pictures(self) -> Iterator[Picture]:
        """Lost frames are passed over. Any damage is an InputError, once all that can be numbered has been given."""
        numbering = self._numbering
        try:
            for frame in self._decoded(self._packets, numbering):
                if frame.is_corrupt:
                    numbering.damage()
                if not numbering.number:
                    self._begin(frame)
                if number := numbering.count(frame.pts, frame.key_frame):
                    if not numbering.is_damaged:
                        self._note(number, frame.pts)
                    yield self._picture(number, frame)
        except NumberUnknown:
            raise InputError(
                f"{self.name} is damaged after frame {numbering.number}, and the later frames cannot be numbered"
            ) from None
        except (EOFError, av.FFmpegError):
            raise InputError(f"{self.name} is cut short or damaged after frame {numbering.number}") from None
        if not numbering.number:
            raise InputError(f"{self.name} holds no frames that can be decoded")
        self.report_damage()
        if self._packets.is_spliced:
            raise InputError(f"{self.name} is damaged: it is shorter than its header says")

    def report_damage(self) -> None:
        """An InputError if `pictures` has met any so far."""
        if self._numbering.is_damaged:
            missing = self._numbering.missing
            lost = f": {missing} of its frames could not be read" if missing else ""
            raise InputError(f"{self.name} is damaged near frame {self._sound_frames + 1}{lost}")

    def live_pictures(self) -> Iterator[Picture]:
        """Frames are counted as they come, for networks lose some. Those without a timestamp are timed by the clock."""
        number, started, origin = 0, 0.0, None
        try:
            for packet in self.container.demux(self._stream):
                frames = []
                with suppress(av.FFmpegError):
                    frames = packet.decode()
                for frame in frames:
                    now = monotonic()
                    if not number:
                        started = now
                        self._begin(frame)
                    number, time = number + 1, now - started
                    if self._packets.are_timed and frame.time is not None:
                        origin = frame.time - time if origin is None else origin
                        time = frame.time - origin
                    yield number, time, self._upright_pixels(frame)
        except av.FFmpegError as error:
            reason = "the connection was closed" if error.errno == EIO else _reason(error)
            raise InputError(f"{self.name} broke off after frame {number}: {reason}") from None
        if not number:
            raise InputError(f"{self.name} holds no frames that can be decoded")

    def pictures_again(self, numbers: range) -> list[Picture]:
        """Some that `pictures` has passed. Where they cannot be sought, the file is decoded from its beginning."""
        if numbers[-1] <= len(self._timestamps):
            wanted = {self._timestamps[number - 1]: number for number in numbers}
            for lead in _SEEK_LEADS:
                with closing(self._reopen()) as twin, suppress(av.FFmpegError):
                    if len(found := [self._picture(*item) for item in twin._sought(wanted, lead)]) == len(wanted):
                        return found
        found = []
        with closing(self._reopen()) as twin:
            for picture in twin.pictures():
                if picture[0] in numbers:
                    found.append(picture)
                if picture[0] >= numbers[-1]:
                    break
        return found

    def _sought(self, wanted: Mapping[int, int], lead: int) -> Iterator[tuple[int, av.VideoFrame]]:
        """The frames with these timestamps, under their numbers. None are given if the seek lands too late."""
        first, last, has_begun = min(wanted), max(wanted), False
        self.container.seek(first - int(lead / (self.tick or 1)), stream=self._stream)
        for packet in dropwhile(lambda packet: not packet.is_keyframe, self.container.demux(self._stream)):
            for frame in packet.decode():
                has_begun |= frame.pts == first
                if frame.pts is None or (frame.pts > first and not has_begun):
                    return
                if frame.pts in wanted:
                    yield wanted[frame.pts], frame
                if frame.pts >= last:
                    return

    def _begin(self, first: av.VideoFrame) -> None:
        self._matrix = _display_matrix(first)
        shape = _fraction(self._stream.sample_aspect_ratio) or Fraction(1)
        self.pixel_shape = 1 / shape if self._matrix is not None and _is_turned(self._matrix) else shape

    def _note(self, number: int, timestamp: int | None) -> None:
        self._sound_frames, known = number, self._timestamps
        if timestamp is None or self._is_shuffled or (known and timestamp <= known[-1]):
            del known[:]
        elif number == len(known) + 1:
            known.append(timestamp)

    def _picture(self, number: int, frame: av.VideoFrame) -> Picture:
        time = None if frame.time is None else max(frame.time - self.origin, 0)
        if self._is_shuffled and self.fps:
            time = (number - 1) / self.fps
        return number, time, self._upright_pixels(frame)

    def _upright_pixels(self, frame: av.VideoFrame) -> NDArray[Any]:
        return _upright(_pixels(frame, self._converter), self._matrix)

    def _decoded(self, packets: Packets, numbering: Numbering) -> Iterator[av.VideoFrame]:
        """A recording may begin between two key frames. What cannot be decoded before the first is no damage."""
        start: float | None = None
        for packet in packets.read(numbering.suspect):
            if start is None and packets.is_key(packet):
                start = -np.inf if packet.pts is None else packet.pts
            counts = start is not None and (packet.pts is None or packet.pts >= start)
            if counts and not packet.is_discard:
                numbering.expect(packet.pts)
            try:
                frames = self._stream.decode(packet)
            except av.FFmpegError:
                if counts:
                    numbering.damage()
                continue
            yield from frames
        yield from self._stream.decode(None)


def _fraction(ratio: av.AVRational | None) -> Fraction | None:
    return Fraction(ratio.numerator, ratio.denominator) if ratio else None


def _reason(error: av.FFmpegError) -> str | None:
    if isinstance(error, av.ExitError):
        return "it timed out"
    return "it is of another kind, damaged or unfinished" if isinstance(error, ValueError) else error.strerror


def _pixels(frame: av.VideoFrame, converter: VideoReformatter) -> NDArray[Any]:
    """Grey keeps its values. Colour is converted by the matrix and range that the frame names, else by BT.601."""
    if re.fullmatch(r"gray(\d*|(9|1\d|f32)[bl]e)", frame.format.name):
        return frame.to_ndarray()
    is_deep = frame.format.components[0].bits > 8
    return converter.reformat(frame, format="rgb48le" if is_deep else "rgb24", threads=1).to_ndarray()


def _display_matrix(frame: av.VideoFrame) -> NDArray[np.int32] | None:
    data = frame.side_data.get("DISPLAYMATRIX")
    return None if data is None else np.frombuffer(bytes(data), np.int32).reshape(3, 3)[:2, :2]


def _is_turned(matrix: NDArray[np.int32]) -> bool:
    return abs(matrix[0, 1]) > abs(matrix[0, 0])


def _upright(pixels: NDArray[Any], matrix: NDArray[np.int32] | None) -> NDArray[Any]:
    """A view. The stored point (x, y) is shown at (x, y) @ matrix, taken here to the nearest quarter turn."""
    if matrix is None:
        return pixels
    if _is_turned(matrix):
        pixels, matrix = pixels.swapaxes(0, 1), matrix[::-1]
    return pixels[:: -1 if matrix[1, 1] < 0 else 1, :: -1 if matrix[0, 0] < 0 else 1]
