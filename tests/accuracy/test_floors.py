"""Every shipped tracker, with its shipped settings, on a little real footage. It needs the dev set."""

from statistics import fmean

import pytest

import sotkit
from conftest import unpack_dev
from sotkit.data.sequences import find_sequences
from sotkit_harness.metrics import success_auc

SEQUENCES = "otb/Deer", "otb/Human8", "aerial/wakeboard7", "people/run1", "objects/parkour"
FRAMES, SAM2_FRAMES = 60, 10
# Each lies about 0.05 under the measured mean AUC, because rounding differs between CPUs.
FLOORS = {
    "act": 0.68,
    "atom": 0.66,
    "cfnet": 0.6,
    "dtnet": 0.69,
    "dtnet-atom-siamrpnpp": 0.66,
    "dtnet-fast": 0.68,
    "dtnet-fct-siamfc": 0.68,
    "dtnet-fct-siamrpnpp": 0.69,
    "dtnet-max": 0.72,
    "dtnet-sam2": 0.7,
    "fct": 0.69,
    "goturn": 0.68,
    "goturn-stylized": 0.68,
    "ncc": 0.22,
    "noisyotnet": 0.68,
    "refiner": 0.33,
    "sam2": 0.72,
    "siamfc": 0.59,
    "siamrpnpp": 0.67,
}


@pytest.fixture(scope="module")
def sequences(tmp_path_factory):
    return find_sequences(unpack_dev(tmp_path_factory.mktemp("floors"), *SEQUENCES))


def test_it_reaches_its_floor(sequences, name, shipped_sam2):
    tracker, length = sotkit.create(name), SAM2_FRAMES if name in ("sam2", "dtnet-max") else FRAMES
    aucs = [
        success_auc(tracker.track(item.frames[:length], item.boxes[0])[0], item.boxes[:length]) for item in sequences
    ]
    assert fmean(aucs) > FLOORS[name]


def test_a_box_that_never_moves_reaches_no_floor(sequences):
    truths = [item.boxes[:FRAMES] for item in sequences]
    assert fmean(success_auc(truth[[0] * len(truth)], truth) for truth in truths) < min(FLOORS.values())
