"""Each kind of experiment, through the toolkit's own commands. They run in this process, which saves their start-up."""

import json
import os
import re
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
import trax
import vot
import yaml
from hypothesis import given
from hypothesis import strategies as st
from vot.region import Mask, Polygon, Rectangle, Special, io, is_special
from vot.utilities import cli as toolkit
from vot.workspace import Workspace as ToolkitWorkspace

import sotkit
from sotkit.core import masks
from sotkit_harness.vot import regions
from toy_trackers import SIZE, corner, paint

GONE = masks.empty(SIZE)


def walk(length, y=20):
    return [corner(10 + 4 * row, y) for row in range(length)]


def as_box(mask):
    return Rectangle(*masks.enclosing_box(mask)) if mask.any() else Special(0)


def as_mask(mask):
    return Mask(mask.astype(np.uint8), optimize=True)


def as_polygon(mask):
    x, y, w, h = masks.enclosing_box(mask).tolist()
    return Polygon([(x, y), (x + w, y), (x + w, y + h), (x, y + h)])


def pixels(region):
    return region.rasterize((0, 0, SIZE[0] - 1, SIZE[1] - 1)) > 0


def numbers(region):
    return region.code if is_special(region) else [region.x, region.y, region.width, region.height]


class Workspace:
    def __init__(self, folder, cli, monkeypatch):
        self.folder, self.cli, self.monkeypatch = folder, cli, monkeypatch

    def sequence(self, layers, **truths):
        """Adds the sequence `s`, with one truth per object."""
        folder = self.folder / "sequences" / "s"
        for number, frame in enumerate(zip(*layers, strict=True), 1):
            paint(folder / "color" / f"{number:08d}.jpg", *frame)
        for label, truth in truths.items():
            io.write_trajectory(str(folder / f"groundtruth{f'_{label}' if len(truths) > 1 else ''}.txt"), truth)
        (folder / "sequence").write_text("channels.color=color/%08d.jpg\nfps=30\n")
        (folder / "anchor.value").write_text("1\n" + "0\n" * (len(layers[0]) - 2) + "-1\n")
        (folder.parent / "list.txt").write_text("s\n")  # without it, an official stack would download its data

    def register(self, toy, *options, stack=None):
        if stack:
            (self.folder / "config.yaml").write_text(f"registry: [./trackers.ini]\nstack: {stack}\n")
        (definition := self.folder / "toy.yaml").write_text(f"format: 1\nclass: toy_trackers:{toy}\n")
        self.cli("vot", "init", self.folder, "--tracker", definition, *options)
        self.name, registry = sotkit.create(definition).label, self.folder / "trackers.ini"
        entry = f"[{self.name}]"
        registry.write_text(registry.read_text().replace(entry, f"{entry}\npaths = {Path(__file__).parents[1]}"))

    def run(self, command, *options):
        self.monkeypatch.setattr(sys, "argv", ["vot", command, self.name, "--workspace", str(self.folder), *options])
        with pytest.raises(SystemExit, match=r"^0$"):
            toolkit.main()

    def scores(self):
        self.run("analysis", "--name", "scores")
        results = json.loads((self.folder / "analysis" / "scores.json").read_text())["results"]
        return {name: [part[0] for part in entry["results"]] for name, entry in results.items()}

    def result(self, experiment, run="s_001"):
        return io.read_trajectory(str(self.folder / "results" / self.name / experiment / "s" / f"{run}.bin"))

    def report_and_pack(self):
        """Checks that the archive holds every result file as it is, and gives its manifest."""
        self.run("report", "--name", "all")
        assert self.name in (self.folder / "reports/all/report.html").read_text()
        return self.pack()

    def pack(self):
        self.run("pack")
        results = self.folder / "results" / self.name
        with zipfile.ZipFile(*self.folder.glob("*.zip")) as archive:
            packed = {name: archive.read(name) for name in archive.namelist()}
        manifest = yaml.safe_load(packed.pop("manifest.yml"))
        assert packed == {path.relative_to(results).as_posix(): path.read_bytes() for path in results.rglob("*.*")}
        return manifest


@pytest.fixture
def workspace(tmp_path, cli, monkeypatch):
    monkeypatch.setattr(toolkit, "check_updates", lambda: (False, None))  # it has no switch
    monkeypatch.setattr(vot.get_logger().handlers[0], "stream", sys.__stderr__)  # not an earlier test's capture
    monkeypatch.setattr(os, "environ", os.environ.copy())
    (folder := tmp_path / "workspace").mkdir()
    return Workspace(folder, cli, monkeypatch)


