import json

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image

from sotkit import Frame
from sotkit.data.corruptions import Corruption, frame_label
from sotkit.data.readers import read_dataset
from sotkit.data.sequences import find_sequences
from sotkit.methods.adain import stylizer

NOISE = ("--corruption", "gaussian_noise", "--severity", "2", "--jobs", "1")
VOC_BOX = "<a><object><bndbox><xmin>2</xmin><ymin>2</ymin><xmax>20</xmax><ymax>20</ymax></bndbox></object></a>"
COCO = {"images": [{"id": 1, "file_name": "1.jpg"}], "annotations": [{"image_id": 1, "bbox": [2, 2, 20, 20]}]}
# Per layout: its pictures, some without annotations; other images; text files.
LAYOUTS = {
    "OTB": ("playground/img/1.jpg playground/img/2.jpg", "", {"playground/groundtruth_rect.txt": "1,1,9,9\n" * 2}),
    "GOT-10k": (
        "train/a/1.jpg train/a/2.jpg test/b/1.jpg",
        "",
        {"train/list.txt": "a", "train/a/groundtruth.txt": "1,1,9,9\n" * 2, "test/b/groundtruth.txt": "1,1,9,9\n"},
    ),
    "VOT": ("a/color/1.jpg", "a/depth/1.png", {"a/groundtruth.txt": "1,1,9,1,9,9,1,9"}),
    "UAV123": ("data_seq/UAV123/bike1/000001.jpg", "", {"anno/UAV123/bike1.txt": "1,1,9,9"}),
    "VOC": ("JPEGImages/1.png JPEGImages/2.jpg", "SegmentationClass/1.png", {"Annotations/1.xml": VOC_BOX}),
    "DAVIS": (
        "JPEGImages/480p/a/1.jpg JPEGImages/480p/a/2.jpg JPEGImages/1080p/a/1.jpg",
        "Annotations/480p/a/1.png Annotations/1080p/a/1.png",
        {"ImageSets/480p/val.txt": "a"},
    ),
    "MOT": ("train/a/img1/1.jpg test/b/img1/1.jpg", "", {"train/a/gt/gt.txt": "1,1,2,2,9,9,1,1,1\n"}),
    "COCO": ("val/1.jpg val/2.jpg", "annotations/panoptic/1.png", {"annotations/instances_val.json": json.dumps(COCO)}),
    "YOLO": ("images/val/1.jpg images/val/2.bmp", "", {"labels/val/1.txt": "0 .5 .5 .2 .2\n"}),
    "masks": ("images/1.jpg images/2.webp", "truemasks/1.jpg truemasks/3.jpg", {}),
}


def save_image(path, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    pixels = cv2.resize(np.random.default_rng(0).integers(0, 256, (4, 4, 3), np.uint8), (48, 36))
    Image.fromarray(pixels).save(path, **options)


def make(root, layout="OTB"):
    pictures, others, texts = LAYOUTS[layout]
    for name in f"{pictures} {others}".split():
        save_image(root / name)
    for name, text in texts.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


def contents(root):
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in root.rglob("*") if path.is_file()}


def changed(source, copy):
    before, after = contents(source), contents(copy)
    assert after.keys() - before.keys() == {".sotkit-copy.json"}
    return {name for name in before if before[name] != after[name]}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_picture_changes_and_nothing_else(cli, tmp_path, layout):
    source, copy = make(tmp_path / "source", layout), tmp_path / "copy"
    before = contents(source)
    cli("corrupt", source, "--out", copy, *NOISE)
    assert changed(source, copy) == set(LAYOUTS[layout][0].split())
    assert contents(source) == before
    if layout != "DAVIS":  # its one clip is for validation: it is copied, but not trained on
        assert read_dataset(copy).layout == read_dataset(source).layout


