import gzip
import re
from itertools import combinations

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import sortal

NAMES = np.array(["ale", "bread", "cheese", "dates", "eggs", "figs", "gin"])


def unrelated(seed=0, size=2000):
    return np.random.default_rng(seed).random((size, len(NAMES))) < 0.3


def as_baskets(held):
    return [NAMES[row].tolist() for row in held if row.any()]


@pytest.fixture(scope="module")
def baskets():
    """Nine in ten baskets with gin have ale; nothing else is related."""
    held = unrelated()
    held[:, 0] |= held[:, 6] & (np.random.default_rng(1).random(len(held)) < 0.86)
    return as_baskets(held)


def by_counting(baskets, support, confidence):
    def share(*items):
        return sum(set(items) <= set(each) for each in baskets) / len(baskets)

    return {
        (", ".join(left), right): (both, both / share(*left), both / share(*left) / share(right))
        for length in range(1, len(NAMES))
        for left in combinations(NAMES, length)
        for right in set(NAMES) - set(left)
        if (both := share(*left, right)) >= support and both / share(*left) >= confidence - 1e-12
    }


@pytest.mark.parametrize(("support", "confidence"), [(0.01, 0), (0.05, 0.5), (0.02, 1), (0.9, 0)])
def test_thresholds_give_exactly_the_rules_that_meet_them(baskets, support, confidence):
    rows = sortal.rules(baskets[:200], min_support=support, min_confidence=confidence).rows
    expected = by_counting(baskets[:200], support, confidence)
    assert rows.columns == ["if", "then", "support", "confidence", "lift"]
    assert sorted(rows.select("if", "then").rows()) == sorted(expected)
    for left, right, *figures in rows.rows():
        assert figures == pytest.approx(expected[left, right])


def test_without_thresholds_only_the_planted_rule_is_left(baskets):
    assert sortal.rules(baskets).rows.select("if", "then").rows() == [("gin", "ale")]


@pytest.mark.parametrize("seed", range(3))
def test_unrelated_items_give_no_rule(seed, tmp_path):
    result = sortal.rules(as_baskets(unrelated(seed)))
    assert result.rows.is_empty()
    model = sortal.load(result.save(tmp_path / "out") / "model.sortal")
    assert model.apply([["gin"]]).rows["suggestions"].to_list() == [None]


@pytest.mark.parametrize("form", ["commas", "spaces", "long", "ticks"])
def test_every_form_of_input_gives_the_same_rules_and_suggestions(baskets, form, tmp_path):
    path, options = tmp_path / "baskets.csv", {}
    if form == "long":
        lines = [(number, item) for number, each in enumerate(baskets) for item in each * 2]
        pl.DataFrame(lines, ["order", "product"], orient="row").write_csv(path)
        options = {"basket": "order", "item": "product"}
    elif form == "ticks":
        pl.DataFrame({name: [name in each for each in baskets] for name in NAMES}).write_csv(path)
    else:
        path.write_text("\n".join(map(("," if form == "commas" else " ").join, baskets)))
    result = sortal.rules(path, min_support=0.05, **options)
    expected = sortal.rules(baskets, min_support=0.05)
    assert_frame_equal(result.rows, expected.rows, check_row_order=False)
    model = sortal.load(result.save(tmp_path / "out") / "model.sortal")
    assert model.apply(path).rows["confidence"].equals(expected.apply(baskets).rows["confidence"])


def test_the_cells_of_a_table_are_items(customers):
    rows = sortal.rules(customers, use="plan,Churn", min_support=0.1).rows
    found = rows.filter(pl.col("if") == "plan=basic", pl.col("then") == "Churn=Yes")
    churned = customers.filter(plan="basic")["Churn"] == "Yes"
    assert found["confidence"].item() == pytest.approx(churned.mean())