def write_otb(folder, frames, truth):
    for number, mask in enumerate(frames, 1):
        paint(folder / "img" / f"{number:04d}.jpg", mask)
    np.savetxt(folder / "groundtruth_rect.txt", [masks.enclosing_box(mask) for mask in truth], delimiter=",")
    return folder


def test_a_local_stack_runs_every_kind_of_experiment(workspace, tmp_path):
    truth = walk(24)
    frames = [*truth[:3], corner(100, 90), *truth[4:]]  # a decoy in the target's stead
    kinds = ["baseline", "supervised", "multistart", "realtime", "longterm"]
    workspace.register("Boxes", "--sequences", write_otb(tmp_path / "s", frames, truth), "--experiments", *kinds)
    workspace.run("evaluate")

    seen = [numbers(as_box(mask)) for mask in frames]
    assert list(map(numbers, workspace.result("baseline"))) == [1, *seen[1:]]
    assert list(map(numbers, workspace.result("supervised"))) == [1, *seen[1:3], 2, 0, 0, 0, 0, 1, *seen[9:]]
    assert list(map(numbers, workspace.result("multistart", "s_00000000"))) == [1, *seen[1:]]
    assert list(map(numbers, workspace.result("multistart", "s_00000023"))) == [1, *seen[-2::-1]]
    scores = workspace.scores()
    assert list(scores) == kinds
    assert scores["baseline"][0][0] == pytest.approx(22 / 23)
    assert scores["supervised"][0][:2] == [1, 1]  # accuracy, failures
    assert scores["multistart"][0][:2] == pytest.approx([22 / 24, 1])  # accuracy with the first frame, robustness
    assert all(0 < scores[kind][1][0] < 1 for kind in ("supervised", "multistart", "realtime"))  # EAO
    workspace.report_and_pack()
    plots = (workspace.folder / "reports/all/report.html").read_text().split('<div class="plot">')[1:]
    titles = [re.search(r"<!-- (\w+: .+) -->", plot)[1] for plot in plots]  # Matplotlib notes each text that it draws
    assert {f"{kind}: EAO Curve" for kind in ("supervised", "multistart", "realtime")} < set(titles)
    assert "baseline: Success plot" in titles
    assert all(f"<!-- {workspace.name} -->" in plot.partition('id="legend_1"')[2] for plot in plots)


@pytest.mark.parametrize(
    ("stack", "toy", "annotate", "answer"),
    [
        ("vot2019/shortterm", "Masks", as_polygon, Rectangle),
        ("vot2022/shorttermbox", "Masks", as_box, Rectangle),
        ("vot2022/shortterm", "Masks", as_mask, Mask),
    ],
)
def test_official_short_term_stacks_get_answers_in_kind_and_never_empty(workspace, stack, toy, annotate, answer):
    truth = walk(8)
    workspace.sequence([[*truth[:4], GONE, *truth[5:]]], object=list(map(annotate, truth)))
    workspace.register(toy, stack=stack)
    workspace.run("evaluate")
    first_run = "s_001" if "2019" in stack else "s_00000000"  # supervised or multi-start
    for result in workspace.result("unsupervised"), workspace.result("baseline", first_run):
        assert numbers(result[4]) == numbers(as_box(truth[3]))  # lost
        assert isinstance(result[5], answer)
        assert (pixels(result[5]) == pixels((as_mask if answer is Mask else as_box)(truth[5]))).all()
    assert workspace.pack()["stack"] == stack


def test_real_time_runs_drop_a_slow_trackers_frames(workspace):
    truth = walk(12)
    workspace.sequence([truth], object=list(map(as_box, truth)))
    workspace.register("Sluggish", stack="vot2022/shorttermbox")
    workspace.run("evaluate", "--experiments", "realtime")
    places = [region.x for region in workspace.result("realtime", "s_00000000")[1:]]
    assert places[0] == 14
    assert places == sorted(places)
    assert len(set(places)) < 8


def test_long_term_runs_report_absence_without_gaining_recall_from_it(workspace):
    truth = [*walk(6), *[GONE] * 10, *walk(4, y=70)]
    workspace.sequence([truth], object=list(map(as_box, truth)))
    workspace.register("Boxes", stack="vot2022/longterm")
    workspace.run("evaluate")
    assert [region.is_empty() for region in workspace.result("longterm")[1:]] == [not m.any() for m in truth[1:]]
    precision, recall, _ = workspace.scores()["longterm"][0]
    assert (precision, recall) == pytest.approx((1, 9 / 10))  # the first frame counts as a miss
    moved = workspace.result("redetection")
    assert len(moved) == 200
    assert (moved[4].x, moved[5].x) == (pytest.approx(10, abs=1), pytest.approx(3 * SIZE[0] - 60, abs=1))
    workspace.report_and_pack()


