"""A tracker's name and stored results follow the code that it runs."""

import importlib
import sys

import pytest

import sotkit
from sotkit.core import code
from sotkit_harness.evaluation import command as evaluation
from toy_benchmarks import only_entry, otb, write

TRACKER = """
import importlib, os, sotkit, numpy, yaml

class Mine(sotkit.Tracker):
    def start(self, frame, box, rng):
        pass

    def locate(self, frame, box):
        {}
        return sotkit.Estimate(box + [STEP, 0, 0, 0], 1.0)
"""


class Project:
    """A user's package. `edit` also unloads it, as if Python were started again."""

    def __init__(self, folder, statement):
        self.folder = folder
        self.definition = write(folder / "mine.yaml", "format: 1\nclass: userpack.mine:Mine\n")
        self.edit("userpack/__init__.py", "")
        self.edit("userpack/mine.py", TRACKER.format(statement))
        self.edit("userpack/parts/motion.py", "from userstep import STEP")
        self.edit("userstep.py", "STEP = -9")

    def edit(self, name, text):
        write(self.folder / name, text)
        self.unload()

    def unload(self):
        importlib.invalidate_caches()
        for name in [name for name in sys.modules if name.startswith(("userpack", "userstep"))]:
            del sys.modules[name]


@pytest.fixture
def project(request, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield (made := Project(tmp_path, getattr(request, "param", "from .parts.motion import STEP")))
    made.unload()


@pytest.mark.parametrize(
    "project",
    [
        "from .parts.motion import STEP",
        "from .parts import motion; STEP = motion.STEP",
        "STEP = importlib.import_module('userpack.parts.motion').STEP",
    ],
    indirect=True,
)
def test_the_name_follows_modules_that_are_imported_late(project, clip):
    first = sotkit.create(project.definition)
    assert "userstep" not in sys.modules
    first.track(clip[0][:2], clip[1][0])
    project.edit("unrelated.py", "x = 1")
    assert sotkit.create(project.definition).name == first.name
    project.edit("userstep.py", "STEP = +1")
    second = sotkit.create(project.definition)
    assert second.name != first.name
    assert second.label == first.label


def test_an_edit_counts_once_python_runs_it(project, clip):
    (tracker := sotkit.create(project.definition)).track(clip[0][:2], clip[1][0])
    assert sotkit.create(project.definition).name == tracker.name
    write(project.folder / "userstep.py", "STEP = 1")
    assert sotkit.create(project.definition).name == tracker.name
    importlib.reload(sys.modules["userstep"])
    assert sotkit.create(project.definition).name != tracker.name


def test_the_name_follows_the_code_of_experts(project):
    def name():
        return sotkit.create("dtnet-fast", experts=["fct", definition]).name

    project.edit("userpack/expert.py", "import userstep, sotkit.methods.ncc as ncc\nclass NCC(ncc.NCC): pass")
    definition = write(project.folder / "expert.yaml", "format: 1\nclass: userpack.expert:NCC\n")
    first = name()
    project.edit("userstep.py", "STEP = 1")
    assert name() != first


def test_the_name_follows_libraries_and_sotkit_itself(project, monkeypatch):
    def names():
        return sotkit.create("ncc").name, sotkit.create(project.definition).name

    (ours, theirs), real = names(), code.installed_version
    monkeypatch.setattr(code, "installed_version", lambda name: "99" if name == "PyYAML" else real(name))
    assert names()[0] == ours
    assert names()[1] != theirs
    monkeypatch.setattr(code, "installed_version", lambda name: "99" if name == "torch" else real(name))
    assert names()[0] != ours
    monkeypatch.setattr(code, "installed_version", real)
    monkeypatch.setattr(code, "package_digest", lambda folder: "of another release")
    assert names()[0] != ours


def test_every_source_file_of_a_package_counts(tmp_path):
    for copy, text in (("a", "x = 1"), ("b", "x = 1"), ("c", "x = 2")):
        write(tmp_path / copy / "data/deep/file.py", text)
    a, b, c = (code.package_digest(tmp_path / copy) for copy in "abc")
    assert a == b != c


@pytest.mark.parametrize(
    "project",
    ["from .parts.motion import STEP", "STEP = importlib.import_module('USERSTEP'.lower()).STEP"],
    indirect=True,
)
def test_eval_runs_again_after_an_edit_to_any_module_that_was_used(project, cli, tmp_path, monkeypatch):
    monkeypatch.setattr(evaluation, "html_report", lambda *_: "")
    otb(tmp_path / "data", [(20 + row, 10, 20, 20) for row in range(5)])
    command = "eval", tmp_path / "data", "--tracker", project.definition, "--out", tmp_path / "out"
    cli(*command)
    assert only_entry(tmp_path / "out")["ao"] < 0.5
    project.unload()
    assert cli(*command).splitlines()[0].endswith("reusing 1 stored results")
    project.edit("userstep.py", "STEP = +1")
    cli(*command)
    assert only_entry(tmp_path / "out")["ao"] == 1
