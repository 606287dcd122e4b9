"""Annotation files and data set layouts."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from sotkit.core.frame_files import list_images
from sotkit.data.annotations import read_boxes
from sotkit.data.readers import read_dataset
from sotkit.data.sampling import Sampler
from sotkit.data.sequences import find_sequences

BOX = [10, 20, 30, 16]


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content)


def image(path, mode="RGB", value="white"):
    path.parent.mkdir(parents=True, exist_ok=True)
    picture = Image.new(mode, (80, 60))
    if mode == "P":
        picture.putpalette([0, 0, 0, 128, 0, 0, 0, 128, 0])
    picture.paste(value, (10, 20, 40, 36))
    picture.save(path)


@given(
    rows=st.lists(st.lists(st.floats(-1e4, 1e4) | st.just(np.nan), min_size=4, max_size=4), min_size=1, max_size=5),
    separator=st.sampled_from([",", ", ", "\t", " ", "   ", ";"]),
    newline=st.sampled_from(["\n", "\r\n", "\r", "\n\n", " \n", ",\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig"]),
    ends_in_newline=st.booleans(),
)
def test_box_files_read_alike_however_saved(tmp_path_factory, rows, separator, newline, encoding, ends_in_newline):
    path = tmp_path_factory.getbasetemp() / "boxes.txt"
    text = newline.join(separator.join(map(repr, row)) for row in rows) + newline * ends_in_newline
    path.write_bytes(text.encode(encoding))
    np.testing.assert_array_equal(read_boxes(path), rows)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"1,2,3,4\n1,2,3\n", "line 2: expected x,y,w,h, found 3"),
        (b"1,2,3,4\nx,y,w,h\n", "line 2: expected numbers"),
        (b"1,2,,3,4\n", "line 1: expected numbers"),
        ("1,2,3,4".encode("utf-16"), "not UTF-8"),
    ],
)
def test_bad_box_files_are_named(tmp_path, content, cause):
    (tmp_path / "boxes.txt").write_bytes(content)
    with pytest.raises(ValueError, match=cause):
        read_boxes(tmp_path / "boxes.txt")


def test_a_huge_box_file_is_refused_unread(tmp_path):
    with (tmp_path / "boxes.txt").open("wb") as file:
        file.truncate(2**30)
    with pytest.raises(ValueError, match="limit of 64 MB"):
        read_boxes(tmp_path / "boxes.txt")


def test_frames_sort_by_number(tmp_path):
    for file in ("10.jpg", "9.JPG", "100.png", "._9.jpg", "Thumbs.db"):
        (tmp_path / file).touch()
    assert [path.name for path in list_images(tmp_path)] == ["9.JPG", "10.jpg", "100.png"]


def voc(root):
    image(root / "VOC2007/JPEGImages/a.jpg")
    corners = "<xmin>11</xmin><ymin>21</ymin><xmax>40</xmax><ymax>36</ymax>"
    write(root / "VOC2007/Annotations/a.xml", f"<annotation><object><bndbox>{corners}</bndbox></object></annotation>")


def davis(root, mode="L", value=255):
    for frame in range(2):
        image(root / f"JPEGImages/480p/bear/{frame}.jpg")
        image(root / f"Annotations/480p/bear/{frame}.png", mode, value)


def davis_2017(root):
    davis(root, "P", 2)


def mot(root):
    for frame in (1, 2):
        image(root / f"train/MOT16-02/img1/{frame:06d}.jpg")
    rows = ["1,1,11,21,30,16,1,1,1", "2,1,11,21,30,16,1,1,0.9", "3,1,5,5,9,9,1,1,1", "1,2,5,5,9,9,1,1,0.1"]
    write(root / "train/MOT16-02/gt/gt.txt", "\n".join(rows))


def coco(root):
    image(root / "train2017/a.jpg")
    objects = [{"image_id": 7, "bbox": BOX}, {"image_id": 7, "bbox": [1, 1, 9, 9], "iscrowd": 1}]
    content = {"images": [{"id": 7, "file_name": "a.jpg"}], "annotations": objects}
    write(root / "annotations/instances_train2017.json", json.dumps(content))


def yolo(root):
    image(root / "images/train/a.jpg")
    write(root / "labels/train/a.txt", f"0 {25 / 80} {28 / 60} {30 / 80} {16 / 60}")


def masks(root):
    image(root / "DUTS-TR-Image/a.jpg")
    image(root / "DUTS-TR-Mask/a.png", "L", 255)


def sequence(folder, frames, truth, absence=None):
    for frame in (1, 2):
        image(folder / frames / f"{frame:04d}.jpg")
    write(folder / truth, "10,20,30,16\n" + ("1,1,9,9\n" if absence else "NaN,NaN,NaN,NaN\n"))
    if absence:
        write(folder / absence[0], absence[1])


def got10k(root):
    write(root / "train/list.txt", "GOT-10k_Train_000001\n")
    sequence(root / "train/GOT-10k_Train_000001", "", "groundtruth.txt", ("absence.label", "0\n1\n"))
    sequence(root / "test/GOT-10k_Test_000001", "", "groundtruth.txt", ("absence.label", "0\n0\n"))


def lasot(root):
    sequence(root / "cat/cat-2", "img", "groundtruth.txt", ("out_of_view.txt", "0,1"))


def otb(root):
    sequence(root / "Dog", "img", "groundtruth_rect.txt")


@pytest.mark.parametrize("layout", [voc, davis, davis_2017, mot, coco, yolo, masks, got10k, lasot, otb])
def test_each_layout_gives_its_one_usable_box(tmp_path, layout):
    layout(tmp_path)
    sampler, rng = Sampler([read_dataset(tmp_path)]), np.random.default_rng(0)
    for _ in range(10):
        # A mask's outline runs through the centres of its edge pixels.
        np.testing.assert_allclose(
            sampler.draw(rng).subject.box, BOX, atol=1 if layout in (davis, davis_2017, masks) else 1e-3
        )


def test_otb_sequences_with_two_targets_or_a_frame_range(tmp_path):
    for name in ("Jogging", "Human4"):
        sequence(tmp_path / name, "img", "groundtruth_rect.2.txt")
        write(tmp_path / name / "groundtruth_rect.1.txt", "1 2 3 4\n1 2 3 4" if name == "Jogging" else "")
    for frame in range(1, 303):
        write(tmp_path / "David/img" / f"{frame:04d}.jpg", "")
    write(tmp_path / "David/groundtruth_rect.txt", "1 2 3 4\n" * 3)
    found = {item.name: item.frames[0].name for item in find_sequences(tmp_path)}
    assert found == {"David": "0300.jpg", "Human4": "0001.jpg", "Jogging.1": "0001.jpg", "Jogging.2": "0001.jpg"}


@pytest.mark.parametrize(
    ("layout", "file", "content", "cause"),
    [
        (otb, "Dog/groundtruth_rect.txt", "1,2,3,4", "1 boxes for 2 frames"),
        (voc, "VOC2007/Annotations/a.xml", "<annotation>", r"a\.xml is not a VOC"),
        (coco, "annotations/instances_train2017.json", "{}", "not a COCO"),
        (masks, "DUTS-TR-Image/a.jpg", "", r"cannot read image .*a\.jpg"),
        (yolo, "labels/train/a.txt", "0 0.5 0.5 0 0", "no usable object"),
        (yolo, "labels/train/a.txt", "", "no annotated images"),
    ],
)
def test_bad_data_sets_are_named(tmp_path, layout, file, content, cause):
    layout(tmp_path)
    write(tmp_path / file, content)
    with pytest.raises(ValueError, match=cause):
        Sampler([read_dataset(tmp_path)]).draw(np.random.default_rng(0))
