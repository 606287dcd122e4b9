import av
import cv2
import numpy as np
import pytest
from PIL import Image

from sotkit import InputError
from sotkit.core.footage import open_footage, read_frames
from sotkit.core.image_pages import has_pages
from videos import BOX, picture, punch_hole, remux, shown_number, write_still, write_video

UNEVEN = np.cumsum([0, *np.random.default_rng(0).choice([1, 1, 2, 9], 59)])
OPEN_GOP = {"x264-params": "open-gop=1:bframes=3:b-adapt=0:scenecut=0:repeat-headers=1"}
HEVC = {"codec": "libx265", "preset": "ultrafast", "x265-params": "log-level=none:pools=none"}


def shown(path):
    return [shown_number(frame.pixels()) for frame in read_frames(path)]


def until_the_error(path):
    """Pairs of the number that a frame is given and the one that it shows, and the error."""
    pairs = []
    with open_footage(path) as footage, pytest.raises(InputError, match="damaged") as error:
        pairs.extend((shot.number, shown_number(shot.frame.pixels())) for shot in footage.shots)
    return pairs, str(error.value)


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi", "flv", "ts"])
def test_metadata_that_is_not_utf8_does_no_harm(cli, tmp_path, suffix):
    path = write_video(tmp_path / f"in.{suffix}", count=5, audio_seconds=1, title="Cafe Muller")
    data = path.read_bytes()
    assert b"Cafe Muller" in data
    path.write_bytes(data.replace(b"Cafe Muller", "Café Müller".encode("latin-1")))
    cli("track", path, "--tracker", "ncc", "--box", BOX, "--start", 3, "--both-ways", "--video", tmp_path / "out.mp4")
    assert shown(path) == shown(tmp_path / "out.mp4") == [1, 2, 3, 4, 5]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((f"plain.{suffix}", {}) for suffix in ("mp4", "mkv", "ts", "avi", "flv", "h264")),
        *((f"open.{suffix}", OPEN_GOP) for suffix in ("mp4", "mkv", "ts")),
        *((f"uneven.{suffix}", {"ticks": UNEVEN}) for suffix in ("mp4", "mkv", "ts", "m2ts", "flv")),
        *((f"sound.{suffix}", {"audio_seconds": 4}) for suffix in ("mp4", "mkv", "ts", "avi", "flv")),
        ("dropped.avi", {"codec": "mpeg4", "ticks": UNEVEN}),
        ("b-frames.avi", {"codec": "mpeg4", "bf": "2"}),
        ("padded.ts", {"ticks": UNEVEN, "muxing": {"muxrate": "500000"}, "audio_seconds": 8}),
        ("pausing.mkv", {"ticks": [*range(40), *range(70, 90)], "audio_seconds": 4}),
        ("late.mkv", {"ticks": range(500, 560)}),
        ("fast.mkv", {"rate": 240}),
        ("live.mkv", {"muxing": {"live": "1"}, "audio_seconds": 1}),
        ("fragments.mp4", {"muxing": {"movflags": "frag_keyframe+empty_moov"}}),
        ("a:b %d.MOV", HEVC),
        ("vp8.webm", {"codec": "libvpx", "auto-alt-ref": "1", "lag-in-frames": "16"}),
        ("program.mpg", {"codec": "mpeg2video", "bf": "2"}),
        ("windows.wmv", {"codec": "wmv2"}),
    ],
)
def test_healthy_videos_raise_no_alarm(tmp_path, name, options):
    assert shown(write_video(tmp_path / name, **options)) == list(range(1, 61))


