"""DTNet with experts that differ in cost."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import sotkit
from sotkit.core import masks
from sotkit.core.boxes import overlap
from sotkit.methods.dtnet.budget import Budget
from sotkit.methods.ncc import NCC


def always(option):
    return lambda state: (torch.eye(2)[option][None], torch.ones(1, 2))


def options(tracker, frames, box):
    tracker.init(frames[0], box)
    return [(tracker.update(frame), tracker.option)[1] for frame in frames[1:]]


@given(st.floats(0, 1), st.lists(st.booleans(), max_size=200))
def test_a_budget_holds_at_every_frame_and_can_be_spent(share, wishes):
    budget, used = Budget(share), 0
    for frames, wish in enumerate(wishes + [True] * 50, 1):
        budget.settle(taken := wish and budget.allows)
        used += taken
        assert used <= share * frames + 1e-6
    assert used >= int(50 * share) - 1


def test_dtnet_fast_runs_the_backbone_on_some_frames_only(clip):
    (frames, truth), tracker, passes = clip, sotkit.create("dtnet-fast", compiled=False), []
    tracker.init(frames[0], truth[0])
    with tracker.features.backbone.network.register_forward_hook(lambda *_: passes.append(1)):
        for frame in frames[1:]:
            tracker.update(frame)
    assert 0 < len(passes) < 0.7 * len(frames)


def test_the_cheap_expert_hands_over_a_frame_that_it_cannot_answer(clip, monkeypatch):
    (frames, truth), tracker = clip, sotkit.create("dtnet-fast", predict_motion=False)
    monkeypatch.setattr(tracker, "head", always(1))
    assert options(tracker, frames[:2], truth[0]) == [1]
    box = tracker.update(np.roll(frames[1], 30, axis=0))  # beyond the reach of ncc
    assert (tracker.option, tracker.lost) == (0, False)
    assert overlap(box, truth[1] + (0, 30, 0, 0)) > 0.7


def test_the_cheap_expert_takes_its_template_from_the_costly_ones_frames(clip, monkeypatch):
    tracker, seen = sotkit.create("dtnet-fast"), []
    monkeypatch.setattr(
        tracker.experts[1], "observe", lambda *a, real=tracker.experts[1].observe: seen.append(real(*a))
    )
    assert options(tracker, clip[0], clip[1][0]).count(0) == len(seen) - 1 > 0


def test_the_share_of_the_costliest_expert_is_bounded(clip, monkeypatch):
    tracker = sotkit.create("dtnet-fast", max_share=0.25)
    monkeypatch.setattr(tracker, "head", always(0))
    assert options(tracker, clip[0][:13], clip[1][0]) == [1, 1, 1, 0] * 3


def test_dtnet_sam2_has_a_mask_on_the_frames_of_both_experts(sam2_folder, clip, monkeypatch):
    (frames, truth), tracker, ran = clip, sotkit.create("dtnet-sam2"), []
    monkeypatch.setattr(tracker, "head", always(1))
    tracker.init(frames[0], truth[0])
    for frame, box in zip(frames[1:21], truth[1:21], strict=True):
        tracker.update(frame)
        ran.append(tracker.option)
        assert overlap(masks.enclosing_box(tracker.mask), box) > 0.6
    assert sum(ran) == 2


@pytest.mark.parametrize(
    ("settings", "cause"),
    [({"costs": "1,2,3"}, "one number for each"), ({"costs": (), "max_share": 0.5}, "costs that differ")],
)
def test_bad_costs_are_named(settings, cause):
    with pytest.raises(ValueError, match=cause):
        sotkit.create("dtnet-fast", **settings)


def test_a_higher_cost_teaches_the_switch_to_spare_an_expert(cli, stills_root, clip, tmp_path):
    shares = []
    for cost in (0.001, 3):
        command = ["--scratch", "--set", f"costs={cost},0", "--data", stills_root, "--steps", 40]
        cli("train", "dtnet-fast", *command, "--out", tmp_path / str(cost))
        shares.append(options(sotkit.create(tmp_path / str(cost)), clip[0], clip[1][0]).count(0) / 39)
    assert shares[0] > shares[1] + 0.3


def test_a_recorded_expert_tracks_each_clip_once_even_across_a_resume(cli, stills_root, tmp_path, monkeypatch):
    calls, locate = [], NCC.locate
    monkeypatch.setattr(NCC, "locate", lambda *arguments: calls.append(1) or locate(*arguments))
    command = ["train", "dtnet-fast", "--set", "costs=0,1", "--set", "recorded_clips=1", "--data", stills_root]
    cli(*command, "--out", tmp_path, "--steps", 9)
    assert len(calls) in (35, 36)  # three plays of one clip, and perhaps the warm-up
    calls.clear()
    cli(*command, "--out", tmp_path, "--steps", 13)
    assert len(calls) <= 1


def test_goturn_keeps_its_own_crop_as_an_expert(cli, stills_root, tmp_path):
    cli(
        "train",
        "dtnet",
        "--scratch",
        "--set",
        "experts=fct,goturn",
        "--data",
        stills_root,
        "--steps",
        1,
        "--out",
        tmp_path,
    )
    assert [expert.settings.crop_size for expert in sotkit.create(tmp_path).experts] == [160, 128]


def test_a_switch_trains_on_the_recorded_answers_of_an_expert_with_masks(cli, stills_root, clip, tmp_path):
    settings = ["--set", "experts=fct,toy_trackers:Patch", "--set", "recorded_clips=1"]
    cli("train", "dtnet-sam2", "--scratch", *settings, "--data", stills_root, "--steps", 5, "--out", tmp_path / "run")
    tracker = sotkit.create(tmp_path / "run")
    tracker.track(clip[0][:2], clip[1][0])
    assert tracker.mask.any()