def test_only_items_that_a_basket_lacks_are_suggested(baskets):
    rows = sortal.rules(baskets).apply([["GIN", "kale"], ["gin", "ale"], ["figs"]]).rows
    assert rows["suggestions"].to_list() == ["ale", None, None]
    with_gin = ["ale" in each for each in baskets if "gin" in each]
    assert rows["confidence"][0] == pytest.approx(np.mean(with_gin))


def test_a_huge_basket_stops_the_run_with_a_support_that_fits(baskets):
    baskets = [*baskets[:99], [f"item{number}" for number in range(300)]]
    with pytest.raises(sortal.InputError, match="would fit") as stopped:
        sortal.rules(baskets, min_support=0.01)
    support = float(re.search(r"min_support=(\S+) would", str(stopped.value))[1])
    assert support < 0.03
    assert sortal.rules(baskets, min_support=support).rows.height


@pytest.mark.parametrize(
    ("options", "said"), [({"min_support": 5}, "min_support="), ({"basket": "a"}, "item=")]
)
def test_a_mistake_is_named(baskets, options, said):
    with pytest.raises(sortal.InputError, match=said):
        sortal.rules(baskets, **options)


def test_a_stray_quotation_mark_spoils_only_its_own_line(tmp_path):
    (path := tmp_path / "baskets.csv").write_text('"tea,milk\n' + 'tea,"jam, red"\ntea\n' * 5)
    result = sortal.rules(path, min_support=0.4, min_confidence=1)
    assert result.summary["n_rows"] == 11
    assert result.rows.select("if", "then", "support").rows() == [("jam, red", "tea", 5 / 11)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "gzip"])
def test_a_file_longer_than_the_glimpse_is_read_in_full(encoding, tmp_path):
    text = "thé,café,pâté\nthé\n" * 20_000
    data = gzip.compress(text.encode()) if encoding == "gzip" else text.encode(encoding)
    (path := tmp_path / "baskets.txt").write_bytes(data)
    summary = sortal.rules(path, min_support=0.5).summary
    assert (summary["n_rows"], summary["n_items"]) == (40_000, 3)


def test_a_number_that_piles_up_at_its_top_still_gives_items():
    score = np.r_[np.arange(20), [100] * 80]
    rows = sortal.rules({"score": score, "passed": score == 100}, min_support=0.5).rows
    assert rows["confidence"].to_list() == [1, 1] and "score>19" in rows["if"]


def test_an_item_that_always_comes_with_another_does_not_repeat_its_rules(baskets):
    rows = sortal.rules([each + ["tonic"] * ("gin" in each) for each in baskets]).rows
    found = {frozenset(each) for each in rows.select("if", "then").rows()}
    assert found == {frozenset(["gin", "ale"]), frozenset(["gin", "tonic"])}


@pytest.mark.parametrize("searched", [1_000_000, 5_000])
def test_a_rare_pair_is_found_among_dense_items(searched, monkeypatch):
    monkeypatch.setattr("sortal.itemsets.support_search.DEFAULT_SETS", 3_000)
    monkeypatch.setattr("sortal.itemsets.support_search.SEARCHED_ITEMS", searched)
    held = np.random.default_rng(0).random((1000, 40)) < 0.5
    baskets = [[*np.flatnonzero(row), *["x", "y"] * (at < 60)] for at, row in enumerate(held)]
    result = sortal.rules(baskets)
    assert result.rows.select("support", "confidence").rows() == [(0.06, 1)]
    assert "for those of two items" in result.summary["notes"][0]


@pytest.mark.parametrize("form", ["sep=,\n{}", "```csv\n{}\n```", "# From the till\n{}\n,,\n"])
def test_lines_around_the_baskets_are_not_baskets(tmp_path, form):
    (path := tmp_path / "b.csv").write_text(form.format("tea,milk\ntea,milk,jam\nmilk\njam"))
    result = sortal.rules(path, min_support=0.5, min_confidence=0.9)
    assert result.rows.select("if", "then", "support").rows() == [("tea", "milk", 0.5)]
