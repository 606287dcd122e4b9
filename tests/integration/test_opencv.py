import cv2
import numpy as np
import pytest

import sotkit
from sotkit.opencv import Tracker
from toy_trackers import corner


@pytest.mark.parametrize("conversion", [cv2.COLOR_RGB2BGR, cv2.COLOR_RGB2BGRA, cv2.COLOR_RGB2GRAY])
def test_a_loop_that_was_written_for_opencv_runs(clip, conversion):
    frames, box = [cv2.cvtColor(frame, conversion) for frame in clip[0][:4]], tuple(map(round, clip[1][0]))
    expected = sotkit.create("ncc").track(frames if frames[0].ndim == 2 else clip[0][:4], box)[0]
    tracker = Tracker.create("ncc")
    assert tracker.init(frames[0], box) is None
    for frame, wanted in zip(frames[1:], expected[1:], strict=True):
        ok, box = tracker.update(frame)
        cv2.rectangle(frame, box, 255)
        assert (ok, {type(value) for value in box}) == (True, {int})
        assert box == pytest.approx(wanted, abs=1)
    assert tracker.getTrackingScore() > 0.5


def test_frames_are_bgr_and_a_lost_target_is_not_ok():
    frame, tracker = np.zeros((120, 160, 3), np.uint8), Tracker("toy_trackers:Boxes")
    frame[corner(20, 50), 2] = 255
    tracker.init(frame, (20, 50, 30, 20))
    assert tracker.tracker.channel == 0
    assert tracker.update(0 * frame) == (False, (20, 50, 30, 20))
    tracker.init(frame, (-4, 50, 30, 20))
    assert tracker.update(0 * frame)[1] == (0, 50, 26, 20)
    with pytest.raises(sotkit.InputError, match="not NoneType"):
        tracker.update(None)
