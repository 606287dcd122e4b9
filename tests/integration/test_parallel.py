import os
import signal

import torch

import toy_benchmarks as toy
from sotkit import InputError
from sotkit_harness.execution import parallel
from sotkit_harness.execution.parallel import Failure, Parallelism
from sotkit_harness.execution.tracker_specs import TrackerSpec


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


class FatalToLoad:
    def __init__(self, marker):
        self.marker = marker

    def __reduce__(self):
        return fragile, (("killed once", self.marker),)


def test_a_worker_that_dies_while_it_loads_its_task_costs_no_result(tmp_path):
    with Parallelism(jobs=2).workers(frames=0, tasks=3) as workers:
        results = [result for _, result in workers.run(abs, [FatalToLoad(tmp_path / "died"), -1, -2])]
    assert (tmp_path / "died").exists()
    assert len(results) == 3
    assert all(isinstance(result, int) for result in results)


def test_little_work_stays_in_this_process():
    with Parallelism(jobs=None).workers(frames=100, tasks=4) as workers:
        assert [pid for _, pid in workers.run(fragile, [("fine", None)])] == [os.getpid()]


def test_workers_take_the_gpus_in_turn_and_stay_one_tracker(tmp_path, monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    specs = [TrackerSpec.of(str(toy.wobble(tmp_path)), {}) for _ in range(3)]
    for number, (spec, device) in enumerate(zip(specs, ("cuda:0", "cuda:1", "cuda:0"), strict=True)):
        monkeypatch.setattr(parallel, "worker_number", number)
        assert spec.tracker().settings.device == device
    assert len({spec.identity().digest for spec in specs}) == 1
