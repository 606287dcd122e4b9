"""Variants of a tracker: definitions that extend it, its experts' settings, and the labels that tell them apart."""

import re
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

import sotkit
from sotkit.core import labels
from sotkit.core.registry import Entry
from sotkit.core.weights import SHIPPED
from sotkit_harness.execution.parallel import Parallelism
from sotkit_harness.execution.tracker_specs import TrackerSpec
from sotkit_harness.studies.tuning import tune
from toy_benchmarks import write


def definition(path, text):
    return write(path, f"format: 1\n{text}\n")


@pytest.mark.parametrize(
    ("name", "changes", "label"),
    [
        ("ncc", {"threads": 2, "seed": "0", "reach": "10"}, "ncc"),
        ("ncc", {"seed": 2, "template_size": 12, "refine": "yes"}, "ncc+refine=true+template_size=12+seed=2"),
        ("fct", {"crop_size": 160}, "fct+crop_size=160"),
        ("fct", {"crop_size": 160, "context": 4.8}, "fct+context=4.8+crop_size=160"),  # the default would not stay
        ("fct", {"weights": SHIPPED / "act.safetensors"}, "fct+weights=weights_act"),
        ("dtnet-fct-siamfc", {"fct.size_rate": "0.125"}, "dtnet-fct-siamfc+fct.size_rate=0.125"),
        ("dtnet-fct-siamfc", {"fct.size_rate": Entry("fct").settings().size_rate}, "dtnet-fct-siamfc"),
        ("dtnet-fct-siamfc", {"experts": ["ncc", "fct"]}, "dtnet-fct-siamfc+experts=ncc,fct"),
    ],
)
def test_a_label_spells_the_changes_that_matter(name, changes, label):
    assert Entry(name).label(changes) == label


@given(st.text().filter(lambda text: "/" not in text), st.text().filter(lambda text: "/" not in text))
def test_labels_differ_with_any_text_and_can_name_a_folder(first, second):
    one, other = (labels.compose("a", {"key": text * 9, "seed": 1}) for text in (first, second))
    assert (one == other) == (first == second)
    assert re.fullmatch(r"[\w+=.,-]{1,140}\+seed=1", one, re.ASCII)


def test_namesakes_are_told_apart():
    trackers = [("x", "/a/x", "1"), ("X", "/b/x", "2"), ("x", "/c/x", "1"), ("y", "/a/y", "3"), ("y", "/a/z", "4")]
    assert labels.distinct(trackers) == ["a-x", "b-X", "a-x", "1-y", "2-y"]


def test_a_users_tracker_does_not_pass_for_a_shipped_one(tmp_path):
    definition(tmp_path / "runs/ncc/tracker.yaml", "extends: ncc")
    assert sotkit.create(tmp_path / "runs/ncc", reach=3).label == "runs-ncc+reach=3"


def test_definitions_extend_each_other_and_name_themselves(tmp_path):
    definition(tmp_path / "base/a.yaml", "extends: fct\nname: First\nsettings: {size_rate: 0.125, crop_size: 160}")
    entry = Entry(definition(tmp_path / "b.yaml", "extends: base/a.yaml\nname: Ours (small)\nsettings: {seed: 3}"))
    assert entry.settings() == Entry("fct").settings(size_rate=0.125, crop_size=160, seed=3)
    assert entry.definition.recipe == Entry("fct").definition.recipe
    assert entry.label({"seed": 0}) == "Ours (small)+seed=0"
    assert labels.identifier("Ours (small)+seed=0") == "Ours_small-seed-0"
    assert Entry(definition(tmp_path / "c.yaml", "extends: b.yaml")).label({}) == "c"


def test_a_name_keeps_its_letters_however_they_were_typed(tmp_path):
    assert Entry(definition(tmp_path / "a.yaml", "extends: ncc\nname: Mu\u0308ller\xa02")).name == "Müller 2"
    assert Entry(definition(tmp_path / "试验.yaml", "extends: ncc")).label({}) == "试验"


def test_new_weights_bring_their_backbone_along(tmp_path):
    text = f"extends: goturn-stylized\nsettings: {{weights: {SHIPPED / 'goturn.safetensors'}}}"
    assert Entry(definition(tmp_path / "a.yaml", text)).settings() == Entry("goturn").settings()


def test_a_subclass_in_a_file_takes_the_shipped_weights(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    write(tmp_path / "mine.py", "from sotkit.methods.fct.tracker import FCT\nclass Mine(FCT): pass")
    entry = Entry(definition(tmp_path / "a.yaml", "extends: fct\nclass: mine.py:Mine"))
    assert (entry.tracker_class.__name__, entry.settings()) == ("Mine", Entry("fct").settings())
    entry.definition.write(written := tmp_path / "runs/a.yaml", home=written.parent)
    assert "class: ../mine.py:Mine" in written.read_text()
    assert Entry(written).tracker_class is entry.tracker_class


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("extends: a.yaml", "extends itself"),
        ("extends: fcd", "unknown tracker 'fcd'"),
        ("name: x", "needs `class` or `extends`"),
        ("extends: ncc\nname: ../x", "name: .*letters"),
        ("extends: ncc\nsettings: {ncc.reach: 1}", "no setting 'ncc.reach'"),
        ("extends: dtnet-fct-siamfc\nsettings: {atom.reach: 1}", "names none of its experts, which are fct, siamfc"),
        ("extends: dtnet-fct-siamfc\nsettings: {fct.reach: 1}", "fct has no setting 'reach'"),
        ("extends: dtnet-fct-siamfc\nsettings: {fct.refine: true}", "no effect on an expert"),
    ],
)
def test_bad_variants_are_named(text, cause, tmp_path):
    with pytest.raises(sotkit.InputError, match=cause):
        sotkit.create(definition(tmp_path / "a.yaml", text))


def test_a_setting_reaches_its_expert_alone_and_outranks_the_shared_one():
    changes = {"crop_size": 160, "context": 4.0, "fct.crop_size": 192, "fct.size_rate": 0.125, "compiled": False}
    tracker = sotkit.create("dtnet-fct-siamfc", **changes)
    assert [expert.label for expert in tracker.experts] == ["fct", "siamfc"]
    fct, siamfc = (expert.settings for expert in tracker.experts)
    assert (fct.size_rate, fct.crop_size, fct.context) == (0.125, 192, pytest.approx(4.8))
    assert siamfc == Entry("siamfc").settings(crop_size=160, context=4.0, compiled=False)
    assert tracker.name != sotkit.create("dtnet-fct-siamfc", **changes | {"fct.size_rate": 0.25}).name


def test_an_experts_settings_are_tuned_and_kept(benchmark_root, tmp_path):
    spec = TrackerSpec.of("dtnet-fct-siamfc", {"compiled": "false", "fct.size_rate": "0.125"})
    printed = tune([benchmark_root / "Car1"], spec, [("fct.lost_below", "0.2", "0.3")], 1, 1, tmp_path, Parallelism())
    fct = dict(Entry(tmp_path).settings().of_experts())["fct"]
    assert fct.size_rate == 0.125
    assert f"fct.lost_below={fct.lost_below}" in printed
