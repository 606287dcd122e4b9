"""`crop_size` and `context` follow each other."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import sotkit
from sotkit.core.registry import Entry

FCT = "format: 1\nclass: sotkit.methods.fct.tracker:FCT\nsettings: {weights: w.safetensors, crop_size: 112}\n"


def region(name, **changes):
    settings = Entry(name).settings(**changes)
    return settings.crop_size, pytest.approx(settings.context, abs=0.01)


@given(
    st.sampled_from(["fct", "dtnet", "dtnet-fast", "noisyotnet", "siamfc", "dtnet-fct-siamfc"]),
    st.sampled_from(range(96, 385, 16)).map(lambda size: {"crop_size": size})
    | st.floats(2, 8).map(lambda context: {"context": context}),
)
def test_either_alone_is_kept_and_the_ratio_stays_in_the_trained_range(name, change):
    settings = Entry(name).settings(**change)
    assert settings.model_dump(include=set(change)) == change
    assert 38 <= settings.crop_size / settings.context <= 48


def test_the_definitions_ratio_is_kept_and_both_are_taken_as_given():
    assert region("dtnet", crop_size="320") == (320, 7.4)
    assert region("dtnet", crop_size=320, context=3) == (320, 3)
    assert Entry("dtnet").settings(crop_size=160) == Entry("dtnet").settings() == Entry("dtnet").settings(context=3.7)
    assert region("atom", weights="authors.pth", crop_size=144) == (144, 2.5)


@pytest.mark.parametrize("name", ["dtnet-fct-siamrpnpp", "dtnet-fct-siamfc"])
@pytest.mark.parametrize("change", [{"crop_size": 128}, {"context": 3}])
def test_dtnets_experts_follow_too(name, change):
    tracker = sotkit.create(name, compiled=False, **change)
    assert {(each.settings.crop_size, each.settings.context) for each in tracker.experts} == {
        (tracker.settings.crop_size, tracker.settings.context)
    }


def test_a_definition_may_set_one_but_a_training_folder_keeps_what_it_was_trained_with(tmp_path):
    (tmp_path / "tracker.yaml").write_text(FCT)
    assert region(tmp_path) == (112, 2.4)
    assert region(tmp_path, context=4.8) == (224, 4.8)
    (tmp_path / "manifest.json").write_text("{}")
    assert region(tmp_path) == (112, 4.8)


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("atom", {"context": 2}, "no crop_size suits context=2"),
        ("fct", {"crop_size": "big"}, r"for fct: crop_size: [^;]*$"),
        ("fct", {"context": 0}, r"for fct: context: [^;]*$"),
        ("goturn", {"crop_size": 160}, r"for goturn: crop_size: [^;]*$"),
    ],
)
def test_only_the_setting_that_was_given_is_blamed(name, change, cause):
    with pytest.raises(sotkit.InputError, match=cause):
        Entry(name).settings(**change)
