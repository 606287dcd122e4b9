import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sotkit
from sotkit.core import masks
from sotkit_harness.media.video import Mark, annotate


def filled(box, size=(120, 90)):
    x, y, w, h = box
    mask = masks.empty(size)
    mask[max(y, 0) : max(y + h, 0), max(x, 0) : max(x + w, 0)] = True
    return mask


@given(st.integers(-60, 150), st.integers(-60, 150), st.integers(1, 3), st.integers(1, 3))
def test_a_shape_keeps_its_place_within_a_box(x, y, wider, taller):
    shape = masks.Shape(filled((14, 22, 6, 9)), np.array([10.0, 20, 12, 14]))
    placed = shape.placed(np.array([x, y, 12.0 * wider, 14.0 * taller]), (120, 90))
    assert (placed != filled((x + 4 * wider, y + 2 * taller, 6 * wider, 9 * taller))).sum() <= 4  # rounded corners


def test_a_box_tracker_starts_on_the_box_about_a_mask(clip):
    frames, box = clip[0][:3], clip[1][0].astype(int)
    tracker = sotkit.create("dtnet-fast")
    expected = tracker.track(frames, box)[0]
    np.testing.assert_array_equal(tracker.track(frames, 255 * filled(box, (480, 270)).astype(np.uint8))[0], expected)
    assert tracker.mask is None


@pytest.mark.parametrize(
    ("mask", "cause"), [(np.ones((90, 120)), "the mask is 120x90"), (np.zeros((270, 480)), "empty")]
)
def test_a_bad_mask_is_named(clip, mask, cause):
    with pytest.raises(ValueError, match=cause):
        sotkit.create("ncc").init(clip[0][0], mask)


def test_a_mask_is_drawn_in_the_colour_of_its_box():
    mark = Mark("", np.array([40.0, 30, 50, 50]), mask=filled((50, 40, 10, 10)))
    picture = annotate(sotkit.Frame(np.zeros((90, 120, 3), np.uint8)), [mark])
    assert picture[45, 55].tolist() == (picture[30, 60] // 2).tolist() != [0, 0, 0]
    assert not picture[65, 75].any()
