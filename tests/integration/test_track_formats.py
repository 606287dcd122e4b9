"""Other tools' formats, read back by readers that are not sotkit's."""

import json
import os
import subprocess
from xml.etree import ElementTree

import motmetrics
import numpy as np
import pytest
import supervision
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays
from pycocotools import mask as coco_masks
from pycocotools.coco import COCO

from sotkit.core import masks
from sotkit_harness.tools.track_formats import run_lengths
from toy_trackers import SIZE, corner, paint

# By frame and target. Target 3 is hidden in frame 3, and target 8 enters in frame 2.
PLACES = {(1, 3): (40, 30), (2, 3): (42, 30), (2, 8): (90, 70), (3, 8): (90, 73), (4, 3): (46, 31), (4, 8): (90, 76)}
BOXES = {key: [*place, 30, 20] for key, place in PLACES.items()}
with_and_without_masks = pytest.mark.parametrize("kind", ["Boxes", "Masks"])


@pytest.fixture
def command(tmp_path):
    for number in range(1, 5):
        paint(tmp_path / f"clip/{number}.png", *(corner(*PLACES.get((number, key), (999, 999))) for key in (3, 8)))
    (tmp_path / "given.csv").write_text("1,3,40,30,30,20\n2,8,90,70,30,20\n")
    words = "track", tmp_path / "clip", "--boxes", tmp_path / "given.csv", "--tracker"
    return lambda kind="Boxes": (*words, f"toy_trackers:{kind}")


def test_mot(cli, command, tmp_path):
    cli(*command(), "--format", "mot", "--out", tmp_path / "a.txt")
    rows = motmetrics.io.loadtxt(tmp_path / "a.txt")
    assert {key: list(row[:4]) for key, row in rows.iterrows()} == BOXES
    assert cli(*command(), "--format", "mot") == (tmp_path / "a.txt").read_text()


@with_and_without_masks
def test_coco(cli, command, tmp_path, kind):
    cli(*command(kind), "--out", tmp_path / "a.json")
    data = COCO(tmp_path / "a.json")
    assert [image["file_name"] for image in data.imgs.values()] == ["1.png", "2.png", "3.png", "4.png"]
    assert {(entry["image_id"], entry["track_id"]): entry["bbox"] for entry in data.anns.values()} == BOXES
    for entry in data.anns.values() if kind == "Masks" else ():
        np.testing.assert_array_equal(data.annToMask(entry), shape := corner(*map(int, entry["bbox"][:2])))
        assert entry["area"] == shape.sum()


@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=6)))
def test_any_mask_comes_back_from_its_run_lengths(mask):
    np.testing.assert_array_equal(coco_masks.decode(coco_masks.frPyObjects(run_lengths(mask), *mask.shape)), mask)


@with_and_without_masks
def test_yolo(cli, cli_error, command, tmp_path, kind):
    cli(*command(kind), "--format", "yolo", "--out", out := tmp_path / "set")
    paths = out / "images/train", out / "labels/train", out / "data.yaml"
    data = supervision.DetectionDataset.from_yolo(*map(str, paths))
    assert (data.classes, len(data)) == (["target"], 4)
    for number, (_, image, found) in enumerate(sorted(data, key=lambda item: item[0]), 1):
        places = [place for key, place in PLACES.items() if key[0] == number]
        assert image.shape[1::-1] == SIZE
        np.testing.assert_allclose(found.xyxy, [(x, y, x + 30, y + 20) for x, y in places], atol=1)
        assert (found.mask is not None) == (kind == "Masks")
        for mask, place in zip(found.mask, places, strict=True) if kind == "Masks" else ():
            assert (mask & corner(*place)).sum() / (mask | corner(*place)).sum() > 0.75
    assert "not empty" in cli_error(*command(), "--format", "yolo", "--out", out)


@with_and_without_masks
def test_cvat(cli, command, tmp_path, kind):
    cli(*command(kind), "--out", tmp_path / "a.xml")
    root = ElementTree.parse(tmp_path / "a.xml")
    shapes = {(int(shape.get("frame")) + 1, int(t.get("id"))): shape for t in root.iter("track") for shape in t}
    assert (root.findtext("meta/task/size"), shapes.pop((3, 3)).get("outside")) == ("4", "1")
    assert {key: shape.get("outside") for key, shape in shapes.items()} == dict.fromkeys(BOXES, "0")
    for key, shape in shapes.items():
        x, y = PLACES[key]
        if kind == "Boxes":
            assert [float(shape.get(name)) for name in ("xtl", "ytl", "xbr", "ybr")] == [x, y, x + 30, y + 20]
        else:
            points = np.loadtxt(shape.get("points").split(";"), delimiter=",")
            np.testing.assert_array_equal(
                masks.enclosing_box(drawn := supervision.polygon_to_mask(points, SIZE)), BOXES[key]
            )
            assert (drawn != corner(x, y)).sum() < 5


@pytest.mark.skipif("DATUMARO_PYTHON" not in os.environ, reason="DATUMARO_PYTHON is not set, as .ci/run sets it")
@with_and_without_masks
def test_datumaro_reads_cvat(cli, command, tmp_path, kind):
    """CVAT's own library. It needs another flavour of OpenCV, and so another environment."""
    cli(*command(kind), "--out", tmp_path / "a.xml")
    script = """
import datumaro, json, sys
print(json.dumps([
    [item.attributes["frame"] + 1, shape.attributes["track_id"], shape.type.name, shape.get_bbox()]
    for item in datumaro.Dataset.import_from(sys.argv[1], "cvat")
    for shape in item.annotations
    if not shape.attributes["outside"]
]))"""
    shapes = json.loads(subprocess.check_output([os.environ["DATUMARO_PYTHON"], "-Ic", script, tmp_path / "a.xml"]))
    assert sorted((frame, target) for frame, target, *_ in shapes) == sorted(BOXES)
    for frame, target, shape, box in shapes:
        assert shape == ("polygon" if kind == "Masks" else "bbox")
        np.testing.assert_allclose(box, BOXES[frame, target], atol=1 if kind == "Masks" else 0)


def test_what_is_kept_after_a_failure_can_be_read(cli_error, command, tmp_path):
    (tmp_path / "clip/3.png").write_text("ruined")
    for name in ("a.json", "a.xml"):
        assert "rows so far" in cli_error(*command(), "--out", tmp_path / name)
    assert len(COCO(tmp_path / "a.json").anns) == len(ElementTree.parse(tmp_path / "a.xml").findall("track/box")) == 3


def test_labels_are_cut_to_the_frame(cli, command, tmp_path):
    cli(*command()[:2], "--tracker", "ncc", "--box", "-5,110,20,15", "--end", 1, "--out", tmp_path / "a.json")
    assert COCO(tmp_path / "a.json").anns[1]["bbox"] == [0, 110, 15, 10]


def test_a_format_needs_an_output_that_suits_it(cli_error, command, tmp_path):
    assert "must end in .json" in cli_error(*command(), "--format", "coco", "--out", tmp_path / "a.csv")
    assert "writes a folder" in cli_error(*command(), "--format", "yolo")