@pytest.mark.parametrize(("suffix", "error"), [(".jpg", 1), (".png", 0), (".webp", 0), (".tif", 0)])
@pytest.mark.parametrize("orientation", [1, 3, 5, 6, 8])
def test_the_corruption_and_the_rotation_survive_saving(cli, tmp_path, suffix, error, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    save_image(file := tmp_path / "car" / "img" / f"1{suffix}", exif=exif)
    (tmp_path / "car" / "groundtruth_rect.txt").write_text("1,1,9,9")
    cli("corrupt", tmp_path / "car", "--out", tmp_path / "copy", *NOISE)
    written = tmp_path / "copy" / "img" / file.name
    expected = Corruption("gaussian_noise", 2)(file, frame_label(file))
    assert np.abs(Frame(written).pixels().astype(int) - expected).mean() <= error
    with Image.open(file) as original, Image.open(written) as copy:
        assert (copy.size, copy.format) == (original.size, original.format)


def test_several_conditions_on_two_processes_equal_single_ones(cli, tmp_path, benchmark_root):
    cli("corrupt", benchmark_root, "--out", tmp_path / "one", "--corruption", "fog", "--severity", 2, "--jobs", 1)
    cli("corrupt", benchmark_root, "--out", tmp_path / "many", "--corruption", "fog", "--severity", 1, 2, "--jobs", 2)
    assert sorted(path.name for path in (tmp_path / "many").iterdir()) == ["fog-1", "fog-2"]
    assert contents(tmp_path / "many" / "fog-2") == contents(tmp_path / "one")


def test_a_stopped_copy_resumes(cli, cli_error, tmp_path, monkeypatch):
    source, copy = make(tmp_path / "source"), tmp_path / "copy"
    cli("corrupt", source, "--out", tmp_path / "whole", *NOISE)

    def save(image, path, real=Image.Image.save, **options):
        real(image, path, **options)
        if path.name.startswith(".2"):
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Image.Image, "save", save)
        assert "interrupted" in cli_error("corrupt", source, "--out", copy, *NOISE)
    assert contents(copy).keys() == {".sotkit-copy.json", "playground/img/1.jpg"}
    (copy / "playground/img/.2.0123abcd.jpg").write_bytes(b"half")
    assert "written: 1; already there: 1" in cli("corrupt", source, "--out", copy, *NOISE)
    assert contents(copy) == contents(tmp_path / "whole")


def test_copies_are_never_mixed(cli, cli_error, tmp_path):
    source, copy = make(tmp_path / "source"), tmp_path / "copy"
    cli("corrupt", source, "--out", copy, *NOISE)
    before = contents(copy)
    assert "other options" in cli_error("corrupt", source, "--out", copy, *NOISE, "--seed", 1)
    assert "already holds a copy" in cli_error("corrupt", source, "--out", copy, *NOISE, "--severity", 3)
    save_image(source / "playground/img/1.jpg", quality=10)
    assert "changed files" in cli_error("corrupt", source, "--out", copy, *NOISE)
    assert contents(copy) == before


def test_links_are_followed_and_the_source_is_safe(cli, cli_error, tmp_path):
    real, source = make(tmp_path / "real"), tmp_path / "source"
    source.mkdir()
    (source / "car").symlink_to(real / "playground")
    (real / "playground" / "loop").symlink_to(source)
    (tmp_path / "alias").symlink_to(source)
    before = contents(real)
    for out in (source, source / "new", tmp_path / "alias", real / "playground" / "new"):
        assert "within the data set" in cli_error("corrupt", source, "--out", out, *NOISE)
    for out in (real, tmp_path):
        assert "not empty" in cli_error("corrupt", source, "--out", out, *NOISE)
    cli("corrupt", source, "--out", tmp_path / "copy", *NOISE)
    assert len(contents(tmp_path / "copy" / "car")) == 3
    assert contents(real) == before


