"""`--boxes`: targets that enter, are corrected and end."""

from dataclasses import replace

import motmetrics
import numpy as np
import pytest

from conftest import SHARED_DATA
from sotkit import InputError
from sotkit.core.boxes import overlap
from sotkit_harness.tools.track_boxes import read_given
from toy_trackers import Boxes, corner, paint

HEADER = "frame,target,x,y,w,h\n"
# Parked cars that the dev set's `traffic` passes, by frame. The boxes are model-labelled, on frames of 640x360.
CARS = {
    4: {50: (195, 70, 53, 41), 75: (150, 80, 84, 58), 90: (88, 92, 118, 88)},
    11: {105: (362, 81, 41, 31), 130: (373, 81, 65, 47), 145: (390, 76, 105, 71)},
    7: {130: (233, 91, 36, 24), 160: (184, 97, 58, 41), 175: (124, 98, 88, 58)},
}


@pytest.fixture
def track(cli, tmp_path):
    """Each frame is given as the places of its red and its green shape, which may be None."""

    def run(places, given, *words, tracker="toy_trackers:Boxes"):
        for number, pair in enumerate(places, 1):
            paint(tmp_path / f"clip/{number}.png", *(corner(*(place or (999, 999))) for place in pair))
        (tmp_path / "given.csv").write_text(HEADER + given)
        return cli("track", tmp_path / "clip", "--tracker", tracker, "--boxes", tmp_path / "given.csv", *words)

    return run


def columns(text, *names):
    rows = np.genfromtxt(text.splitlines(), delimiter=",", names=True)
    return [tuple(int(row[name]) for name in names) for row in rows]


PAIR = [((40 + step, 30), (80, 60 + step)) for step in range(1, 5)]
LATE = "3,0,80,63,30,20\n2,70,42,30,30,20\n"


def test_late_targets_keep_their_ids(track):
    expected = [(2, 70, 42), (3, 0, 80), (3, 70, 43), (4, 0, 80), (4, 70, 44)]
    assert columns(track(PAIR, LATE), "frame", "target", "x") == expected
    plain = np.loadtxt(track(PAIR, LATE, "--format", "txt").split(), delimiter=",")
    np.testing.assert_array_equal(plain[:, ::4], [[np.nan, np.nan], [np.nan, 42], [80, 43], [80, 44]])


def test_both_ways_follows_each_target_back_from_its_own_first_box(track):
    expected = [row for n in range(1, 5) for row in ((n, 0, 80, 60 + n), (n, 70, 40 + n, 30))]
    assert columns(track(PAIR, LATE + "4,70,44,30,30,20\n", "--both-ways"), "frame", "target", "x", "y") == expected


def test_a_later_row_corrects_its_target(track):
    text = track(PAIR, "1,5,41,30,30,20\n3,5,60,50,30,20\n", tracker="toy_trackers:Patch")
    assert columns(text, "target", "x") == [(5, 41), (5, 41), (5, 60), (5, 60)]


@pytest.mark.parametrize(
    ("places", "losses"),
    [
        ([(125, 50), None, None, None, None, (125, 50)], [0, 1, 1, 1]),
        ([(125, 50), None, (20, 50), (20, 50), (20, 50)], [0, 1, 1, 1]),
        ([(125, 50), None, None, (120, 50), None, None, (120, 50)], [0, 1, 1, 0, 1, 1, 0]),
        ([(60, 50), None, None, None, None, (70, 50)], [0, 1, 1, 1, 1, 0]),
    ],
    ids=["gone", "a look-alike elsewhere", "back in time", "hidden in the middle"],
)
def test_a_target_ends_only_if_it_has_left_for_good(track, places, losses):
    text = track([[place] for place in places], f"1,1,{places[0][0]},50,30,20\n", "--patience", 3)
    assert columns(text, "lost") == [(lost,) for lost in losses]


def test_a_weak_find_where_a_target_left_does_not_bring_it_back(track, monkeypatch):
    scores, locate = iter([0.9, 0.1, 0.5, 0.5, 0.85, 0.5]), Boxes.locate
    monkeypatch.setattr(Boxes, "locate", lambda *words: replace(locate(*words), score=next(scores)))
    text = track([[(125, 50)]] * 2 + [[None]] + [[(125, 50)]] * 4, "1,1,125,50,30,20\n")
    assert columns(text, "lost") == [(0,), (0,), (1,), (1,), (1,), (0,), (0,)]


def test_a_new_row_starts_an_ended_target_again(track):
    text = track(
        [[(125, 50)], [None], [None], [(5, 5)], [(6, 5)]], "1,1,125,50,30,20\n4,1,5,5,30,20\n", "--patience", 1
    )
    assert columns(text, "frame", "target", "x") == [(1, 1, 125), (2, 1, 125), (4, 1, 5), (5, 1, 6)]


