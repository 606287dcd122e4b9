import errno
import hashlib
import os
import signal
import stat
import subprocess
import sys
import threading
import time

import pytest

from sotkit.core.files import exclusive, replacing, stamp, write_text
from sotkit_harness.cli import _parser, main, tracking


def test_a_folder_has_one_writer_at_a_time_and_keeps_no_trace_of_it(tmp_path, caplog):
    folder, inside, crowds = tmp_path / "new" / "out", [], []

    def work():
        for _ in range(3):
            with exclusive(folder), exclusive(folder):
                inside.append(1)
                time.sleep(0.03)
                crowds.append(len(inside))
                inside.pop()

    with exclusive(folder):
        threads = [threading.Thread(target=work) for _ in range(3)]
        for thread in threads:
            thread.start()
        time.sleep(0.2)
        assert not crowds
        write_text(folder / "result.txt", "")
    for thread in threads:
        thread.join()
    assert crowds == [1] * 9
    assert f"waiting for another command that writes to {folder}" in caplog.text
    assert os.listdir(folder) == ["result.txt"]
    with exclusive(tmp_path / "unused" / "out"):
        pass
    assert os.listdir(tmp_path) == ["new"]


def test_a_replaced_file_keeps_its_permissions(tmp_path):
    (path := tmp_path / f"{'long' * 62}.txt").write_text("old")
    path.chmod(0o600)
    write_text(path, "new")
    assert (path.read_text(), stat.S_IMODE(path.stat().st_mode)) == ("new", 0o600)
    assert os.listdir(tmp_path) == [path.name]


def test_a_disk_that_fills_late_names_the_file_and_keeps_the_old_one(tmp_path, monkeypatch):
    def fail(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    (path := tmp_path / "a.txt").write_text("old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match=r"No space left.*/a\.txt"):
        write_text(path, "new")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_the_next_run_removes_the_scratch_of_a_killed_process_only(tmp_path):
    program = """if True:
        import os, pathlib, sys
        from sotkit.core.files import replacing
        with replacing(pathlib.Path(sys.argv[1])) as scratch:
            scratch.write_text("half")
            os._exit(1)"""
    with replacing(tmp_path / "live.txt") as live:
        live.write_text("whole")
        subprocess.run([sys.executable, "-c", program, tmp_path / "killed.txt"])
        assert "half" in [file.read_text() for file in tmp_path.iterdir()]
        with exclusive(tmp_path):
            pass
    assert [file.read_text() for file in tmp_path.iterdir()] == ["whole"]


def test_a_stamp_follows_the_files_and_is_that_of_stored_records(tmp_path):
    (file := tmp_path / "a.jpg").write_text("abc")
    os.utime(file, ns=(5, 7000))
    assert stamp([file], b"salt") == hashlib.sha256(b"salt('a.jpg', 3, 7000)").hexdigest()
    assert stamp([file]) == stamp({"a.jpg": file}) != stamp({"b/a.jpg": file})
    before = stamp([file])
    file.write_text("abd")
    assert len({before, stamp([file]), stamp([tmp_path / "gone.jpg"])}) == 3


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_a_command_cleanly(number, tmp_path, monkeypatch):
    cleaned = []

    def command(args):
        with replacing(tmp_path / "out.txt") as scratch:
            scratch.write_text("half")
            assert callable(signal.getsignal(number))
            try:
                signal.raise_signal(number)
            finally:
                signal.raise_signal(number)
                cleaned.append(True)

    monkeypatch.setattr(tracking, "_list", command)
    earlier = signal.signal(number, signal.SIG_DFL)
    assert main(["list"]) == 128 + number
    assert signal.signal(number, earlier) is signal.SIG_DFL
    assert cleaned
    assert not os.listdir(tmp_path)


def test_a_repeated_option_is_refused_or_extends_its_list(cli_error, tmp_path):
    assert "more than once" in cli_error("track", "a.mp4", "--box", "1,2,3,4", "--tracker", "a", "--tracker", "b")
    assert "more than once" in cli_error("vot", "init", tmp_path, "--seed", "1", "--seed", "2")
    assert "seed is given twice" in cli_error("export", "ncc", "--out", tmp_path, "--seed", 1, "--set", "seed=2")
    assert _parser().parse_args(["demo", "--tracker", "a", "--tracker", "b", "c"]).tracker == ["a", "b", "c"]
