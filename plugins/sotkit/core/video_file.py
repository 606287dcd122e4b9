"""Decoding a video file."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from sotkit.core.errors import InputError
from sotkit.core.video_numbers import Numbering, NumberUnknown
from sotkit.core.video_packets import Packets


class VideoFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            # With `sortdts`, an AVI is read by its index; otherwise a hole would renumber the packets behind it.
            self._container: InputContainer = av.open(str(path.resolve()), container_options={"fflags": "+sortdts"})
        except av.FFmpegError as error:
            reason = "it is of another kind, damaged or unfinished" if isinstance(error, ValueError) else error.strerror
            raise InputError(f"cannot read {path} as a video: {reason}") from error
        best = self._container.streams.best("video")
        # FFmpeg would show a text file as a terminal's screen.
        if not isinstance(best, av.VideoStream) or self._container.format.name == "tty":
            self.close()
            raise InputError(f"{path} holds no video")
        self._stream = best
        if not best.codec_context:
            self.close()
            raise InputError(f"{path} has a codec that PyAV cannot decode")
        best.thread_count = 1
        self.fps = float(best.average_rate or best.guessed_rate or 0)
        self.length = best.frames or None  # as announced, which counts frames that an edit has cut off

    def close(self) -> None:
        self._container.close()

    def pictures(self) -> Iterator[tuple[int, float | None, NDArray[Any]]]:
        """Each frame's number, its time in seconds from the first, and its upright pixels.

        Lost frames are passed over. Any damage is an InputError, once all that can be numbered has been given.
        """
        packets, converter = Packets(self._container, self._stream), VideoReformatter()
        rate, tick = self._stream.guessed_rate, self._stream.time_base
        numbering = Numbering(1 / (rate * tick) if packets.are_timed and rate and tick else None, packets.are_indexed)
        start = matrix = None
        sound = 0  # frames before the first damage
        try:
            for frame in self._decoded(packets, numbering):
                if frame.is_corrupt:
                    numbering.damage()
                if not numbering.number:
                    start, matrix = frame.time, _display_matrix(frame)
                if number := numbering.count(frame.pts, frame.key_frame):
                    sound = sound if numbering.is_damaged else number
                    time = None if frame.time is None or start is None else frame.time - start
                    yield number, time, _upright(_pixels(frame, converter), matrix)
        except NumberUnknown:
            raise InputError(
                f"{self.path} is damaged after frame {numbering.number}, and the later frames cannot be numbered"
            ) from None
        except (EOFError, av.FFmpegError) as error:
            raise InputError(f"{self.path} is cut short or damaged after frame {numbering.number}") from error
        if not numbering.number:
            raise InputError(f"{self.path} holds no frames that can be decoded")
        if numbering.is_damaged:
            lost = f": {numbering.missing} of its frames could not be read" if numbering.missing else ""
            raise InputError(f"{self.path} is damaged near frame {sound + 1}{lost}")
        if packets.is_spliced:
            raise InputError(f"{self.path} is damaged: it is shorter than its header says")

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


def _pixels(frame: av.VideoFrame, converter: VideoReformatter) -> NDArray[Any]:
    """Grey keeps its values. Colour is converted by the matrix and range that the frame names, else by BT.601."""
    if re.fullmatch(r"gray(\d*|(9|1\d|f32)[bl]e)", frame.format.name):
        return frame.to_ndarray()
    is_deep = frame.format.components[0].bits > 8
    return converter.reformat(frame, format="rgb48le" if is_deep else "rgb24", threads=1).to_ndarray()


def _display_matrix(frame: av.VideoFrame) -> NDArray[np.int32] | None:
    data = frame.side_data.get("DISPLAYMATRIX")
    return None if data is None else np.frombuffer(bytes(data), np.int32).reshape(3, 3)[:2, :2]


def _upright(pixels: NDArray[Any], matrix: NDArray[np.int32] | None) -> NDArray[Any]:
    """A view. The stored point (x, y) is shown at (x, y) @ matrix, taken here to the nearest quarter turn."""
    if matrix is None:
        return pixels
    if abs(matrix[0, 1]) > abs(matrix[0, 0]):
        pixels, matrix = pixels.swapaxes(0, 1), matrix[::-1]
    return pixels[:: -1 if matrix[1, 1] < 0 else 1, :: -1 if matrix[0, 0] < 0 else 1]