@pytest.mark.parametrize("options", [{}, OPEN_GOP, HEVC])
def test_trimmed_videos_raise_no_alarm(tmp_path, options):
    whole = write_video(tmp_path / "whole.mp4", **options)
    assert shown(remux(whole, tmp_path / "edited.mp4", shift_frames=13)) == list(range(14, 61))
    with av.open(str(whole)) as file:
        key = [index for index, packet in enumerate(file.demux(video=0)) if packet.is_keyframe][1]
    for name, first in (("cut.mp4", key), ("cut.mkv", key), ("cut.ts", key), ("between.ts", key - 4)):
        assert shown(remux(whole, tmp_path / name, first)) == list(range(11, 61)), name
    assert len(shown(remux(whole, tmp_path / "ended.mkv", last_packet=26))) == 26


def test_an_edit_list_may_end_early(tmp_path):
    data = bytearray((path := write_video(tmp_path / "in.mp4")).read_bytes())
    at = data.rindex(b"elst") + 12
    data[at : at + 4] = (int.from_bytes(data[at : at + 4]) * 35 // 60).to_bytes(4)
    path.write_bytes(data)
    assert shown(path) == list(range(1, 36))


def test_joined_transport_streams_raise_no_alarm(tmp_path):
    (path := tmp_path / "joined.ts").write_bytes(2 * write_video(tmp_path / "part.ts", count=25).read_bytes())
    assert shown(path) == 2 * list(range(1, 26))


def test_frames_carry_their_times(tmp_path):
    with open_footage(write_video(tmp_path / "in.ts", ticks=UNEVEN + 50)) as footage:
        assert [shot.time for shot in footage.shots] == pytest.approx(UNEVEN / 25)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((f"in.{suffix}", {}) for suffix in ("mp4", "mkv", "ts")),
        *((f"in.{suffix}", {"codec": "mpeg4"}) for suffix in ("mp4", "mkv", "avi")),
        *((f"in.{suffix}", {"codec": "mjpeg"}) for suffix in ("mov", "mkv", "avi")),
        ("in.mp4", {"ticks": UNEVEN}),
        ("in.mp4", HEVC),
        ("in.mkv", {"audio_seconds": 4}),
    ],
)
def test_frames_behind_a_hole_keep_their_numbers(tmp_path, name, options):
    muxing = {"cluster_time_limit": "200"} if name.endswith("mkv") else {}
    path = punch_hole(write_video(tmp_path / name, muxing=muxing, **options))
    pairs, message = until_the_error(path)
    assert pairs[:20] + pairs[-15:] == [(number, number) for number in (*range(1, 21), *range(46, 61))]
    assert sum(given != true for given, true in pairs) <= 1  # half of one picture is gone
    assert f"{60 - len(pairs)} of its frames" in message
    with pytest.raises(InputError, match=r"frame 2\d cannot be read"):
        shown(path)


@pytest.mark.parametrize(("name", "options"), [("in.mkv", {"ticks": UNEVEN}), ("in.ts", {"ticks": UNEVEN})])
def test_reading_stops_at_a_hole_whose_length_cannot_be_known(tmp_path, name, options):
    muxing = {"cluster_time_limit": "200"} if name.endswith("mkv") else {}
    pairs, message = until_the_error(punch_hole(write_video(tmp_path / name, muxing=muxing, **options)))
    assert pairs == [(number, number) for number in range(1, len(pairs) + 1)]
    assert len(pairs) > 15
    assert "cannot be numbered" in message