def test_rows_that_are_not_used_are_reported(track, cli_error, tmp_path, monkeypatch):
    warnings = []
    monkeypatch.setattr("sotkit_harness.tools.track._log.warning", lambda *words: warnings.append(words[1:]))
    assert columns(track(PAIR, LATE + "9,1,5,5,9,9\n", "--start", 3), "frame", "target") == [(3, 0), (4, 0)]
    assert warnings == [(2, 2)]
    command = "track", tmp_path / "clip", "--tracker", "ncc", "--boxes", (given := tmp_path / "given.csv")
    assert "would be overwritten" in cli_error(*command, "--out", given)
    given.write_text(HEADER + "2,8,500,5,9,9\n")
    assert "lie before frame 3" in cli_error(*command, "--start", 3)
    assert "frame 2: target 8: box" in cli_error(*command)
    assert "not allowed with" in cli_error(*command, "--box", "1,2,3,4")


@pytest.mark.parametrize(
    "text",
    [
        HEADER + "1,7,10.5,20,30,16\n4,2,1,2,3,4\n",
        "4,2,1,2,3,4\n1,7,10.5,20,30,16\n1,7,10.5,20,30,16",
        "\ufeffMy cars;;;;;\r\n\r\nFrame;Target;X;Y;W;H\r\n1;7;10,5;20;30;16\r\n;;;;;\r\n2;7;;;;\r\n4;2;1;2;3;4\r\n",
        "track_id\tx1\ty1\tx2\ty2\tframe\tnote\n7.0\t10.5\t20\t40.5\t36\t1\tred\n2.0\t1\t2\t4\t6\t4\n",
        "frame,x,y,w,h,score,lost,target\n1,10.5,20,30,16,1,0,7\n2,9,9,9,9,0.1,1,7\n4,1,2,3,4,1,0,2\n",
    ],
)
def test_the_file_is_read_as_people_save_it(tmp_path, text):
    (path := tmp_path / "given.csv").write_bytes(text.encode())
    read = {(frame, target, *box) for frame, rows in read_given(path).items() for target, box in rows.items()}
    assert read == {(1, 7, 10.5, 20, 30, 16), (4, 2, 1, 2, 3, 4)}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "needs a header"),
        ("frame,x,y,w,h\n1,2,3,4,5\n", "needs a header"),
        ("a,b,c,d,e,f\n1,1,2,3,4,5\n", "needs a header"),
        (HEADER, "holds no boxes"),
        (HEADER + "0,1,2,3,4,5\n", "line 2: expected a frame number, counted from 1"),
        (HEADER + "1.5,1,2,3,4,5\n", "frame number"),
        (HEADER + "1,car,2,3,4,5\n", "whole number from 0 up as the target's id, found 'car'"),
        (HEADER + "1,-1,2,3,4,5\n", "target's id"),
        (HEADER + "1,1,2,3,0,5\n", "a width and a height"),
        (HEADER + "1,1,2,,4,5\n", "found '2,,4,5'"),
        (HEADER + "1,1,2,5,3,4,5\n", "7 cells"),
        (HEADER + "1,1,2,3,4,5\n1,1,2,3,4,6\n", "line 3: target 1 already has another box"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(tmp_path, text, cause):
    (path := tmp_path / "given.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_given(path)


def test_three_real_cars_come_out_as_three_ids_that_an_outside_scorer_reads(cli, tmp_path):
    if not (video := SHARED_DATA / "dev/vot/traffic.mp4").exists():
        pytest.skip("the dev set is not beside this checkout")
    truth = {(n, car): np.multiply(box, 1210 / 640) for car, rows in CARS.items() for n, box in rows.items()}
    starts = [[min(rows), car, *truth[min(rows), car]] for car, rows in CARS.items()]
    np.savetxt(given := tmp_path / "given.csv", starts, "%g", ",")
    cli("track", video, "--boxes", given, "--format", "mot", "--out", tmp_path / "cars.txt")

    found = motmetrics.io.loadtxt(tmp_path / "cars.txt")[["X", "Y", "Width", "Height"]]
    frames = {car: rows.index.get_level_values("FrameId") for car, rows in found.groupby("Id")}
    assert {car: numbers.min() for car, numbers in frames.items()} == {4: 50, 11: 105, 7: 130}
    assert frames[4].max() < 125  # the van has left by then, and the white car looks much like it
    scorer = motmetrics.MOTAccumulator()
    for (number, car), box in sorted(truth.items()):
        answers = found.loc[number]
        overlaps = overlap(box, answers.to_numpy())
        scorer.update([car], answers.index, [np.where(overlaps > 0.5, 1 - overlaps, np.nan)], len(scorer.events))
    scores = motmetrics.metrics.create().compute(scorer, metrics=["num_matches", "num_switches"])
    assert scores.to_numpy().tolist() == [[9, 0]]
