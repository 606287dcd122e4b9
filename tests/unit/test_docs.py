"""The pages hold the stored figures, and their links lead somewhere."""

import re

import pytest
from scripts.figures import pages, plot
from scripts.figures.results import RESULTS_FILE, ROOT, Measurement, Results
from scripts.figures.sheet import MISSING, render
from scripts.figures.tables import TABLES

each_page = pytest.mark.parametrize("page", pages.list_pages(), ids=lambda page: page.name)
STALE = "run `python -m scripts.figures write`"


def read(page):
    return page.read_text(encoding="utf-8")


@each_page
def test_the_tables_are_those_of_the_results_file(page):
    assert read(page) == pages.filled(page, Results.read(RESULTS_FILE)), STALE


def test_the_plot_is_that_of_the_results_file():
    points = plot.find_points(Results.read(RESULTS_FILE))
    assert len(points.places) > 1
    assert plot.description(points) in read(pages.PLOT_FILE), STALE


def test_each_table_stands_once():
    assert sorted(name for page in pages.list_pages() for name in pages.BLOCK.findall(read(page))) == sorted(TABLES)


def test_new_figures_replace_only_their_own_and_older_ones_are_marked():
    def measured(version, figures):
        rows = {variant: [{"otb": auc}] for variant, auc in figures.items()}
        return Measurement(commands=[f"run {version}"], version=version, hardware="a CPU", figures=rows)

    results = Results()
    results.add("accuracy", measured("1", {"fct:refine=true": "0.1"}))
    results.add("accuracy", measured("2", {"fct:refine=false": "0.2", "act:refine=false": "0.3"}))
    results.add("accuracy", measured("3", {"fct:refine=true": "0.4", "act:refine=false": "0.5"}))
    text = render(TABLES["accuracy"], results, with_commands=True)
    assert "| `fct` | 0.2<sup>a</sup> / 0.4 |" in text
    assert f"| `act` | 0.5 / {MISSING} |" in text
    assert "Measured with sotkit 3 on a CPU. <sup>a</sup> With sotkit 2 on a CPU." in text
    assert "```sh\nrun 2\nrun 3\n```" in text


@each_page
def test_links_lead_to_a_file_and_a_heading(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", read(page)):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.+)", read(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings], file


def test_the_animation_is_small():
    assert (ROOT / "docs/images/demo.webp").stat().st_size < 600_000
