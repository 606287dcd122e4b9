"""The Python and shell examples of the README and the docs, and the Python examples of release 0.3.0."""

import importlib
import re
import shlex
import shutil
import sys
import tomllib
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from scripts.figures import pages
from test_checkouts import SCRIPT as PYSOT_SCRIPT
from test_vot import vot

import sotkit
import toy_benchmarks as toy
from sotkit.core.boxes import overlap
from sotkit.methods.dtnet.rollout import Rollout
from sotkit_harness.media.traffic import traffic_clip
from sotkit_harness.media.video import video_writer

OLD_PAGE = Path(__file__).parents[1] / "stored/examples-0.3.0.md"
TUTORIAL = Path(__file__).parents[2] / "docs/tutorial.md"  # its blocks build on each other, so test_tutorial runs them

# By how a command or a Python example begins.
CANNOT_RUN = {
    "python3 run.py": "it installs packages and runs these very tests; test_packaging runs the demo",
    "pip install": "it needs a package index",
    "vot initialize": "it downloads a challenge's data",
    "tensorboard": "it serves until it is stopped",
    "dask ": "it serves until it is stopped",
    "sotkit eval /data/LaSOT": "it needs that Dask cluster",
    "python setup.py build_ext": "it needs pysot's checkout",
    "PYTHONPATH=../.. python ../../tools/eval.py": "it needs pysot's checkout",
    "sotkit label": "it downloads DETR; test_labelling runs it with a stand-in",
    "python scripts/rebuild_weights.py": "it would replace the shipped weights",
    "python -m scripts.figures": "it would replace the stored figures; test_figures runs it on a file of its own",
    'sotkit.create("siamrpnpp", weights=': "it needs the authors' files; test_checkpoints loads random ones",
}
# Options that are added to a command, in place of any of the same names.
SHRUNK = {
    "sotkit train": "--steps 1 --batch 2",
    "sotkit tune": "--trials 2",
    "sotkit submit": "--partial",
    "sotkit robustness": "--corruption fog --severity 1 --frames 3",
}


def code_blocks(page, language):
    text = pages.BLOCK.sub("", page.read_text(encoding="utf-8"))  # `measure` itself runs the commands under its tables
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def examples(language, sources):
    """Each distinct one, named by its page and its place there."""
    found = {}
    for page in sources:
        for number, code in enumerate(code_blocks(page, language), 1):
            found.setdefault(code, pytest.param(page, code, id=f"{page.stem}-{number}"))
    return list(found.values())


def saved_files(page):
    """By name, the blocks that the reader is told to save."""
    pattern = r"Save this [\w ]*as `([\w.]+)`.*?^```\w+\n(.*?)^```"
    return dict(re.findall(pattern, page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE))


def commands(code):
    lines = code.replace("\\\n", " ").splitlines()
    return [shlex.join(words) for line in lines if (words := shlex.split(line, comments=True))]


def matching(table, text):
    return next((value for start, value in table.items() if text.startswith(start)), "")


@pytest.fixture(scope="module")
def example_files(tmp_path_factory, benchmark_root, stills_root):
    """Tiny generated data under each path that the examples name."""
    root, truth = tmp_path_factory.mktemp("examples"), toy.walk(6) + np.array([20, 0, 0, 0])
    with video_writer(root / "drive.mp4", 25) as append:
        for frame, _ in traffic_clip(3):
            append(frame)
    for name in ("LaSOT", "data/LaSOT"):
        toy.lasot(root / name, "airplane-1", truth)
    for name in ("GOT-10k", "data/GOT-10k"):
        for split in ("train", "val", "test"):
            toy.got10k(root / name, split, 1, truth)
    for name in ("bike1", "car7"):
        toy.uav(root / "UAV123", name, truth)
        toy.write(root / f"pysot/results/UAV123/SiamRPN/{name}.txt", toy.rows(truth))
    for name in ("OTB", "OTB100", "data/OTB", "my-validation-set", "my-test-set"):
        toy.otb(root / name / "Walker", truth)
    for name in ("labelled", "my-sequences"):
        shutil.copytree(benchmark_root / "Car1", root / name / "clip")
    for name in ("DAVIS", "VOC2007", "DUTS-TR"):
        shutil.copytree(stills_root, root / name)
    shutil.copytree(stills_root / "images", root / "paintings")
    (root / "testing_dataset/OTB100").mkdir(parents=True)
    return root


