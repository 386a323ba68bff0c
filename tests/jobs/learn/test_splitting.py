import numpy as np
import polars as pl
import pytest

import sortal


def dated(drift):
    """Two years of rows, in which the effect of x drifts by this much a year."""
    rng = np.random.default_rng(0)
    days, x = np.arange(730), rng.normal(size=730)
    sales = 50 + (5 + drift * np.sqrt(days / 365)) * x + rng.normal(size=730)
    return pl.DataFrame({"day": pl.Series(19_000 + days).cast(pl.Date), "x": x, "sales": sales})


def patients(count, seed):
    """Each has a place of their own and a result by chance, so only a known one is predictable."""
    rng = np.random.default_rng(seed)
    who = np.arange(count).repeat(6)
    points = rng.normal(size=(count, 3))[who] + rng.normal(0, 0.02, (len(who), 3))
    return pl.DataFrame(points, schema=["a", "b", "c"]).with_columns(
        patient_id=who, ill=rng.random(count)[who] < 0.5
    )


def test_a_drifting_target_gets_the_error_and_range_of_later_rows(tmp_path):
    past, future = dated(20)[:600].sample(fraction=1, shuffle=True, seed=0), dated(20)[600:]
    result = sortal.learn(past, "sales", model="linear", output=tmp_path / "out")
    rows, figures = result.apply(future).rows, result.summary["figures"]
    error = (rows["sales"] - rows["predicted"]).abs().mean()
    assert result.summary["split"] == {"time": "day", "group": None}
    assert figures["low"] < error < figures["high"]
    assert rows["sales"].is_between(rows["low"], rows["high"]).mean() > 0.8
    assert result.rows["label_doubt"].null_count() == 0
    assert "an earlier day" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    at_random = sortal.learn(past, "sales", model="linear", time="none").summary
    assert at_random["figures"]["high"] < error and at_random["n_tested"] == 600


def test_dates_that_do_not_matter_or_are_not_the_rows_own_leave_the_split_random():
    for table in (dated(0), dated(20).rename({"day": "date_of_birth"})):
        assert sortal.learn(table, "sales", model="linear").summary["split"]["time"] is None
    summary = sortal.learn(dated(20).rename({"day": "joined"}), "sales", model="linear").summary
    assert summary["split"]["time"] is None and "time='joined'" in str(summary["notes"])


def test_a_trend_along_a_named_number_is_carried_on():
    table = dated(0).with_columns(week=pl.int_range(730) // 7).drop("day")
    table = table.with_columns(pl.col("sales") + pl.col("week"))
    rows = sortal.learn(table[:700], "sales", model="linear", time="week").apply(table[700:]).rows
    assert (rows["sales"] - rows["predicted"]).abs().mean() < 1.3  # held level, it would be 3


@pytest.mark.parametrize("count", [40, 80])  # the identifier passes for a category, and does not
def test_a_repeated_identifier_stays_on_one_side(count):
    summary = sortal.learn(patients(count, 0), "ill", model="tree").summary
    assert summary["split"] == {"time": None, "group": "patient_id"}
    assert summary["figures"]["low"] < 0.5 < summary["figures"]["high"]
    assert [each["name"] for each in summary["columns"] if each["used"]] == ["a", "b", "c"]
    leaky = sortal.learn(patients(count, 0), "ill", model="tree", group="none").summary
    assert leaky["figures"]["accuracy"] > 0.85


def test_groups_and_time_can_be_named_together():
    table = patients(60, 0).rename({"patient_id": "ward"}).with_columns(visit=pl.int_range(360) % 6)
    summary = sortal.learn(table, "ill", model="tree", group="ward", time="visit").summary
    assert summary["n_tested"] == 180 and summary["figures"]["accuracy"] < 0.7


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time": "nowhere"}, "nowhere"),
        ({"time": "shop"}, "dates or numbers"),
        ({"group": "shop"}, "two groups"),
        ({"group": "sales"}, "also the target"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(sortal.InputError, match=message):
        sortal.learn(dated(0)[:50].with_columns(shop=pl.lit("north")), "sales", **options)


@pytest.mark.parametrize("model", ["linear", "tree"])
def test_the_hour_and_the_weekday_of_a_timestamp_carry_over_to_later_rows(model, tmp_path):
    rng = np.random.default_rng(0)
    seconds = np.sort(rng.integers(1_700_000_000, 1_708_000_000, 1_200))
    at = pl.from_epoch(pl.Series("ordered_at", seconds))
    is_evening, is_weekend = at.dt.hour().is_between(15, 22), at.dt.weekday() > 5
    table = pl.DataFrame([at]).with_columns(
        rentals=50
        + 30 * is_evening.cast(int)
        + 20 * is_weekend.cast(int)
        + rng.normal(size=len(at))
    )
    result = sortal.learn(table[:900], "rentals", model=model, output=tmp_path / "out")
    later = sortal.apply(tmp_path / "out", table[900:]).rows
    assert (later["predicted"] - later["rentals"]).var() < 0.2 * later["rentals"].var()
    assert "time of day and day of the week of ordered_at" in " ".join(result.summary["notes"])


def test_a_trend_is_no_cycle():
    notes = sortal.learn(dated(20), "sales", model="linear").summary["notes"]
    assert not any("follows the" in note for note in notes)
