from collections import Counter

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

import sotkit
from sotkit.core import weights
from sotkit.core.boxes import overlap
from sotkit.methods.noisyotnet.network import NoisyLinear, move
from sotkit.methods.noisyotnet.updates import MeasuredBound, Policy, Schedule, UpperConfidenceBound

LEARNING = [Policy.NONE, Policy.ONLINE, Policy.ONLINE_AND_TARGET]


def test_a_noisy_layer_starts_as_in_the_paper_and_learns_its_sigma():
    layer, inputs = NoisyLinear(300, 4), torch.ones(300)
    assert 0.09 < layer.mu.abs().max() <= 0.1
    assert (layer.sigma == 0.017).all()
    shift = layer(inputs, torch.ones(4, 301)) - layer(inputs)
    assert shift.tolist() == pytest.approx([301 * 0.017] * 4, abs=1e-4)
    shift.sum().backward()
    assert (layer.sigma.grad == 1).all()


def test_an_action_is_relative_to_the_box():
    assert move(torch.tensor([10.0, 20, 40, 10]), torch.tensor([0.5, -1, 0.5, 0])).tolist() == [20, 10, 60, 10]


def test_the_bound_follows_the_score_and_still_tries_the_other_policies():
    def choices(score, exploration):
        bound = UpperConfidenceBound(exploration)
        return Counter(bound.choose(score, LEARNING) for _ in range(300))

    assert choices(0.95, 0) == {Policy.NONE: 300}
    assert choices(0.7, 0) == {Policy.ONLINE: 300}
    assert [policy for policy, _ in choices(0.95, 0.3).most_common()] == LEARNING


@pytest.mark.parametrize("helpful", LEARNING)
def test_measured_values_favour_the_policy_after_which_the_score_rises(helpful):
    bound, score, choices = MeasuredBound(0.12), 0.5, []
    for _ in range(60):
        choices.append(bound.choose(score, LEARNING))
        score += 0.01 if choices[-1] is helpful else -0.01
    assert choices.count(helpful) > 40


def test_the_schedule_updates_every_tenth_and_hundredth_frame():
    schedule = Schedule()
    assert Counter(schedule.choose(0.8, LEARNING) for _ in range(200)) == dict(zip(LEARNING, (180, 18, 2), strict=True))


def test_exploration_never_leaves_a_confident_track(clip):
    tracker, seen = sotkit.create("noisyotnet", exploration=100), set()
    tracker.init(clip[0][0], clip[1][0])
    for frame in clip[0][1:12]:
        tracker.update(frame)
        seen.add(tracker.policy)
    assert seen == set(LEARNING)
    for _ in range(3):
        tracker.update(np.zeros_like(frame))
        seen.add(tracker.policy)
    assert Policy.RELOCATE in seen


def test_the_actor_produces_the_boxes(clip):
    frames, truth = clip
    silenced = sotkit.create("act", action_scale=0, predict_motion=False).track(frames, truth[0])[0]
    np.testing.assert_allclose(silenced, np.tile(truth[0], (len(frames), 1)), atol=1e-2)
    assert overlap(sotkit.create("act", predict_motion=False).track(frames, truth[0])[0], truth).min() > 0.55


@pytest.mark.parametrize(("method", "has_noise"), [("noisyotnet", True), ("act", False)])
def test_ddpg_trains_both_networks_and_sigma_only_with_parameter_noise(cli, method, has_noise, stills_root, tmp_path):
    cli("train", method, "--set", "warm_start=0", "--data", stills_root, "--out", tmp_path, "--steps", 3, "--batch", 2)
    trained, shipped = load_file(tmp_path / "weights.safetensors"), load_file(weights.SHIPPED / f"{method}.safetensors")
    for part in ("actor", "critic"):
        assert not torch.equal(trained[f"{part}.output.mu"], shipped[f"{part}.output.mu"])
        assert torch.equal(trained[f"{part}.output.sigma"], shipped[f"{part}.output.sigma"]) != has_noise


def test_the_rewards_threshold_is_a_training_setting(cli, stills_root, tmp_path):
    for above in ("0.3", "0.9"):
        options = "--data", stills_root, "--out", tmp_path / above, "--steps", 2, "--batch", 2
        cli("train", "noisyotnet", "--set", f"reward_above={above}", *options)
    easy, hard = (load_file(tmp_path / above / "weights.safetensors")["critic.output.mu"] for above in ("0.3", "0.9"))
    assert easy[0, -1] > hard[0, -1]  # the bias


def test_ablate_gives_the_papers_eight_rows_and_the_silenced_actor(cli, benchmark_root):
    lines = cli("ablate", benchmark_root / "Car1", "--tracker", "noisyotnet").splitlines()[2:]
    rows = {tuple(bool(cell.strip()) for cell in line.split("|")[1:5]): float(line.split("|")[6]) for line in lines}
    assert len(rows) == 9
    assert rows[True, True, True, True] > rows[True, True, True, False] + 0.05
