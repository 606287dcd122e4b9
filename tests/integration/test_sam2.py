"""What `sam2` adds to the contract: masks, its memory, and finding its model."""

import json
import subprocess
import sys

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import sotkit
from sotkit.core import masks
from sotkit.core.boxes import overlap
from sotkit.methods.sam2 import hub, network
from sotkit.methods.sam2.region import Region


@pytest.fixture
def sam2(sam2_folder):
    return sotkit.create("sam2", device="cpu")


@pytest.fixture(scope="module")
def ellipses(clip):
    """Frames in which an ellipse turns and moves, and its masks."""
    shapes = [((150 + 6 * step, 120), (110, 50), 30 + 5 * step) for step in range(6)]
    truth = [cv2.ellipse(np.zeros((270, 480), np.uint8), shape, 1, -1) > 0 for shape in shapes]
    return [np.where(mask[..., None], np.uint8([230, 40, 200]), clip[0][0]) for mask in truth], truth


def mask_overlap(a, b):
    return (a & b).sum() / (a | b).sum()


@pytest.mark.parametrize(("form", "whole_frame"), [(masks.enclosing_box, False), (np.copy, False), (np.copy, True)])
def test_it_gives_masks_from_a_box_or_a_mask(sam2_folder, ellipses, form, whole_frame):
    (frames, truth), tracker = ellipses, sotkit.create("sam2", whole_frame=whole_frame)
    tracker.init(frames[0], form(truth[0]))
    assert mask_overlap(tracker.mask, truth[0]) > 0.8  # its box would give 0.6
    for frame, expected in zip(frames[1:], truth[1:], strict=True):
        assert overlap(tracker.update(frame), masks.enclosing_box(expected)) > 0.8
        assert (tracker.mask.shape, tracker.mask.dtype) == ((270, 480), bool)
        assert mask_overlap(tracker.mask, expected) > 0.8
    tracker.update(np.zeros_like(frames[0]))
    assert tracker.lost
    assert not tracker.mask.any()


def test_the_shipped_input_size_gives_close_masks(sam2_folder, shipped_sam2, ellipses):
    (frames, truth), tracker = ellipses, sotkit.create("sam2", device="cpu")
    assert tracker.settings.input_size == 448
    tracker.track(frames[:3], masks.enclosing_box(truth[0]))
    assert mask_overlap(tracker.mask, truth[2]) > 0.93


def test_the_steps_equal_the_librarys_own_loop(sam2_folder, ellipses):
    from transformers import Sam2VideoInferenceSession

    model, region = hub.load(sam2_folder, 128), Region.whole((480, 270))
    model.image_size, model.backbone_feature_sizes = 128, [[32, 32], [16, 16], [8, 8]]
    steps, session = network.Steps(model, recent=1).eval(), Sam2VideoInferenceSession(dtype=torch.float32)
    inputs = [torch.from_numpy(region.pixels(sotkit.Frame(frame), 128))[None] for frame in ellipses[0][:2]]
    corners = torch.tensor(region.corners(masks.enclosing_box(ellipses[1][0]), 128)).float()
    clicks = {"point_coords": corners.view(1, 1, 2, 2), "point_labels": torch.tensor([[[2, 3]]])}
    session.add_point_inputs(session.obj_id_to_idx(1), 0, clicks)
    session.obj_with_new_inputs = [1]

    def theirs(index, pixels):
        image = ((pixels - steps.encoder.mean) / steps.encoder.deviation).permute(0, 3, 1, 2)
        return model(session, index, image[0]).pred_masks[0, 0]

    cover = (torch.nn.functional.interpolate(theirs(0, inputs[0])[None, None], 128, mode="bilinear")[0, 0] > 0).float()
    theirs(14, inputs[0])  # so that the next frame finds one recent memory, and a first one of the assumed age
    expected = theirs(15, inputs[1])
    stored = session.output_dict_per_obj[0]
    memories = [stored["cond_frame_outputs"][0], stored["non_cond_frame_outputs"][14]]
    maps = torch.cat([m["maskmem_features"].float().permute(1, 2, 0).reshape(1, 64, 8, 8) for m in memories])
    pointers = torch.stack([m["object_pointer"].flatten() for m in memories])
    first, (fine, medium, coarse) = map(steps.encoder, inputs)
    torch.testing.assert_close(steps.decoder.from_box(first, corners).pointers[0], pointers[0], atol=1e-3, rtol=0)
    torch.testing.assert_close(steps.memoriser(first.coarse, cover), maps[:1], atol=0.01, rtol=0.01)  # theirs: bfloat16
    found = steps.decoder(fine, medium, steps.reader(coarse, maps, pointers))
    torch.testing.assert_close(found.logits[found.quality.argmax()], expected, atol=1e-3, rtol=0)


def test_locate_learns_nothing_and_needs_no_frames_in_between(sam2, clip):
    frames, truth = clip
    sam2.init(frames[0], truth[0])
    with sam2.running():
        first, *_, again = (sam2.locate(sotkit.Frame(frames[i]), truth[i] + (8, -6, 5, 5)) for i in (39, 10, 20, 39))
    assert overlap(first.box, truth[39]) > 0.7
    np.testing.assert_array_equal(first.mask, again.mask)
    assert first.score == again.score


def _offering(left_quality, right_quality):
    """A decoder that offers a square at the region's centre and one to its right."""
    logits = torch.full((2, 32, 32), -10.0)
    logits[0, 12:20, 12:20] = logits[1, 12:20, 22:30] = 10
    return lambda *_: (logits, torch.tensor([left_quality, right_quality]), torch.zeros(2, 256), torch.tensor([20.0]))


