import sys

import imagecorruptions
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sotkit import InputError
from sotkit.data.corruptions import CORRUPTIONS, GROUPS, Corruption, library_version, select

FIXED = {"defocus_blur", "zoom_blur", "brightness", "contrast", "pixelate", "jpeg_compression"}


def picture(*shape):
    return np.random.default_rng(0).integers(0, 256, shape, np.uint8)


def test_the_groups_are_the_standard_ones():
    assert {group: tuple(imagecorruptions.get_corruption_names(group)) for group in GROUPS} == GROUPS


@pytest.mark.parametrize("kind", CORRUPTIONS)
def test_a_frame_depends_on_its_seed_and_label_alone(kind):
    frame, corruption = picture(40, 50, 3), Corruption(kind, 3)
    np.random.seed(1)  # noqa: NPY002
    first = corruption(frame, "car/1")
    assert np.random.random() == np.random.RandomState(1).random()  # noqa: NPY002
    assert np.array_equal(frame, picture(40, 50, 3))
    assert np.array_equal(first, corruption(frame, "car/1"))
    assert not np.array_equal(first, frame)
    assert not np.array_equal(first, Corruption(kind, 5)(frame, "car/1"))
    for other in (corruption(frame, "car/2"), Corruption(kind, 3, seed=1)(frame, "car/1")):
        assert np.array_equal(first, other) == (kind in FIXED)


@pytest.mark.parametrize("kind", CORRUPTIONS)
@settings(max_examples=8)
@given(height=st.integers(1, 70), width=st.integers(1, 70), severity=st.sampled_from([1, 5]))
def test_any_size_and_grey_frames(kind, height, width, severity):
    grey, corruption = picture(height, width), Corruption(kind, severity)
    result = corruption(grey, 0)
    assert (result.shape, result.dtype) == ((height, width, 3), np.uint8)
    assert np.array_equal(result, corruption(np.dstack([grey] * 3), 0))


@given(height=st.integers(32, 90), width=st.integers(32, 90), severity=st.integers(1, 5))
def test_the_faster_zoom_changes_no_pixel(height, width, severity):
    frame = picture(height, width, 3)
    ours = Corruption("zoom_blur", severity)(frame, 0)
    assert imagecorruptions.corruptions.scizoom.__module__.startswith("scipy")
    assert np.array_equal(ours, imagecorruptions.corrupt(frame, severity, "zoom_blur"))


def test_selection():
    assert len(select()) == 75
    chosen = select(["fog", "noise", "shot_noise"], [2, 2])
    assert list(map(str, chosen)) == ["gaussian_noise-2", "shot_noise-2", "impulse_noise-2", "fog-2"]
    with pytest.raises(InputError, match="unknown corruption 'rain'"):
        select(["rain"])
    with pytest.raises(InputError, match="severity 6"):
        select([], [6])


def test_a_missing_library_is_named(monkeypatch):
    library_version.cache_clear()
    monkeypatch.setitem(sys.modules, "imagecorruptions", None)
    with pytest.raises(InputError, match=r'pip install "\.\[corruptions\]"'):
        Corruption("fog", 1)(picture(32, 32), 0)
