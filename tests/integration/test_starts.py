import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sotkit
import toy_benchmarks as toy
from sotkit.data.annotated import AnnotatedSequence
from sotkit.data.annotations import read_boxes
from sotkit_harness.evaluation import command as evaluation
from sotkit_harness.execution.passes import Pass, spread_passes
from sotkit_harness.media.decoding import pictures
from sotkit_harness.media.video import video_writer
from toy_benchmarks import Wobble, only_entry, rows, scores, walk, write


@pytest.fixture(autouse=True)
def _no_page(monkeypatch):
    monkeypatch.setattr(evaluation, "html_report", lambda *_: "")


@given(st.lists(st.booleans(), max_size=30), st.integers(1, 40))
def test_passes_start_on_the_target_and_go_to_the_farther_end(later, count):
    present = np.array([True, *later])
    sequence = AnnotatedSequence("s", [], np.where(present[:, None], np.arange(len(present))[:, None] + 1.0, np.nan))
    passes = spread_passes(sequence, count)
    assert len({course.name for course in passes}) == min(count, present.sum())
    assert passes[0].order == range(len(present))
    for course in passes:
        assert present[course.start]
        assert len(course.order) == max(course.start + 1, len(present) - course.start)
        np.testing.assert_array_equal(course.truth, sequence.boxes[list(course.order)])


@pytest.mark.parametrize(("rule", "given_counts"), [("otb", True), ("got10k", False)])
def test_each_run_is_scored_on_its_own_frames(cli, outside_tracker, rule, given_counts, tmp_path):
    truth = np.array([(10.0 + 2 * row, 10, 20, 20) for row in range(9)])
    toy.otb(tmp_path / "data/a", truth)
    toy.otb(tmp_path / "data/b", walk(9))
    options = "--starts", 3, "--sequence", "a", "--rule", rule, "--out", tmp_path / "out"
    assert "each from 3 starts" in cli("eval", tmp_path / "data", "--tracker", outside_tracker, *options)
    # A box that stays put falls 2 px behind per frame. The last run ends on the first frame, which no rule scores.
    runs = [[(20 - 2 * n) / (20 + 2 * n) for n in range(not given_counts, length)] for length in (9, 5, 8)]
    expected = np.mean(list(map(np.mean, runs))) if given_counts else np.concatenate(runs).mean()
    entry = only_entry(tmp_path / "out")
    assert (entry["ao"], list(entry["sequences"])) == (pytest.approx(expected), ["a"])
    assert read_boxes(tmp_path / "out/still/starts/a/9.txt").tolist() == [truth[8].tolist()] * 9


def test_runs_are_stored_and_shared_between_numbers_of_starts(cli, cli_error, tmp_path):
    toy.otb(tmp_path / "data/a", walk(9))
    command = "eval", tmp_path / "data", "--tracker", toy.wobble(tmp_path), "--out", tmp_path / "out"
    made = []
    for starts in (1, 3, 3, 5, 1):
        before = Wobble.starts
        cli(*command, "--starts", starts)
        made.append(Wobble.starts - before)
    assert made == [1, 2, 0, 2, 0]
    cli(*command, "--starts", 3)
    cli(*command, "--starts", 3, "--seed", 1)
    assert len(scores(tmp_path / "out")["trackers"]) == 2
    assert "no sequence z" in cli_error(*command, "--sequence", "a", "z")
    assert "one pass" in cli_error(*command, "--starts", 2, "--compare", tmp_path / "out")


def test_a_video_is_tracked_backwards_too(cli, clip, tmp_path):
    with video_writer(video := tmp_path / "own/drive.mp4", 25) as append:
        for frame in clip[0][:9]:
            append(frame)
    write(tmp_path / "own/drive.txt", rows(clip[1][:9]))
    sequence = AnnotatedSequence("drive", [], read_boxes(tmp_path / "own/drive.txt"), video=video)
    frames = list(pictures(sequence))
    np.testing.assert_array_equal(list(Pass(sequence, 6).pictures()), frames[6::-1])
    np.testing.assert_array_equal(list(Pass(sequence, 3, limit=4).pictures()), frames[3:7])
    cli("eval", video, "--tracker", "ncc", "--starts", 2, "--out", tmp_path / "out")
    expected = sotkit.create("ncc").track(frames[::-1], sequence.boxes[-1])[0]
    np.testing.assert_allclose(read_boxes(tmp_path / "out/ncc/starts/drive/9.txt"), expected, atol=1e-3)
