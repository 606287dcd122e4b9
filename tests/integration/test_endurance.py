"""What every registered tracker promises over long runs and within a larger program."""

import gc
import random
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
import torch

import sotkit
from conftest import assert_bounded


@pytest.mark.parametrize("level", [0, 128, 255])
@pytest.mark.parametrize("starts_blank", [False, True])
def test_blank_frames_do_not_grow_the_box(tracker, clip, level, starts_blank):
    blank, box = np.full_like(clip[0][0], level), clip[1][0]
    boxes = tracker.track([blank if starts_blank else clip[0][0]] + [blank] * 30, box)[0]
    assert_bounded(boxes, blank)
    assert (boxes[:, 2:] <= 1.05 * box[2:]).all()


def test_trackers_that_share_weights_do_not_disturb_each_other(name, clip):
    frames, starts = clip[0][:12], [clip[1][0], (250, 100, 60, 40)]
    pair = [sotkit.create(name) for _ in starts]
    alone = np.array([pair[0].track(frames, box)[0] for box in starts])
    for tracker, box in zip(pair, starts, strict=True):
        tracker.init(frames[0], box)
    in_turn = [[tracker.update(frame) for tracker in pair] for frame in frames[1:]]
    np.testing.assert_array_equal(np.swapaxes(in_turn, 0, 1), alone[:, 1:])
    with ThreadPoolExecutor(2) as pool:
        np.testing.assert_array_equal(list(pool.map(lambda t, box: t.track(frames, box)[0], pair, starts)), alone)


def test_global_state_is_left_as_it_was(name, clip, monkeypatch):
    def snapshot():
        generators = random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()  # noqa: NPY002
        return generators, torch.get_num_threads(), cv2.getNumThreads(), torch.is_grad_enabled()

    monkeypatch.setattr("sotkit.features.networks._loaded", {})  # so that loading is covered too
    torch.set_num_threads(3)
    cv2.setNumThreads(3)
    before = snapshot()
    sotkit.create(name).track(clip[0][:8], clip[1][0])
    after = snapshot()
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    assert after == before


def test_memory_stays_flat(tracker, clip):
    frames, truth = clip

    def held_after(rounds):
        for frame in (frames[:10] + frames[10:0:-1]) * rounds:
            tracker.update(frame)
        gc.collect()
        return tracemalloc.get_traced_memory()[0], sum(type(item) is torch.Tensor for item in gc.get_objects())

    tracker.init(frames[0], truth[0])
    tracemalloc.start()
    (early_bytes, early_tensors), (late_bytes, late_tensors) = held_after(2), held_after(6)  # 30 frames may be kept
    tracemalloc.stop()
    assert late_bytes - early_bytes < 100_000
    assert late_tensors - early_tensors < 10
