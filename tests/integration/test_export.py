import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from sotkit import Frame
from sotkit.core.boxes import overlap
from sotkit.features.crops import Window, crop
from sotkit.features.openvino_import import openvino
from sotkit_harness.media.video import video_writer
from sotkit_harness.tools import export


def test_the_exported_graphs_find_the_target_when_wired_as_described(cli, clip, tmp_path):
    cli("export", "dtnet-fast", "--out", tmp_path)
    described = json.loads((tmp_path / "graphs.json").read_text())
    graphs, settings, made = described["graphs"], described["settings"], {}

    def run(name, **given):
        inputs = {}
        for port in graphs[name]["inputs"]:
            value = given.get(port["name"], made.get(port.get("from", [None])[0], 0))
            inputs[port["name"]] = np.broadcast_to(value, port["shape"]).astype(port["type"])
        outputs = openvino().Core().compile_model(tmp_path / graphs[name]["file"], "CPU")(inputs)
        made.update({f"{name}:{port['name']}": outputs[port["name"]] for port in graphs[name]["outputs"]})

    frames, truth = clip
    window = Window.around(truth[0], settings["context"], settings["crop_size"])
    run("Backbone", crops=crop(Frame(frames[0]), [window]))
    run("FCTHead.renew", box=window.to_crop(truth[0]), shares=[1, 0])
    run("Backbone", crops=crop(Frame(frames[6]), [window]))
    run("FCTHead.search")
    cells = made["FCTHead.search:cells"].reshape(6, -1)
    x, y, w, h = window.to_crop(truth[6])
    assert cells[2:, cells[0].argmax()] == pytest.approx([x, y, x + w, y + h], abs=4)


def test_the_example_tracks_with_the_graphs_and_no_pytorch(cli, clip, tmp_path):
    cli("export", "fct", "--out", tmp_path / "graphs")
    with video_writer(tmp_path / "in.mp4", 25) as write:
        for frame in clip[0]:
            write(frame)
    script = """
import runpy, sys
sys.modules.update(torch=None, sotkit=None)
runpy.run_path(sys.argv.pop(1), run_name="__main__")"""
    example, box = Path(__file__).parents[2] / "docs/examples/track_onnx.py", ",".join(map(str, clip[1][0]))
    command = [sys.executable, "-c", script, example, tmp_path / "graphs", tmp_path / "in.mp4", box]
    assert overlap(np.loadtxt(subprocess.check_output(command).split(), delimiter=","), clip[1]).min() > 0.6


@pytest.mark.parametrize("method", ["dtnet-atom-siamrpnpp", "noisyotnet", "goturn", "cfnet"])
def test_every_graph_is_written_and_described(cli, method, tmp_path):
    cli("export", method, "--out", tmp_path)
    graphs = json.loads((tmp_path / "graphs.json").read_text())["graphs"].values()
    assert {path.name for path in tmp_path.glob("*.onnx")} == {graph["file"] for graph in graphs} > {"Backbone.onnx"}
    assert all(graph["about"] and graph["error"] < 1e-4 for graph in graphs)


def test_a_graph_that_differs_from_pytorch_is_not_written(cli_error, tmp_path, monkeypatch):
    real = export.CpuEngine.__call__
    monkeypatch.setattr(export.CpuEngine, "__call__", lambda *arguments: [1.01 * x for x in real(*arguments)])
    assert "differs from PyTorch" in cli_error("export", "siamfc", "--out", tmp_path)
    assert not any(tmp_path.iterdir())


def test_export_refuses_a_folder_in_use_and_a_tracker_without_a_network(cli_error, tmp_path):
    assert "no network" in cli_error("export", "ncc", "--out", tmp_path)
    (tmp_path / "Backbone.onnx").write_text("mine")
    assert "not empty" in cli_error("export", "fct", "--out", tmp_path)
