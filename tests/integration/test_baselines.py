"""The mechanisms that the names ATOM, SiamRPN++ and CFNet promise."""

import numpy as np
import pytest
import torch
from torch.nn import functional as F

import sotkit
from sotkit.core.boxes import centre, from_centre, overlap
from sotkit.features.mobilenet import MOBILENET
from sotkit.methods.atom.classifier import CELL_SHIFT, OnlineClassifier, Regularisation, conjugate_gradient
from sotkit.methods.cfnet.network import CFNetHead
from sotkit.methods.siamrpn.rpn import LevelFusion, depthwise_correlation
from sotkit.tracking.score_maps import peak, summit


def noise(*shape, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


def test_conjugate_gradient_solves_a_small_system_in_as_many_steps():
    matrix, wanted = noise(5, 5).double(), noise(5, seed=1).double()
    matrix = matrix @ matrix.T + torch.eye(5)
    torch.testing.assert_close(conjugate_gradient(lambda x: matrix @ x, matrix @ wanted, 5), wanted)


def test_the_classifier_finds_its_target_and_learns_to_ignore_a_look_alike():
    target = noise(8, 2, 2)
    look_alike = target + 0.4 * noise(8, 2, 2, seed=1)

    def scene(cell, seed, other=None):
        cells = 0.3 * noise(1, 8, 12, 12, seed=seed)
        cells[0, :, cell : cell + 2, cell : cell + 2] = target
        if other is not None:
            cells[0, :, 1:3, 9:11] = other
        return cells, torch.tensor([[16.0 * cell - 7.5] * 2 + [32, 32]])

    samples, boxes = map(torch.cat, zip(*(scene(cell, cell) for cell in (3, 4, 5, 6)), strict=True))
    classifier = OnlineClassifier(samples, boxes, 4, 3, Regularisation(0.01, 0.01), np.random.default_rng(0))
    cells, box = scene(7, 99, look_alike)
    before = classifier.respond(cells).numpy()
    assert summit(before, 8, 8) * 16 + 0.5 - CELL_SHIFT == pytest.approx(centre(box.numpy())[0], abs=2)
    for _ in range(8):  # more samples than the memory holds
        classifier.remember(cells, box, 0.2)
        classifier.refit()
    after = classifier.respond(cells).numpy()
    assert peak(after) == (8, 8)
    assert after[2, 10] / after[8, 8] < 0.8 * before[2, 10] / before[8, 8]


def test_the_written_out_iou_gradient_equals_autograds():
    network = sotkit.create("atom", device="cpu").head.network.bb_regressor
    maps = noise(1, 32, 28, 28).relu(), noise(1, 32, 14, 14, seed=1).relu()
    centred = torch.tensor([[[100.3, 90, 60, 41], [10, 200, 33, 70]]], requires_grad=True)
    boxes = torch.cat([centred[..., :2] - centred[..., 2:] / 2, centred[..., 2:]], dim=2)
    network.predict(maps, boxes).sum().backward()
    assert centred.grad.abs().min() > 1e-5
    torch.testing.assert_close(network.gradient(maps, boxes), centred.grad, atol=1e-6, rtol=1e-3)


@pytest.mark.parametrize("factor", [0.75, 1.35])
def test_ascent_corrects_the_size_of_a_box(clip, factor):
    frame, truth = clip[0][0], clip[1][0]
    reached = []
    for steps in (0, 3):
        tracker = sotkit.create("atom", ascent_steps=steps, proposals=1, size_bias=1)
        tracker.init(frame, truth)
        box = from_centre(centre(truth), factor * truth[2:])
        with tracker.running():
            for _ in range(8):
                box = tracker.locate(sotkit.Frame(frame), box).box
        reached.append(overlap(box, truth))
    assert reached[0] < 0.6 < 0.75 < reached[1]


def test_depthwise_correlation_keeps_samples_and_channels_apart():
    search, kernel = noise(2, 3, 9, 9), noise(2, 3, 5, 5, seed=1)
    alone = F.conv2d(search[1:, 2:], kernel[1:, 2:])
    torch.testing.assert_close(depthwise_correlation(search, kernel)[1:, 2:], alone)


def test_levels_are_fused_by_their_weights_and_applied_to_the_anchors():
    fusion = LevelFusion(2, anchor_scale=8).requires_grad_(False)
    fusion.loc_weight[:] = torch.tensor([1.0, 3.0]).log()
    offsets = torch.zeros(1, 20, 4, 4)
    _, centres, sizes = fusion([torch.zeros(1, 10, 4, 4)] * 2, [offsets + 1, offsets])
    assert centres[0, :, 0, 1, 2].tolist() == pytest.approx([16.5 + 104 / 4, 8.5 + 32 / 4])
    assert sizes[0, :, 0, 1, 2].tolist() == pytest.approx(np.exp(0.25) * np.array([104, 32]))


def test_the_correlation_filter_answers_its_template_with_the_label():
    head = CFNetHead(MOBILENET.channels).requires_grad_(False)
    head.log_regularisation.fill_(-10)
    appearance = noise(1, 6, 16, 16) + 3
    spectra = torch.fft.rfft2(head.solve(appearance)[0]).conj() * torch.fft.rfft2(appearance * head.taper)
    response = spectra.sum(1)[0].real
    torch.testing.assert_close(response / response[0, 0], head.label_spectrum / head.label_spectrum[0, 0])


def test_cfnets_template_runs(clip):
    running, fixed = (sotkit.create("cfnet", template_rate=rate).track(clip[0], clip[1][0])[0] for rate in (0.1, 0))
    np.testing.assert_allclose(running[1], fixed[1])
    assert np.abs(running[-1] - fixed[-1]).max() > 0.05
