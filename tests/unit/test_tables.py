"""Rows of trackers, and tables of them as text and CSV."""

import csv

import pytest

from sotkit import InputError
from sotkit_harness.reports.lineup import Choice
from sotkit_harness.reports.tables import Column, Number, Table, marking_best


def entries(*labels):
    return {label: {"auc": 0.1 * number} for number, label in enumerate(labels, 1)}


def test_only_runs_that_differ_in_nothing_but_the_seed_are_averaged():
    stored = entries("a", "a+seed=1", "a+seed=2", "a+seed=3", "b+seed=1")
    for entry, family in zip(stored.values(), ("x", "x", "x", "edited", "x"), strict=True):
        entry["family"] = family
    (rows,) = Choice().rows(stored)
    texts = {row.name: row.number("auc").text(".2f") for row in rows}
    assert texts == {"a": "0.20 ± 0.10", "a+seed=3": "0.40", "b+seed=1": "0.50"}
    assert [row.name for row in Choice(["a+seed=1"]).rows(stored)[0]] == ["a+seed=1"]


def test_trackers_that_are_renamed_alike_are_runs_of_one():
    ((row,),) = Choice(names={"run1": "Ours", "run2": "Ours"}).rows(entries("run1", "run2"))
    assert (row.name, row.number("auc").text(".2f")) == ("Ours", "0.15 ± 0.07")


def test_a_tracker_keeps_its_look_whatever_is_chosen_and_in_every_data_set():
    everyone = {row.name: row.look for row in Choice().rows(entries("a", "b", "c"))[0]}
    first, second = Choice(["c", "b"], {"c": "C"}).rows(entries("a", "b", "c"), entries("c", "b"))
    assert [row.look for row in first] == [row.look for row in second] == [everyone["c"], everyone["b"]]
    ((row,),) = Choice(names={"a": "A"}, colours={"A": "navy"}).rows(entries("a"))
    assert row.look.colour == "#000080"


def test_forty_trackers_can_be_told_apart():
    looks = [row.look for row in Choice().rows(entries(*map(str, range(40))))[0]]
    assert len({look.colour for look in looks[:10]}) == 10
    assert len({(look.colour, look.dashes) for look in looks}) == 40


@pytest.mark.parametrize(
    ("choice", "cause"),
    [
        (Choice(["c"]), "no tracker 'c'; they have a, b"),
        (Choice(names={"c": "C"}), "no tracker 'c'"),
        (Choice(names={"a": " "}), "empty"),
        (Choice(colours={"a": "reddish"}), "not a colour"),
    ],
)
def test_a_bad_choice_is_named(choice, cause):
    with pytest.raises(InputError, match=cause):
        choice.rows(entries("a", "b"))


def test_scores_that_print_alike_are_equally_best():
    numbers = marking_best([Number(0.7001), Number(0.7004), Number(0.6), Number()])
    assert [number.is_best for number in numbers] == [True, True, False, False]


def test_csv_has_a_number_per_cell_and_no_formulas():
    scores = Column("AUC", [Number(1 / 3, 0.25, (-0.5, 0.5)), Number()], group="OTB")
    text = Table([Column("tracker", ["=1+1", 'é, "b"\n']), scores]).csv()
    assert list(csv.reader(text.encode().decode("utf-8-sig").splitlines())) == [
        ["tracker", "OTB: AUC", "OTB: AUC, standard deviation", "OTB: AUC, low", "OTB: AUC, high"],
        ["'=1+1", repr(1 / 3), "0.25", "-0.5", "0.5"],
        ['é, "b"', "", "", "", ""],
    ]
    assert text.startswith("\N{BYTE ORDER MARK}")
