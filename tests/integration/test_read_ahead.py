"""Decoding on a spare core."""

import threading
from contextlib import closing
from itertools import count, islice

import cv2
import numpy as np
import pytest

from sotkit import InputError
from sotkit.core.video_file import VideoFile
from sotkit_harness.media import read_ahead as reading
from sotkit_harness.media.read_ahead import read_ahead
from videos import BOX, punch_hole, write_video


def full_hd(_):
    return 1920 * 1080


def test_frames_come_in_order_and_an_error_in_its_turn():
    def frames():
        yield from range(30)
        raise InputError("ruined")

    taken = []
    with pytest.raises(InputError, match="ruined"):
        taken.extend(read_ahead(frames(), full_hd))
    assert taken == list(range(30))
    assert list(read_ahead(iter(()), full_hd)) == []


def test_it_reads_ahead_unasked_but_not_far_and_stops_when_closed():
    threads, read, is_ahead = threading.enumerate(), [], threading.Event()

    def frames():
        for number in count():
            read.append(number)
            if number == 10:
                is_ahead.set()
            yield number

    with closing(read_ahead(frames(), full_hd)) as ahead:
        assert list(islice(ahead, 3)) == [0, 1, 2]
        assert is_ahead.wait(60)
    assert len(read) <= 3 + 12
    assert set(threading.enumerate()) <= set(threads)


@pytest.fixture
def decodes_aside(monkeypatch):
    """Runs a function on a machine with so many cores. Gives its result, and whether another thread decoded."""
    threads, decode = set(), VideoFile._picture
    monkeypatch.setattr(VideoFile, "_picture", lambda *words: threads.add(threading.get_ident()) or decode(*words))

    def run(cores, function, is_large=True):
        monkeypatch.setattr(cv2, "getNumberOfCPUs", lambda: cores)
        monkeypatch.setattr(reading, "_FEWEST_PIXELS", 128 * 96 + (not is_large))
        threads.clear()
        return function(), len(threads) > 1

    return run


@pytest.mark.parametrize("words", [[], ["--start", 10, "--end", 40, "--both-ways"]])
def test_track_gives_the_same_rows(cli, decodes_aside, tmp_path, words):
    command = "track", write_video(tmp_path / "in.mp4"), "--tracker", "ncc", "--box", BOX, *words
    rows = cli(*command)
    assert decodes_aside(2, lambda: cli(*command)) == (rows, True)
    assert decodes_aside(1, lambda: cli(*command)) == (rows, False)
    assert decodes_aside(2, lambda: cli(*command, "--threads", 2)) == (rows, False)
    assert decodes_aside(2, lambda: cli(*command), is_large=False) == (rows, False)


def test_track_meets_only_the_damage_before_its_end(cli, cli_error, decodes_aside, tmp_path):
    command = "track", punch_hole(write_video(tmp_path / "in.mp4", "mpeg4"), 25, 27), "--tracker", "ncc", "--box", BOX
    assert decodes_aside(2, lambda: len(cli(*command, "--end", 15).split())) == (15, True)
    assert decodes_aside(2, lambda: "is damaged" in cli_error(*command)) == (True, True)


def test_eval_gives_the_same_boxes(cli, decodes_aside, tmp_path):
    (root := tmp_path / "clips").mkdir()
    write_video(root / "clip.mp4", count=20)
    np.savetxt(root / "clip.txt", [(30 + number // 2, 40, 24, 20) for number in range(1, 21)], "%d", ",")

    def boxes():
        cli("eval", root, "--tracker", "ncc", "--out", tmp_path / "out", "--force")
        return (tmp_path / "out/ncc/clip.txt").read_text()

    alone, is_aside = decodes_aside(1, boxes)
    assert not is_aside
    assert decodes_aside(2, boxes) == (alone, True)
