"""Definition files that are hostile, or that YAML would misread."""

import pytest

import sotkit
from sotkit.core.weights import SHIPPED

NCC = "format: 1\nclass: sotkit.methods.ncc:NCC\nsettings:\n"
DOUBLING = "  k0: &k0 [1, 1]\n" + "".join(f"  k{n + 1}: &k{n + 1} [*k{n}, *k{n}]\n" for n in range(60))
MERGING = "  k0: &k0 {a: 1}\n" + "".join(f"  k{n + 1}: &k{n + 1} {{<<: [*k{n}, *k{n}]}}\n" for n in range(60))
BAD = {
    "doubling": (DOUBLING, "over 10,000 values"),
    "merging": (MERGING, "over 10,000 values"),
    "long text": (f"  a: &a {'x' * 20_000}\n  b: [{'*a, ' * 100}]", "over 10,000 values"),
    "loop": ("  seed: &s {a: *s}", "line 4: an alias stands inside its own value"),
    "deep": ("  seed: " + "[" * 50_000, "nested more than 32 deep"),
    "twice": ("  reach: 5\n  seed: 1\n  reach: 6\n", "line 6: the key reach is given twice"),
    "two blocks": ("  reach: 5\nsettings: {seed: 1}", "the key settings is given twice"),
    "date": ("  seed: 2026-13-01", "month must be"),
    "time": ("  reach: 1:30", "reach: Input should be a valid integer"),
    "pasted": ("  reach:\xa05", "line 4 has a no-break space"),
    "yes": ("  reach: yes", "reach takes a number"),
    "many faults": ("  seed: 1\n" + "".join(f"k{n}: 1\n" for n in range(500)), "k0: Extra inputs"),
}


@pytest.mark.parametrize("case", BAD)
def test_a_bad_definition_gets_one_short_line(case, tmp_path):
    (path := tmp_path / "t.yaml").write_text(NCC + BAD[case][0])
    with pytest.raises(sotkit.InputError, match=BAD[case][1]) as caught:
        sotkit.create(path)
    assert len(str(caught.value)) < 800
    assert "\n" not in str(caught.value)


def test_plain_aliases_and_leading_zeros_are_read_as_meant(tmp_path):
    (path := tmp_path / "t.yaml").write_text(NCC + "  <<: {seed: 1}\n  seed: &n 010\n  reach: *n\n  lost_below: 1e-1\n")
    settings = sotkit.create(path).settings
    assert (settings.seed, settings.reach, settings.lost_below) == (10, 10, 0.1)


def test_empty_values_are_left_out_and_an_empty_file_is_named(tmp_path):
    (path := tmp_path / "t.yaml").write_text(NCC.replace("1", "'1'") + "  # reach: 5\nsummary:\n")
    assert sotkit.create(path).settings == sotkit.create("ncc").settings
    path.write_text("")
    with pytest.raises(sotkit.InputError, match="is empty"):
        sotkit.create(path)


def switch(path, *experts):
    path.write_text(
        "format: 1\nclass: sotkit.methods.dtnet.tracker:DTNet\n"
        f"settings: {{weights: {SHIPPED / 'dtnet.safetensors'}, experts: [{', '.join(experts)}]}}"
    )
    return path


def test_experts_cannot_go_on_for_ever(tmp_path):
    with pytest.raises(sotkit.InputError, match=r"own\.yaml names itself"):
        sotkit.create(switch(tmp_path / "own.yaml", "./own.yaml", "ncc"))
    switch(tmp_path / "b.yaml", "ncc", "./a.yaml")
    with pytest.raises(sotkit.InputError, match="names itself"):
        sotkit.create(switch(tmp_path / "a.yaml", "./b.yaml", "ncc"))
    with pytest.raises(sotkit.InputError, match="may have 32 experts"):
        sotkit.create(switch(tmp_path / "wide.yaml", *["ncc"] * 1000))
    assert all(sotkit.create("ncc") for _ in range(40))
