"""Motion, look-alikes, losses and relocation."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sotkit
from sotkit.core.boxes import centre, from_centre, overlap
from sotkit.features.crops import crop
from sotkit.methods.dtnet.switch import Switch
from sotkit.methods.noisyotnet.tracker import _PolicyController
from sotkit.tracking.confidence import Confidence
from sotkit.tracking.identity import Identity
from sotkit.tracking.look_alikes import LookAlikes
from sotkit.tracking.motion import Motion
from sotkit.tracking.relocation import STEPS, Relocation, search_area
from sotkit.tracking.settings import RelocationSettings

SEARCHERS = ["dtnet", "noisyotnet"]


def square(x, y, side=20.0):
    return from_centre(np.array([x, y], float), (side, side))


def texture(size=(640, 480)):
    return cv2.resize(np.random.default_rng(0).integers(60, 160, (40, 50, 3), np.uint8), size)


def test_the_cameras_motion_and_the_targets_own_add_up():
    scene, box = texture(), square(300, 200)
    motion = Motion(sotkit.Frame(scene))
    for step in range(1, 9):
        expected = motion.expect(sotkit.Frame(np.roll(scene, 20 * step, axis=1)), box)
        box = square(300 + 20 * step, 200 + 6 * step)
        motion.observe(expected, box, trust=1)
    assert motion.camera == pytest.approx([20, 0], abs=2)
    assert centre(expected) == pytest.approx(centre(box), abs=2)


@given(st.floats(50, 590), st.floats(50, 430), st.integers(0, STEPS + 2))
def test_each_side_of_the_search_area_takes_the_same_share_of_its_room(x, y, step):
    region = square(x, y, 90)
    area = search_area(region, (640, 480), step)
    before, after = (np.concatenate([box[:2], (640, 480) - box[:2] - box[2:]]) for box in (region, area))
    assert after == pytest.approx(before * max(1 - step / STEPS, 0), abs=1e-6)


def test_relocation_goes_to_the_targets_colours_and_then_covers_the_frame():
    def with_target(x, y):
        return sotkit.Frame(cv2.circle(texture(), (x, y), 10, (230, 20, 30), -1))

    identity, relocation, frame = Identity(with_target(100, 100), square(100, 100)), Relocation(), with_target(560, 400)
    places = np.array([centre(relocation.next_place(frame, identity, square(100, 100), 8)) for _ in range(120)])
    assert np.abs(places[:STEPS] - (560, 400)).max(axis=1).min() < 20
    for corner in [(600, 40), (40, 440), (320, 240)]:
        assert np.abs(places - corner).max(axis=1).min() < 80


def test_relocation_goes_to_a_lone_speck_though_its_box_had_the_colours_of_the_sky():
    def with_bird(x, y, sky):
        picture = np.vstack([np.full((360, 640, 3), sky, np.uint8), texture((640, 120))])
        return sotkit.Frame(cv2.circle(picture, (x, y), 2, (40, 40, 40), -1))

    identity, relocation = Identity(with_bird(100, 100, (90, 140, 220)), square(100, 100)), Relocation()
    frame = with_bird(560, 250, (200, 200, 210))
    places = np.array([centre(relocation.next_place(frame, identity, square(100, 100), 4)) for _ in range(STEPS + 1)])
    assert np.abs(places - (560, 250)).max(axis=1).min() < 20


def test_a_look_alike_is_followed_while_the_target_is_hidden_and_then_forgotten():
    look_alikes, target = LookAlikes(), square(100, 100)
    look_alikes.observe(target, [square(160, 100)], is_sure=True)
    for x in (150, 140, 130):
        look_alikes.advance(0)
        assert look_alikes.explain(square(x, 100), target)
        look_alikes.observe(target, [square(x, 100), square(60, 60)], is_sure=False)
    assert not look_alikes.explain(square(60, 60), target)  # never seen beside the target, so it may be the target
    for _ in range(10):
        look_alikes.advance(0)
    assert not look_alikes.explain(square(130, 100), target)


@pytest.mark.parametrize(
    ("scores", "verdicts"),
    [
        ([0.75, 0.7, 0.65, 0.6, 0.55, 0.5], "......"),  # a slow change of appearance
        ([0.5, 0.8, 0.8], "L.."),  # a blurred frame
        ([0.5, 0.55, 0.6, 0.6, 0.6, 0.8, 0.8], "LLLLLpp"),  # something else in its place, and then the target
    ],
)
def test_a_sudden_drop_is_a_loss_and_a_return_is_on_probation(scores, verdicts):
    confidence, settings = Confidence(), RelocationSettings()
    answers = [confidence.judge(sotkit.Estimate(square(0, 0), s), settings, None, False) for s in [0.8] * 20 + scores]
    assert "".join("L" if a.lost else "p" if a.provisional else "." for a in answers[20:]) == verdicts


@pytest.mark.parametrize("method", SEARCHERS)
def test_while_the_target_is_gone_nothing_is_learned_and_the_cost_is_fixed(method, clip, monkeypatch):
    frames, truth = clip
    tracker, regions = sotkit.create(method), []
    monkeypatch.setattr("sotkit.features.extractor.crop", lambda *arguments: regions.append(1) or crop(*arguments))
    tracker.track(frames[:10], truth[0])
    with monkeypatch.context() as patch:
        for controller in (Switch, _PolicyController):
            patch.setattr(controller, "teach", lambda *_: pytest.fail("it learned from a frame without the target"))
        for _ in range(20):
            regions.clear()
            tracker.update(texture((480, 270)))
            assert 1 <= len(regions) <= 1 + tracker.settings.regions_while_lost
            assert tracker.lost
            assert tracker.score < 0.35
    boxes = [tracker.update(np.roll(frame, 160, axis=1)) for frame in frames[10:25]]
    assert overlap(boxes[-1], truth[24] + (160, 0, 0, 0)) > 0.6
    assert not tracker.lost


def test_cutaway_tells_a_tracker_that_relocates_from_one_that_never_moves(cli, cli_error, outside_tracker, dev_root):
    lines = cli("cutaway", dev_root, "--tracker", "fct", outside_tracker).splitlines()[2:]
    rows = {(cells[1], cells[2]): cells[4:6] for line in lines if (cells := [c.strip() for c in line.split("|")])}
    assert rows["fct", "other footage"][0] == "100%"
    assert rows["fct", "target painted out"][1] != "0%"
    assert rows["still", "other footage"] == ["0%", "0%"]
    assert "needs two sequences" in cli_error("cutaway", dev_root / "Deer", "--tracker", "fct")
