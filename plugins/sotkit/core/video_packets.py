"""A video's packets, and what their container shows of damage. FFmpeg's readers pass over it without an error."""

import os
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

import av
from av.container import InputContainer

_OVERHEAD = 100  # bytes; more than Matroska or FLV puts between two packets
_DURATION_SLACK = 0.1  # seconds
_CELL_SIZES, _SYNC_BYTE = (188, 192, 204), 0x47  # of MPEG-TS
_MATROSKA_ELEMENTS = (b"\x1a\x45\xdf\xa3", b"\x18\x53\x80\x67")  # the header and the segment
_LONGEST_SPAN = 2**26  # bytes between two packets


class Packets:
    def __init__(self, container: InputContainer, stream: av.VideoStream) -> None:
        self._container, self._stream = container, stream
        self._format = container.format.name.split(",")[0]
        self.are_indexed = self._format == "mov" or (self._format == "avi" and self._index_is_whole())
        # Raw streams and AVI get timestamps by counting, which shows no hole.
        is_raw = av.format.Flags.no_timestamps in av.format.Flags(container.format.flags)
        self.are_timed = self._format != "avi" and not is_raw
        self._is_file = os.path.isfile(container.name)
        self._previous: av.Packet[Any] | None = None
        self._end = 0
        self.is_spliced = False  # known once reading has begun

    def read(self, on_seam: Callable[[], None]) -> Iterator["av.Packet[Any]"]:
        """`on_seam` is called where packets may be missing. Raises EOFError if the file ends before it should."""
        if self._format == "matroska" and self._is_file:
            self.is_spliced = _is_spliced(self._container.name, self._stream.index)
        for packet in self._read(on_seam):
            if self.is_spliced:  # nothing shows where
                on_seam()
            yield packet

    def _read(self, on_seam: Callable[[], None]) -> Iterator["av.Packet[Any]"]:
        count, reached, longest_pause = 0, 0.0, 0.0
        for packet in self._container.demux():  # other streams show where the file ends, and fill its gaps
            if not packet.size:
                continue
            if packet.pts is not None:
                until = float((packet.pts + (packet.duration or 0)) * packet.time_base)
                longest_pause = max(longest_pause, until - reached) if count > 1 else 0.0
                reached = max(reached, until)
            if self._format in ("matroska", "flv") and self._follows_unread_bytes(packet):
                on_seam()
            if packet.stream_index == self._stream.index:
                if packet.is_corrupt or (self._format == "mpegts" and self._follows_broken_cells(packet)):
                    on_seam()
                count += 1
                yield packet
        if self._is_cut_short(count, reached + max(longest_pause, _DURATION_SLACK)):
            raise EOFError

    def is_key(self, packet: "av.Packet[Any]") -> bool:
        """A first packet that is ruined no longer says so itself, but the index does."""
        entries = self._stream.index_entries
        is_first = len(entries) > 0 and entries[0].timestamp in (packet.dts, packet.pts)
        return packet.is_keyframe or (is_first and entries[0].is_keyframe)

    def _follows_unread_bytes(self, packet: "av.Packet[Any]") -> bool:
        if packet.pos is None:
            return False
        previous, end, self._previous = self._previous, self._end, packet
        is_laced = previous is not None and previous.pos == packet.pos
        self._end = (end if is_laced else packet.pos) + packet.size
        if previous is None or packet.pos - end <= _OVERHEAD:
            return False
        return packet.pos - end > _OVERHEAD + sum(data.data_size for data in previous.iter_sidedata())

    def _follows_broken_cells(self, packet: "av.Packet[Any]") -> bool:
        """FFmpeg flags a packet where whole cells are missing, but not where it has had to search for the next one."""
        if packet.pos is None or not self._is_file:
            return False
        start, self._end = self._end, packet.pos
        if not start or packet.pos <= start:
            return False
        with open(self._container.name, "rb") as file:
            file.seek(start)
            span = file.read(min(packet.pos - start, _LONGEST_SPAN))
        return not any(
            len(span) % size == 0 and set(span[offset::size]) == {_SYNC_BYTE}
            for size in _CELL_SIZES
            for offset in (0, size - _CELL_SIZES[0])
        )

    def _index_is_whole(self) -> bool:
        """Whether an AVI's index reaches the end that its header announces."""
        entries, announced = self._stream.index_entries, self._stream.frames
        if not (len(entries) and announced):
            return False
        step = entries[-1].timestamp - entries[-2].timestamp if len(entries) > 1 else announced
        return entries[-1].timestamp + 2 * step >= announced

    def _is_cut_short(self, packets: int, reached: float) -> bool:
        if self._format == "mov":
            return packets < sum(entry.size > 0 for entry in self._stream.index_entries)
        if self._format == "avi":
            return bool(self._stream.frames) and not self._index_is_whole()
        # Where a stream has a duration, FFmpeg has measured or guessed it. The header's is that of the whole file.
        announced = self._container.duration if self._stream.duration is None else None
        return announced is not None and reached < announced / av.time_base


def _is_spliced(path: str, stream_index: int) -> bool:
    """Whether a Matroska file lacks bytes, although it reaches its last frame."""
    if _announced_bytes(path) <= os.path.getsize(path):
        return False
    with av.open(path) as container:
        stream = next(stream for stream in container.streams.video if stream.index == stream_index)
        try:
            deque(Packets(container, stream)._read(lambda: None), maxlen=0)
        except (EOFError, av.FFmpegError):
            return False
    return True


def _announced_bytes(path: str) -> int:
    """Where a Matroska file's header and segment end. 0 if it does not say, as when it was streamed."""
    end = 0
    with open(path, "rb") as file:
        for element in _MATROSKA_ELEMENTS:
            file.seek(end)
            if file.read(len(element)) != element:
                return 0
            first = int.from_bytes(file.read(1))
            width = 9 - first.bit_length()  # the first set bit ends the prefix that gives the width
            unknown = 2 ** (7 * width) - 1
            size = int.from_bytes(bytes([first]) + file.read(width - 1)) & unknown
            if size == unknown:
                return 0
            end = file.tell() + size
    return end
