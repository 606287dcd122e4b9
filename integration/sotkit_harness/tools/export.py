"""`sotkit export`: a tracker's networks as ONNX graphs, with a description of their inputs and outputs."""

import inspect
import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import onnx
from torch import Tensor

import sotkit
from sotkit import InputError
from sotkit.core.files import replacing
from sotkit.core.registry import Entry
from sotkit.features.cpu_engine import CpuEngine
from sotkit.features.graphs import onnx_graph
from sotkit.features.runtime import Call, recorded_calls
from sotkit_harness.media.traffic import traffic_clip
from sotkit_harness.reports.tables import table
from sotkit_harness.tools.track_outputs import new_folder

DESCRIPTION, DESCRIPTION_FORMAT = "graphs.json", 1
_TOLERANCE = 1e-3  # of the largest error, relative to the largest value


def export(name: str, settings: Mapping[str, Any], out: Path) -> str:
    """The graphs are those that the tracker runs on a short clip, where they are also checked against PyTorch."""
    entry = Entry(name)
    if "compiled" not in entry.tracker_class.settings_class.model_fields:
        raise InputError(f"{name} has no network to export")
    with new_folder(out):
        return _export(name, entry, settings, out)


def _export(name: str, entry: Entry, settings: Mapping[str, Any], out: Path) -> str:
    tracker = sotkit.create(name, **{**settings, "device": "cpu", "compiled": False})
    frames, truth = zip(*traffic_clip(8), strict=True)
    with recorded_calls() as calls:
        for each in (tracker, *getattr(tracker, "experts", ())):
            each.track(frames, truth[0])

    graphs: dict[str, dict[str, Any]] = {}
    makers: dict[int, str] = {}  # by a tensor's id: the output that it came from
    models, names = {}, {}
    for call in calls:
        key = (call.function, *(x.shape for x in call.inputs))
        if key not in names:
            stem = call.function.__qualname__.removesuffix(".forward").lstrip("_")
            names[key] = stem if stem not in graphs else f"{stem}-{len(graphs)}"
            models[names[key]], graphs[names[key]] = _convert(call, names[key])
        graph = graphs[names[key]]
        for port, tensor in zip(graph["inputs"], call.inputs, strict=True):
            if id(tensor) in makers and makers[id(tensor)] not in port.setdefault("from", []):
                port["from"].append(makers[id(tensor)])
        for port, tensor in zip(graph["outputs"], call.results, strict=True):
            makers[id(tensor)] = f"{names[key]}:{port['name']}"

    described = {"format": DESCRIPTION_FORMAT, "tracker": entry.name, "settings": tracker.fingerprint()}
    with ExitStack() as stack:  # all files or none, so that the same command can follow a full disk
        text = json.dumps(described | {"graphs": graphs}, indent=1, default=str) + "\n"
        stack.enter_context(replacing(out / DESCRIPTION)).write_text(text, encoding="utf-8")
        for stem, model in models.items():
            onnx.save(model, stack.enter_context(replacing(out / graphs[stem]["file"])))
    return table(["graph", "error against PyTorch"], [[g["file"], f"{g['error']:.0e}"] for g in graphs.values()])


def _convert(call: Call, stem: str) -> tuple[onnx.ModelProto, dict[str, Any]]:
    input_names = _input_names(call.function, len(call.inputs))
    fields = getattr(call.outputs, "_fields", None) or [f"output_{index}" for index in range(len(call.results))]
    output_names = [f"new_{field}" if field in input_names else field for field in fields]
    graph = onnx_graph(call.network, call.inputs, input_names, output_names)
    onnx.checker.check_model(model := onnx.load_from_string(graph))
    results = CpuEngine(graph, 1, low_precision=False)(call.inputs)
    error = max(
        float((got - wanted).abs().max() / wanted.abs().max().clamp(min=1))
        for got, wanted in zip(results, call.results, strict=True)
    )
    if not error < _TOLERANCE:
        raise InputError(f"the graph of {stem} differs from PyTorch by {error:.0e}; nothing was written")
    return model, {
        "file": f"{stem}.onnx",
        "about": inspect.cleandoc(
            call.function.__doc__ or type(getattr(call.function, "__self__", None)).__doc__ or ""
        ),
        "inputs": _ports(input_names, call.inputs),
        "outputs": _ports(output_names, call.results),
        "error": error,
    }


def _input_names(function: Callable[..., Any], count: int) -> list[str]:
    names: list[str] = []
    for name, parameter in inspect.signature(function).parameters.items():
        is_many = parameter.kind is parameter.VAR_POSITIONAL
        names += [f"{name}_{index}" for index in range(count - len(names))] if is_many else [name]
    return names[:count]


def _ports(names: Sequence[str], tensors: Sequence[Tensor]) -> list[dict[str, Any]]:
    return [
        {"name": name, "shape": list(tensor.shape), "type": str(tensor.dtype).removeprefix("torch.")}
        for name, tensor in zip(names, tensors, strict=True)
    ]
