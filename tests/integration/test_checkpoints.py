"""The authors' pickled checkpoints, stood in for by files of the same layout with random weights."""

import sys
import types

import numpy as np
import pytest
import torch

import sotkit
from sotkit.features.pickles import read_state
from sotkit.methods.atom.authors import AuthorsATOM
from sotkit.methods.siamrpn.authors import AuthorsSiamRPN


def random_state(kind):
    with torch.random.fork_rng():
        torch.manual_seed(0)
        return kind().state_dict()


@pytest.fixture(scope="module")
def atom_state():
    return random_state(AuthorsATOM)


@pytest.fixture(scope="module")
def siamrpn_state():
    return random_state(AuthorsSiamRPN)


def test_siamrpn_has_the_layout_of_pysots_model(siamrpn_state):
    assert len(siamrpn_state) == 458
    assert sum(x.numel() for key, x in siamrpn_state.items() if "running" not in key and x.ndim) == 53_950_624
    assert siamrpn_state["backbone.layer3.0.downsample.0.weight"].shape == (1024, 512, 3, 3)
    assert siamrpn_state["neck.downsample4.downsample.0.weight"].shape == (256, 2048, 1, 1)
    assert siamrpn_state["rpn_head.rpn3.loc.head.3.bias"].shape == (20,)


def test_atom_has_the_layout_of_pytrackings_model(atom_state):
    assert atom_state["feature_extractor.layer2.0.downsample.0.weight"].shape == (128, 64, 1, 1)
    assert atom_state["feature_extractor.fc.weight"].shape == (1000, 512)
    assert atom_state["bb_regressor.fc3_rt.linear.weight"].shape == (256, 6400)
    assert atom_state["bb_regressor.fc34_4r.0.weight"].shape == (256, 512, 1, 1)


def test_pysots_checkpoint_brings_its_network_and_settings(siamrpn_state, clip, tmp_path):
    siamrpn_state = {key: value * (".head.3." not in key) for key, value in siamrpn_state.items()}
    wrapped = {"state_dict": {f"module.{key}": value for key, value in siamrpn_state.items()}}
    torch.save(wrapped, path := tmp_path / "model.pth", _use_new_zipfile_serialization=False)
    tracker = sotkit.create("siamrpnpp", weights=path, compiled=False, size_rate=0.3)
    assert (tracker.settings.window_influence, tracker.settings.size_rate) == (0.42, 0.3)
    assert tracker.name != "siamrpnpp"
    torch.testing.assert_close(tracker.head.network.state_dict(), siamrpn_state, check_device=False)
    # Without output weights all places score alike, so the window keeps the box where it is.
    first, second = tracker.track(clip[0][:2], clip[1][0])[0]
    assert second[:2] + second[2:] / 2 == pytest.approx(first[:2] + first[2:] / 2, abs=0.01)


def test_pytrackings_checkpoint_tracks_with_its_own_backbone(atom_state, clip, tmp_path):
    torch.save({"net": atom_state, "epoch": 40}, path := tmp_path / "atom_default.pth")
    tracker = sotkit.create("atom", weights=path, first_samples=4, ascent_steps=1)
    assert (tracker.settings.crop_size, tracker.settings.memory, tracker.can_relocate) == (288, 250, False)
    boxes, truth = tracker.track(clip[0][:4], clip[1][0])[0], clip[1][:4]
    assert np.abs(boxes - truth).max() < 15  # the classifier is learned online, so even random features find it


def test_a_checkpoint_of_another_model_is_refused(atom_state, tmp_path):
    torch.save({"net": dict(list(atom_state.items())[:-1])}, path := tmp_path / "partial.pth")
    with pytest.raises(sotkit.WeightsError, match=r"Missing key.*iou_predictor.bias"):
        sotkit.create("atom", weights=path)
    with pytest.raises(sotkit.WeightsError, match="no state dict"):
        sotkit.create("siamrpnpp", weights=path)
    with pytest.raises(sotkit.WeightsError, match="do not exist"):
        sotkit.create("atom", weights=tmp_path / "missing.pth")


@pytest.mark.parametrize("zipped", [False, True])
def test_objects_of_absent_modules_load_and_no_code_runs(zipped, tmp_path, monkeypatch):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "dlframework", module := types.ModuleType("dlframework"))
        module.Constructor = type("Constructor", (), {"__module__": "dlframework"})
        (constructor := module.Constructor()).arguments = np.float64(3), {"a", "b"}
        content = {"net": {"w": torch.arange(3)}, "constructor": constructor, "settings": Trap()}
        torch.save(content, tmp_path / "old.pth", _use_new_zipfile_serialization=zipped)
    assert read_state(tmp_path / "old.pth", "net")["w"].tolist() == [0, 1, 2]
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("content", [b"", b"<html>quota exceeded</html>", b"PK\x03\x04cut"])
def test_a_failed_download_is_named(content, tmp_path):
    (path := tmp_path / "model.pth").write_bytes(content)
    with pytest.raises(sotkit.WeightsError, match=r"model\.pth are damaged"):
        sotkit.create("siamrpnpp", weights=path)
