import numpy as np
import polars as pl
import pytest

import sortal

TIER = ["usual"] * 80 + ["top"] * 20
SPEND = np.r_[np.linspace(5, 15, 80), np.linspace(35, 45, 20)]  # 800 and 800


def judged(**columns_and_options):
    options = {key: columns_and_options.pop(key, None) for key in ("value", "noun", "ignore")}
    table = {"tier": TIER, "age": np.arange(100) % 7 + 0.5, **columns_and_options}
    return sortal.evaluate(table, groups="tier", **options).summary


def test_the_headline_says_who_brings_the_value_and_then_who_has_the_outcome():
    summary = judged(revenue=SPEND, churn=["yes"] * 40 + ["no"] * 60, noun="customers")
    value, outcome, least, _ = summary["findings"]
    assert (value["headline"], value["segment"]) == ("20% of customers bring 50% of revenue", "top")
    assert "20 customers at 40 each, 2.5 times the average of 16" in value["detail"]
    assert outcome["headline"] == "Churn: 50% in one segment, against 40% overall"
    assert "80% of customers and 100% of all such cases" in outcome["detail"]
    assert least["headline"] == "80% of customers bring only 50% of revenue"


def test_what_does_not_differ_is_said_so_and_does_not_lead():
    summary = judged(visits=SPEND, revenue=np.arange(100) % 4 + 0.5, churn=["yes", "no"] * 50)
    first, *_, value, outcome = (own["headline"] for own in summary["findings"])
    assert first == "The 2 segments differ most in visits"
    assert value == "No segment stands out in revenue"
    assert outcome == "The segments do not differ clearly in churn"


def test_several_columns_are_added_up_and_a_blank_among_them_is_nothing():
    meat = pl.Series([None] * 40 + [2.5] * 59 + [4.5])
    summary = judged(wine=SPEND, meat=meat, value="wine,meat", ignore="meat")
    usual, top = (segment["value"] for segment in summary["segments"])
    assert (usual["total"], usual["each"], top["total"]) == pytest.approx((900, 11.25, 852))
    assert summary["segments"][1]["value_share"] == pytest.approx(852 / 1752)
    assert (summary["value"], summary["overall_value"]["label"]) == ("wine + meat", "wine and meat")


def test_amounts_in_different_currencies_are_not_added_up():
    home, abroad = ([f"{sign}{amount:.2f}" for amount in SPEND] for sign in "$€")
    with pytest.raises(sortal.InputError, match=r"they are in \$ and €"):
        judged(home=home, abroad=abroad, value="home,abroad")


@pytest.mark.parametrize(
    ("names", "value"),
    [
        (["MntFish", "MntFruit", "MntWine"], "MntFish + MntFruit + MntWine"),
        (["MntFish", "MntFruit", "MntWine", "MntTotal"], "MntTotal"),
        (["spend_30d", "spend_90d", "spend_365d"], None),
        (["Spending Score", "avg_spend", "income"], None),
    ],
)
def test_the_value_is_guessed_only_where_the_names_leave_no_doubt(names, value):
    summary = judged(**{name: SPEND + np.roll(SPEND, at) for at, name in enumerate(names)})
    assert summary["value"] == value
    assert any("value=" in note for note in summary["notes"]) == bool(value)


def test_rows_are_called_after_their_key_and_a_loss_is_not_brought():
    table = pl.DataFrame({"Member No": [f"M{at}" for at in range(80)], "group": [0, 1] * 40})
    table = table.with_columns(profit=110.0 * pl.col("group") - 10 + pl.int_range(80) % 4 / 100)
    found = sortal.segment(table, 2, value="profit").summary["findings"]
    assert found[1]["headline"] == "50% of members take 11% off profit"
    assert "contrast" not in [own["kind"] for own in found if "profit" in own["headline"]]
