import numpy as np
import pytest

import sotkit
from sotkit_harness.media import decoding
from sotkit_harness.studies.bench import sweep
from sotkit_harness.studies.bench.footage import Clip


def test_reframing_keeps_the_box_on_the_target():
    frame = np.zeros((300, 400, 3), np.uint8)
    frame[140:160, 180:220] = 255
    clip = Clip([frame], np.array([180.0, 140, 40, 20]))
    for frames, boxes in ((reframed := clip.reframed((320, 240), 100)).frames, [reframed.box]), clip.tiled():
        for x, y, w, h in np.rint(boxes).astype(int):
            assert frames[0][y : y + h, x : x + w].mean() > 235
        assert frames[0].mean() * frames[0].size == pytest.approx(
            3 * 255 * len(boxes) * boxes[0][2] * boxes[0][3], rel=0.02
        )


def test_every_interface_is_timed(cli, benchmark_root, monkeypatch):
    monkeypatch.setattr(sweep, "CASES", [((320, 240), 40, 1), ((400, 240), 12, 2)])
    lines = cli("bench", benchmark_root, "--interfaces", "--tracker", "ncc").splitlines()
    *updates, others = ([cell.strip() for cell in line.split("|")[2:-1]] for line in lines if line.startswith("| ncc"))
    assert [row[:3] for row in updates] == [["320x240", "40", "1"], ["400x240", "12", "2"]]
    assert [len([float(cell) for cell in row[3:] if cell != "-"]) for row in updates] == [6, 6]
    assert len(list(map(float, others))) == 5


def test_each_tracker_gets_each_frame_freshly_decoded(cli, cli_error, benchmark_root, outside_tracker, monkeypatch):
    events, decode, update = [], decoding.decode, sotkit.Tracker.update
    monkeypatch.setattr(decoding, "decode", lambda *given: events.append("decode") or decode(*given))
    monkeypatch.setattr(sotkit.Tracker, "update", lambda self, image: events.append(self.label) or update(self, image))
    cli("bench", benchmark_root, "--sequence", "Car1", "--tracker", "ncc", outside_tracker)
    assert events == ["decode", *["decode", "ncc"] * 19, "decode", *["decode", "still"] * 19]
    assert "a sequence Car3" in cli_error("bench", benchmark_root, "--sequence", "Car1", "Car3", "--tracker", "ncc")


def test_bench_needs_something_to_measure(cli_error):
    assert "give a data set" in cli_error("bench")
