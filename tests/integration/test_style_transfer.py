"""AdaIN, and training on stylized data."""

import shutil

import cv2
import numpy as np
import pytest
import torch
from huggingface_hub import try_to_load_from_cache

import sotkit
from sotkit.core import weights
from sotkit.core.boxes import overlap
from sotkit.data import camera, compositing
from sotkit.data.readers import read_dataset
from sotkit.data.sampling import Sampler
from sotkit.methods.adain import network
from sotkit.methods.adain.stylizer import Stylizer
from sotkit.methods.goturn.pairs import make_pairs
from sotkit.training.command import train
from sotkit.training.request import Request
from sotkit_harness.tools.training_hooks import HARNESS


@pytest.fixture
def paintings(tmp_path):
    """Two with the same colours: one of stripes, one of broad patches."""
    (folder := tmp_path / "paintings").mkdir()
    for name, period in (("fine", 5), ("smooth", 128)):
        stripes = np.tile(np.arange(256) // period % 2, (256, 1))
        cv2.imwrite(str(folder / f"{name}.png"), np.array([(40, 90, 160), (200, 190, 120)], np.uint8)[stripes])
    return folder


def test_adain_gives_each_channel_the_styles_statistics():
    content, style = torch.randn(2, 2, 5, 9, 9, generator=torch.Generator().manual_seed(0))
    wanted = network.Statistics.of(3 * style + 1)
    torch.testing.assert_close(network.Statistics.of(network.adain(content, wanted)), wanted, atol=1e-3, rtol=0)


@pytest.mark.skipif(
    not isinstance(try_to_load_from_cache(network.HUB_MODEL, "model.safetensors"), str),
    reason="VGG-16 (550 MB) is not cached",
)
def test_the_shipped_decoder_takes_texture_from_the_painting_and_leaves_shapes_in_place(clip, paintings, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    picture, box = clip[0][0][:265, :301].copy(), clip[1][0]
    fine, smooth = (Stylizer("cpu")(picture, paintings / f"{name}.png") for name in ("fine", "smooth"))
    roughness = [np.abs(np.diff(painted.astype(int), axis=1)).mean() for painted in (fine, smooth)]
    assert roughness[0] > 2 * roughness[1]
    shift, _ = cv2.phaseCorrelate(*(cv2.GaussianBlur(x.mean(axis=2), (0, 0), 1) for x in (picture, smooth)))
    assert np.abs(shift).max() < 1
    unchanged = Stylizer("cpu", alpha=0)(picture, paintings / "fine.png")
    assert overlap(sotkit.create("fct").track([picture, unchanged], box)[0][1], box) > 0.85


@pytest.mark.parametrize("shape", [(1, 1), (9, 37), (3, 1500)])
def test_a_picture_of_any_size_keeps_its_size(random_vgg, paintings, shape):
    picture = np.zeros((*shape, 3), np.uint8)
    assert Stylizer("cpu")(picture, paintings / "fine.png").shape == picture.shape


def test_the_decoder_trains_and_needs_paintings(cli, cli_error, random_vgg, stills_root, paintings, tmp_path):
    command = ["train", "adain", "--data", stills_root, "--steps", 2, "--batch", 2, "--set", "crop_size=32", "--out"]
    assert "give --styles" in cli_error(*command, tmp_path / "none")
    cli(*command, tmp_path / "run", "--styles", paintings)
    assert weights.verify(trained := tmp_path / "run" / "weights.safetensors").network == "Decoder"
    assert trained.read_bytes() != (weights.SHIPPED / "adain.safetensors").read_bytes()


def test_styles_add_a_stylized_copy_to_any_trackers_data(cli, random_vgg, stills_root, paintings, tmp_path):
    command = ["train", "siamfc", "--data", stills_root, "--steps", 2, "--batch", 4, "--out"]
    cli(*command, tmp_path / "plain")
    cli(*command, tmp_path / "styled", "--styles", paintings)
    assert read_dataset(tmp_path / "styled" / "stylized" / "0" / stills_root.name).frame_count == 8
    plain, styled = (weights.verify(tmp_path / run / "weights.safetensors") for run in ("plain", "styled"))
    assert plain.sha256 != styled.sha256
    assert set(styled.trained_on) - set(plain.trained_on) == {"paintings (2 images as styles)"}


def test_the_two_goturns_were_trained_alike_but_for_the_styles():
    plain, styled = (weights.verify(weights.SHIPPED / f"{name}.safetensors") for name in ("goturn", "goturn-stylized"))
    assert styled.command == plain.command.replace("goturn", "goturn-stylized") + " --styles paintings"


def test_goturns_pairs_are_centred_then_moved_and_never_corrupted(stills_root, monkeypatch):
    for owner, corruption in ((camera, "smear"), (camera, "shade"), (camera.Camera, "record"), (compositing, "bend")):
        monkeypatch.delattr(owner, corruption)
    _, boxes, present = make_pairs(Sampler([read_dataset(stills_root)]), 100, np.random.default_rng(0))
    centred = np.array([32.0, 32, 64, 64])
    assert overlap(boxes[::2], centred).min() > 0.8
    assert 0.4 < overlap(boxes[1::2][present[1::2]], centred).mean() < 0.65
    assert 0.75 < present[1::2].mean() < 1


@pytest.mark.usefixtures("imagenet_weights")
def test_goturn_trains_its_own_backbone_alike_with_and_without_workers(cli, stills_root, clip, tmp_path):
    command = ["train", "goturn", "--data", stills_root, "--steps", 2, "--batch", 4, "--device", "cpu", "--out"]
    cli(*command, tmp_path / "one")
    cli(*command, tmp_path / "two", "--workers", 2)
    files = [tmp_path / "one", tmp_path / "two"]
    one, two = (weights.verify(folder / "backbone.safetensors").sha256 for folder in files)
    assert one == two != weights.verify(weights.SHIPPED / "goturn-backbone.safetensors").sha256
    assert overlap(sotkit.create(files[0]).track(clip[0][:10], clip[1][0])[0], clip[1][:10]).mean() > 0.6

    cli(*command, tmp_path / "new", "--scratch")
    assert len(weights.verify(tmp_path / "new" / "weights.safetensors").trained_on) == 2  # ImageNet and the stills


def test_an_unreadable_image_in_a_worker_is_named_in_one_line(stills_root, tmp_path):
    for image in (shutil.copytree(stills_root, tmp_path / "data") / "images").iterdir():
        image.write_text("junk")
    with pytest.raises(sotkit.InputError, match=r"^cannot read image .*jpg: not an image file$"):
        train(Request("goturn", [tmp_path / "data"], tmp_path / "run", steps=1, batch=1, workers=1), HARNESS)
