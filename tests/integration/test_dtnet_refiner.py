"""The refiner as a tracker, and as an expert of the default DTNet."""

import numpy as np
import pytest
import torch

import sotkit
from sotkit.core.boxes import overlap
from sotkit.core.registry import Entry
from sotkit.core.weights import SHIPPED
from sotkit.features.close_look import SharedRefiner

FCT, REFINER, NCC = range(3)


def options(tracker, frames, box, wanted):
    """Those that answer, if the switch always wants one of them."""
    tracker.head = lambda state: (torch.eye(3)[wanted][None], torch.ones(1, 3))
    tracker.init(frames[0], box)
    return [(tracker.update(frame), tracker.option)[1] for frame in frames[1:]]


@pytest.fixture
def looks(monkeypatch):
    """The size of each crop that the refiner gets."""
    sizes, look = [], SharedRefiner.look

    def counted(self, frame, queries, size):
        sizes.extend([size] * len(queries))
        return look(self, frame, queries, size)

    monkeypatch.setattr(SharedRefiner, "look", counted)
    return sizes


@pytest.mark.parametrize(("wanted", "calls"), [(FCT, 8), (REFINER, 8), (NCC, 2)])
def test_the_wide_search_comes_in_turn_and_no_frame_costs_two_close_looks(clip, looks, wanted, calls):
    tracker = sotkit.create("dtnet", search_every=4)
    looks.clear()
    assert options(tracker, clip[0][:9], clip[1][0], wanted) == [wanted, wanted, wanted, FCT] * 2
    assert len(looks) == calls


def test_the_refiner_hands_over_a_frame_that_it_cannot_answer(clip):
    (frames, truth), tracker = clip, sotkit.create("dtnet", predict_motion=False)
    assert options(tracker, frames[:2], truth[0], REFINER) == [REFINER]
    shift = int(truth[1, 3])
    box = tracker.update(np.roll(frames[1], shift, axis=0))
    assert (tracker.option, tracker.lost) == (FCT, False)
    assert overlap(box, truth[1] + (0, shift, 0, 0)) > 0.7


def test_a_frame_without_a_close_look_keeps_the_refined_edges(clip):
    (frames, truth), tracker = clip, sotkit.create("dtnet", search_every=2)
    options(tracker, frames[:1], truth[0], NCC)
    found = [tracker.update(frames[3]) for _ in range(3)]
    assert tracker.option == NCC
    np.testing.assert_allclose(found[2][2:], found[1][2:])
    assert np.abs(found[1][2:] - found[0][2:]).max() > 0.01


@pytest.mark.parametrize(("side", "masks", "size"), [(30, False, 96), (30, True, 128), (90, False, 128)])
def test_a_small_target_gets_the_small_crop_unless_masks_are_wanted(clip, looks, side, masks, size):
    tracker = sotkit.create("refiner", masks=masks)
    looks.clear()
    tracker.track(clip[0][:3], (100, 100, side, side))
    assert set(looks) == {size}


@pytest.mark.parametrize(
    "changes",
    [
        {"refine": "false"},
        {"experts": "fct,siamrpnpp"},
        {"costs": "0,0"},
        {"weights": SHIPPED / "dtnet.safetensors"},
    ],
    ids=lambda changes: next(iter(changes)),
)
def test_settings_that_leave_no_place_for_the_refiner_bring_the_other_lineup(changes):
    other = Entry("dtnet-fct-siamrpnpp").settings(**{"refine": True} | changes)
    assert Entry("dtnet").settings(**changes).is_like(other)
    assert Entry("dtnet").settings(refine=False, masks=True).experts == ("fct", "refiner", "ncc")


@pytest.mark.parametrize(("name", "changes"), [("refiner", {}), ("dtnet-fast", {"experts": "fct,refiner"})])
def test_the_refiner_cannot_track_while_it_is_off(clip, name, changes):
    with pytest.raises(sotkit.InputError, match="needs refine=true"):
        sotkit.create(name, refine=False, **changes).init(clip[0][0], clip[1][0])


def test_the_default_trains_jointly_although_two_of_its_experts_have_no_head(cli, stills_root, clip, tmp_path):
    cli("train", "dtnet", "--set", "joint=true", "--data", stills_root, "--steps", 2, "--out", tmp_path)
    tracker = sotkit.create(tmp_path)
    assert [expert.label for expert in tracker.experts][1:] == ["refiner", "ncc"]
    assert tracker.experts[FCT].fingerprint()["weights"] != sotkit.create("fct").fingerprint()["weights"]
    assert overlap(tracker.track(clip[0], clip[1][0])[0], clip[1]).mean() > 0.6
