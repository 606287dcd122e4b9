"""Frames of any depth and size become 8-bit ones that show the target, at a steady brightness and size."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sotkit
from sotkit import Frame
from sotkit.core.boxes import overlap
from sotkit.core.feed import Feed

GREY = cv2.resize(np.random.default_rng(0).integers(0, 256, (12, 16), np.uint8), (160, 120))
BOX = np.array([60.0, 40, 30, 30])


def seen(frames):
    feed = Feed((160, 120))
    return [feed.take(Frame(frame), BOX).pixels()[..., 0].astype(float) for frame in frames]


def assert_shows_the_picture(pixels, part=np.s_[20:, :]):
    assert np.corrcoef(pixels[part].ravel(), GREY[part].ravel())[0, 1] > 0.99
    assert pixels[part].std() > GREY[part].std() / 4


@given(st.floats(-1e4, 3e4), st.floats(0.4, 100), st.sampled_from(["f4", ">f8", "i4"]))
def test_any_band_of_values_shows_the_picture(offset, gain, dtype):
    assert_shows_the_picture(seen([(offset + gain * GREY).astype(dtype)])[0])


@pytest.mark.parametrize("extreme", [0, 65535, np.nan, np.inf])
def test_a_sun_or_a_dead_border_does_not_flatten_the_target(extreme):
    frame = 29315 + 1.5 * GREY
    frame[:8] = extreme
    assert_shows_the_picture(seen([frame])[0])


def test_a_tiny_hot_target_in_a_cold_sky_stands_out_from_the_noise():
    sky = np.random.default_rng(0).normal(7000, 3, (480, 640)).astype(np.uint16)
    sky[200:206, 300:306] += 400
    pixels = Feed((640, 480)).take(Frame(sky), np.array([298.0, 198, 10, 10])).pixels()
    assert pixels[:100].max() < 20 < 200 < pixels[203, 303, 0]


def test_the_brightness_does_not_jump_when_the_maximum_crosses_a_power_of_two():
    frames = [GREY.astype(np.uint16) * 16 for _ in range(12)]
    for frame in frames[4:]:
        frame[:10, :40] = 4200
    assert np.abs(np.diff([pixels[20:].mean() for pixels in seen(frames)])).max() < 1


@pytest.mark.parametrize("offsets", [np.arange(0, 1500, 10), [0, 0, 5000, 5000]])
def test_the_levels_follow_a_sensor_that_drifts_or_jumps(offsets):
    pixels = seen([(7800 + offset + 1.2 * GREY).astype(np.uint16) for offset in offsets])[-1]
    assert np.corrcoef(pixels.ravel(), GREY.ravel())[0, 1] > 0.9


def test_a_blank_frame_leaves_the_levels_alone():
    frame = 7800 + GREY.astype(np.uint16)
    first, _, last = seen([frame, np.zeros_like(frame), frame])
    np.testing.assert_array_equal(first, last)
    assert_shows_the_picture(seen([np.zeros_like(frame), frame])[1])


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("channels", [1, 3])
def test_16_bit_files_keep_their_low_bits(tmp_path, suffix, channels):
    cv2.imwrite(str(path := tmp_path / f"deep{suffix}"), np.dstack([7800 + GREY.astype(np.uint16)] * channels))
    assert_shows_the_picture(Frame(path).pixels()[..., 0])


def test_a_tracker_follows_a_target_in_thermal_counts(clip):
    greys, truth = [cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in clip[0][:15]], clip[1][:15]
    tracker = sotkit.create("fct")
    usual, thermal = (
        overlap(tracker.track(frames, truth[0])[0], truth).mean()
        for frames in (greys, [29315 + grey.astype(np.uint16) for grey in greys])
    )
    assert thermal > usual - 0.05 > 0.6


def test_boxes_are_given_and_answered_in_the_size_of_their_own_frame():
    group, large = sotkit.TrackerGroup("ncc"), cv2.resize(GREY, (320, 240))
    group.init(GREY, [BOX])
    assert group.update(large)[0] == pytest.approx(2 * BOX, abs=1)
    group.add(large, (40, 40, 50, 50))
    group.correct(0, large, 2 * BOX)
    assert group.update(GREY) == pytest.approx(np.array([BOX, (20, 20, 25, 25)]), abs=1)


def test_track_takes_the_path_of_footage(tmp_path):
    for number in range(3):
        cv2.imwrite(str(tmp_path / f"{number}.png"), np.roll(GREY, 2 * number, axis=1))
    assert sotkit.create("ncc").track(str(tmp_path), BOX)[0][:, 0] == pytest.approx([60, 62, 64], abs=0.5)
