"""Each tracker still gives the boxes in tests/reference_boxes."""

from pathlib import Path

import numpy as np

from conftest import create_with


def test_stored_boxes_are_reproduced_and_swapped_colours_are_not(name, clip):
    stored = np.loadtxt(Path(__file__).parents[1] / "reference_boxes" / f"{name}.txt", delimiter=",")
    tracker, frames = create_with(name, device="cpu", precision="f32"), clip[0][: len(stored)]
    assert np.abs(tracker.track(frames, stored[0])[0] - stored).max() < 0.1
    swapped = np.abs(tracker.track([frame[..., ::-1] for frame in frames], stored[0])[0] - stored).max()
    assert (swapped > 0.1) == (name != "ncc")  # plain correlation treats all channels alike
