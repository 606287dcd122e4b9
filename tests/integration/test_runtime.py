"""The compiled path against eager PyTorch, its cache, and its silence."""

import subprocess
import sys
from contextlib import nullcontext
from types import SimpleNamespace

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

import sotkit
from conftest import create_with
from sotkit.core.boxes import overlap
from sotkit.features import cpu_engine, graphs
from sotkit.features.devices import choose_device
from sotkit.features.runtime import Runner

AGREEMENT = 0.93


def test_compiled_networks_equal_the_pytorch_reference(clip):
    frames, boxes = clip
    outputs = []
    for compiled in (True, False):
        dtnet = sotkit.create("dtnet-fct-siamfc", device="cpu", compiled=compiled, precision="f32")
        fct, siamfc = dtnet.experts
        view = dtnet.features.view(sotkit.Frame(frames[0]), boxes[0])
        template = fct.head.network.template(*view.features, view.tensor(boxes[0]))
        state = torch.linspace(0, 1, dtnet.head.network.switch[0].in_features)[None]
        outputs.append(
            [*view.features, *fct.head(*view.features, *template), *siamfc.head(*view.features), *dtnet.head(state)]
        )
    torch.testing.assert_close(*outputs, atol=2e-3, rtol=1e-3)


def test_default_precision_tracks_like_the_reference(name, clip):
    frames, boxes = clip
    fast, exact = (create_with(name, device="cpu", compiled=flag).track(frames, boxes[0])[0] for flag in (True, False))
    assert overlap(fast, exact).mean() > AGREEMENT


class InFloat16(TorchDispatchMode):
    """Rounds the result of every operation, so that a number beyond float16's range becomes infinite."""

    def __torch_dispatch__(self, function, types, arguments=(), options=None):
        result = function(*arguments, **(options or {}))
        is_rounded = isinstance(result, torch.Tensor) and result.dtype == torch.float32 and not function.is_view
        return result.half().float() if is_rounded else result


@pytest.mark.parametrize("method", ["dtnet", "atom", "siamrpnpp", "siamfc", "cfnet", "noisyotnet", "goturn-stylized"])
def test_the_networks_bear_float16(method, clip, monkeypatch):
    tracker, frames, run = sotkit.create(method, device="cpu", compiled=False), clip[0][:4], Runner.__call__
    exact = tracker.track(frames, clip[1][0])[0]

    def rounded(runner, *inputs):
        with nullcontext() if runner.backend.precision == "f32" else InFloat16():
            return run(runner, *inputs)

    monkeypatch.setattr(Runner, "__call__", rounded)
    assert 0.97 < overlap(tracker.track(frames, clip[1][0])[0], exact).min() < 1


@pytest.mark.parametrize(
    ("machine", "abilities", "expected"),
    [
        ("arm64", ["FP16"], "f16"),
        ("aarch64", [], "f32"),
        ("x86_64", ["BF16", "FP16"], "bf16"),
        ("AMD64", ["FP16"], "f32"),
    ],
)
def test_float16_is_for_arm_alone(monkeypatch, machine, abilities, expected):
    monkeypatch.setattr("platform.machine", lambda: machine)
    monkeypatch.setattr(cpu_engine, "_core", lambda: SimpleNamespace(get_property=lambda *_: abilities))
    assert cpu_engine.quickest_type() == expected


def test_atoms_compiled_ascent_equals_the_pytorch_reference(clip):
    fast, exact = (
        sotkit.create("atom", device="cpu", precision="f32", compiled=flag).track(clip[0][:2], clip[1][0])[0]
        for flag in (True, False)
    )
    assert fast == pytest.approx(exact, abs=0.05)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_cuda_tracks_like_the_cpu(name, clip):
    frames, boxes = clip
    gpu, cpu = (sotkit.create(name, device=device).track(frames, boxes[0])[0] for device in ("cuda", "cpu"))
    assert overlap(gpu, cpu).mean() > AGREEMENT


@pytest.mark.parametrize(("available", "expected"), [(True, "cuda"), (False, "cpu")])
def test_auto_picks_cuda_where_there_is_one(monkeypatch, available, expected):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: available)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: int(available))
    assert choose_device("auto").type == expected


def test_all_methods_share_one_backbone_pass(clip, monkeypatch):
    frames, boxes = clip
    dtnet, passes = sotkit.create("dtnet-fct-siamfc", compiled=False), []
    backbone = dtnet.features.backbone.network
    assert sotkit.create("fct").features.backbone.network is backbone
    dtnet.init(frames[0], boxes[0])
    with backbone.register_forward_hook(lambda *_: passes.append(1)):
        for frame in frames[1:6]:
            dtnet.update(frame)
    assert len(passes) == 5


def test_graphs_are_cached_by_weights_and_survive_damage(tmp_path, monkeypatch):
    monkeypatch.setenv("SOTKIT_CACHE", str(tmp_path))
    network, inputs = torch.nn.Linear(3, 2).requires_grad_(False), [torch.ones(1, 3)]
    graph = graphs.onnx_graph(network, inputs)
    (file,) = tmp_path.iterdir()
    with monkeypatch.context() as patch:
        patch.delattr(torch.onnx, "export")
        assert graphs.onnx_graph(network, inputs) == graph
    file.write_bytes(file.read_bytes()[:-3] + b"bad")
    assert graphs.onnx_graph(network, inputs) == graph
    monkeypatch.setenv("SOTKIT_CACHE", str(file / "cannot be a folder"))
    assert graphs.onnx_graph(network, inputs) == graph
    monkeypatch.setenv("SOTKIT_CACHE", str(tmp_path))
    network.bias += 1
    assert graphs.onnx_graph(network, inputs) != graph


def test_processes_can_fill_one_cache_at_once(tmp_path, monkeypatch):
    program = """
import torch
from sotkit.features.runtime import Backend, Runner

torch.manual_seed(0)
network = torch.nn.Linear(3, 1).requires_grad_(False)
for rows in range(1, 9):
    ones = torch.ones(rows, 3)
    torch.testing.assert_close(Runner(network, Backend(torch.device("cpu")).exact)(ones)[0], network(ones))
"""
    monkeypatch.setenv("SOTKIT_CACHE", str(tmp_path))
    processes = [subprocess.Popen([sys.executable, "-c", program]) for _ in range(3)]
    assert [process.wait() for process in processes] == [0, 0, 0]
    assert len(list(tmp_path.iterdir())) == 8


def test_tracking_opens_no_socket_loads_no_telemetry_and_leaves_home_alone(tmp_path, monkeypatch):
    program = """
import sys

def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto", "os.fork"):
        print(event)
        raise OSError("refused by the test")

sys.addaudithook(refuse)
import numpy, sotkit

sotkit.create("dtnet").track([numpy.zeros((64, 64), "uint8")] * 3, [9, 9, 20, 20])
print([name for name in sys.modules if "telemetry" in name or name.startswith(("got10k", "vot"))])
"""
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("SOTKIT_CACHE", str(tmp_path / "cache"))
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == ("[]\n", "")
    assert [path.name for path in tmp_path.iterdir()] == ["cache"]
