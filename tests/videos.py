"""Small videos whose frames show their own numbers."""

from fractions import Fraction

import av
import cv2
import numpy as np

BOX = "30,40,24,20"
_GROUND = cv2.resize(np.random.default_rng(0).integers(0, 256, (24, 32, 3), np.uint8), (128, 96))


def picture(number):
    """A texture that drifts to the right, below a bar code of the number."""
    pixels = np.roll(_GROUND, number // 2, axis=1)
    pixels[:16] = np.repeat([255 * (number >> bit & 1) for bit in range(8)], 16)[:, None]
    return pixels


def shown_number(pixels):
    return sum(int(pixels[8, 16 * bit + 8, 1] > 127) << bit for bit in range(8))


def write_video(
    path, codec="libx264", count=60, *, ticks=None, audio_seconds=0, rate=25, muxing=None, title=None, **options
):
    """`ticks` are the frames' timestamps, in periods of `rate`."""
    with av.open(str(path), "w", container_options=muxing or {}) as file:
        pixel_format = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        stream = file.add_stream(codec, rate, {"g": "10", **options}, width=128, height=96, pix_fmt=pixel_format)
        if title:
            file.metadata["title"] = stream.metadata["title"] = stream.metadata["handler_name"] = title
        if audio_seconds:
            sound = file.add_stream("mp2" if path.suffix in (".avi", ".ts") else "aac", 48000, layout="mono")
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 48000 * audio_seconds), np.int16), "s16", "mono")
            silence.sample_rate, silence.pts = 48000, 0
            file.mux(sound.encode(silence) + sound.encode(None))
        for number, tick in enumerate(range(count) if ticks is None else ticks, 1):
            frame = av.VideoFrame.from_ndarray(picture(number), "rgb24")
            frame.pts, frame.time_base = int(tick), 1 / Fraction(rate)
            file.mux(stream.encode(frame))
        file.mux(stream.encode(None))
    return path


def write_still(path, pixels, given, stored, codec, prepare=lambda stream: None, **conversion):
    with av.open(str(path), "w") as file:
        stream = file.add_stream(codec, 25, width=pixels.shape[1], height=pixels.shape[0], pix_fmt=stored)
        prepare(stream)
        frame = av.VideoFrame.from_ndarray(pixels, given).reformat(format=stored, **conversion)
        file.mux(stream.encode(frame) + stream.encode(None))
    return path


def remux(source, path, first_packet=0, shift_frames=0, last_packet=None):
    """A copy without decoding, as editors trim. In an MP4, negative timestamps become an edit list."""
    with av.open(str(source)) as old, av.open(str(path), "w") as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        for packet in [packet for packet in old.demux(video=0) if packet.size][first_packet:last_packet]:
            shift = int(Fraction(shift_frames, 25) / packet.time_base)
            packet.pts, packet.dts, packet.stream = packet.pts - shift, packet.dts - shift, stream
            new.mux(packet)
    return path


def punch_hole(path, first=25, last=33):
    """Zero the file from the middle of one video packet to the middle of another."""
    with av.open(str(path)) as file:
        middles = [packet.pos + packet.size // 2 for packet in file.demux(video=0) if packet.pos is not None]
    data = bytearray(path.read_bytes())
    data[middles[first] : middles[last]] = bytes(middles[last] - middles[first])
    path.write_bytes(data)
    return path


def square_at(number):
    """The box of the white square in a frame of `write_phone_clip`, as a player shows it."""
    return np.array([10 + number, 20 + 2 * number, 24, 20])


def write_phone_clip(path, times, beep_at):
    """Stored on its side with pixels of 3:4, at these times in 1/600 s. Its sound is silent but for a short beep."""
    with av.open(str(path), "w") as file:
        stream = file.add_stream("libx264", 30, {"g": "10"}, width=160, height=96, time_base=Fraction(1, 600))
        stream.codec_context.sample_aspect_ratio = Fraction(3, 4)
        stream.set_display_rotation(-90)
        sound = file.add_stream("aac", 44100, layout="mono")
        seconds = np.arange(44100 * (times[-1] + 20) // 600) / 44100
        wave = np.sin(2 * np.pi * 880 * seconds) * ((seconds >= beep_at) & (seconds < beep_at + 0.1))
        samples = av.AudioFrame.from_ndarray(wave[None].astype(np.float32), "flt", "mono")
        samples.sample_rate, samples.pts = 44100, 0
        file.mux(sound.encode(samples) + sound.encode(None))
        for number, time in enumerate(times, 1):
            upright = cv2.rectangle(np.zeros((160, 96, 3), np.uint8), square_at(number).tolist(), (255,) * 3, -1)
            frame = av.VideoFrame.from_ndarray(np.rot90(upright).copy(), "rgb24")
            frame.pts, frame.time_base = int(time), Fraction(1, 600)
            file.mux(stream.encode(frame))
        file.mux(stream.encode(None))
    return path
