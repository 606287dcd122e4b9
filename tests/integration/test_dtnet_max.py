"""dtnet-max: the choice between two answers, how one expert brings the other back, and the switch's training."""

import numpy as np
import pytest
import torch

import sotkit
from sotkit.core import masks
from sotkit.core.boxes import overlap
from sotkit.methods.dtnet_max.arbiter import SEGMENTER, TRACKER
from sotkit.methods.dtnet_max.settings import MaxSettings
from sotkit.methods.dtnet_max.tracker import DTNetMax

FRAME, BOX = np.zeros((120, 160, 3), np.uint8), np.array([40.0, 40, 20, 20])
FAR, SPREAD = np.array([120.0, 80, 20, 20]), np.array([30.0, 30, 50, 60])


class Scripted(sotkit.Tracker):
    """It answers with `answer`, and notes where it was told to look and what it was told to believe."""

    gives_masks = True
    first_outline = BOX

    def start(self, frame, box, rng):
        self.answer, self.searched, self.believed = sotkit.Estimate(box, 0.9), [], []

    def start_masked(self, frame, box, mask, rng):
        self.start(frame, box, rng)
        return masks.filled(self.first_outline, frame.size)

    def locate(self, frame, box):
        self.searched.append(box.tolist())
        answer = self.answer
        return sotkit.Estimate(answer.box, answer.score, answer.lost, mask=masks.filled(answer.box, frame.size))

    def believe(self, frame, given):
        self.believed.append(given.box.tolist())


class Preferring(DTNetMax):
    def load_networks(self):
        self.head = lambda state: (torch.eye(2)[self.favourite][None], torch.ones(1, 2))

    favourite = TRACKER


def started(favourite, tracked, segmented, first_box=BOX):
    tracker = Preferring(MaxSettings(weights="unused", experts=[f"{__name__}:Scripted"] * 2))
    tracker.favourite = favourite
    tracker.init(FRAME, first_box)
    for expert, box in zip(tracker.experts, (tracked, segmented), strict=True):
        expert.answer = sotkit.Estimate(box, 0.9)
    return tracker


@pytest.mark.parametrize("favourite", [TRACKER, SEGMENTER])
def test_the_switch_picks_between_boxes_that_lie_apart(favourite):
    tracker = started(favourite, BOX, FAR)
    np.testing.assert_allclose(tracker.update(FRAME), (BOX, FAR)[favourite])
    np.testing.assert_allclose(masks.enclosing_box(tracker.mask), (BOX, FAR)[favourite])


def test_boxes_that_agree_are_blended_and_the_mask_is_the_segmenters():
    tracker = started(TRACKER, BOX, beside := BOX + np.array([4, 0, 0, 0]))
    assert BOX[0] < tracker.update(FRAME)[0] <= BOX[0] + 2
    np.testing.assert_allclose(masks.enclosing_box(tracker.mask), beside)


def test_the_segmenters_box_keeps_some_of_the_margin_that_the_user_left():
    tracker = started(SEGMENTER, BOX, FAR, first_box=BOX + np.array([-4, 0, 8, 0]))
    np.testing.assert_allclose(tracker.update(FRAME), FAR + np.array([-2, 0, 4, 0]))


@pytest.mark.parametrize("favourite", [TRACKER, SEGMENTER])
def test_an_expert_that_is_lost_gives_way_and_is_brought_back_without_learning(favourite):
    tracker = started(favourite, BOX, BOX)
    lost = tracker.experts[favourite]
    lost.answer = sotkit.Estimate(FAR, 0.1, lost=True)
    for _ in range(6):
        np.testing.assert_allclose(tracker.update(FRAME), BOX)
        assert not tracker.lost
    assert lost.searched[-2:] == [FAR.tolist(), BOX.tolist()]
    assert lost.believed == []


def test_an_expert_that_was_lost_itself_brings_nobody_back():
    tracker = started(SEGMENTER, BOX, FAR)
    tracker.experts[SEGMENTER].answer = sotkit.Estimate(BOX, 0.1, lost=True)
    tracker.update(FRAME)
    tracker.experts[SEGMENTER].answer = sotkit.Estimate(FAR, 0.9)
    for _ in range(12):
        np.testing.assert_allclose(tracker.update(FRAME), FAR)
    assert FAR.tolist() not in tracker.experts[TRACKER].searched


def test_a_mask_that_has_spread_beyond_a_part_is_prompted_anew():
    tracker = started(TRACKER, BOX, SPREAD)
    for _ in range(5):
        tracker.update(FRAME)
    assert tracker.experts[SEGMENTER].believed == [BOX.tolist()]


def test_the_second_expert_must_give_masks():
    with pytest.raises(sotkit.InputError, match="must give masks, and ncc gives none"):
        sotkit.create("dtnet-max", experts=["siamfc", "ncc"])


def test_the_switch_learns_to_prefer_the_better_expert(cli, stills_root, clip, tmp_path):
    (definition := tmp_path / "pair.yaml").write_text(
        "format: 1\nclass: sotkit.methods.dtnet_max.tracker:DTNetMax\n"
        "recipe: sotkit.methods.dtnet_max.recipe:MaxRecipe\n"
        "settings: {weights: unused, experts: [fct, 'toy_trackers:Patch'], recorded_clips: 4}\n"
    )
    cli("train", definition, "--scratch", "--data", stills_root, "--steps", 200, "--out", tmp_path / "run")
    (frames, truth), tracker = clip, sotkit.create(tmp_path / "run")
    assert overlap(tracker.track(frames[:15], truth[0])[0], truth[:15]).min() > 0.6
    assert tracker.option == TRACKER