def test_videos_become_frame_folders(cli, cli_error, tmp_path):
    (source := tmp_path / "source").mkdir()
    video = cv2.VideoWriter(str(source / "car.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 30, (48, 36))
    for level in (50, 100, 150):
        video.write(np.full((36, 48, 3), level, np.uint8))
    video.release()
    (source / "car.txt").write_text("1,1,9,9\n" * 3)
    cli("corrupt", source, "--out", tmp_path / "copy", *NOISE)
    (tmp_path / "copy/car/img/000002.jpg").unlink()
    assert "written: 1;" in cli("corrupt", source, "--out", tmp_path / "copy", *NOISE)
    (sequence,) = find_sequences(tmp_path / "copy")
    frames = [Frame(file).pixels() for file in sequence.frames]
    assert [frame.mean() for frame in frames] == pytest.approx([50, 100, 150], abs=4)
    assert all(frame.std() > 20 for frame in frames)
    (source / "car.txt").write_text("1,1,9,9\n" * 2)
    assert "2 boxes for 3 frames" in cli_error("corrupt", source, "--out", tmp_path / "short", *NOISE)


@pytest.fixture
def styles(tmp_path, monkeypatch):
    """Plain paintings, and a stand-in for the network that blends a picture with the painting's colour."""
    (folder := tmp_path / "styles").mkdir()
    for level in range(0, 256, 8):
        Image.new("L", (8, 8), level).save(folder / f"{level}.png")

    def stand_in(device, alpha):
        return lambda picture, style: np.uint8((1 - alpha) * picture + alpha * Frame(style).pixels()[0, 0])

    monkeypatch.setattr(stylizer, "Stylizer", stand_in)
    monkeypatch.setattr(stylizer, "DECODER", folder / "0.png")
    return folder


def test_each_clip_and_each_still_gets_one_style(cli, cli_error, styles, benchmark_root, stills_root, tmp_path):
    def levels(folder):
        return [round(Frame(file).pixels().mean()) for file in sorted(folder.iterdir())]

    cli("stylize", benchmark_root, "--styles", styles, "--out", tmp_path / "clips")
    first, second = (set(levels(tmp_path / "clips" / name / "img")) for name in ("Car1", "Car2"))
    assert len(first) == len(second) == 1
    assert first != second
    for seed in (0, 1):
        cli("stylize", stills_root, "--styles", styles, "--out", tmp_path / str(seed), "--seed", seed)
    assert changed(stills_root, tmp_path / "0") == {f"images/{number}.jpg" for number in range(8)}
    assert len(set(levels(tmp_path / "0" / "images"))) > 4
    assert levels(tmp_path / "0" / "images") != levels(tmp_path / "1" / "images")

    command = ("stylize", stills_root, "--styles", styles, "--out", tmp_path / "0")
    assert "written: 0;" in cli(*command)
    assert "other options" in cli_error(*command, "--alpha", 0.5)
    (styles / "8.png").unlink()
    assert "other options" in cli_error(*command)


def test_bad_styles_are_named(cli_error, stills_root, tmp_path):
    (styles := tmp_path / "styles").mkdir()
    command = ("stylize", stills_root, "--styles", styles, "--out", tmp_path / "out")
    assert "styles holds no images" in cli_error(*command)
    save_image(styles / "good.jpg")
    assert "alpha must lie between 0 and 1" in cli_error(*command, "--alpha", 2)
    assert "'gpu' is not" in cli_error(*command, "--device", "gpu")
    (styles / "bad.jpg").write_text("not an image")
    assert "bad.jpg" in cli_error(*command)
    assert not (tmp_path / "out").exists()


def test_bad_input_is_named(cli_error, tmp_path):
    source, copy = make(tmp_path / "source"), tmp_path / "copy"
    assert "unknown corruption 'rain'" in cli_error("corrupt", source, "--out", copy, "--corruption", "rain")
    assert "nowhere" in cli_error("corrupt", tmp_path / "nowhere", "--out", copy, *NOISE)
    assert not copy.exists()
    (source / "playground/img/2.jpg").write_text("not an image")
    assert "2.jpg" in cli_error("corrupt", source, "--out", copy, *NOISE)