@pytest.mark.parametrize("toy", ["Masks", "Boxes"])
def test_the_current_challenge_takes_several_objects_that_come_late_and_go(workspace, toy):
    a, b = [*walk(3), GONE, GONE, *walk(3)], [GONE, GONE, *walk(6, y=70)]
    workspace.sequence([a, b], a=list(map(as_mask, a)), b=[Special(0)] * 2 + list(map(as_mask, b[2:])))
    workspace.register(toy, stack="vots2026/main")
    workspace.run("evaluate")
    expected = as_mask if toy == "Masks" else lambda mask: Rectangle(*masks.enclosing_box(mask))
    for label, truth, start in (("a", a, 0), ("b", b, 2)):
        result = workspace.result("baseline", f"s_{label}_001")
        assert numbers(result[start]) == 1
        for region, mask in zip(result[start + 1 :], truth[start + 1 :], strict=True):
            assert type(region) is type(expected(mask))
            assert region.is_empty() != mask.any()
            assert region.is_empty() or (pixels(region) == pixels(expected(mask))).all()
    assert workspace.pack()["stack"] == "vots2026/main"


def test_masks_are_scored_in_plain_and_real_time_runs_of_several_objects(workspace):
    a, b = [*walk(3), GONE, *walk(2)], walk(6, y=70)
    workspace.sequence([a, b], a=list(map(as_mask, a)), b=list(map(as_mask, b)))
    stack = yaml.safe_load((Path(vot.__file__).parent / "stack/vots2025/realtime.yaml").read_text())
    stack["experiments"]["baseline"]["analyses"] = [{"type": "average_accuracy", "burnin": 1}]
    (workspace.folder / "stack.yaml").write_text(yaml.safe_dump(stack))
    workspace.register("Masks", stack="stack.yaml")
    workspace.run("evaluate")
    assert workspace.scores()["baseline"][0][0] == 1
    assert (pixels(workspace.result("realtime", "s_b_001")[1]) == b[1]).all()
    workspace.report_and_pack()


def test_a_sequence_may_begin_without_any_object(workspace):
    truth = [GONE, *walk(3)]
    workspace.sequence([truth], object=list(map(as_box, truth)))
    workspace.register("Boxes", stack="vots2026/main")
    workspace.run("evaluate")
    assert list(map(numbers, workspace.result("baseline")[1:])) == [1, *(numbers(as_box(m)) for m in truth[2:])]


def test_scores_follow_a_forced_run(workspace, tmp_path):
    root = write_otb(tmp_path / "s", walk(3), walk(3))
    workspace.register("Boxes", "--sequences", root)
    workspace.run("evaluate")
    assert workspace.scores()["baseline"][0][0] == 1
    paint(root / "img" / "0003.jpg", corner(100, 90))
    workspace.run("evaluate", "--force")
    assert workspace.scores()["baseline"][0][0] == 0.5


def test_the_repairs_serve_other_peoples_trackers_too(workspace):
    truth = walk(4)
    workspace.sequence([truth], object=list(map(as_box, truth)))
    workspace.register("Boxes", stack="vot2019/shortterm")
    (workspace.folder / "theirs.py").write_text("""
import trax
with trax.Server([trax.Region.RECTANGLE], [trax.Image.PATH]) as server:
    while (request := server.wait()).type != trax.TraxStatus.QUIT:
        first = request.objects or first
        server.status(first)
""")
    with (workspace.folder / "trackers.ini").open("a") as registry:
        registry.write("[theirs]\nprotocol = traxpython\ncommand = theirs\npaths = .\n")
    workspace.name = "theirs"
    workspace.run("evaluate")
    for experiment in ("baseline", "realtime", "unsupervised"):
        assert list(map(numbers, workspace.result(experiment))) == [1, *[[10, 20, 30, 20]] * 3]


@given(x=st.integers(-12, 20), y=st.integers(-12, 20), seed=st.integers(0, 99))
def test_masks_are_cut_to_the_frame_and_survive_the_way_back(x, y, seed):
    patch, canvas = np.random.default_rng(seed).integers(0, 2, (7, 9), np.uint8), np.zeros((60, 60), bool)
    canvas[20 + y : 27 + y, 20 + x : 29 + x] = patch
    mask = regions.decode(trax.Mask.create(patch, x, y), (16, 12))
    assert np.array_equal(mask, canvas[20:32, 20:36])
    assert np.array_equal(regions.decode(regions.cropped_mask(np.asfortranarray(mask)), (16, 12)), mask)


