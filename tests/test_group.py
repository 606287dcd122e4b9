"""Several targets in one video."""

import csv

import numpy as np
import pytest
import torch
from PIL import Image

import sotkit
from sotkit.core.boxes import overlap
from sotkit.core.group import MAX_TARGETS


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
@pytest.mark.parametrize("method", ["dtnet", "dtnet-fast", "noisyotnet"])
def test_a_gpu_takes_the_targets_in_one_batch(method, clip):
    frames = [np.vstack([frame, frame[:, :, ::-1], frame[::-1]]) for frame in clip[0][:20]]
    x, y, w, h = clip[1][0]
    targets = np.array([(x, y, w, h), (x, y + 270, w, h), (x, 810 - y - h, w, h)])
    group, alone = sotkit.TrackerGroup(method, device="cuda"), sotkit.create(method, device="cuda")
    together = run(group, frames, targets)
    assert (overlap(together, np.array([alone.track(frames, box)[0] for box in targets])).mean(axis=1) > 0.93).all()
    searcher = getattr(group.trackers[0], "experts", group.trackers)[0]
    assert max(signature[0][0][0] for signature in searcher.features.backbone.engines) in (4, 10, 12)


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
    with pytest.raises(ValueError, match="frame size changed"):
        group.add(frame[:100], (5, 5, 9, 9))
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
