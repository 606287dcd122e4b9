import importlib.util
import os
import shutil
import sys
from contextlib import contextmanager
from functools import cache
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from hypothesis import settings

import sotkit
from sotkit.core.registry import Entry
from sotkit.features.hub import hub_weights
from sotkit.methods.adain import network as adain
from sotkit.methods.sam2 import hub
from sotkit.methods.sam2.tracker import SAM2Settings
from sotkit_harness.cli import main
from sotkit_harness.media.traffic import traffic_clip, write_sequence

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"
# So few pixels need a tighter region, and tell look-alikes apart less well.
SMALL_SAM2 = {"input_size": 128, "context": 2.5, "found_above": 0.8}
SHIPPED_SAM2 = {key: SAM2Settings.model_fields[key].default for key in SMALL_SAM2}


@pytest.fixture(scope="session", autouse=True)
def _private_environment(tmp_path_factory):
    os.environ.update(SOTKIT_CACHE=str(tmp_path_factory.mktemp("cache")), MPLBACKEND="Agg", HF_HUB_OFFLINE="1")


@pytest.fixture(autouse=True)
def _unload_temporary_modules(tmp_path_factory):
    """Stored runs depend on the user's modules that are loaded, so those of one test must not reach the next."""
    before = set(sys.modules)
    yield
    for name in sys.modules.keys() - before:
        if str(tmp_path_factory.getbasetemp()) in str(vars(sys.modules[name] or sys).get("__file__")):
            del sys.modules[name]


@pytest.fixture(scope="session")
def clip():
    """40 RGB frames of generated traffic, and the target's true boxes."""
    frames, boxes = zip(*traffic_clip(40, (480, 270)), strict=True)
    return list(frames), np.array(boxes)


@pytest.fixture(scope="session")
def benchmark_root(tmp_path_factory, clip):
    """Two sequences in the OTB layout, named as got10k expects. The second has frames without a target."""
    root, (frames, boxes) = tmp_path_factory.mktemp("benchmark"), clip
    write_sequence(root / "Car1", zip(frames[:20], boxes[:20], strict=True))
    gappy = boxes[::-2].copy()
    gappy[5:7] = np.nan
    write_sequence(root / "Car2", zip(frames[::-2], gappy, strict=True))
    return root


