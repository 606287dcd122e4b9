"""Decoding a video file."""

import re
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from sotkit.core.errors import InputError
from sotkit.core.video_numbers import Numbering, NumberUnknown

_PACKET_OVERHEAD = 256  # bytes; more than Matroska puts between two packets
_DURATION_SLACK = 0.1  # seconds


class VideoFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            # With `sortdts`, an AVI is read by its index; otherwise a hole would renumber the packets behind it.
            self._container: InputContainer = av.open(
                str(path.resolve()), container_options={"fflags": "+sortdts"}, metadata_errors="ignore"
            )
        except av.FFmpegError as error:
            reason = "it is of another kind, damaged or unfinished" if isinstance(error, ValueError) else error.strerror
            raise InputError(f"cannot read {path} as a video: {reason}") from error
        self._format = self._container.format.name.split(",")[0]
        best = self._container.streams.best("video")
        # FFmpeg would show a text file as a terminal's screen.
        if not isinstance(best, av.VideoStream) or self._format == "tty":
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
        numbering, converter = self._numbering(), VideoReformatter()
        start = matrix = None
        sound = 0  # frames before the first damage
        try:
            for frame in self._decoded(numbering):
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

    def _numbering(self) -> Numbering:
        stream = self._stream
        is_indexed = self._format == "mov" or (self._format == "avi" and self._index_is_whole())
        # Raw streams, and an AVI without its index, get timestamps by counting, which shows no hole.
        is_raw = av.format.Flags.no_timestamps in av.format.Flags(self._container.format.flags)
        is_timed = self._format != "avi" and not is_raw
        rate = stream.guessed_rate
        return Numbering(1 / (rate * stream.time_base) if is_timed and rate and stream.time_base else None, is_indexed)

    def _index_is_whole(self) -> bool:
        """Whether an AVI's index reaches the end that its header announces."""
        entries, stream = self._stream.index_entries, self._stream
        if not (len(entries) and stream.frames):
            return False
        step = entries[-1].timestamp - entries[-2].timestamp if len(entries) > 1 else stream.frames
        return entries[-1].timestamp + 2 * step >= stream.frames

    def _decoded(self, numbering: Numbering) -> Iterator[av.VideoFrame]:
        """A recording may begin between two key frames. What cannot be decoded before the first is no damage."""
        start: float | None = None
        for packet in self._packets(numbering):
            if start is None and (packet.is_keyframe or self._is_listed_as_key(packet)):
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

    def _is_listed_as_key(self, packet: "av.Packet[Any]") -> bool:
        """A first packet that is ruined no longer says so itself."""
        entries = self._stream.index_entries
        return len(entries) > 0 and entries[0].is_keyframe and entries[0].timestamp in (packet.dts, packet.pts)

    def _packets(self, numbering: Numbering) -> Iterator["av.Packet[Any]"]:
        """The video's packets. Those of other streams show whether bytes were passed over, and where the file ends."""
        count, reached, longest_pause = 0, 0.0, 0.0
        previous, end = None, 0
        for packet in self._container.demux():
            if not packet.size:
                continue
            if self._format == "matroska" and packet.pos is not None:
                # Its reader goes on at the next cluster without a word. Laced packets share a position.
                if previous is not None and packet.pos - end > _PACKET_OVERHEAD + _side_bytes(previous):
                    numbering.suspect()
                end = packet.size + (end if previous is not None and previous.pos == packet.pos else packet.pos)
                previous = packet
            if packet.pts is not None and (until := float((packet.pts + (packet.duration or 0)) * packet.time_base)):
                longest_pause = max(longest_pause, until - reached) if count > 1 else 0.0
                reached = max(reached, until)
            if packet.stream_index == self._stream.index:
                count += 1
                if packet.is_corrupt:
                    numbering.suspect()
                yield packet
        if self._is_cut_short(count, reached + max(longest_pause, _DURATION_SLACK)):
            raise EOFError

    def _is_cut_short(self, packets: int, reached: float) -> bool:
        if self._format == "mov":
            return packets < sum(entry.size > 0 for entry in self._stream.index_entries)
        if self._format == "avi":
            return bool(self._stream.frames) and not self._index_is_whole()
        # Where a stream has a duration, FFmpeg has measured or guessed it. The header's is that of the whole file.
        announced = self._container.duration if self._stream.duration is None else None
        return announced is not None and reached < Fraction(announced, av.time_base)


def _side_bytes(packet: "av.Packet[Any]") -> int:
    return sum(data.data_size for data in packet.iter_sidedata())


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
