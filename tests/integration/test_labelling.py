"""`sotkit label`."""

import shutil

import cv2
import numpy as np
import pytest

import sotkit
from sotkit import Frame
from sotkit.core import boxes, masks, weights
from sotkit.core.settings import Settings
from sotkit.data.readers import read_dataset
from sotkit_harness.labelling import detector, pieces, tracks
from sotkit_harness.media.traffic import write_sequence

GROUND = cv2.resize(np.random.default_rng(0).integers(60, 110, (6, 8, 3), np.uint8), (128, 96))


def ball(count=8):
    """Frames in which a red ball rolls to the right, and its boxes."""
    frames = [cv2.circle(GROUND.copy(), (30 + 3 * n, 50), 15, (255, 0, 0), -1) for n in range(count)]
    return frames, np.array([[15.0 + 3 * n, 35, 31, 31] for n in range(count)])


class RedTracker:
    """Outlines what is red, except where `mishaps` say otherwise for the nth call of `update`."""

    settings = Settings()

    def __init__(self, mishaps=None):
        self.mishaps, self.updates = mishaps or {}, 0

    def init(self, frame, _):
        self.mask, self.score, self.lost = frame.pixels()[..., 0] > 160, 1.0, False

    def update(self, frame):
        self.init(frame, None)
        self.updates += 1
        vars(self).update(self.mishaps.get(self.updates, {}))

    def fingerprint(self):
        return {}


def test_videos_are_split_at_cuts_and_thinned():
    shots = ball(14)[0] + [255 - frame for frame in ball(4)[0]] + ball(26)[0]
    frames = list(map(Frame, shots))
    found = [[frames.index(frame) for frame in piece] for piece in pieces.split_at_cuts(frames, every=2, length=8)]
    assert found[:2] == [list(range(0, 14, 2)), list(range(18, 34, 2))]


@pytest.mark.parametrize(
    ("mishaps", "length"),
    [
        ({}, 8),
        ({7: {"score": 0.3}}, 7),
        ({6: {"lost": True}}, 6),
        ({6: {"mask": np.ones((96, 128), bool)}}, 6),
        ({6: {"mask": np.indices((96, 128))[1] % 16 == 0}}, 6),  # of the ball's area, in eight parts
        ({2: {"score": 0.3}}, 0),
        ({11: {"mask": np.eye(96, 128, dtype=bool)}}, 0),  # the last call, which tracks back to the first frame
    ],
)
def test_a_track_ends_at_the_first_doubt_and_must_lead_back(mishaps, length):
    frames, truth = ball()
    assert len(tracks.follow(RedTracker(mishaps), list(map(Frame, frames)), truth[0])) == length


def test_only_masks_that_agree_with_the_given_boxes_are_kept(cli, cli_error, tmp_path, monkeypatch):
    monkeypatch.setattr(sotkit, "create", lambda _: RedTracker())
    frames, truth = ball()
    given = truth.copy()
    given[2], given[5] = given[2] + (20, 0, 0, 0), np.nan
    write_sequence(tmp_path / "boxes" / "ball", zip(frames, given, strict=True))
    command = ["label", tmp_path / "boxes", "--out", tmp_path / "masks"]
    assert "with 6 masks" in cli(*command)
    (scene,) = read_dataset(tmp_path / "masks").scenes
    found = np.array([scene.load(1, number)[1].box for number in range(6)])
    assert boxes.overlap(found, truth[[0, 1, 3, 4, 6, 7]]).min() > 0.85

    shutil.copytree(tmp_path / "boxes", tmp_path / "copy")
    assert "0 masks; 1 pieces were done already" in cli("label", tmp_path / "copy", *command[2:])
    write_sequence(tmp_path / "copy" / "ball", zip(frames, truth, strict=True))
    assert "masks for other boxes" in cli_error("label", tmp_path / "copy", *command[2:])
    assert "other options" in cli_error(*command, "--every", 1)
    assert "has masks already" in cli_error("label", tmp_path / "masks", "--out", tmp_path / "more")
    assert "is not empty" in cli_error(*command[:3], tmp_path / "copy")
    assert "must lie apart" in cli_error(*command[:3], tmp_path / "boxes" / "out")


def test_sam_labels_a_clip_that_training_records_as_model_labelled(cli, cli_error, sam2_folder, tmp_path, monkeypatch):
    frames, truth = ball(6)
    monkeypatch.setattr(detector, "detect", lambda *_: truth[:1])  # DETR would be a second download
    write_sequence(tmp_path / "ball", zip(frames, truth, strict=True))
    (tmp_path / "ball" / "groundtruth_rect.txt").unlink()
    (tmp_path / "broken.mp4").write_text("junk")
    out, eager = tmp_path / "labelled", ["--set", "compiled=false"]
    line = cli_error("label", tmp_path / "broken.mp4", tmp_path / "ball", "--out", out, "--every", 1, *eager)
    assert "with 6 masks" in line
    assert "broken.mp4" in line
    (scene,) = read_dataset(out).scenes
    assert boxes.overlap(masks.enclosing_box(scene.load(1, 5)[1].mask > 0), truth[5]) > 0.8

    cli("train", "siamfc", "--data", out, "--out", tmp_path / "run", "--steps", 1, "--batch", 1, *eager)
    record = weights.verify(tmp_path / "run" / "weights.safetensors")
    assert record.trained_on[-1] == "labelled (DAVIS, model-labelled, 6 images in 1 clips)"