@pytest.mark.parametrize(
    ("motion_weight", "qualities", "x", "lost"),
    [(0.4, (0.7, 0.9), 200, False), (0, (0.7, 0.9), 250, False), (0, (0.3, 0.5), 200, True)],
)
def test_motion_picks_the_mask_and_a_jump_needs_a_high_score(sam2_folder, clip, motion_weight, qualities, x, lost):
    tracker = sotkit.create("sam2", device="cpu", motion_weight=motion_weight, context=4, found_above=0.6)
    tracker.init(clip[0][0], (200, 100, 40, 40))
    tracker.head = _offering(*qualities)
    assert tracker.update(clip[0][0]) == pytest.approx([x, 100, 40, 40], abs=0.5)
    assert tracker.lost == lost


@pytest.mark.parametrize(("quality", "is_remembered"), [(0.9, True), (0.3, False), (np.nan, False)])
def test_doubtful_frames_are_not_remembered(sam2_folder, clip, quality, is_remembered):
    sam2 = sotkit.create("sam2", device="cpu", context=4)
    sam2.init(clip[0][0], (200, 100, 40, 40))
    sam2.head = _offering(quality, 0.0)
    assert np.isfinite(sam2.update(clip[0][0])).all()
    assert (sam2._recent[0] is not sam2._first) == is_remembered


@given(st.tuples(*[st.integers(0, 99)] * 2, *[st.integers(1, 60)] * 2), st.floats(2, 8))
def test_a_region_holds_its_box_and_maps_it_back(box, context):
    (x, y, w, h), mask = box, masks.empty((160, 200))
    mask[y : y + h, x : x + w] = True
    region = Region.around(np.array(box, float), context, (160, 200))
    logits = region.cut(mask, 800) - 0.5
    np.testing.assert_array_equal(region.paste(logits), mask)
    assert region.outline(logits) == pytest.approx(box, abs=0.25)


def test_a_target_that_returns_far_away_is_found_in_the_whole_frame(sam2_folder):
    background = cv2.resize(np.random.default_rng(0).integers(70, 110, (6, 8, 3), np.uint8), (640, 480))

    def with_disc(x):
        return cv2.circle(background.copy(), (x, 240), 20, (230, 40, 200), -1)

    frames, found = [with_disc(60), *[with_disc(560)] * 6], {}
    for everywhere in (False, True):
        tracker = sotkit.create("sam2", input_size=224, context=4, found_above=0.6, searches_everywhere=everywhere)
        found[everywhere] = overlap(tracker.track(frames, (40, 220, 40, 40))[0][-1], np.array([540, 220, 40, 40])) > 0.7
    assert found == {False: False, True: True}


@pytest.mark.parametrize("remembers", [False, True])
def test_a_frame_with_a_distractor_outlasts_later_frames(sam2_folder, ellipses, remembers, monkeypatch):
    (frames, truth), tracker = ellipses, sotkit.create("sam2", remembers_distractors=remembers)
    tracker.init(frames[0], truth[0])
    for is_contested in [False] * 5 + [True]:
        monkeypatch.setattr("sotkit.methods.sam2.tracker._is_contested", lambda *_, answer=is_contested: answer)
        tracker.update(frames[1])
    contested = tracker._memories()[0]
    monkeypatch.setattr("sotkit.methods.sam2.tracker._is_contested", lambda *_: False)
    for _ in range(3):
        tracker.update(frames[1])
    assert any(memory is contested for memory in tracker._memories()) == remembers


def test_a_folder_stands_for_the_hub_name(sam2, sam2_folder, clip):
    local, frames, box = sotkit.create("sam2", device="cpu", model=sam2_folder), clip[0][:3], clip[1][0]
    np.testing.assert_array_equal(local.track(frames, box)[0], sam2.track(frames, box)[0])
    assert local.fingerprint() == sam2.fingerprint()


def test_a_missing_or_wrong_model_is_named(sam2_folder, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    for model in ("nobody/nothing", tmp_path / "absent"):
        with pytest.raises(sotkit.InputError, match=r"is no folder.*set model=FOLDER"):
            sotkit.create("sam2", model=model)
    with pytest.raises(sotkit.InputError, match=r"lacks config\.json and model\.safetensors"):
        sotkit.create("sam2", model=tmp_path)
    (tmp_path / hub.WEIGHTS).write_text("damaged")
    for config in ("{", json.dumps({"model_type": "bert"}), (sam2_folder / hub.CONFIG).read_text()):
        (tmp_path / hub.CONFIG).write_text(config)
        with pytest.raises(sotkit.InputError, match=r"holds no SAM 2\.1 video model"):
            sotkit.create("sam2", model=tmp_path)


def test_a_download_is_announced_and_sends_no_token_or_telemetry(tmp_path, monkeypatch, caplog):
    from huggingface_hub import constants

    calls = []

    def download(model, name, token):
        calls.append((token, constants.HF_HUB_DISABLE_TELEMETRY))
        return str(tmp_path / name)

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", False)
    assert hub.find("nobody/nothing") == tmp_path
    assert calls == [(False, True)] * 2
    assert "downloading nobody/nothing from huggingface.co" in caplog.text


def test_without_the_extra_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(sotkit.InputError, match=r'pip install "\.\[sam2\]"'):
        sotkit.create("sam2")


def test_listing_and_registering_load_neither_the_library_nor_the_model(tmp_path):
    program = f"""
import sys
from sotkit_harness.cli import main

assert main(["list"]) == main(["vot", "init", {str(tmp_path)!r}]) == 0
assert not {{"transformers", "huggingface_hub"}} & set(sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert "model=facebook/sam2.1-hiera-tiny" in done.stdout
