"""Trackers are built and run in threads, and the process stays as it was."""

import os
import subprocess
import sys
import threading

import pytest
import torch

from sotkit.features import graphs
from sotkit.features.backbone import Levels
from sotkit.features.devices import limited_threads, low_precision
from sotkit.features.private_random import PrivateRandomness
from sotkit.features.refiner import Refiner


def test_trackers_are_built_and_run_in_threads_from_a_cold_start(tmp_path):
    program = """
import random, warnings
from concurrent.futures import ThreadPoolExecutor
import cv2, numpy, torch, sotkit

def state():
    with ThreadPoolExecutor(1) as fresh:
        threads = fresh.submit(torch.get_num_threads).result()
    hides_all = ("ignore", None, Warning, None, 0) in warnings.filters
    generators = torch.get_rng_state().tolist(), random.getstate(), numpy.random.get_state()[1].tolist()
    return threads, cv2.getNumThreads(), hides_all, torch.is_grad_enabled(), generators

picture = cv2.resize(numpy.random.default_rng(0).integers(0, 256, (30, 40, 3), "uint8"), (320, 240))
frames = [numpy.roll(picture, shift, 1) for shift in range(12)]
torch.set_num_threads(3)
before = state()
with ThreadPoolExecutor(3) as pool:
    runs = list(pool.map(lambda _: sotkit.create("siamfc").track(frames, (60, 80, 50, 40))[0], range(3)))
assert state() == before
assert all((run == runs[0]).all() for run in runs)
"""
    subprocess.run([sys.executable, "-c", program], check=True, env={**os.environ, "SOTKIT_CACHE": str(tmp_path)})


def test_a_thread_that_starts_under_anothers_limit_does_not_keep_it():
    def late_caller():
        with limited_threads(1):
            pass
        seen.append(torch.get_num_threads())

    seen, usual = [], torch.get_num_threads()
    torch.set_num_threads(3)
    with limited_threads(1):
        (thread := threading.Thread(target=late_caller)).start()
        thread.join()
        with limited_threads(2):
            pass
        seen.append(torch.get_num_threads())
    seen.append(torch.get_num_threads())
    torch.set_num_threads(usual)
    assert seen == [3, 1, 3]


def test_building_a_network_never_touches_the_global_generator():
    before = torch.get_rng_state()
    with PrivateRandomness():
        network = Refiner(Levels(24, 48, 112))
        assert torch.equal(torch.get_rng_state(), before)
    assert network.output.weight.std() > 0


@pytest.mark.filterwarnings("ignore:.*CUDA is not available")
@pytest.mark.parametrize(("is_native", "expected"), [(True, torch.bfloat16), (False, torch.float16)])
def test_a_gpu_that_only_emulates_bfloat16_gets_float16(monkeypatch, is_native, expected):
    monkeypatch.setattr(
        torch.cuda, "is_bf16_supported", lambda including_emulation=True: including_emulation or is_native
    )
    assert low_precision(torch.device("cuda")).fast_dtype == expected


def test_the_graph_cache_drops_what_was_used_least_lately(tmp_path, monkeypatch):
    def use(rows):
        before = set(tmp_path.iterdir())
        graphs.onnx_graph(network, [torch.ones(rows, 3)])
        return set(tmp_path.iterdir()) - before

    monkeypatch.setenv("SOTKIT_CACHE", str(tmp_path))
    (foreign := tmp_path / "notes.graph").write_bytes(bytes(10000))
    network = torch.nn.Linear(3, 2).requires_grad_(False)
    (first,), (second,) = use(1), use(2)
    for age, path in enumerate([foreign, first, second]):
        os.utime(path, (age, age))
    use(1)
    monkeypatch.setattr(graphs, "MAX_CACHE_BYTES", int(2.5 * first.stat().st_size))
    (third,) = use(3)
    assert set(tmp_path.iterdir()) == {foreign, first, third}
