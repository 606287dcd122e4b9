from sotkit_harness.reports.pages import render
from sotkit_harness.reports.plots import line_plot


def test_names_stay_text_in_headings_tables_pictures_and_plots():
    name = r"_<script>$\nope$&车"
    scores = {"dataset": name, "rule": "caf\udce9", "library": "", "sequences": [name]}
    plot = line_plot([0, 1], {name: [1, 0]}, title=name)
    parts = {"main_table": ([name], [[name]]), "samples": {name: b""}, "clean_plot": plot}
    text = render("robustness.html", scores=scores, scope="", seen=[], severities={}, **parts)
    assert "<script" not in text
    assert b"caf?" in text.encode()
    assert text.count(r"_&lt;script&gt;$\nope$&amp;车") == 9
