"""No command loses what it was given or what an earlier run left."""

import errno
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
import zipfile
from pathlib import Path

import cv2
import numpy as np
import pytest

import sotkit
import toy_benchmarks as toy
from sotkit.core.files import exclusive
from sotkit_harness.cli import main
from sotkit_harness.evaluation import command as evaluation
from sotkit_harness.execution import parallel
from sotkit_harness.studies.robustness import benchmark
from toy_benchmarks import Wobble, only_entry, rows, scores, walk, write

NOISE = "--corruption", "contrast", "--severity", 1


class Fussy(sotkit.Tracker):
    def start(self, frame, box, rng):
        if box[2] == 40:
            raise RuntimeError("too wide")

    def locate(self, frame, box):
        return sotkit.Estimate(box, 1.0)


class Sleeper(Fussy):
    """An update takes 4 ms, or three times that while another one is under way."""

    busy = 0

    def locate(self, frame, box):
        Sleeper.busy += 1
        time.sleep(0.012 if Sleeper.busy > 1 else 0.004)
        Sleeper.busy -= 1
        return super().locate(frame, box)


class Hanging(Fussy):
    def locate(self, frame, box):
        Path(os.environ["PID_FOLDER"], str(os.getpid())).touch()
        time.sleep(60)


class Depth(Fussy):
    def locate(self, frame, box):
        return sotkit.Estimate(box, float(frame.deep_pixels is not None))


def definition(folder, name):
    return write(folder / f"{name}.yaml", f"format: 1\nclass: test_outputs:{name}\n")


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(autouse=True)
def _data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for module in (evaluation, benchmark):
        monkeypatch.setattr(module, "html_report", lambda *_: "")
    for seed, name in enumerate("ab"):
        toy.otb(Path("data", name), walk(6, seed))
    toy.got10k(Path("got"), "test", 1, walk(6))
    toy.wobble(Path())


COMMANDS = {
    "eval": ["eval", "data", "--tracker", "wobble.yaml", "--out", "out"],
    "submit": ["submit", "got", "--partial", "--tracker", "wobble.yaml", "--out", "out.zip"],
    "robustness": ["robustness", "data", "--tracker", "wobble.yaml", *NOISE, "--out", "out"],
    "corrupt": ["corrupt", "data", *NOISE, "--out", "out"],
    "tune": ["tune", "data", "--tracker", "ncc", "--vary", "reach=2:9", "--trials", 2, "--out", "out"],
    "vot": ["vot", "init", "out", "--sequences", "data"],
    "demo": ["demo", "--tracker", "ncc", "--out", "out"],
}


@pytest.mark.parametrize("name", COMMANDS)
def test_a_second_command_waits(name, capfd):
    statuses, folder = [], Path("out-results" if name == "submit" else "out")
    second = threading.Thread(target=lambda: statuses.append(main(list(map(str, COMMANDS[name])))))
    with exclusive(folder):
        second.start()
        while "waiting for another command" not in capfd.readouterr().err:
            assert second.is_alive()
            time.sleep(0.02)
        assert list(contents(folder)) == [".sotkit-lock"]
    second.join()
    assert statuses == [0]
    assert not list(Path().rglob("*sotkit-lock"))


@pytest.mark.parametrize("name", ["eval", "submit", "robustness"])
def test_force_runs_anew_and_a_full_disk_then_loses_nothing(name, cli, cli_error, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    counts = []
    for options in ([], [], ["--force"]):
        before = Wobble.starts
        cli(*COMMANDS[name], *options)
        counts.append(Wobble.starts - before)
    assert counts[0] == counts[2] > counts[1] == 0
    before = contents(Path())
    monkeypatch.setattr(os, "fsync", full)
    assert "No space left" in cli_error(*COMMANDS[name], "--force")
    assert contents(Path()) == before


@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("eval", "out/scores.json"),
        ("eval", "out/report.html"),
        ("robustness", "out/robustness.json"),
        ("submit", "out.zip"),
        ("demo", "out/demo.mp4"),
        ("demo", "out/traffic/groundtruth_rect.txt"),
        ("vot", "out/sequences/a/sequence"),
        ("vot", "out/sequences/a/groundtruth_cat.txt"),
    ],
)
def test_a_file_from_elsewhere_is_not_replaced(name, file, cli_error):
    write(Path(file), '{"mine": 1}')
    before = contents(Path())
    assert "out" in cli_error(*COMMANDS[name])
    assert contents(Path()) == before


