"""What every registered tracker promises."""

import cv2
import numpy as np
import pytest
import torch
from PIL import Image

import sotkit
from conftest import assert_bounded, with_trackers_in_turn
from sotkit.core.boxes import overlap


def test_it_follows_the_target(tracker, clip):
    frames, truth = clip
    tracker.init(frames[0], truth[0])
    for frame, expected in zip(frames[1:], truth[1:], strict=True):
        box = tracker.update(frame)
        assert (box.shape, box.dtype) == ((4,), np.float64)
        assert overlap(box, expected) > 0.55
        assert 0 < tracker.score <= 1
        assert tracker.lost is False


def _saved(frame, folder):
    Image.fromarray(frame).save(path := folder / f"{hash(frame.tobytes())}.png")
    return path


def _saved_sideways(frame, folder):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(frame)).save(path := folder / f"{hash(frame.tobytes())}.png", exif=exif)
    return str(path)


COLOUR_FORMS = {
    "PIL": lambda frame, _: Image.fromarray(frame),
    "PIL RGBA": lambda frame, _: Image.fromarray(frame).convert("RGBA"),
    "RGBA": lambda frame, _: np.dstack([frame, np.full(frame.shape[:2], 255, np.uint8)]),
    "16-bit": lambda frame, _: frame.astype(np.uint16) * 257,
    "12 bits in 16": lambda frame, _: frame.astype(np.uint16) << 4,
    "float to 1": lambda frame, _: frame / 255,
    "float to 255": lambda frame, _: frame.astype(np.float32),
    "reversed view": lambda frame, _: frame[::-1, :, ::-1].copy()[::-1, :, ::-1],
    "Fortran order": lambda frame, _: np.asfortranarray(frame),
    "path": _saved,
    "path with EXIF rotation": _saved_sideways,
}
GREY_FORMS = {
    "array": lambda grey: grey,
    "one channel": lambda grey: grey[..., None],
    "PIL": Image.fromarray,
    "PIL with alpha": lambda grey: Image.fromarray(grey).convert("LA"),
    "palette": lambda grey: Image.fromarray(grey).convert("P"),
    "PIL 16-bit": lambda grey: Image.fromarray(grey.astype(np.uint16) * 257),
}


@with_trackers_in_turn(["form"], COLOUR_FORMS)
def test_every_form_of_a_colour_image_gives_the_same_boxes(tracker, clip, form, tmp_path):
    frames, box = clip[0][:4], clip[1][0]
    converted = [COLOUR_FORMS[form](frame, tmp_path) for frame in frames]
    np.testing.assert_array_equal(tracker.track(converted, box)[0], tracker.track(frames, box)[0])


@with_trackers_in_turn(["form"], GREY_FORMS)
def test_every_form_of_a_grey_image_gives_the_same_boxes(tracker, clip, form):
    greys, box = [frame[..., 0] for frame in clip[0][:4]], clip[1][0]
    expected = tracker.track([np.dstack([grey] * 3) for grey in greys], box)[0]
    np.testing.assert_array_equal(tracker.track(map(GREY_FORMS[form], greys), box)[0], expected)


@with_trackers_in_turn(
    ["form"], [tuple, np.float32, np.int32, torch.tensor, lambda box: torch.tensor([box]).float().requires_grad_()]
)
def test_every_form_of_a_box_gives_the_same_boxes(tracker, clip, form):
    frames, box = clip[0][:3], clip[1][0].astype(int).tolist()
    np.testing.assert_array_equal(tracker.track(frames, form(box))[0], tracker.track(frames, box)[0])


def test_the_callers_arrays_are_neither_changed_nor_kept(tracker, clip):
    frames, truth = clip
    expected = tracker.track(frames[:8], truth[0])[0]
    buffer, box = frames[0].copy(), truth[0].copy()
    tracker.init(buffer, box)
    np.testing.assert_array_equal(box, truth[0])
    for frame, wanted in zip(frames[1:8], expected[1:], strict=True):
        box[:], buffer[:] = 0, frame
        np.testing.assert_array_equal(box := tracker.update(buffer), wanted)
        np.testing.assert_array_equal(buffer, frame)


@pytest.mark.parametrize(
    "box",
    [
        (50, 50, 1, 1),
        (50, 50, 2, 2),
        (50, 50, 1e-9, 1e-9),
        (0, 100, 480, 1),
        (100, 0, 1, 270),
        (0, 0, 480, 270),
        (-20, -10, 50, 40),
        (479, 269, 50, 40),
        (-1e12, -1e12, 3e12, 3e12),
    ],
)
def test_extreme_boxes_track(tracker, clip, box):
    assert_bounded(tracker.track(clip[0][:8], box)[0][1:], clip[0][0])