@pytest.fixture
def folder(example_files, page, tmp_path, monkeypatch):
    monkeypatch.chdir(here := shutil.copytree(example_files, tmp_path / "here"))
    monkeypatch.setattr(sys, "path", sys.path.copy())  # loading a user's file adds its folder
    for name, text in saved_files(page).items():
        toy.write(here / name, text)
    return here


@pytest.mark.parametrize(("page", "code"), examples("sh", [page for page in pages.list_pages() if page != TUTORIAL]))
@pytest.mark.usefixtures("folder")
def test_shell_examples(code, cli, monkeypatch, request):
    runnable = [command for command in commands(code) if not matching(CANNOT_RUN, command)]
    if all(command.startswith("cd ") for command in runnable):
        pytest.skip(matching(CANNOT_RUN, commands(code)[-1]))
    if "--styles" in code:
        request.getfixturevalue("random_vgg")
    if "train backbone" in code or "train goturn" in code:
        request.getfixturevalue("imagenet_weights")
    if "runs/mine" in code and "--out runs/mine" not in code:  # the first example of training leaves it
        cli("train", "fct", "--data", "VOC2007", "--steps", 1, "--batch", 2, "--out", "runs/mine")
    run_commands(runnable, cli, monkeypatch)


def run_commands(runnable, cli, monkeypatch):
    for command in runnable:
        program, *words = shlex.split(command)
        added = matching(SHRUNK, command).split()
        for option in {word for word in added if word.startswith("--")} & set(words):
            del words[words.index(option) : words.index(option) + 2]
        if program == "cd":
            monkeypatch.chdir(*words)
        elif program == "vot":
            run_vot(words, cli)
        else:
            assert program == "sotkit", "run it here, or list it in CANNOT_RUN"
            cli(*words, *added)
        if "--out" in words:
            out = Path(words[words.index("--out") + 1])
            assert any(out.iterdir()) if out.is_dir() else out.stat().st_size


def run_vot(words, cli):
    """The toolkit exits with 0 after most failures, so each command must leave its files."""
    if not Path("sequences/list.txt").exists():  # in place of the challenge's data
        cli("vot", "init", ".", "--sequences", "../data/OTB")
    vot(Path.cwd(), *words)
    left = {"evaluate": "results/*/*/*/*_00*", "analysis": "analysis/*", "report": "reports/*", "pack": "*.zip"}
    assert any(Path().glob(left[words[0]]))


@pytest.mark.parametrize(("page", "code"), examples("python", [*pages.list_pages(), OLD_PAGE]))
@pytest.mark.usefixtures("folder", "checkouts")
def test_python_examples(code, clip, request):
    if reason := matching(CANNOT_RUN, code):
        pytest.skip(reason)
    if "sam2" in code:
        request.getfixturevalue("sam2_folder")
    if "import report" in code:
        request.getfixturevalue("cli")("eval", "OTB", "--tracker", "ncc", "--out", "results/otb")
    frames, box = clip[0][:3], clip[1][0]
    names = {"__name__": "__main__", "sotkit": sotkit, "images": frames, "next_image": frames[1]}
    names |= dict.fromkeys(["image", "first_image"], frames[0]) | dict(zip("xywh", box, strict=True))
    names |= dict.fromkeys(["box", "first_box", "target", "better_box"], box)
    names |= dict.fromkeys(["another_box", "late_box"], (250, 100, 60, 40))
    exec(code, names)
    for answer in filter(lambda value: value is not box, [names["box"], names.get("boxes", [box])[0]]):
        assert overlap(np.asarray(answer), box) > 0.6


