from sotkit_harness.reports.pages import element, html_table, line_plot, page


def test_names_stay_text_in_tables_and_plots():
    name = r"_<script>$\nope$&车"
    parts = [name, element("h2", name), html_table([name], [[name]]), line_plot([0, 1], {name: [1, 0]}, title=name)]
    text = page(name, parts)
    assert "<script" not in text
    assert b"caf?" in page("caf\udce9", []).encode()
    assert text.count(r"_&lt;script&gt;$\nope$&amp;车") == 8
