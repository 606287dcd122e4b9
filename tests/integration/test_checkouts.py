"""The adapters for pysot and pytracking, which cannot be installed. Stand-ins call them as those do."""

import pickle
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import sotkit
from sotkit_harness import pysot, pytracking


@pytest.fixture(scope="module")
def expected(clip):
    """Boxes and scores from the Python API."""
    (frames, boxes), tracker = clip, sotkit.create("siamrpnpp")
    tracker.init(frames[0], boxes[0])
    return [(tracker.update(frame).tolist(), tracker.score) for frame in frames[1:5]]


def test_pysot_frames_are_bgr(clip, expected):
    frames = [np.ascontiguousarray(frame[..., ::-1]) for frame in clip[0][:5]]
    adapter = pysot.PysotTracker(sotkit.create("siamrpnpp"))
    adapter.init(frames[0], clip[1][0].tolist())
    assert [adapter.track(frame) for frame in frames[1:]] == [{"bbox": b, "best_score": s} for b, s in expected]


SCRIPT = """
import os, sys, types, numpy
options = dict(zip(sys.argv[1::2], sys.argv[2::2]))
class DatasetFactory:
    def create_dataset(name, dataset_root, load_img):
        return types.SimpleNamespace(videos={"a": os.path.abspath("a.npy")})
def main():
    cfg.merge_from_file("")
    assert not cfg.MASK.MASK
    tracker = build_tracker(load_pretrain(ModelBuilder(), "").cuda().eval())
    frame = numpy.load(DatasetFactory.create_dataset(name=options["--dataset"]).videos["a"])
    tracker.init(frame, [10.5, 20.5, 30, 40])
    os.makedirs(folder := os.path.join("results", options["--dataset"], options["--snapshot"]), exist_ok=True)
    numpy.savetxt(folder + "/a.txt", tracker.track(frame)["bbox"])
"""


def test_pysots_script_runs_without_its_network_or_its_half_pixel(clip, outside_tracker, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tracker = sotkit.create(outside_tracker)
    with pytest.raises(sotkit.InputError, match="not a checkout"):
        pysot.run("pysot", "OTB100", tracker)
    (script := tmp_path / "pysot/tools/test.py").parent.mkdir(parents=True)
    script.write_text("import an_unbuilt_extension")
    with pytest.raises(sotkit.InputError, match="OTB100 is missing"):
        pysot.run("pysot", "OTB100", tracker)
    (data := tmp_path / "pysot/testing_dataset/OTB100").mkdir(parents=True)
    np.save(data / "a.npy", clip[0][0])
    with pytest.raises(sotkit.InputError, match=r"not set up.*an_unbuilt_extension"):
        pysot.run("pysot", "OTB100", tracker)
    script.write_text(SCRIPT)
    with pytest.raises(sotkit.InputError, match="no video called b"):
        pysot.run("pysot", "OTB100", tracker, video="b")
    assert np.loadtxt(pysot.run("pysot", "OTB100", tracker) / "a.txt").tolist() == [10, 20, 30, 40]
    old = (results := tmp_path / "results/OTB100/still") / "b.txt"
    old.write_text("of the same tracker")
    assert (pysot.run("pysot", "OTB100", tracker), old.exists()) == (results, True)
    tracker.name += "-newer"
    assert (pysot.run("pysot", "OTB100", tracker), old.exists()) == (results, False)
    assert (tmp_path / "results/OTB100/still@earlier1/b.txt").read_text() == "of the same tracker"


def test_pytracking_frames_are_rgb_and_its_workers_get_a_copy(clip, expected, monkeypatch):
    def host(name, parameter_name, run_id, display_name):
        return SimpleNamespace(results=(name, parameter_name, run_id))

    monkeypatch.setitem(sys.modules, "pytracking.evaluation", SimpleNamespace(Tracker=host))
    entry = pickle.loads(pickle.dumps(pytracking.create("siamrpnpp", run_id=2)))
    assert entry.results == ("sotkit", sotkit.create("siamrpnpp").name, 2)
    assert pytracking.create("siamrpnpp", seed=1).results[1] == sotkit.create("siamrpnpp", seed=1).name
    adapter = entry.tracker_class(entry.get_parameters())
    assert (adapter.params.visualization, adapter.params.get("threshold", 0.55)) == (False, 0.55)
    # With several objects, pytracking cannot store scores unless the first frame has one too.
    assert adapter.initialize(clip[0][0], {"init_bbox": clip[1][0].tolist()}) == {"object_presence_score": 1}
    answers = [adapter.track(frame, {}) for frame in clip[0][1:5]]
    assert answers == [{"target_bbox": box, "object_presence_score": score} for box, score in expected]


def test_a_descendant_of_pytracking_is_served_if_it_is_the_one_imported(clip, monkeypatch):
    def host(name, parameter_name, dataset_name, run_id=None, display_name=None, result_only=False):
        return SimpleNamespace(dataset_name=dataset_name, run_id=run_id, display_name=display_name)

    monkeypatch.setitem(sys.modules, "lib.test.evaluation", SimpleNamespace(Tracker=host))
    entry = pytracking.create("ncc", run_id=2, reach=5)
    assert (entry.run_id, entry.display_name) == (2, "ncc+reach=5")
    adapter, (frames, boxes) = entry.tracker_class(entry.get_parameters(), entry.dataset_name), clip
    assert not adapter.params.save_all_boxes
    adapter.initialize(frames[0], {"init_bbox": boxes[0].tolist()})
    expected = sotkit.create("ncc", reach=5).track(frames[:2], boxes[0])[0][1]
    assert adapter.track(frames[1], {"gt_bbox": boxes[1]})["target_bbox"] == expected.tolist()


def test_without_its_checkout_pytracking_is_an_error():
    with pytest.raises(sotkit.InputError, match="pytracking's checkout"):
        pytracking.create()
