import random
from datetime import datetime, timedelta
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sotkit import InputError
from sotkit.core.frame_files import list_frames, list_images
from sotkit.core.frame_order import in_time_order


def assert_restored(stems):
    files = [Path(f"{stem}.jpg") for stem in stems]
    assert in_time_order(random.Random(0).sample(files, len(files))) == files


def times(pattern, start, seconds, count=30):
    return [(datetime.fromisoformat(start) + timedelta(seconds=seconds * n)).strftime(pattern) for n in range(count)]


SERIES = {
    "OTB": [f"{n:04}" for n in range(1, 3873)],
    "GOT-10k and LaSOT": [f"{n:08}" for n in range(1, 11398)],
    "all that four digits hold": [f"{n:04}" for n in range(10000)],
    "TrackingNet": [str(n) for n in range(120)],
    "every fifth of VisDrone": [f"img{n:07}" for n in range(1, 500, 5)],
    "padding that overflows": [f"{n:02}" for n in range(1, 130)],
    "dashes": [f"frame-{n}" for n in range(1, 13)],
    "mixed case": ["img_1", "IMG_2", "Img_3"],
    "brackets": [f"photo ({n})" for n in range(1, 13)],
    "hashes behind": ["f_1_jpg.rf.9ac", "f_2_jpg.rf.e07", "f_10_jpg.rf.1b1"],
    "decimal seconds": [round(1700000000 + n * 0.05, 2) for n in range(45)],
    "within one second": ["0.25", "0.5", "0.75"],
    "whole seconds without a point": [f"t{n / 4:g}s" for n in range(12)],
    "decimal commas": [f"{n / 8:g}".replace(".", ",") for n in range(20)],
    "point replaced": [str(round(1700000000 + n * 0.05, 2)).replace(".", "_") for n in range(45)],
    "seconds and milliseconds": [f"{1700000000 + n // 1000}_{n % 1000}" for n in range(0, 3000, 33)],
    "count behind a point": [f"shot010.{n}" for n in range(1, 25)],
    "sparse count behind a point": [f"v1.{n}" for n in range(1, 30, 5)],
    "negative": [f"t{n}" for n in range(-12, 12)],
    "negative decimals": [f"{n / 4:+}" for n in range(-9, 9)],
    "all negative": [f"t_{n}" for n in range(-12, 0)],
    "counter that wraps": [f"IMG_{n % 9999 + 1:04}" for n in range(9990, 10010)],
    "parts with one counter": [f"part{n // 10}_{n:04}" for n in range(30)],
    "folder and counter": ["100_9998", "100_9999", "101_0001", "101_0002"],
    "bursts": [f"20240131_12000{n // 12}_{n % 12 + 1}" for n in range(30)],
    "minutes, seconds, milliseconds": times("%M-%S-%f", "2024-01-31 10:00:58", 0.25),
    "units": times("%Mm%Ss", "2024-01-31 10:00:50", 1),
    "as Python prints": [datetime(2024, 1, 31, 23, 59, 58) + timedelta(seconds=n / 4) for n in range(20)],
    "12-hour clock, unmarked": times("%Y-%m-%d %I.%M.%S", "2024-01-31 12:59:50", 1),
    "midnight, no date": times("%H-%M-%S.%f", "2024-01-31 23:59:58", 0.25),
    "compact midnight": times("%H%M%S", "2024-01-31 23:59:50", 1),
    "noon, no date": times("%I.%M.%S %p", "2024-01-31 11:59:50", 1),
    "one a day": times("%d.%m.%Y", "2023-12-20", 86400),
    "one a minute": times("%d-%m-%Y_%H-%M", "2024-01-31 23:50", 60),
}


@pytest.mark.parametrize("kind", SERIES)
def test_frames_come_in_the_order_in_which_they_were_taken(kind):
    assert_restored(SERIES[kind])


@pytest.mark.parametrize(
    "pattern",
    [
        *("%Y-%m-%dT%H-%M-%S.%fZ", "cam1_%Y%m%d_%H%M%S", "%Y%m%d%H%M%S%f", "%d-%m-%Y_%H-%M-%S", "%m.%d.%Y %H.%M.%S"),
        *("%d%m%Y_%H%M%S", "%d-%m-%y_%H-%M-%S", "%y%m%d_%H%M%S", "%a %d %b %Y %H.%M.%S", "%B %d, %Y %I-%M-%S %p"),
        *("Screenshot %Y-%m-%d at %I.%M.%S\u202f%p", "%Y_%m_%d_%I_%M_%S_%p", "vlcsnap-%Y-%m-%d-%Hh%Mm%Ss%f"),
    ],
)
@given(day=st.sampled_from(["2023-12-31", "2024-01-31", "2024-02-09", "2024-03-01"]), hour=st.integers(0, 23))
def test_dates_and_clocks_carry_over(pattern, day, hour):
    assert_restored(times(pattern, f"{day} {hour:02}:59:57", 1, count=6))


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        ("1.jpg 1.png 2.jpg 2.png", "no number tells 1.jpg from 1.png"),
        ("01.jpg 1.jpg 2.jpg", "01.jpg from 1.jpg"),
        ("1.jpg 1_mask.png 2.jpg 2_mask.png", "1_mask.png"),
        ("1.jpg 2.jpg thumb_1.jpg thumb_2.jpg", "thumb_1.jpg"),
        ("1.jpg 2.jpg cover.jpg", "cover.jpg"),
        ("0_mask.png 1.jpg 2.jpg", "0_mask.png"),
        ("1_left.jpg 1_right.jpg 2_left.jpg 2_right.jpg", "1_right.jpg"),
        ("cam1_1.jpg cam1_2.jpg cam2_1.jpg cam2_2.jpg", "cam2_1.jpg"),
        ("1_001.jpg 1_002.jpg 2_001.jpg 2_002.jpg", "two numbers change"),
        ("001_0.jpg 001_1.jpg 002_0.jpg 002_1.jpg", "two numbers change"),
        (" ".join(f"170000000{n // 2}_{n % 2}.jpg" for n in range(8)), "two numbers change"),
        ("1700000010_cam1.jpg 1700000012_cam2.jpg 1700000020_cam1.jpg", "cam2"),
        ("008.jpg 009.jpg 00a.jpg", "00a.jpg"),
        ("cat.jpg dog.jpg", "cat.jpg from dog.jpg"),
        ("01-02-2024.jpg 02-01-2024.jpg", "day or the month first"),
        (" ".join(f"{n:02}.jpg" for n in [*range(40), *range(60, 100)]), "started again"),
    ],
)
def test_names_that_leave_the_order_open_are_refused_for_frames_only(tmp_path, names, cause):
    for name in names.split():
        (tmp_path / name).touch()
    with pytest.raises(InputError, match=cause) as error:
        list_frames(tmp_path)
    assert str(tmp_path) in str(error.value)
    assert len(list_images(tmp_path)) == len(names.split())
