from collections import Counter
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

import sortal


def month(seed, ids):
    rng = np.random.default_rng(seed)
    spend = np.array([20, 90, 400])[rng.choice(3, len(ids), p=[0.5, 0.3, 0.2])]
    spend = (spend * rng.lognormal(0, 0.1, len(ids))).round(2)
    return pl.DataFrame({"row": range(len(ids)), "customer_id": ids, "spend": spend})


THEN, NOW = month(0, range(1000, 1300)), month(1, range(1340, 1002, -1))


@pytest.fixture(scope="module")
def first():
    return sortal.segment(THEN, k=3, method="kmeans", use="spend", value="spend")


def segments_of(result):
    return dict(result.rows["customer_id", "segment"].rows())


def test_each_row_has_its_earlier_segment_and_the_moves_add_up(first, tmp_path):
    result = sortal.apply(first, NOW, before=first.save(tmp_path / "then"), output=tmp_path / "now")
    then, now, moves = segments_of(first), segments_of(result), result.summary["moves"]
    assert result.rows.drop("segment_before").equals(first.apply(NOW).rows)
    assert result.rows["segment_before"].to_list() == [then.get(id) for id in now]
    pairs = {id: (then.get(id), now.get(id)) for id in then | now}
    assert {(e["from"], e["to"]): e["rows"] for e in moves["counts"]} == Counter(pairs.values())
    stayed = sum(one == other for one, other in pairs.values())
    totals = [moves[f"n_{key}"] for key in ("stayed", "moved", "new", "gone")]
    assert totals == [stayed, 297 - stayed, 41, 3]
    for move in moves["counts"]:
        ids = [id for id, pair in pairs.items() if pair == (move["from"], move["to"])]
        for key, rows in (("value_before", THEN), ("value", NOW)):
            own = rows.filter(pl.col("customer_id").is_in(ids))["spend"]
            assert move[key] == (pytest.approx(own.sum()) if len(own) >= 5 else None)
    report = (tmp_path / "now" / "report.html").read_text("utf-8")
    assert report.count('<path d="M0 ') == len(moves["counts"])
    assert f"{297 - stayed} ({1 - stayed / 297:.0%}) changed segment" in report


@pytest.mark.parametrize(
    "before",
    [
        lambda rows: rows.select("customer_id", "segment"),
        lambda rows: rows.with_columns(pl.format("00{}", "customer_id")),
        lambda rows: rows.with_columns(pl.col("customer_id").cast(float)).reverse(),
        lambda rows: THEN,
        lambda rows: rows.with_columns(segment=4 - pl.col("segment")),  # by another model
    ],
)
def test_the_earlier_rows_may_come_in_any_form(first, before):
    rows, then = first.apply(NOW, before=before(first.rows)).rows, segments_of(first)
    assert rows["segment_before"].to_list() == [then.get(id) for id in rows["customer_id"]]


def test_an_edit_since_the_earlier_run_moves_nobody(first):
    name = first.summary["segments"][0]["name"]
    for model, before in (
        (sortal.edit(first, merge="2,3"), first.rows.drop("spend")),
        (sortal.edit(first, split=1, rename={1: name}), first.rows),
    ):
        assert model.apply(THEN, before=before).summary["moves"]["n_stayed"] == 300


def test_mistakes_are_named(first):
    for data, before, words in (
        (NOW.drop("customer_id"), first, "an identifier"),  # `row` only counts the lines
        (NOW.with_columns(pl.col("customer_id") + 9000), first, "No customer_id in"),
        (pl.concat([NOW, NOW]), first, "one row for each customer_id"),
        (NOW, THEN.drop("spend"), "rows with this model's segments.*needs spend"),
    ):
        with pytest.raises(sortal.InputError, match=words):
            first.apply(data, before=before)
    with pytest.raises(sortal.InputError, match="value= needs before="):
        first.apply(NOW, value="spend")


def shop(until):
    """All came in the first quarter. A quarter of them keep buying, and the rest never return."""
    rng, lines = np.random.default_rng(0), []
    for customer in range(400):
        first = rng.integers(90)
        later = rng.integers(first, 540, 24) if customer % 4 == 0 else []
        lines += [(customer, day, rng.normal(50, 5)) for day in (first, *later) if day < until]
    rows = [(who, date(2024, 1, 1) + timedelta(int(day)), paid) for who, day, paid in lines]
    return pl.DataFrame(rows, ["customer_id", "date", "amount"], orient="row")


def test_the_lapsed_are_known_by_who_they_are_however_long_they_stay_away():
    old = sortal.segment(shop(270), k=2, method="kmeans", per="customer_id")
    old = sortal.edit(old, shop(270), rename={1: "Lapsed", 2: "Regulars"})
    for before in (None, old):  # the log itself shows who they were
        refit = sortal.segment(shop(540), like=old, method="gmm", k=2, before=before)
        assert segments_of(refit) == segments_of(old)
        assert [own["name"] for own in refit.summary["segments"]] == ["Lapsed", "Regulars"]
    assert refit.rows["segment_before"].equals(refit.rows["segment"])
    assert refit.summary["moves"]["value"]["columns"] == ["net_spend"]
