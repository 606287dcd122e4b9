"""`refine=True` and `masks=True`, with the shipped refiner."""

import copy
import pickle

import cv2
import numpy as np
import pytest

import sotkit
from sotkit.core.boxes import overlap
from sotkit.core.masks import enclosing_box


class Still(sotkit.Tracker):
    def start(self, frame, box, rng):
        pass

    def locate(self, frame, box):
        return sotkit.Estimate(box, 1.0)


def texture(seed, cells, tint):
    noise = np.random.default_rng(seed).integers(0, 110, (cells, cells, 3)) + np.array(tint)
    return cv2.resize(noise.astype(np.uint8), (320, 240), interpolation=cv2.INTER_CUBIC)


GROUND, SKIN = texture(0, 9, (20, 90, 30)), texture(1, 40, (145, 40, 20))


def scene(step):
    """A body that drifts and flattens, with a limb that swings out. Gives the picture and its mask."""
    mask, centre = np.zeros((240, 320), np.uint8), np.array([130 + 2 * step, 120])
    cv2.ellipse(mask, centre.tolist(), (26 + step, 40 - step), 0, 0, 360, 1, -1)
    tip = centre + 60 * np.array([np.sin(step / 10), np.cos(step / 10)])
    cv2.line(mask, centre.tolist(), tip.astype(int).tolist(), 1, 16)
    return cv2.copyTo(np.roll(SKIN, 2 * step, axis=1), mask, GROUND.copy()), mask > 0


FRAMES, MASKS = zip(*map(scene, range(16)), strict=True)
TRUTH = np.array([enclosing_box(mask) for mask in MASKS])


def mask_overlap(a, b):
    return (a & b).sum() / (a | b).sum()


def test_the_refiner_follows_a_change_of_shape_for_any_tracker(name):
    if "sam2" in name or name == "refiner":
        pytest.skip("it follows the shape by itself")
    plain, refined = (sotkit.create(name, refine=flag).track(FRAMES, TRUTH[0])[0] for flag in (False, True))
    assert overlap(refined[-4:], TRUTH[-4:]).mean() > min(overlap(plain[-4:], TRUTH[-4:]).mean() + 0.03, 0.8)


@pytest.mark.parametrize("size", [pytest.param(96, marks=pytest.mark.xfail(reason="it loses the thin limb")), 128])
def test_a_users_tracker_that_never_moves_is_carried_by_the_refiner(size):
    plain, refined = (Still(sotkit.Settings(refine=flag, refiner_size=size)) for flag in (False, True))
    assert overlap(plain.track(FRAMES, TRUTH[0])[0][-1], TRUTH[-1]) < 0.35
    assert overlap(refined.track(FRAMES, TRUTH[0])[0][-1], TRUTH[-1]) > 0.8
    assert refined.mask is None


def test_a_loose_box_keeps_most_of_its_margin():
    tracker = sotkit.create("fct", refine=True)
    tight, loose = (tracker.track([FRAMES[0]] * 15, box)[0][-1] for box in (TRUTH[0], TRUTH[0] + (-8, -10, 16, 20)))
    assert ((loose - tight)[2:] > (10, 12)).all()


@pytest.mark.parametrize("first", [TRUTH[0], MASKS[0]], ids=["box", "mask"])
@pytest.mark.parametrize("kind", ["dtnet", "dtnet-fast", "ncc"])
def test_masks_cover_the_target_on_every_frame(kind, first):
    tracker = sotkit.create(kind, masks=True)
    tracker.init(FRAMES[0], first)
    assert tracker.gives_masks
    assert mask_overlap(tracker.mask, MASKS[0]) > (0.999 if first is MASKS[0] else 0.8)
    for frame, mask in zip(FRAMES[1:], MASKS[1:], strict=True):
        tracker.update(frame)
        assert mask_overlap(tracker.mask, mask) > 0.7
    tracker.correct(FRAMES[0], TRUTH[0])
    assert mask_overlap(tracker.mask, MASKS[0]) > 0.8


def test_the_score_is_the_expected_overlap_and_falls_to_nothing_without_the_target():
    tracker, errors = sotkit.create("dtnet", masks=True), []
    tracker.init(FRAMES[0], TRUTH[0])
    for frame, truth in zip(FRAMES[1:8], TRUTH[1:8], strict=True):
        errors.append(overlap(tracker.update(frame), truth) - tracker.score)
    assert np.abs(errors).mean() < 0.12
    tracker.update(GROUND)
    assert (tracker.lost, tracker.mask.any()) == (True, False)
    assert tracker.score < 0.15


def test_the_refiner_notices_a_loss_that_the_tracker_does_not():
    tracker = Still(sotkit.Settings(refine=True))
    tracker.track([FRAMES[0], FRAMES[0], GROUND, GROUND], TRUTH[0])
    assert tracker.lost


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda tracker: pickle.loads(pickle.dumps(tracker))])
def test_a_copy_of_a_refining_tracker_goes_on_alike(duplicate):
    tracker = sotkit.create("ncc", masks=True)
    tracker.track(FRAMES[:6], TRUTH[0])
    twin = duplicate(tracker)
    for frame in FRAMES[6:12]:
        np.testing.assert_array_equal(twin.update(frame), tracker.update(frame))
        np.testing.assert_array_equal(twin.mask, tracker.mask)
    assert len(pickle.dumps(tracker)) < 500_000


def test_the_refiners_weights_count_only_where_it_runs():
    assert sotkit.create("ncc").fingerprint()["refiner"] is None
    assert len(sotkit.create("ncc", refine=True).fingerprint()["refiner"]) == 64
