import re

import cv2
import numpy as np
import pytest
import torch

import sotkit
from sotkit.core.boxes import overlap
from sotkit.methods.dtnet import baselines, option_critic


@pytest.mark.parametrize(
    ("overlaps", "option", "expected"),
    [([0.8, 0.2], 0, 3 * 0.6), ([0.8, 0.2], 1, 3 * -0.6), ([0.8, 0.7], 0, 2 * 0.1), ([0.1, 0.3, 0.4], 1, -0.1)],
)
def test_the_reward_is_the_weighted_lead_over_the_best_other_expert(overlaps, option, expected):
    assert option_critic.reward(np.array(overlaps), option) == pytest.approx(expected)


def test_the_critic_aims_at_the_value_upon_arrival():
    losses = option_critic.losses(
        torch.tensor([[0.5, 9.0]]),
        torch.tensor([0]),
        torch.tensor([0.3]),
        torch.tensor([[1.0, 2.0]]),
        torch.tensor([[0.25, 0.9]]),
    )
    assert losses["switch"] == pytest.approx((0.3 + 0.2 * (0.75 * 1 + 0.25 * 2) - 0.5) ** 2)


@pytest.mark.parametrize(("option", "should_rise"), [(0, True), (1, False)])
def test_a_worse_option_learns_to_terminate_and_the_best_to_stay(option, should_rise):
    values, terminations = torch.tensor([[0.0, 0.2]]), torch.full((1, 2), 0.5, requires_grad=True)
    option_critic.losses(values, torch.tensor([option]), torch.zeros(1), values, terminations)["termination"].backward()
    assert terminations.grad[0, option] != 0
    assert (terminations.grad[0, option] < 0) == should_rise


def test_one_expert_runs_per_frame_and_changes_only_on_termination(clip, monkeypatch):
    frames, truth = clip
    tracker, ran = sotkit.create("dtnet-fct-siamfc", doubt_below=0), []
    for index, expert in enumerate(tracker.experts):
        monkeypatch.setattr(expert, "locate", lambda *a, i=index, locate=expert.locate: ran.append(i) or locate(*a))
    # The best option and the termination probability, at init and then on each frame.
    script = iter([(0, 0.0), (1, 0.1), (1, 0.9), (0, 0.1), (1, 0.9), (0, 0.9)])

    def decide(state):
        best, termination = next(script)
        return torch.eye(2)[best][None], torch.full((1, 2), termination)

    monkeypatch.setattr(tracker, "head", decide)
    tracker.track(frames[:6], truth[0])
    assert ran == [0, 1, 1, 1, 0]


def test_after_a_doubtful_frame_the_expert_that_can_relocate_runs(clip, monkeypatch):
    frames, truth = clip
    tracker, options = sotkit.create("dtnet-fct-siamfc"), []
    monkeypatch.setattr(tracker, "head", lambda state: (torch.tensor([[0.0, 1.0]]), torch.ones(1, 2)))
    tracker.init(frames[0], truth[0])
    for frame in (frames[1], np.zeros_like(frames[0]), frames[2]):
        tracker.update(frame)
        options.append(tracker.option)
    assert options == [1, 1, 0]


@pytest.mark.parametrize(("option", "expert"), [(0, "fct"), (1, "siamfc")])
def test_pinned_to_an_expert_it_is_that_expert(clip, option, expert):
    frames, truth = clip
    settings = sotkit.create("dtnet-fct-siamfc", predict_motion=expert == "fct").settings  # as the expert does alone
    pinned = baselines.RuleSwitched(settings, baselines.pinned(option))
    np.testing.assert_array_equal(pinned.track(frames, truth[0])[0], sotkit.create(expert).track(frames, truth[0])[0])


def test_an_idle_expert_takes_over_from_the_current_box(clip):
    frames, truth = clip
    rule = baselines.Rule(lambda now: now.frame_number // 14 % 2)
    tracker = baselines.RuleSwitched(sotkit.create("dtnet-fct-siamfc").settings, rule)
    assert overlap(tracker.track(frames, truth[0])[0], truth).min() > 0.55


def test_the_video_names_the_expert_with_its_value_and_termination(cli, benchmark_root, clip, tmp_path, monkeypatch):
    written, put_text = [], cv2.putText
    monkeypatch.setattr(
        cv2, "putText", lambda picture, text, *rest: written.append(text) or put_text(picture, text, *rest)
    )
    box = ",".join(map(str, clip[1][0]))
    cli(
        "track",
        benchmark_root / "Car1",
        "--box",
        box,
        "--tracker",
        "dtnet-atom-siamrpnpp",
        "--video",
        tmp_path / "v.mp4",
        "--details",
    )
    details = written[1::2]
    assert len(set(details)) > 10
    pattern = r"score [01]\.\d\d  (atom|siamrpnpp)  Q [+-]\d\.\d{3}  termination [01]\.\d\d"
    assert all(re.fullmatch(pattern, text) for text in details)


def test_ablate_compares_the_switch_with_every_rule(cli, benchmark_root):
    rows = {
        cells[1].strip(): cells
        for line in cli("ablate", benchmark_root, "--tracker", "dtnet-fct-siamfc").splitlines()[2:]
        if (cells := line.split("|"))
    }
    assert [name.split(",")[0] for name in rows] == [
        "learned switch",
        "pinned to fct",
        "pinned to siamfc",
        "random",
        "confidence rule",
        "per-frame oracle",
    ]
    assert rows["pinned to siamfc"][5].strip() == "0% / 100%"
    assert float(rows["per-frame oracle"][3]) >= float(rows["random"][3])
