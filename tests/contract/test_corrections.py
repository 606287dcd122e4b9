"""A box that is given to `correct` is believed and learned from."""

import numpy as np
import pytest

import sotkit
from sotkit.core import masks
from sotkit.core.boxes import centre, from_centre, overlap
from sotkit_harness.media.traffic import write_sequence
from toy_trackers import SIZE, Masks, corner


def test_a_correction_holds_on_a_target_that_looks_nothing_like_before(tracker, clip):
    frames, truth = clip
    changed = [255 - frame for frame in frames[:14]]
    tracker.track(frames[:3], (250, 20, 30, 60))
    tracker.update(changed[3])
    tracker.correct(changed[3], truth[3])
    for frame, expected in zip(changed[4:], truth[4:], strict=False):
        assert overlap(tracker.update(frame), expected) > 0.55
        assert not tracker.lost


@pytest.mark.parametrize("method", ["dtnet", "fct", "siamrpnpp", "noisyotnet"])
def test_a_box_that_is_a_little_off_does_less_harm_than_as_a_first_box(method, clip):
    (frames, truth), tracker, reached = clip, sotkit.create(method), {}
    given = from_centre(centre(truth[5]) + 0.1 * truth[5, 2:], truth[5, 2:] * (1.15, 0.9))
    for call in ("correct", "init"):
        tracker.track(frames[:6], truth[0])
        getattr(tracker, call)(frames[5], given)
        reached[call] = overlap(np.array([tracker.update(frame) for frame in frames[6:20]]), truth[6:20]).mean()
    assert reached["correct"] > reached["init"] + 0.02


def test_the_mask_follows_a_corrected_box_or_is_the_one_given():
    frame, tracker = np.zeros((*SIZE[::-1], 3), np.uint8), Masks(sotkit.Settings())
    frame[corner(20, 30), 0] = 255
    tracker.init(frame, corner(20, 30))
    tracker.correct(frame, (90, 60, 30, 20))
    np.testing.assert_array_equal(tracker.mask, corner(90, 60))
    tracker.correct(frame, given := corner(50, 50)[::-1])
    np.testing.assert_array_equal(tracker.mask, given)


@pytest.mark.parametrize("method", ["sam2", "dtnet-sam2"])
def test_sam_segments_the_corrected_box(sam2_folder, method, clip):
    (frames, truth), tracker = clip, sotkit.create(method)
    tracker.init(frames[0], (250, 20, 30, 60))
    tracker.correct(frames[1], truth[1])
    assert overlap(masks.enclosing_box(tracker.mask), truth[1]) > 0.7


def test_corrections_scores_each_call_with_true_and_with_noisy_boxes(cli, outside_tracker, clip, tmp_path):
    # The target stands still but for one jump, just where a box is given.
    truth = np.array([(50, 50, 40, 40)] * 30 + [(200, 100, 40, 40)] * 10, float)
    write_sequence(tmp_path / "jump", zip(clip[0], truth, strict=True))
    lines = cli("corrections", tmp_path / "jump", "--tracker", outside_tracker).splitlines()[2:]
    exact, noisy = ([float(cell) for cell in line.split("|")[3:5]] for line in lines)
    assert exact == pytest.approx([39 / 40 * 20 / 21] * 2, abs=1e-3)  # the frame of the jump is answered unaided
    assert 0.75 < noisy[0] == noisy[1] < exact[0] - 0.02
