from sotkit_harness.reports.lineup import Look, Row
from sotkit_harness.reports.pages import render
from sotkit_harness.reports.plots import curve_plot
from sotkit_harness.reports.tables import Column, Table


def test_names_stay_text_in_headings_tables_pictures_and_plots():
    name = r"_<script>$\nope$&车"
    scores = {"dataset": name, "rule": "caf\udce9", "library": "", "sequences": [name]}
    row = Row(name, {name: {"curve": [1, 0], "auc": 0.5}}, Look("red"))
    plot = curve_plot([0, 1], [row], ["curve"], ["auc"], title=name).inline()
    parts = {"main_table": Table([Column(name, [name])]), "samples": {name: b""}, "clean_plot": plot}
    text = render("robustness.html", scores=scores, scope="", notes=[], seen=Table([]), severities={}, **parts)
    assert "<script" not in text
    assert b"caf?" in text.encode()
    assert text.count(r"_&lt;script&gt;$\nope$&amp;车") == 9