def shared_script(name):
    if not (path := SHARED_DATA / f"{name}.py").exists():
        pytest.skip("the dev set and its scorer are not beside this checkout")
    spec = importlib.util.spec_from_file_location(name, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.fixture(scope="session")
def reference_scorer():
    return shared_script("score")


def unpack_dev(root, *sequences):
    """Real sequences, given as group/name, in the OTB layout."""
    unpack = shared_script("unpack")
    for sequence in sequences:
        folder = root / Path(sequence).name
        unpack.write_frames(SHARED_DATA / "dev" / f"{sequence}.mp4", folder / "img", "%04d.jpg", first=1)
        shutil.copyfile(SHARED_DATA / "dev" / f"{sequence}.txt", folder / "groundtruth_rect.txt")
    return root


@pytest.fixture(scope="session")
def dev_root(tmp_path_factory):
    """Two short real sequences."""
    return unpack_dev(tmp_path_factory.mktemp("dev"), "otb/Deer", "otb/Man")


def assert_bounded(boxes, frame):
    assert np.isfinite(boxes).all()
    assert ((boxes[..., 2:] > 0) & (boxes[..., 2:] <= frame.shape[1::-1])).all()


def create_with(name, **wishes):
    """A tracker with those of the settings that it has."""
    fields = Entry(name).tracker_class.settings_class.model_fields
    return sotkit.create(name, **{key: value for key, value in wishes.items() if key in fields})


def set_sam2_defaults(values):
    for key, value in values.items():
        SAM2Settings.model_fields[key].default = value
    SAM2Settings.model_rebuild(force=True)


def shrink_sam2():
    """Make a small input SAM's default, also where it is an expert. It takes the same code at a tenth of the cost."""
    set_sam2_defaults(SMALL_SAM2)


@contextmanager
def downloading():
    """The tests download two models: SAM 2.1, and the backbone's ImageNet weights."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
        patch.setattr("huggingface_hub.constants.HF_HUB_ETAG_TIMEOUT", 300)  # httpcore2 2.19 overflows on a huge one
        yield


@pytest.fixture(scope="session")
def sam2_folder():
    shrink_sam2()
    with downloading():
        return hub.find(SAM2Settings().model)


@pytest.fixture
def shipped_sam2():
    """Undoes `shrink_sam2` for one test. Request it after the fixture that shrinks."""
    before = {key: SAM2Settings.model_fields[key].default for key in SHIPPED_SAM2}
    set_sam2_defaults(SHIPPED_SAM2)
    yield
    set_sam2_defaults(before)


@pytest.fixture(scope="session")
def imagenet_weights():
    """Puts them in the hub's cache, where training finds them."""
    with downloading():
        return hub_weights("timm/mobilenetv3_large_100.ra_in1k", 22)


@pytest.fixture
def random_vgg(monkeypatch):
    """Stands in for the download."""
    with torch.random.fork_rng():
        torch.manual_seed(0)
        layers = adain._stack(3, adain._VGG, torch.nn.Identity())
    monkeypatch.setattr(adain, "vgg_weights", lambda: layers.state_dict(prefix="features."))


def needs_sam2(name):
    return any(map(needs_sam2, getattr(Entry(name).settings(), "experts", ()))) or name == "sam2"


def pytest_collection_modifyitems(items):
    for item in items:
        name = item.callspec.params.get("name") if hasattr(item, "callspec") else None
        if name in SAM2_TRACKERS or "sam2_folder" in item.fixturenames:
            item.add_marker("sam2")


def with_trackers_in_turn(keys, cases):
    """Parametrizes a test of what the base class does for all trackers: each case and each tracker comes up."""
    names = sorted(sotkit.list_trackers(), key=SAM2_TRACKERS.__contains__)
    rows = [case if len(keys) > 1 else (case,) for case in cases]
    pairs = islice(zip(cycle(names), cycle(rows)), max(len(names), len(rows)))
    return pytest.mark.parametrize(("name", *keys), [(name, *row) for name, row in pairs], indirect=["name"])


SAM2_TRACKERS = set(filter(needs_sam2, sotkit.list_trackers()))


@pytest.fixture(params=sotkit.list_trackers())
def name(request):
    if request.param in SAM2_TRACKERS:
        request.getfixturevalue("sam2_folder")
    return request.param


@pytest.fixture
def tracker(name):
    """Each registered tracker. Tests share it, as harnesses do."""
    return _cached_tracker(name)


_cached_tracker = cache(sotkit.create)


@pytest.fixture
def cli(capfd):
    """Runs a command that must succeed, and gives its standard output."""

    def run(*words):
        status = main([str(word) for word in words])
        captured = capfd.readouterr()
        assert status == 0, captured.err
        return captured.out

    return run


@pytest.fixture
def cli_error(capfd):
    """Runs a command that must fail with one line, and gives that line."""

    def run(*words):
        try:
            status = main([str(word) for word in words])
        except SystemExit as stop:
            status = stop.code
        lines = capfd.readouterr().err.splitlines()
        assert status != 0
        assert len(lines) == 1, lines
        return lines[0]

    return run


@pytest.fixture
def outside_tracker(tmp_path, monkeypatch):
    """Installs a package with a tracker that never moves."""
    site = tmp_path / "site"
    (info := site / "still-1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: still\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[sotkit.trackers]\nstill = still_tracker:Still\n")
    (site / "still_tracker.py").write_text("""
import os, time, sotkit

class Still(sotkit.Tracker):
    def start(self, frame, box, rng):
        pass

    def locate(self, frame, box):
        return sotkit.Estimate(box, 0.5)

class SlowAndNoisy(Still):
    def __init__(self, settings):
        super().__init__(settings)
        time.sleep(float(os.environ.get("LOAD_SECONDS", 0)))

    def accept(self, frame, estimate):
        os.write(2, b"50%")
""")
    monkeypatch.syspath_prepend(site)
    return "still"


@pytest.fixture(scope="session")
def stills_root(tmp_path_factory):
    """An image + mask data set of textured ellipses."""
    root, rng = tmp_path_factory.mktemp("stills"), np.random.default_rng(0)
    for folder in ("images", "masks"):
        (root / folder).mkdir()
    for index in range(8):
        ground, texture = (cv2.resize(rng.integers(0, 256, (n, n, 3), np.uint8), (160, 160)) for n in (4, 14))
        mask = cv2.ellipse(np.zeros((160, 160), np.uint8), ((80, 80), rng.integers(35, 80, 2).tolist(), 20), 255, -1)
        cv2.imwrite(str(root / "images" / f"{index}.jpg"), cv2.copyTo(texture, mask, ground))
        cv2.imwrite(str(root / "masks" / f"{index}.png"), mask)
    return root
