import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sotkit import InputError
from sotkit.core import boxes
from sotkit.features.crops import Window
from sotkit_harness import metrics

position, side = st.floats(-500, 500), st.floats(0.5, 900)
any_box = st.tuples(position, position, side, side).map(np.array)
whole_box = st.tuples(*[st.integers(0, 20)] * 2, *[st.integers(1, 20)] * 2)


@given(whole_box, whole_box)
def test_overlap_equals_counting_pixels(a, b):
    masks = np.zeros((2, 40, 40), bool)
    for mask, (x, y, w, h) in zip(masks, (a, b), strict=True):
        mask[y : y + h, x : x + w] = True
    expected = masks.all(0).sum() / masks.any(0).sum()
    assert boxes.overlap(np.array(a, float), np.array(b, float)) == pytest.approx(expected)


@given(any_box)
def test_confined_boxes_fit_the_frame_and_stay_put(box):
    confined = boxes.confine(box, (320, 240))
    assert ((confined[2:] >= 1) & (confined[2:] <= (320, 240))).all()
    assert ((boxes.centre(confined) > -1e-9) & (boxes.centre(confined) < np.array([320, 240]) + 1e-9)).all()
    np.testing.assert_allclose(boxes.confine(confined, (320, 240)), confined, atol=1e-9)


def test_an_oversize_first_box_keeps_its_visible_part():
    assert boxes.cut_oversize(np.array([-900.0, 10, 1000, 50]), (320, 240)).tolist() == [0, 10, 100, 50]
    assert boxes.cut_oversize(np.array([-5.0, 10, 40, 50]), (320, 240)).tolist() == [-5, 10, 40, 50]


@given(any_box, any_box)
def test_a_window_holds_its_box_and_converts_others_both_ways(box, other):
    window = Window.around(box, 4, 192)
    inside = window.to_crop(box)
    np.testing.assert_allclose(boxes.centre(inside), 96)
    assert (inside[2:] < 192).all()
    np.testing.assert_allclose(window.to_frame(window.to_crop(other)), other, atol=1e-6)


@given(st.lists(whole_box, min_size=1, max_size=10))
def test_a_perfect_trajectory_scores_twenty_of_twenty_one(rows):
    truth = np.array(rows, float) / 3
    assert metrics.success_auc(truth, truth) == pytest.approx(20 / 21)
    assert metrics.precision(truth, truth) == 1


def test_absent_frames_are_left_out_and_a_box_at_zero_counts():
    truth = np.array([[0, 0, 40, 40]] + [[10, 10, 40, 40]] * 7 + [[np.nan] * 4] * 2)
    results = np.array([[0, 0, 40, 40]] + [[10, 10, 40, 21]] * 4 + [[200, 200, 5, 5]] * 5, float)
    # One frame passes 20 thresholds, four with IoU 0.525 pass 11, three pass none.
    assert metrics.success_auc(results, truth) == pytest.approx((20 + 4 * 11) / (8 * 21))
    assert metrics.precision(results, truth) == pytest.approx(5 / 8)


def test_the_paired_interval_sees_a_small_steady_lead():
    rng = np.random.default_rng(0)
    scores = rng.random(50)
    low, high = metrics.paired_interval(scores + rng.normal(0.01, 0.005, 50), scores)
    assert 0.007 < low < high < 0.013


@given(any_box, st.integers(0, 99))
def test_scattered_boxes_stray_by_their_spread_in_any_units(box, seed):
    spreads = np.repeat([0, 0.05, 1], 200)
    copies, doubled = (boxes.scatter(b[None, None], spreads, np.random.default_rng(seed))[0] for b in (box, 2 * box))
    np.testing.assert_allclose(doubled, 2 * copies, atol=1e-6)
    none, near, far = np.reshape([boxes.distance(copy, box) for copy in copies], (3, -1)).mean(axis=1)
    assert none == pytest.approx(0, abs=1e-9)
    assert 15 < far / near < 27


@pytest.mark.parametrize(("box", "cause"), [((250, 180, 300, 220), "corners"), ((0.27, 0.42, 0.16, 0.17), r"0\.\.1")])
def test_a_box_in_another_convention_is_named(box, cause):
    with pytest.raises(InputError, match=cause):
        boxes.parse_box(box, (320, 240))


@given(st.integers(0, 300), st.integers(0, 220), st.integers(0, 4))
def test_a_box_that_reaches_just_past_the_frames_corner_is_no_mistake(x, y, overrun):
    box = [x, y, 320 - x + overrun, 240 - y + overrun]
    assert boxes.parse_box(box, (320, 240)).tolist() == box
