"""Several targets in one video."""

import copy
import csv
import pickle

import cv2
import numpy as np
import pytest
import torch
from PIL import Image

import sotkit
from sotkit.core.boxes import overlap
from sotkit.core.group import MAX_TARGETS
from sotkit.features.runtime import Runner


@pytest.fixture
def targets(clip):
    return np.array([clip[1][0], (250, 100, 60, 40), (20, 180, 30, 50)])


def run(group, frames, targets):
    group.init(frames[0], targets)
    return np.stack([targets, *map(group.update, frames[1:])], axis=1)


def test_each_target_gets_the_boxes_that_it_would_alone(name, clip, targets):
    frames, group, alone = clip[0][:12], sotkit.TrackerGroup(name, device="cpu"), sotkit.create(name, device="cpu")
    np.testing.assert_array_equal(run(group, frames, targets), [alone.track(frames, box)[0] for box in targets])
    assert (group.trackers[-1].score, group.trackers[-1].lost) == (alone.score, alone.lost)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
@pytest.mark.parametrize("method", ["fct", "noisyotnet"])
def test_a_gpu_takes_the_targets_in_one_batch(method, clip, monkeypatch):
    frames = [np.vstack([frame, frame[:, :, ::-1], frame[::-1]]) for frame in clip[0][:20]]
    x, y, w, h = clip[1][0]
    targets = np.array([(x, y, w, h), (x, y + 270, w, h), (x, 810 - y - h, w, h)])
    group, alone = sotkit.TrackerGroup(method, device="cuda"), sotkit.create(method, device="cuda")
    together = run(group, frames, targets)
    assert (overlap(together, np.array([alone.track(frames, box)[0] for box in targets])).mean(axis=1) > 0.93).all()
    backbone, sizes = group.trackers[0].features.backbone.network, []
    run_batch = Runner.__call__

    def counted(runner, *inputs):
        if runner.network is backbone:
            sizes.append(len(inputs[0]))
        return run_batch(runner, *inputs)

    monkeypatch.setattr(Runner, "__call__", counted)
    for frame in frames[::-1]:
        group.update(frame)
    assert max(sizes) == 4  # three, padded


def test_every_look_of_an_update_is_one_batch_of_all_targets(clip, targets, monkeypatch):
    group, batches, each = sotkit.TrackerGroup("fct"), [], Runner.each
    group.init(clip[0][0], targets)
    monkeypatch.setattr(Runner, "each", lambda runner, calls: batches.append(len(calls)) or each(runner, calls))
    group.update(clip[0][1])
    assert batches[:2] == [3, 3]  # the backbone, then the head
    elsewhere = cv2.resize(np.random.default_rng(0).integers(60, 160, (40, 50, 3), np.uint8), (480, 270))
    for _ in range(8):
        batches.clear()
        group.update(elsewhere)
    assert batches == [3, 3, 3, 3]  # the same again for the search elsewhere


def test_targets_keep_their_ids_and_their_boxes_when_another_is_removed(clip, targets):
    frames, group = clip[0], sotkit.TrackerGroup("ncc")
    expected = run(group, frames[:4], targets)
    group.init(frames[0], targets)
    group.update(frames[1])
    group.remove(1)
    assert (group.ids, len(group.trackers)) == ([0, 2], 2)
    np.testing.assert_array_equal(group.update(frames[2]), expected[[0, 2], 2])
    group.remove(2)
    assert (group.add(frames[2], targets[1]), group.ids) == (3, [0, 3])
    group.correct(3, frames[2], (300, 40, 20, 20))
    assert group.update(frames[3])[1, 2:].tolist() == [20, 20]
    with pytest.raises(sotkit.InputError, match="no target with the id 2"):
        group.remove(2)


def test_a_group_may_be_empty(clip):
    (frames, truth), group = clip, sotkit.TrackerGroup("ncc")
    group.init(frames[0], [])
    assert group.update(frames[1]).shape == (0, 4)
    target_id = group.add(frames[1], truth[1])
    assert overlap(group.update(frames[2]), truth[2]).item() > 0.7
    group.remove(target_id)
    assert group.update(frames[3]).shape == (0, 4)


def test_a_new_target_neither_checks_weights_nor_warms_up(clip, targets, monkeypatch):
    group = sotkit.TrackerGroup("dtnet-fast")
    for function in ("sotkit.core.weights.verify", "sotkit.tracking.loop.step"):
        monkeypatch.setattr(function, lambda *_: pytest.fail("a whole tracker was built"))
    group.init(clip[0][0], targets)
    assert len({id(expert) for tracker in group.trackers for expert in tracker.experts}) == 6


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda group: pickle.loads(pickle.dumps(group))])
def test_a_copy_of_a_running_group_goes_on_alike(clip, targets, duplicate):
    frames, group = clip[0], sotkit.TrackerGroup("dtnet-fast")
    run(group, frames[:4], targets)
    group.remove(1)
    rows = []
    for each in (group, duplicate(group)):
        assert each.add(frames[3], targets[1]) == 3
        rows.append([each.update(frame) for frame in frames[4:10]])
    np.testing.assert_array_equal(*rows)


def test_a_target_can_join_later(clip):
    (frames, truth), group = clip, sotkit.TrackerGroup("dtnet-fast")
    group.init(frames[0], [(250, 100, 60, 40)])
    group.update(frames[1])
    group.add(frames[1], truth[1])
    assert overlap([group.update(frame) for frame in frames[2:9]][-1][1], truth[8]) > 0.7


def test_bad_targets_are_named_and_leave_no_half_started_group(clip, targets):
    frame, group = clip[0][0], sotkit.TrackerGroup("ncc")
    with pytest.raises(ValueError, match=r"target 2: box .* has no area"):
        group.init(frame, [targets[0], (5, 5, 0, 0)])
    with pytest.raises(ValueError, match="before a successful init"):
        group.update(frame)
    with pytest.raises(ValueError, match=f"at most {MAX_TARGETS} targets"):
        group.init(frame, iter(lambda: (5, 5, 9, 9), None))
    group.init(frame, targets)
    with pytest.raises(ValueError, match=r"outside the \d+x100 frame"):
        group.add(frame[:100], (5, 105, 9, 9))
    assert group.update(frame).shape == (3, 4)


def test_track_takes_a_box_for_each_target(cli, clip, targets, tmp_path):
    frames = clip[0][:5]
    for number, frame in enumerate(frames):
        Image.fromarray(frame).save(tmp_path / f"{number}.png")
    command = ["track", tmp_path, *(f"--box={','.join(map(str, box))}" for box in targets)]
    expected = run(sotkit.TrackerGroup(), frames, targets).swapaxes(0, 1)
    assert np.loadtxt(cli(*command).splitlines(), delimiter=",") == pytest.approx(expected.reshape(5, 12), abs=1e-3)
    cli(*command, "--out", tmp_path / "out.csv")
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    assert [(row["frame"], row["target"]) for row in rows[2:4]] == [("1", "3"), ("2", "1")]
    assert np.array([[float(row[key]) for key in "xywh"] for row in rows]) == pytest.approx(
        expected.reshape(-1, 4), abs=1e-3
    )