def test_results_of_another_edition_move_aside_and_can_still_be_analysed(workspace):
    workspace.sequence([walk(6)], only=list(map(as_box, walk(6))))
    (workspace.folder / "stack.yaml").write_text(
        "experiments: {baseline: {type: unsupervised, analyses: [{type: average_accuracy, burnin: 1}]}}"
    )
    workspace.register("Boxes", stack="stack.yaml")
    # As release 0.3.0 left them: without a mark, and with their scores cached.
    (old := workspace.folder / "results" / workspace.name / "baseline/s/s_001.txt").parent.mkdir(parents=True)
    old.write_text("1\n" + "100,90,9,9\n" * 5)
    assert np.ravel(workspace.scores()["baseline"]) == [0]
    workspace.run("evaluate")
    assert np.ravel(workspace.scores()["baseline"]) == [1]
    written = old.with_suffix(".bin").stat().st_mtime_ns
    workspace.run("evaluate")
    assert old.with_suffix(".bin").stat().st_mtime_ns == written
    workspace.name += "@earlier1"
    assert np.ravel(workspace.scores()["baseline"]) == [0]


def test_a_tracker_that_changes_during_a_run_stores_nothing(workspace, monkeypatch):
    workspace.sequence([walk(6)], only=list(map(as_box, walk(6))))
    workspace.register("Boxes", stack="vot2020/shortterm")
    monkeypatch.setattr("sotkit_harness.vot.experiments._ask_edition", lambda tracker: "as it was at first")
    workspace.run("evaluate", "--experiments", "unsupervised")
    assert [path.name for path in (workspace.folder / "results" / workspace.name).rglob("*")] == ["sotkit-edition"]


def test_other_workspaces_keep_the_toolkits_own_experiments(workspace):
    def packages():
        stack = ToolkitWorkspace.load(str(workspace.folder)).stack
        return {type(part).__module__.partition(".")[0] for item in stack for part in (item, *item.transformers)}

    workspace.sequence([walk(6)], only=list(map(as_box, walk(6))))
    (workspace.folder / "config.yaml").write_text("registry: [./trackers.ini]\nstack: vot2020/longterm\n")
    (workspace.folder / "trackers.ini").write_text("[theirs]\ncommand = theirs\nprotocol = traxpython\n")
    assert packages() == {"vot"}
    workspace.register("Boxes")
    assert packages() == {"sotkit_harness"}


def test_sequences_with_awkward_names_are_tracked(workspace, tmp_path):
    names = ["two\nlines", "two\rlines", " 100% [new] ", 'größe "a\\b"', "list.txt", "it's (1), a+b"]
    for name in names:
        for number, mask in enumerate(walk(3), 1):
            paint(tmp_path / "data" / name / "img" / f"{number}.jpg", mask)
        (tmp_path / "data" / name / "groundtruth_rect.txt").write_text("10,20,30,20\n14,20,30,20\n18,20,30,20\n")
    for _ in range(2):
        workspace.cli("vot", "init", workspace.folder, "--sequences", tmp_path / "data", "--experiments", "multistart")
    workspace.register("Boxes")
    workspace.run("evaluate")
    listed = (workspace.folder / "sequences/list.txt").read_text().splitlines()
    assert (len(listed), names[-1] in listed) == (len(names), True)
    assert len(list((workspace.folder / "results").rglob("*.bin"))) == 2 * len(names)


@pytest.mark.parametrize(("options", "answer"), [((), Mask), (("--set", "masks=false"), Rectangle)])
def test_our_box_trackers_answer_masks_with_masks(workspace, options, answer):
    truth = walk(5)
    workspace.sequence([truth], object=list(map(as_mask, truth)))
    (workspace.folder / "config.yaml").write_text("registry: [./trackers.ini]\nstack: vot2022/shortterm\n")
    workspace.cli("vot", "init", workspace.folder, "--tracker", "ncc", *options)
    workspace.name = "ncc"
    workspace.run("evaluate", "--experiments", "unsupervised")
    last = workspace.result("unsupervised")[-1]
    assert isinstance(last, answer)
    assert answer is Rectangle or (pixels(last) & truth[-1]).sum() / (pixels(last) | truth[-1]).sum() > 0.7
