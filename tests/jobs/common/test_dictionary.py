import json
import zipfile

import numpy as np
import polars as pl
import pytest

import sortal
from sortal.jobs.common.dictionary import with_dictionary
from sortal.table.values.legends import Legend, plural, singular

DICTIONARY = """Column,Label,Unit,Levels,Notes
MntW,Spend on wine,€,,
chan_code,Channel,,1=Trade|2=Retail|3=Jane Secret,
gone,Churned,,,from the CRM
"""


@pytest.fixture(scope="module")
def table():
    spend = np.random.default_rng(0).normal(np.repeat([50, 900], [60, 40]), 9).round(1)
    return pl.DataFrame(
        {"MntW": spend, "chan_code": [3] + [1] * 59 + [2] * 40, "gone": [0, 1] * 50}
    )


@pytest.fixture(scope="module")
def folder(table, tmp_path_factory):
    folder = tmp_path_factory.mktemp("worded")
    (folder / "words.csv").write_text(DICTIONARY, "utf-8")
    options = {"dictionary": folder / "words.csv", "noun": "shopper", "outcome": "gone"}
    sortal.segment(table, 2, method="kmeans", output=folder / "out", **options)
    return folder / "out"


def test_the_wording_uses_the_dictionary_and_the_rule_does_not(folder):
    summary = json.loads((folder / "summary.json").read_text())
    second = summary["segments"][1]
    assert summary["noun"] == "shoppers"
    assert summary["columns"][0].items() >= {"label": "Spend on wine", "unit": "€"}.items()
    assert all(part in second["sentence"] for part in ("spend on wine", "€", "Retail"))
    assert second["outcomes"][0]["label"] == "Churned"
    assert second["rule"].startswith(('"MntW"', '"chan_code"'))


def test_a_model_keeps_the_words(folder, table):
    assert sortal.apply(folder, table).summary["noun"] == "shoppers"
    again = sortal.edit(folder, table, rename="1=Few", outcome="gone").summary
    assert "spend on wine" in again["segments"][1]["sentence"]
    assert again["segments"][1]["outcomes"][0]["label"] == "Churned"


def test_the_words_for_a_withheld_level_are_withheld(folder):
    assert b"Secret" not in zipfile.ZipFile(folder / "model.sortal").read("model.json")
    assert "Secret" not in (folder / "report.html").read_text("utf-8")


def legends(source):
    dataset = sortal.open_dataset({"a": [1, 2], "Total": [3, 4]})
    return with_dictionary(dataset, source, None).legends


@pytest.mark.parametrize(
    ("written", "levels"),
    [
        ("Never|Often", {"Never": "Never", "Often": "Often"}),
        ("1 = No, never; 2 = Yes", {"1": "No, never", "2": "Yes"}),
        ("<=1,000, >1,000", {"<=1,000": "<=1,000", ">1,000": ">1,000"}),
        ({1: "Low"}, {"1": "Low"}),
    ],
)
def test_levels_are_read_in_order(written, levels):
    assert legends({"a": {"levels": written}})["a"].levels == tuple(levels.items())


def test_a_line_is_not_taken_for_a_total_or_a_note(tmp_path):
    (file := tmp_path / "words.csv").write_text("column;label\na;2024\nTotal;All of it\n")
    assert legends(file) == {"a": Legend("2024"), "Total": Legend("All of it")}


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ({"b": "Bee"}, "names no column"),
        (pl.DataFrame({"name": ["a"], "label": ["A"]}), "needs a table with `column`"),
        ({"column": ["a", "a"], "label": ["A", "B"]}, "two different lines for a"),
        ({"a": {"levels": "x|X"}}, "twice"),
        ({"a": {"units": "kg"}}, "not units"),
    ],
)
def test_a_bad_dictionary_is_refused(source, message):
    with pytest.raises(sortal.InputError, match=message):
        legends(source)


@pytest.mark.parametrize(
    "pair",
    ["customer customers", "company companies", "person people", "house houses", "staff staff"],
)
def test_a_noun_has_both_numbers(pair):
    one, many = pair.split()
    assert (plural(one), plural(many), singular(many)) == (many, many, one)


@pytest.mark.parametrize(
    ("labels", "are_quoted"),
    [
        (["Have frequent mood swings", "Take charge", "Panic easily", "Waste my time"], True),
        (["Value for money", "Speed of delivery", "Range of goods", "Ease of use"], False),
    ],
)
def test_items_that_are_short_statements_are_quoted_and_things_rated_are_not(labels, are_quoted):
    rng = np.random.default_rng(0)
    answers = np.array([[1, 4, 1, 4], [4, 1, 4, 1]])[rng.integers(2, size=200)]
    items = pl.DataFrame(answers + rng.integers(2, size=(200, 4)), ["Q1", "Q2", "Q3", "Q4"])
    items[0, "Q1"] = items[0, "Q2"] = items[0, "Q3"] = items[0, "Q4"] = 3
    dictionary = dict(zip(items.columns, labels, strict=True))
    found = sortal.segment(items, k=2, method="kmeans", dictionary=dictionary)
    for segment in found.summary["segments"]:
        assert ("“" in segment["name"]) == are_quoted
        assert all((f"“{label}”" in segment["sentence"]) == are_quoted for label in labels[:1])
