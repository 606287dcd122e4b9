import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from torch.nn import functional as F

from sotkit import Frame
from sotkit.core import boxes
from sotkit.features.crops import PADDING, Window, crop
from sotkit.features.pooling import roi_pool
from sotkit.features.runtime import Backend, Runner
from sotkit.methods import ridge
from sotkit.methods.siamfc.network import KERNEL_CELLS, cross_correlate
from sotkit.tracking import score_maps


@given(st.integers(0, 300), st.integers(0, 200), st.integers(8, 100), st.integers(8, 100))
def test_a_crop_puts_the_target_where_its_window_says(x, y, w, h):
    image = np.zeros((300, 400, 3), np.uint8)
    image[y : y + h, x : x + w, 2] = 255
    window = Window.around(np.array([x + 3.3, y - 1.7, w, h]), 4, 128)
    picture = crop(Frame(image), [window])[0].astype(np.float32)
    moments = cv2.moments((picture[..., 2] - picture[..., 0] * PADDING[2] / PADDING[0]).clip(0))
    found = np.array([moments["m10"], moments["m01"]]) / moments["m00"] + 0.5
    np.testing.assert_allclose(found, boxes.centre(window.to_crop(np.array([x, y, w, h], float))), atol=0.3)


def test_crops_are_batched_and_padded_outside_the_frame():
    windows = [Window(np.array([0.0, 0]), 1, 16), Window(np.array([500.0, 0]), 1, 16)]
    inside, outside = crop(Frame(np.full((32, 32, 3), 7, np.uint8)), windows)
    assert (inside == 7).all()
    assert (outside == PADDING).all()


@given(st.tuples(st.floats(-10, 50), st.floats(-10, 50), st.floats(2, 40), st.floats(2, 40)))
def test_roi_pooling_equals_numerical_integration(box):
    features = torch.randn(1, 3, 8, 8, generator=torch.Generator().manual_seed(0))
    steps = (torch.arange(180) + 0.5) / 180
    xs, ys = ((box[axis] + steps * box[axis + 2] - 0.5) / 8 / 7 * 2 - 1 for axis in (0, 1))
    grid = torch.stack(torch.meshgrid(xs, ys, indexing="xy"), dim=-1)[None]
    expected = F.avg_pool2d(F.grid_sample(features, grid, align_corners=True), 60)
    torch.testing.assert_close(roi_pool(features, torch.tensor([[box]]), 3, 8)[:, 0], expected, atol=2e-3, rtol=0)


def test_roi_pooling_has_true_gradients_for_boxes():
    features = torch.randn(2, 2, 6, 6, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    rois = torch.tensor([[[3.3, 5.1, 20.2, 17.9]], [[9.7, 1.2, 11.0, 30.4]]], dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(lambda rois: roi_pool(features, rois, 2, 8), [rois])


def test_cross_correlation_is_a_convolution():
    generator = torch.Generator().manual_seed(0)
    kernels = torch.randn(2, 3, 4, KERNEL_CELLS, KERNEL_CELLS, generator=generator)
    search = torch.randn(2, 4, 12, 12, generator=generator)
    expected = torch.stack([F.conv2d(x, k, padding="same") for x, k in zip(search, kernels, strict=True)])
    torch.testing.assert_close(cross_correlate(kernels, search), expected, atol=1e-3, rtol=0)


def test_the_online_filter_solves_the_problem_that_training_does_and_keeps_learning():
    first, later = F.normalize(torch.randn(2, 1, 16, 8, 8, generator=torch.Generator().manual_seed(0)), dim=2)
    box = torch.tensor([[28.0, 44, 40, 40]])
    samples = Runner(ridge.SAMPLES, Backend(first.device).light)
    online = ridge.OnlineFilter(samples, first, box, rate=0.5, first_share=0.3, regularisation=0.15)
    rows = ridge.patches(first)
    trained = rows @ ridge.fit(rows, ridge.labels(box, 8))
    torch.testing.assert_close(ridge.respond(first, online.weights), trained.view(1, 8, 8), atol=1e-4, rtol=0)
    before = ridge.respond(later, online.weights)[0, 4, 3]
    online.learn(samples, later, box)
    assert ridge.respond(later, online.weights)[0, 4, 3] > before + 0.3


@given(st.floats(-0.95, 0.95))
def test_the_vertex_of_a_parabola_is_found(top):
    assert score_maps.vertex(*(-((x - top) ** 2) for x in (-1, 0, 1))) == pytest.approx(top, abs=1e-9)


@given(st.integers(1, 700), st.integers(1, 700))
def test_a_thumbnail_is_the_same_from_every_form_of_a_frame(width, height):
    pixels = np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8)
    plain, *others = (
        Frame(form).thumbnail(64) for form in (pixels, np.asfortranarray(pixels), Image.fromarray(pixels))
    )
    for other in others:
        np.testing.assert_array_equal(other, plain)


@given(st.integers(0, 90), st.integers(0, 90), st.integers(1, 9), st.integers(9, 200), st.integers(9, 200))
def test_a_region_takes_the_middle_of_each_square_from_every_form_of_a_frame(left, top, step, width, height):
    pixels = np.random.default_rng(0).integers(0, 256, (300, 300, 3), np.uint8)
    expected = pixels[top + step // 2 :: step, left + step // 2 :: step][: height // step, : width // step]
    for form in (pixels, np.asfortranarray(pixels), Image.fromarray(pixels), pixels[..., ::-1].copy()[..., ::-1]):
        np.testing.assert_array_equal(Frame(Frame(form)).region(left, top, left + width, top + height, step), expected)


@given(st.integers(0, 900), st.integers(0, 500), st.integers(150, 900))
def test_a_crop_of_a_huge_target_is_as_well_placed(x, y, side):
    image = np.zeros((1500, 2000, 3), np.uint8)
    image[y : y + side, x : x + side] = 255
    window = Window.around(np.array([x + 3.3, y - 1.7, side, side]), 3, 96)
    moments = cv2.moments(crop(Frame(image), [window], padding=(0, 0, 0))[0, ..., 0])
    found = np.array([moments["m10"], moments["m01"]]) / moments["m00"] + 0.5
    np.testing.assert_allclose(found, boxes.centre(window.to_crop(np.array([x, y, side, side], float))), atol=0.3)
