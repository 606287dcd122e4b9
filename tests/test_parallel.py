import os
import signal

from sotkit import InputError
from sotkit_harness.parallel import Failure, Parallelism


def fragile(task):
    kind, marker = task
    if kind == "bad":
        raise InputError("no good")
    if kind == "fatal" or (kind == "killed once" and not marker.exists()):
        marker.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return os.getpid()


def test_local_workers_outlive_errors_and_deaths(tmp_path):
    tasks = [(kind, tmp_path / kind) for kind in ("fatal", "killed once", "bad", "fine")]
    with Parallelism(jobs=2).workers(frames=0, tasks=4) as workers:
        results = {kind: result for (kind, _), result in workers.run(fragile, tasks)}
    assert results.pop("bad") == Failure("no good")
    assert "died" in results.pop("fatal").message
    assert len(results) == 2
    assert all(isinstance(pid, int) and pid != os.getpid() for pid in results.values())


def test_little_work_stays_in_this_process():
    with Parallelism(jobs=None).workers(frames=100, tasks=4) as workers:
        assert [pid for _, pid in workers.run(fragile, [("fine", None)])] == [os.getpid()]
