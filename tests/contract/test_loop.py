"""The one loop: the hooks that it calls, and the state that it keeps."""

import copy
import pickle
import shutil

import numpy as np
import pytest

import sotkit
from sotkit.core import weights
from sotkit.core.boxes import overlap
from sotkit.core.files import sha256
from sotkit.methods.dtnet.network import DecisionModule
from sotkit.methods.dtnet.rollout import Rollout
from sotkit.methods.dtnet.settings import DTNetSettings
from sotkit.tracking.expert import Query
from toy_trackers import NotesHooks


class Noting(NotesHooks, sotkit.Tracker):
    """Notes the hooks that are called. It is lost on black frames."""

    def start(self, frame, box, rng):
        self.calls = ["start"]
        self.target = self._target = self._box = self._shared = None  # such names are a subclass's to use

    def locate(self, frame, box):
        self.calls.append("locate")
        return sotkit.Estimate(box, 0.9, lost=not frame.pixels().any())


def go_on(tracker, frames):
    return [(tracker.update(frame).tolist(), tracker.score, tracker.lost, tracker.status()) for frame in frames]


def untrained_dtnet(experts, costs=()):
    return Rollout(DTNetSettings(weights="unused", experts=experts, costs=costs), DecisionModule(len(experts)))


def test_a_users_tracker_gets_its_hooks_in_order(clip):
    (frames, truth), tracker = clip, Noting(sotkit.Settings())
    tracker.track([*frames[:2], np.zeros_like(frames[0])], truth[0])
    tracker.correct(frames[2], truth[2])
    np.testing.assert_allclose(tracker.update(frames[3]), truth[2])
    assert tracker.calls == ["start", "locate", "accept", "locate", "resume", "observe", "locate", "accept"]


def test_a_users_tracker_is_an_expert_that_learns_from_a_costlier_one(clip, tmp_path):
    (tmp_path / "noting.yaml").write_text(f"format: 1\nclass: {__name__}:Noting\n")
    (frames, truth), tracker = clip, untrained_dtnet(["ncc", tmp_path / "noting.yaml"], costs=[1, 0])
    tracker.init(frames[0], truth[0])
    tracker.switch.epsilon, expected = 1, ["start"]
    for _ in range(12):
        tracker.update(frames[0])
        expected += ["locate", "accept" if tracker.option else "observe"]
    assert tracker.experts[1].calls == expected
    assert {"accept", "observe"} < set(expected)


def test_a_dtnet_goes_on_switching_as_the_expert_of_another(clip):
    (frames, truth), inner, options = clip, sotkit.create("dtnet-fast"), set()
    inner.init(frames[0], box := truth[0])
    with inner.running():
        for frame in map(sotkit.Frame, frames[1:]):
            estimate = Query(inner, box).run(frame)
            inner.accept(frame, estimate)
            box = estimate.box
            options.add(inner.option)
    assert options == {0, 1}
    assert overlap(box, truth[-1]) > 0.55


def test_copies_and_pickles_of_a_running_tracker_go_on_alike(tracker, clip):
    frames, truth = clip
    blank = np.zeros_like(frames[0])
    tracker.track([*frames[:6], blank], truth[0])
    copied, unpickled = copy.deepcopy(tracker), pickle.loads(data := pickle.dumps(tracker))
    rest = [blank, *frames[6:14]]
    assert go_on(tracker, rest) == go_on(copied, rest) == go_on(unpickled, rest)
    assert unpickled.name == tracker.name
    assert b"torch.nn.modules" not in data
    assert getattr(copied, "head", None) is getattr(tracker, "head", None)


def test_a_pickle_is_refused_once_its_weights_have_changed(tmp_path):
    folder = shutil.copytree(weights.SHIPPED, tmp_path / "weights")
    data = pickle.dumps(sotkit.create("noisyotnet", weights=(path := folder / "noisyotnet.safetensors")))
    shutil.copyfile(folder / "act.safetensors", path)
    manifest = weights.Manifest.read(folder)
    manifest.files[path.name] = manifest.files[path.name].model_copy(update={"sha256": sha256(path)})
    manifest.write(folder)
    with pytest.raises(sotkit.WeightsError, match="changed since it was pickled"):
        pickle.loads(data)


def test_locate_learns_nothing(name, tracker, clip):
    frames, truth = clip
    tracker.track(frames[:3], truth[0])
    asked = copy.deepcopy(tracker)
    with asked.running():
        for number in (30, 10, 39):
            asked.locate(sotkit.Frame(frames[number]), truth[number])
    assert go_on(asked, frames[3:9]) == go_on(tracker, frames[3:9])
