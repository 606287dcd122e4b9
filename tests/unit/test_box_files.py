"""Box files as spreadsheets and other programs save them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import toy_benchmarks as toy
from sotkit.data.annotations import read_boxes
from sotkit.data.sequences import find_sequences
from toy_benchmarks import rows, write

NAN = [np.nan] * 4
BOXES = [[10.5, 20, 30, 16], NAN, [12, 21.25, 30, 16]]
FORMS = {
    "empty cells": "10.5,20,30,16\n,,,\n12,21.25,30,16\n",
    "empty cells between tabs": "10.5\t20\t30\t16\n\t\t\t\n12\t\t21.25\t30\t16\n",
    "a title and a header": "Clip 7 of 2024,,,\n,,,\nX (px),Y (px),Width,Height\n10.5,20,30,16\n,,,\n12,21.25,30,16",
    "a title alone": "My boxes\n10.5 20 30 16\nNaN NaN NaN NaN\n12 21.25 30 16",
    "decimal commas": "sep=;\nx;y;w;h\n10,5;20;30;16\n;;;\n12;21,250;30;16\n",
    "quoted decimal commas": '"10,5",20,30,16\n#N/A,#N/A,#N/A,#N/A\n12,"21,25",30,16\n',
    "decimal commas between spaces": "10,5 20,0 30,0 16,0\n- - - -\n12,0 21,25 30,0 16,0\n",
    "an empty first column": ",10.5,20,30,16,\n,,,,,\n,12,21.25,30,16,\n",
    "frame numbers": "1,10.5,20,30,16\n2,,,,\n3,12,21.25,30,16\n",
    "shuffled frames": "frame,x,y,w,h\n2,12,21.25,30,16\n,,,,\n0,10.5,20,30,16\n1\n",
    "our own": "frame,x,y,w,h,score,lost\n1,10.500,20.000,30.000,16.000,1.0000,0\n2,,,,,0,1\n3,12,21.25,30,16,0.5,0\n",
    "corners": "x1,y1,x2,y2\n10.5,20,40.5,36\n,,,\n12,21.25,42,37.25\n",
    "corners from 0": "x0,y0,x1,y1\n10.5,20,40.5,36\n,,,\n12,21.25,42,37.25\n",
    "sides in another order": "top,left,bottom,right\n20,10.5,36,40.5\n,,,\n21.25,12,37.25,42\n",
    "an image's size": "frame,width,height,xmin,ymin,xmax,ymax\na.jpg,96,64,10.5,20,40.5,36\nb.jpg,96,64\n"
    '"c, d.jpg",96,64,12,21.25,42,37.25\n',
    "centres": "center_x,center_y,w,h\n25.5,28,30,16\n,,,\n27,29.25,30,16\n",
    "NumPy's header": "# h w y x\n16 30 20 10.5\nnan nan nan nan\n16 30 21.25 12\n",
    "MOT": "1,7,10.5,20,30,16,1,-1,-1,-1\n2,7,nan,nan,nan,nan,0,-1,-1,-1\n3,7,12,21.25,30,16,1,-1,-1,-1\n",
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("images", [".", "color"])
def test_each_form_gives_the_same_boxes(tmp_path, form, images):
    toy.frames(tmp_path / images, 3)
    write(tmp_path / "groundtruth.txt", FORMS[form])
    (sequence,) = find_sequences(tmp_path)
    np.testing.assert_array_equal(sequence.boxes, BOXES)


@given(
    boxes=st.lists(st.lists(st.integers(1, 200_000), min_size=4, max_size=4), min_size=1, max_size=5),
    order=st.permutations(range(5)),
    delimiter=st.sampled_from(",;\t|"),
    mark=st.sampled_from(".,"),
    thousands=st.booleans(),
)
def test_a_header_orders_the_columns_in_any_locale(tmp_path_factory, boxes, order, delimiter, mark, thousands):
    def cell(hundredths):
        text = format(hundredths / 100, ",.2f" if thousands else ".2f")
        return f'"{text.translate(str.maketrans(".,", ",.")) if mark == "," else text}"'

    table = [["frame", "x", "y", "w", "h"], *([str(n), *map(cell, box)] for n, box in enumerate(boxes))]
    text = "\r\n".join(delimiter.join(row[index] for index in order) for row in table)
    np.testing.assert_allclose(read_boxes(write(tmp_path_factory.getbasetemp() / "a.csv", text)) * 100, boxes)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("10,5,20,0,30,0,16,0\n" * 2, "line 1: .* 8 numbers.*decimal commas"),
        ("x,y,w,h\n" + "10,5,20,25,30,5,16,75\n" * 2, "line 2: it has 8 cells, but the header has 4"),
        ("1,1,10,20,30,16,1,-1,-1,-1\n1,2,10,20,30,16,1,-1,-1,-1\n", "line 2: frame 1 has a second row"),
        ("frame,id,x,y,w,h\n1,1,1,2,3,4\n2,1,1,2,3,4\n3,2,1,2,3,4\n", "line 4: '2' is a second target"),
        ("frame,x,y,w,h\n1,1,2,3,4\n5,1,2,3,4\n", "line 3: frame 5 follows frame 1"),
        ("10,20,30,16,0.9\n11,20,30,16,0.8\n", "5 numbers; name the columns"),
        ("links,oben,rechts,unten\n1,2,3,4\n1,2,3,4\n", "line 1: the header .* must name one box"),
        ("x,y,w,h\n1,2,,4\n1,2,3,4\n", "line 2: expected numbers for all of the box"),
        ("1,2,3,4\n#VALUE!,2,3,4\n1,2,3,4\n", "line 2: expected numbers, found '#VALUE!'"),
        ("1,234;20;30;16\n999;20;30;16\n", "line 1: '1,234' may have decimals or thousands"),
        ("1,2,3,4\n,,,\n1,2,3,4\n", "3 boxes for 2 frames, counting 1 empty rows"),
        ("0.27,0.42,0.16,0.17\n" * 2, "scaled to 0..1"),
        ("60,30,80,50\n" * 2, "corners x1,y1,x2,y2: as x,y,w,h they overrun"),
        ("2,3,10,11\n22,13,30,21\n", "corners x1,y1,x2,y2: their last two numbers move"),
    ],
)
def test_what_cannot_be_read_in_one_way_is_refused_by_its_cause(tmp_path, text, cause):
    toy.frames(tmp_path, 2)
    write(tmp_path / "groundtruth.txt", text)
    with pytest.raises(ValueError, match=cause):
        find_sequences(tmp_path)


@pytest.mark.parametrize(
    "text",
    [
        rows([[80, 50, 30, 30]] * 2),  # leaves the frame
        rows([[5, 5, 120, 80]] * 2),  # is larger than the frame
        rows([[5, 5, 60, 40], [30, 20, 60, 40]]),
        "x,y,w,h\n" + rows([[60, 30, 80, 50]] * 2),
        rows([[5, 5, 9, 9]] * 2) + ",,,\n" * 3,
    ],
)
def test_sound_boxes_raise_no_alarm(tmp_path, text):
    toy.frames(tmp_path, 2)
    write(tmp_path / "groundtruth.txt", text)
    assert np.isfinite(find_sequences(tmp_path)[0].boxes).sum() == 8