def test_submit_leaves_the_archive_of_a_data_set(cli, cli_error):
    cli(*COMMANDS["submit"])
    with zipfile.ZipFile("out.zip", "w") as archive:
        archive.writestr("test/0.jpg", toy.JPEG)
    assert "not known to come from" in cli_error(*COMMANDS["submit"])


def test_compared_results_stay(cli, cli_error):
    for name in "ab":
        write(Path("theirs/ncc", f"{name}.txt"), rows(walk(6)))
    before = contents(Path("theirs"))
    for options in ([], ["--compare", "theirs"]):
        assert "not sotkit's results" in cli_error("eval", "data", "--tracker", "ncc", "--out", "theirs", *options)
    assert contents(Path("theirs")) == before
    cli(*COMMANDS["eval"])
    cli(*COMMANDS["eval"], "--compare", "out")
    assert "the compared ones" in cli_error(*COMMANDS["eval"], "--compare", "out", "--force")


def test_replaced_results_are_kept(cli):
    cli(*COMMANDS["eval"])
    (folder,) = Path("out").glob("wobble*")
    first = (folder / "a.txt").read_text()
    cli(*COMMANDS["eval"], "--threads", 2)
    write(folder / "a.txt", "by hand")
    cli(*COMMANDS["eval"], "--threads", 2)
    assert [(folder / ".earlier" / number / "a.txt").read_text() for number in "12"] == [first, "by hand"]


@pytest.mark.parametrize("name", ["eval", "robustness"])
def test_one_trackers_failure_keeps_the_runs_of_the_others(name, cli, capfd):
    toy.otb(Path("data/b"), [(5, 5, 40, 20)] * 6)
    assert main([*map(str, COMMANDS[name]), "--tracker", str(definition(Path(), "Fussy"))]) == 1
    *traceback, error = capfd.readouterr().err.splitlines()
    assert 'raise RuntimeError("too wide")' in traceback[2]
    assert "Fussy on b: RuntimeError: too wide" in error
    before = Wobble.starts
    cli(*COMMANDS[name])
    assert Wobble.starts == before


def test_speeds_do_not_depend_on_the_jobs(cli, monkeypatch):
    class Threads(parallel.Workers):
        is_concurrent = True

        def __init__(self, count):
            self.pool = parallel.ThreadPoolExecutor(count)

        def _finished(self, calls):
            return enumerate(self.pool.map(lambda call: call(), calls))

    monkeypatch.setattr(parallel, "_Processes", Threads)
    for name in "ab":
        toy.otb(Path("data", name), walk(40))
    speeds = []
    for out, jobs in (("one", 1), ("two", 2), ("two", 1)):
        cli("eval", "data", "--tracker", definition(Path(), "Sleeper"), "--jobs", jobs, "--out", out)
        speeds.append(only_entry(out)["fps"])
    assert speeds[1] == speeds[2] == pytest.approx(speeds[0], rel=0.4)


def test_sigterm_ends_the_workers_and_leaves_nothing(tmp_path):
    (pids := tmp_path / "pids").mkdir()
    words = ["eval", "data", "--tracker", definition(Path(), "Hanging"), "--jobs", "2", "--out", "out"]
    modules = os.pathsep.join(map(str, Path(__file__).parents[:2]))
    environment = os.environ | {"PID_FOLDER": str(pids), "PYTHONPATH": modules}
    with subprocess.Popen([sys.executable, "-m", "sotkit_harness", *words], env=environment) as command:
        while not os.listdir(pids):
            assert command.poll() is None
            time.sleep(0.05)
        command.terminate()
        assert command.wait(30) == 128 + signal.SIGTERM
    for pid in os.listdir(pids):
        with pytest.raises(ProcessLookupError):
            os.kill(int(pid), 0)
    assert not Path("out").exists()


def test_records_without_the_newer_keys_stay_in_the_comparison(cli):
    cli(*COMMANDS["eval"])
    first = scores("out")["trackers"]
    for path in Path("out").glob("*/.records/*.json"):
        record = json.loads(path.read_text())
        path.write_text(json.dumps({key: record[key] for key in record.keys() - {"crowded", "modules"}}))
    cli("eval", "data", "--tracker", "ncc", "--out", "out")
    assert first.items() < scores("out")["trackers"].items()


def test_deep_frames_reach_the_tracker_as_they_are(cli):
    shutil.rmtree("data/b")
    for path in list(Path("data/a/img").iterdir()):
        cv2.imwrite(str(path.with_suffix(".png")), np.full((64, 96), 8000, np.uint16))
        path.unlink()
    cli("eval", "data", "--tracker", definition(Path(), "Depth"), "--out", "out")
    assert json.loads(next(Path("out").glob("*/.records/a.json")).read_text())["scores"] == [1] * 5