@pytest.fixture
def checkouts(folder, clip, monkeypatch):
    """Stand-ins for pysot's checkout and pytracking's, which cannot be installed."""
    toy.write(folder / "tools/test.py", PYSOT_SCRIPT)
    np.save(folder / "testing_dataset/OTB100/a.npy", clip[0][0])

    def run_dataset(frames, entries, threads):
        (adapter,) = (entry.tracker_class(entry.get_parameters()) for entry in entries)
        adapter.initialize(frames[0], {"init_bbox": clip[1][0].tolist()})
        assert overlap(np.array(adapter.track(frames[1], {})["target_bbox"]), clip[1][1]) > 0.6

    evaluation = SimpleNamespace(Tracker=lambda *_, **__: SimpleNamespace(), get_dataset=lambda _: clip[0])
    monkeypatch.setitem(sys.modules, "pytracking.evaluation", evaluation)
    monkeypatch.setitem(sys.modules, "pytracking.evaluation.running", SimpleNamespace(run_dataset=run_dataset))


def test_every_exception_is_still_needed():
    texts = [text for page in pages.list_pages() for code in code_blocks(page, "sh") for text in commands(code)]
    texts += [code for page in pages.list_pages() for code in code_blocks(page, "python")]
    assert [start for start in CANNOT_RUN | SHRUNK if not any(text.startswith(start) for text in texts)] == []


HOOKS = """
from toy_trackers import NotesHooks

class StillSettings(sotkit.Settings, frozen=True):
    greeting: str = "hello"

class Still(NotesHooks, Still):
    settings_class, can_relocate, calls = StillSettings, True, []
"""


@pytest.fixture
def hook_calls(tmp_path, monkeypatch):
    """Installs `Still` as the docs of 0.3.0 show it, with all hooks that they name. Gives the list of their calls."""
    (code,) = (code for code in code_blocks(OLD_PAGE, "python") if code.startswith("class Still"))
    ((group, points),) = tomllib.loads(*code_blocks(OLD_PAGE, "toml"))["project"]["entry-points"].items()
    toy.write(tmp_path / "site/my_package.py", f"import sotkit\n{code}{HOOKS}")
    toy.write(tmp_path / "site/mine-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: mine\nVersion: 1\n")
    toy.write(tmp_path / "site/mine-1.dist-info/entry_points.txt", f"[{group}]\nstill = {points['still']}\n")
    monkeypatch.syspath_prepend(tmp_path / "site")
    yield importlib.import_module("my_package").Still.calls
    del sys.modules["my_package"]


def test_the_tracker_of_the_old_docs_runs_with_its_hooks(hook_calls, cli, clip, benchmark_root, tmp_path):
    (frames, truth), tracker = clip, sotkit.create("still", greeting="good day")
    assert tracker.settings.greeting == "good day"
    np.testing.assert_allclose(tracker.track(frames[:3], truth[0])[0], [truth[0]] * 3)
    assert hook_calls == ["accept", "accept"]
    tracker.correct(frames[9], truth[9])
    assert "resume" in hook_calls
    np.testing.assert_allclose(tracker.update(frames[10]), truth[9])
    cli("eval", benchmark_root, "--tracker", "still", "--out", tmp_path / "out")
    assert toy.only_entry(tmp_path / "out")["auc"] > 0


def test_the_tracker_of_the_old_docs_is_an_expert_of_dtnet(hook_calls, cli, clip, stills_root, tmp_path):
    settings = ["--set", "experts=fct,still", "--set", "costs=0.1,0"]
    cli("train", "dtnet", "--scratch", *settings, "--data", stills_root, "--steps", 2, "--out", tmp_path / "run")
    (frames, truth), tracker = clip, sotkit.create(tmp_path / "run")
    assert overlap(tracker.track([frames[0]] * 5, truth[0])[0], truth[0]).min() > 0.6
    exploring = Rollout(tracker.settings, tracker.head.network)  # so little training may never choose one expert
    exploring.init(frames[0], truth[0])
    exploring.switch.epsilon = 1
    hook_calls.clear()
    for _ in range(20):
        exploring.update(frames[0])
    assert set(hook_calls) == {"accept", "observe"}
