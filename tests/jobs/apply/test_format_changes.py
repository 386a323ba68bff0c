"""A file in another style gives the same values, or a stop that names the change."""

import numpy as np
import polars as pl
import pytest
from made_up_logs import tidy_log

import sortal

SPEND, RATE, JOINED = pl.col("spend"), pl.col("rate"), pl.col("joined")


def grouped(mark):
    return pl.format(f"{{}}{mark}{{}}", SPEND // 1000, (SPEND % 1000).cast(pl.String).str.zfill(3))


@pytest.fixture(scope="module")
def clean(make_customers):
    frame = make_customers(300).drop_nulls().select("visits", "spend", "joined", "plan")
    return frame.with_columns(
        spend=(SPEND * 40 + 1000).cast(pl.Int64),
        rate=pl.col("visits") * 2 + 5,
        joined=JOINED.dt.replace(day=JOINED.dt.day() % 12 + 1),
    )


@pytest.fixture(scope="module")
def model(clean, tmp_path_factory):
    clean.with_columns(
        spend="$" + grouped(",") + ".00",
        rate=pl.format("{}%", RATE),
        joined=JOINED.dt.strftime("%m/%d/%Y"),
    ).write_csv(path := tmp_path_factory.mktemp("fit") / "fit.csv")
    return sortal.segment(path, method="kmeans", k=5, dates="month-first")


@pytest.mark.parametrize(
    ("change", "separator"),
    [
        ({}, ","),
        ({"spend": grouped(".")}, ";"),
        ({"spend": grouped(",")}, ";"),
        ({"spend": grouped(".")}, ","),
        ({"spend": grouped(".") + " USD"}, ","),
        ({"joined": JOINED.dt.strftime("%d.%m.%Y")}, ","),
        ({"joined": JOINED.dt.strftime("%m/%d/%Y")}, ";"),
    ],
)
def test_another_style_gives_the_same_segments(clean, model, change, separator, tmp_path):
    clean.with_columns(**change).write_csv(tmp_path / "new.csv", separator=separator)
    result = model.apply(tmp_path / "new.csv")
    assert result.rows.select(*clean.columns, "segment").equals(
        model.rows.select(*clean.columns, "segment")
    )
    assert not result.summary["drift"]["drifted"]


@pytest.mark.parametrize(
    ("change", "rows", "words"),
    [
        ({"rate": RATE / 100}, 300, "rate has changed: it holds fractions"),
        ({"rate": RATE / 100}, 1, "rate has changed: it holds fractions"),
        ({"spend": pl.format("¥{}", SPEND)}, 1, "spend has changed: it is in ¥"),
        ({"spend": pl.format("{} EUR", SPEND)}, 300, "spend has changed: it is in EUR"),
        (
            {"spend": (SPEND % 9 == 0).replace_strict({True: "€", False: "$"}) + grouped("")},
            300,
            "spend has changed: it mixes",
        ),
        ({"spend": SPEND * 100}, 300, "spend has changed.*100 times larger"),
        ({"spend": SPEND / 1000}, 300, "spend has changed.*1,000 times smaller"),
        ({"joined": JOINED.dt.strftime("%d-%m-%Y")}, 300, "joined.*dates="),
        ({"joined": JOINED.dt.strftime("week %V of %G").shift(1)}, 300, "joined for a date"),
    ],
)
def test_a_changed_format_stops_with_its_cause(clean, model, change, rows, words, tmp_path):
    clean.with_columns(**change).head(rows).write_csv(tmp_path / "new.csv")
    with pytest.raises(sortal.InputError, match=words):
        model.apply(tmp_path / "new.csv")


def test_fractions_that_became_percentages_stop_any_model(clean):
    fitted = sortal.outliers(clean.with_columns(RATE / 100))
    with pytest.raises(sortal.InputError, match="rate has changed: it holds percentages"):
        fitted.apply(clean.with_columns(rate=pl.format("{}%", RATE)))


def test_a_log_in_another_currency_stops_apply_and_a_refit():
    def priced(sign):
        return tidy_log().with_columns(pl.format(sign + "{}", pl.col(pl.Float64)).name.keep())

    fitted = sortal.segment(priced("$"), per="customer", method="kmeans", k=2)
    for use in (fitted.apply, lambda data: sortal.segment(data, like=fitted)):
        with pytest.raises(sortal.InputError, match="it is in £"):
            use(priced("£"))


def test_changed_customers_are_only_drift(clean, model):
    assert model.apply(clean.with_columns(SPEND * 8)).summary["drift"]["refit"]
    assert model.apply(clean.with_columns(plan=pl.lit("¥ plan"))).summary["drift"]["drifted"]
    amounts = np.random.default_rng(0).lognormal(5, 3, 2000)
    fitted = sortal.segment({"spend": amounts}, method="kmeans", k=2)
    assert fitted.apply({"spend": np.sort(amounts)[-250:]}).summary["drift"]["refit"]


@pytest.mark.parametrize("by", ["6mo", "5y"])
def test_dates_that_move_on_are_no_reason_to_refit(segmented, make_customers, by):
    later = make_customers(1000, seed=4).with_columns(JOINED.dt.offset_by(by))
    found = segmented.apply(later).summary["drift"]
    assert (found["drifted"], found["refit"], found["moved_on"]) == (False, False, ["joined"])
    found = segmented.apply(later.with_columns(SPEND * 3)).summary["drift"]
    assert found["refit"] and [column["name"] for column in found["columns"]] == ["spend"]


def test_dates_that_move_on_leave_an_outlier_model_be(clean):
    later = clean.with_columns(JOINED.dt.offset_by("3y"))
    assert not sortal.outliers(clean).apply(later).summary["drift"]["refit"]


def test_later_births_are_other_customers(clean):
    fitted = sortal.segment(clean.rename({"joined": "born"}), method="kmeans", k=3, use="born,rate")
    younger = clean.with_columns(born=JOINED.dt.offset_by("3y"))
    assert fitted.apply(younger).summary["drift"]["refit"]
