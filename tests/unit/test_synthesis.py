"""Made-up pairs and clips must keep their boxes on their targets."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sotkit import Frame
from sotkit.core import boxes
from sotkit.core.masks import enclosing_box
from sotkit.data import compositing
from sotkit.data.clips import MAX_SKIP, make_clip
from sotkit.data.close_ups import make_close_ups
from sotkit.data.pairs import PairSpec, make_pairs
from sotkit.data.readers import read_dataset
from sotkit.data.sampling import Sampler
from sotkit.data.scenes import Subject
from sotkit.features.poses import Pose
from sotkit.features.refiner import BOX_SHARE


@given(st.floats(-3, 3), st.floats(0.6, 1.6), st.booleans(), st.booleans(), st.integers(0, 99))
def test_outlines_follow_posing_pasting_and_bending(angle, stretch, mirrored, pasted, seed):
    corners = np.array([[20, 30], [85, 20], [90, 70], [40, 80]])
    mask = cv2.fillConvexPoly(np.zeros((100, 100), np.uint8), corners, 255)
    outline = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0][0][:, 0] + 0.5
    subject, pose = Subject(Frame(mask), outline, mask), Pose(np.array([70.0, 55]), 50, angle, stretch, 0.1, mirrored)
    picture = np.zeros((128, 128, 3), np.uint8)
    if pasted:
        outline = compositing.paste(picture, subject, pose)
    else:
        picture, outline = compositing.render(subject, pose, (128, 128), picture)
    picture, outline = compositing.bend(picture, outline, np.random.default_rng(seed).normal(0, 3, (4, 4, 2)))
    seen = np.array(cv2.boundingRect((picture[..., 0] > 140).astype(np.uint8)), float)
    assert boxes.overlap(boxes.enclose(outline), seen) > 0.88


@pytest.fixture(scope="module")
def sampler(stills_root):
    return Sampler([read_dataset(stills_root)])


def test_pairs_are_seeded_and_some_lack_their_target(sampler):
    pairs, again = (make_pairs(sampler, 60, PairSpec(128, 36), np.random.default_rng(0)) for _ in range(2))
    np.testing.assert_array_equal(pairs.crops, again.crops)
    assert pairs.crops.shape == (120, 128, 128, 3)
    assert pairs.present[::2].all()
    assert 0.7 < pairs.present[1::2].mean() < 1
    assert np.median(np.sqrt(pairs.boxes[:, 2:].prod(1))) == pytest.approx(36, rel=0.1)


def test_clips_from_stills_move_and_sometimes_lose_their_target(sampler):
    clips = [[box for _, box in make_clip(sampler, 12, np.random.default_rng(seed))] for seed in range(25)]
    assert all(len(clip) == 12 and clip[0] is not None for clip in clips)
    assert any(box is None for clip in clips for box in clip)
    assert np.median([boxes.overlap(clip[0], clip[-1]) for clip in clips if clip[-1] is not None]) < 0.8


def test_clips_from_video_skip_up_to_five_frames(benchmark_root):
    dataset = read_dataset(benchmark_root / "Car1")
    truth, gaps = dataset.scenes[0].boxes[0], set()
    for seed in range(40):
        clip = make_clip(Sampler([dataset]), 5, np.random.default_rng(seed))
        gaps |= set(np.abs(np.diff([np.abs(truth - box).sum(1).argmin() for _, box in clip])))
    assert gaps == set(range(1, MAX_SKIP + 2))


def test_clips_keep_one_size_when_the_footage_changes_its_own(tmp_path):
    picture = np.zeros((120, 180, 3), np.uint8)
    picture[30:60, 60:120] = 255
    for number in range(6):
        cv2.imwrite(str(tmp_path / f"{number}.png"), picture if number < 3 else cv2.resize(picture, (120, 80)))
    (tmp_path / "groundtruth.txt").write_text("60,30,60,30\n" * 3 + "40,20,40,20\n" * 3)
    for seed in range(6):
        clip = list(make_clip(Sampler([read_dataset(tmp_path)]), 5, np.random.default_rng(seed)))
        assert len({frame.size for frame, _ in clip}) == 1
        for frame, box in clip:
            assert boxes.overlap(box, enclosing_box(frame.pixels()[..., 0] > 127)) > 0.9


@pytest.mark.parametrize("mirrored", [False, True])
def test_the_masks_of_close_ups_fill_their_boxes(sampler, mirrored):
    made = make_close_ups(sampler, 40, 96, np.random.default_rng(0))
    (_, targets, present), masks, has_mask = made.mirrored() if mirrored else made
    shown = present & has_mask
    overlaps = boxes.overlap(np.array([enclosing_box(mask > 127) for mask in masks[shown]]), targets[shown])
    assert np.median(overlaps) > 0.93  # some are loose or partly hidden
    assert np.median(targets[:, 2:], axis=0) == pytest.approx(96 * BOX_SHARE, rel=0.06)