@pytest.mark.parametrize("shape", [(1, 1), (2, 300), (2160, 3840)])
def test_extreme_frames_track(tracker, shape):
    frame = np.full(shape, 90, np.uint8)
    assert_bounded(tracker.track([frame] * 4, (0, 0, 1, 1))[0], frame)


@with_trackers_in_turn(
    ("box", "cause"),
    [
        ((1, 2, 3), "four finite numbers"),
        ((1, 2, np.nan, 4), "four finite numbers"),
        ((1, 2, np.inf, 4), "four finite numbers"),
        ("1,2,3,4", "four finite numbers"),
        (None, "four finite numbers"),
        ((5, 5, 0, 0), r"\(5, 5, 0, 0\) has no area"),
        ((5, 5, -3, 9), "no area"),
        ((480, 5, 9, 9), "outside the 480x270 frame"),
        ((5, -9, 9, 9), "outside"),
    ],
)
def test_bad_boxes_are_named(tracker, clip, box, cause):
    with pytest.raises(ValueError, match=cause):
        tracker.init(clip[0][0], box)
    with pytest.raises(ValueError, match="before a successful init"):
        tracker.update(clip[0][0])


@with_trackers_in_turn(
    ("image", "cause"),
    [
        (np.zeros((0, 0, 3), np.uint8), "empty"),
        (Image.new("RGB", (0, 0)), "empty"),
        (np.zeros((270, 480, 3), complex), "integers or floats, not complex128"),
        (np.zeros((3, 270, 480), np.uint8), "shape"),
        (np.zeros((1, 20000), np.uint8), "limit"),
        (None, "NoneType"),
        ("missing.jpg", "missing.jpg"),
        (__file__, "not an image"),
    ],
)
def test_a_bad_frame_is_named_and_tracking_goes_on(tracker, clip, image, cause):
    frames, truth = clip
    expected = tracker.track(frames[:2], truth[0])[0][1]
    tracker.init(frames[0], truth[0])
    with pytest.raises(ValueError, match=cause):
        tracker.update(image)
    np.testing.assert_array_equal(tracker.update(frames[1]), expected)


def test_correct_ends_a_loss_at_a_far_place(tracker, clip):
    frames, truth = clip
    moved = [np.roll(frame, (90, 200), axis=(0, 1)) for frame in frames[5:10]]
    tracker.track(frames[:5], truth[0])
    tracker.update(np.zeros_like(frames[0]))
    assert tracker.lost
    tracker.correct(moved[0], truth[5] + (200, 90, 0, 0))
    assert (tracker.score, tracker.lost) == (1, False)
    assert overlap([tracker.update(frame) for frame in moved[1:]][-1], truth[9] + (200, 90, 0, 0)) > 0.6


def test_a_bad_correction_is_named_and_changes_nothing(name, tracker, clip):
    frames, truth = clip
    with pytest.raises(ValueError, match="correct was called before a successful init"):
        sotkit.create(name).correct(frames[0], truth[0])
    expected = tracker.track(frames[:2], truth[0])[0][1]
    tracker.init(frames[0], truth[0])
    with pytest.raises(ValueError, match="no area"):
        tracker.correct(frames[0], (5, 5, 0, 0))
    with pytest.raises(ValueError, match="outside the 480x100 frame"):
        tracker.correct(frames[0][:100], (5, 105, 9, 9))
    np.testing.assert_array_equal(tracker.update(frames[1]), expected)


def test_update_before_init_is_refused(name, clip):
    with pytest.raises(ValueError, match="before a successful init"):
        sotkit.create(name).update(clip[0][0])


def test_boxes_do_not_depend_on_what_was_tracked_before(name, tracker, clip):
    frames, truth = clip
    tracker.track(frames[::-3], (10, 10, 80, 50))
    np.testing.assert_array_equal(tracker.track(frames, truth[0])[0], sotkit.create(name).track(frames, truth[0])[0])


def test_tracking_goes_on_when_the_frame_size_changes(tracker, clip):
    frames, box = clip[0][:8], clip[1][0]
    expected = tracker.track(frames, box)[0]
    expected[3:] *= 2 / 3
    shrunk = [cv2.resize(frame, (320, 180), interpolation=cv2.INTER_AREA) for frame in frames[3:]]
    assert overlap(tracker.track(frames[:3] + shrunk, box)[0], expected).min() > 0.75
    assert tracker.mask is None or tracker.mask.shape == (180, 320)