@pytest.mark.parametrize("name", ["in.mp4", "in.mkv", "in.ts", "in.m2ts", "in.flv"])
@pytest.mark.parametrize("is_random", [False, True])
def test_no_hole_goes_unnoticed_or_shifts_the_numbers(tmp_path, name, is_random):
    muxing = {"cluster_time_limit": "200"} if name.endswith("mkv") else {}
    data, rng = (path := write_video(tmp_path / name, muxing=muxing)).read_bytes(), np.random.default_rng(0)
    for start in rng.integers(len(data) // 5, len(data) // 2, 8):
        filling = rng.bytes(5000) if is_random else bytes(5000)
        path.write_bytes(data[:start] + filling + data[start + 5000 :])
        pairs, message = until_the_error(path)
        assert pairs[-1] == (60, 60) or "cannot be numbered" in message


@pytest.mark.parametrize("muxing", [{}, {"cluster_time_limit": "200"}])
def test_frames_that_are_cut_out_of_a_matroska_file_are_missed(tmp_path, muxing):
    data, rng = (path := write_video(tmp_path / "in.mkv", muxing=muxing)).read_bytes(), np.random.default_rng(0)
    starts, lengths = rng.integers(len(data) // 5, len(data) // 2, 120), rng.integers(2000, len(data) // 4, 120)
    for start, length in zip(starts, lengths, strict=True):  # about one in thirty leaves no stray bytes
        path.write_bytes(data[:start] + data[start + length :])
        pairs, _ = until_the_error(path)
        assert pairs[-1][0] == 60 or pairs[-1][1] != 60


def test_a_streamed_matroska_file_states_no_size_and_is_whole(tmp_path):
    assert shown(write_video(tmp_path / "live.mkv", muxing={"live": "1"})) == list(range(1, 61))


@pytest.mark.parametrize("name", ["in.mp4", "in.mkv", "in.avi", "in.flv"])
@pytest.mark.parametrize("within_packet", [False, True])
def test_a_video_that_is_cut_short_is_an_error_after_its_frames(tmp_path, name, within_packet):
    path = write_video(tmp_path / name, muxing={"movflags": "faststart"} if name == "in.mp4" else {})
    with av.open(str(path)) as file:
        packet = list(file.demux(video=0))[42]
    path.write_bytes(path.read_bytes()[: packet.pos + (packet.size // 2 if within_packet else 0)])
    pairs, _ = until_the_error(path)
    assert len(pairs) >= 38
    assert all(given == true for given, true in pairs)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_phone_video_is_upright(tmp_path, turns, mirrored):
    def turn(stream):
        stream.set_display_rotation(90 * turns, hflip=mirrored)

    (frame,) = read_frames(write_still(tmp_path / "in.mov", picture(3), "rgb24", "rgb24", "png", turn))
    expected = np.rot90(picture(3), turns)
    np.testing.assert_array_equal(frame.pixels(), expected[:, ::-1] if mirrored else expected)


def test_ordinary_colours_are_opencvs(tmp_path):
    path = write_video(tmp_path / "in.mp4", count=1)
    (frame,) = read_frames(path)
    np.testing.assert_allclose(frame.pixels(), cv2.VideoCapture(str(path)).read()[1][..., ::-1].astype(int), atol=1)


@pytest.mark.parametrize("stored", ["yuv420p", "yuv420p10le"])
@pytest.mark.parametrize(("matrix", "red", "blue"), [(1, 0.2126, 0.0722), (6, 0.299, 0.114)])
@pytest.mark.parametrize("is_full", [False, True])
def test_colours_follow_the_files_matrix_and_range(tmp_path, stored, matrix, red, blue, is_full):
    r, g, b = colour = (220, 60, 30)
    luma = red * r + (1 - red - blue) * g + blue * b
    chroma = np.array([(b - luma) / (2 - 2 * blue), (r - luma) / (2 - 2 * red)])
    values = [luma, *(128 + chroma)] if is_full else [16 + luma * 219 / 255, *(128 + chroma * 224 / 255)]
    with av.open(str(path := tmp_path / "in.mkv"), "w") as file:
        stream = file.add_stream("ffv1", 25, width=64, height=64, pix_fmt=stored)
        frame = av.VideoFrame(64, 64, stored)
        for plane, value in zip(frame.planes, values, strict=True):
            sample = np.uint8(round(value)) if stored == "yuv420p" else np.uint16(round(4 * value))
            plane.update(np.full(plane.buffer_size // sample.itemsize, sample))
        frame.colorspace = stream.codec_context.colorspace = matrix
        frame.color_range = stream.codec_context.color_range = 2 if is_full else 1
        file.mux(stream.encode(frame) + stream.encode(None))
    (frame,) = read_frames(path)
    pixels = frame.pixels() if stored == "yuv420p" else frame.deep_pixels / 257
    np.testing.assert_allclose(pixels[32, 32], colour, atol=3)


def test_thermal_video_keeps_its_counts(tmp_path):
    counts = 7000 + picture(1)[..., 0].astype(np.uint16)
    (frame,) = read_frames(write_still(tmp_path / "in.mkv", counts, "gray16le", "gray16le", "ffv1"))
    np.testing.assert_array_equal(frame.deep_pixels[..., 0], counts)


def save_pages(path, numbers, **options):
    pages = [Image.fromarray(picture(number)) for number in numbers]
    pages[0].save(path, save_all=True, append_images=pages[1:], **options)
    return path


@pytest.mark.parametrize("name", ["a.tif", "a.TIFF", "a.gif", "a.png", "a.apng", "a.webp"])
def test_every_page_is_a_frame(tmp_path, name):
    frames = list(read_frames(path := save_pages(tmp_path / name, range(1, 6))))
    assert [shown_number(frame.pixels()) for frame in frames] == [1, 2, 3, 4, 5]
    assert has_pages(path)


def test_pages_count_within_a_folder_and_previews_do_not(tmp_path):
    save_pages(tmp_path / "1.tif", [1, 2])
    assert not has_pages(save_pages(tmp_path / "2.jpg", [3, 99], format="MPO"))
    save_pages(tmp_path / "3.png", [99, 4, 5], default_image=True)
    (preview := Image.fromarray(picture(99))).encoderinfo = {"tiffinfo": {254: 1}}
    Image.fromarray(picture(6)).save(tmp_path / "4.tif", save_all=True, append_images=[preview])
    assert not has_pages(tmp_path / "4.tif")
    assert shown(tmp_path) == [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize(
    ("kind", "channels"), [(np.uint16, 1), (np.int16, 1), (np.float32, 1), (np.float64, 1), (np.uint16, 3)]
)
def test_deep_pages_keep_their_values(tmp_path, kind, channels):
    pages = [picture(number)[..., :channels].astype(kind) + 7000 for number in (1, 3, 5)]
    cv2.imwritemulti(str(path := tmp_path / "stack.tif"), [page[..., ::-1].copy() for page in pages])
    np.testing.assert_array_equal([frame.deep_pixels for frame in list(read_frames(path))], pages)
    assert has_pages(path)


@pytest.mark.filterwarnings("ignore:Corrupt EXIF")
@pytest.mark.parametrize("name", ["a.tif", "a.gif", "a.png", "a.webp"])
@pytest.mark.parametrize("share", [0.5, 0.7])
def test_pages_that_are_cut_short_are_an_error(tmp_path, name, share):
    data = (path := save_pages(tmp_path / name, range(1, 7))).read_bytes()
    path.write_bytes(data[: int(share * len(data))])
    with pytest.raises(InputError, match=name):
        shown(path)


@pytest.mark.filterwarnings("ignore:Truncated File")
def test_a_stack_whose_list_of_pages_breaks_off_is_an_error(tmp_path):
    path = save_pages(tmp_path / "a.tif", range(1, 4), compression="tiff_lzw")
    with Image.open(path) as image:
        image.seek(1)
        end = image.tag_v2.offset + 2 + 12 * len(image.tag_v2)
    path.write_bytes(path.read_bytes()[:end])
    Image.fromarray(picture(1)).save(tmp_path / "huge.tif", description="ImageJ=1.54\nimages=9000\n")
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match=path.name):
            shown(path)


def test_other_files_are_refused_by_name(tmp_path):
    (tmp_path / "boxes.txt").write_text("1,2,3,4\n" * 500)
    for name in ("empty.mp4", "empty.tif"):
        (tmp_path / name).touch()
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match=path.name):
            shown(path)
