"""Faults that users have reported against other trackers."""

import cv2
import numpy as np
import pytest
import torch

import sotkit
from sotkit.core.boxes import centre, from_centre, overlap


class Doubling(sotkit.Tracker):
    def start(self, frame, box, rng):
        pass

    def locate(self, frame, box):
        return sotkit.Estimate(from_centre(centre(box) + 50, 2 * box[2:]), 7.0)


def test_a_runaway_size_is_bounded_by_the_frame(clip):
    tracker = Doubling(sotkit.Settings())
    last = tracker.track(clip[0], clip[1][0])[0][-1]
    assert last.tolist() == [240, 135, 480, 270]
    assert tracker.score == 1


@pytest.mark.parametrize("value", [1e4, np.inf, np.nan])
@pytest.mark.parametrize(
    ("method", "outputs"),
    [
        ("fct", [0]),
        ("fct", [0, 1, 2]),
        ("goturn", [0]),
        ("goturn", [0, 1]),
        ("siamfc", [0]),
        ("cfnet", [0]),
        ("siamrpnpp", [2]),
        ("siamrpnpp", [0, 1, 2]),
        ("atom", [1, 2]),
        ("atom", [0]),
        ("noisyotnet", [0]),
        ("noisyotnet", [0, 1, 2]),
    ],
)
def test_a_wild_network_output_leaves_a_finite_box_and_the_next_frame_works(clip, method, outputs, value, monkeypatch):
    frames, truth = clip
    tracker = sotkit.create(method)
    tracker.init(frames[0], truth[0])
    engines = (tracker.head.method("search") if method == "fct" else tracker.head).engines
    ((signature, engine),) = engines.items()

    def wild(inputs):
        return [torch.full_like(x, value) if index in outputs else x for index, x in enumerate(engine(inputs))]

    with monkeypatch.context() as patch:
        patch.setitem(engines, signature, wild)
        assert np.isfinite(tracker.update(frames[1])).all()
    assert overlap([tracker.update(frames[1]) for _ in range(5)][-1], truth[1]) > 0.5


def test_the_score_falls_while_a_target_without_look_alikes_is_erased(tracker, clip):
    shown, box = clip[0][0][:160, :250], clip[1][0]  # the other cars lie outside this part
    mask = cv2.rectangle(
        np.zeros(shown.shape[:2], np.uint8), np.rint(box + np.array([-3, -3, 6, 6])).astype(int).tolist(), 255, -1
    )
    erased = cv2.inpaint(shown, mask, 3, cv2.INPAINT_TELEA)
    tracker.init(shown, box)
    scores = []
    for frame in [shown] * 20 + [erased] * 20 + [shown] * 20:
        last = tracker.update(frame)
        scores.append(tracker.score)
    before, during, after = np.reshape(scores, (3, 20)).mean(axis=1)
    assert during < 0.5 * min(before, after)
    assert overlap(last, box) > 0.6


def test_lost_is_raised_when_the_target_leaves_the_frame(tracker, clip):
    scene, box = clip[0][0], clip[1][0]
    tracker.init(scene, box)
    flags = []
    for step in range(1, 40):
        tracker.update(
            cv2.warpAffine(scene, np.array([[1.0, 0, 0], [0, 1, 6 * step]]), (480, 270), borderValue=(92, 124, 70))
        )
        flags.append(tracker.lost)
    assert not any(flags[:10])
    assert all(flags[-5:])
