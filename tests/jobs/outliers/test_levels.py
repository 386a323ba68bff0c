"""Unusual rows, values beyond a gap, and changes in constant columns."""

import datetime as dt
import json
import zipfile

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import sortal

STRAYS = 120


@pytest.fixture(scope="module")
def shaded():
    """One row in ten ignores the tie between the columns, and shades into the rest."""
    rng = np.random.default_rng(0)
    points = rng.normal(size=(1200, 1)) + 0.3 * rng.normal(size=(1200, 5))
    points[:STRAYS] = 0.8 * rng.normal(size=(STRAYS, 5))
    return points, sortal.outliers(points)


def test_the_unusual_rows_are_mostly_strays_and_no_more_than_those(shaded):
    rows, summary = shaded[1].rows, shaded[1].summary
    levels = rows["outlier_level"]
    assert STRAYS / 3 < levels.count() < STRAYS
    assert levels[:STRAYS].count() > 0.8 * levels.count()
    assert levels.eq_missing("outlier").equals(rows["is_outlier"])
    assert summary["n_unusual"] == (levels == "unusual").sum() > 0
    assert levels.is_not_null().equals(rows["outlier_score"] > summary["unusual_threshold"])
    assert not rows.drop_nulls("outlier_level")["outlier_reason"].has_nulls()


def test_a_saved_model_gives_the_same_levels_and_says_how_many(shaded, tmp_path):
    points, result = shaded
    applied = sortal.apply(result.save(tmp_path / "fit"), points[:200], output=tmp_path / "new")
    assert_frame_equal(applied.rows, result.rows[:200])
    count = (applied.rows["outlier_level"] == "unusual").sum()
    assert f" {count} rows ({count / 200:.0%}) are unusual" in (
        tmp_path / "new" / "report.html"
    ).read_text("utf-8")


def test_top_asks_for_no_more_rows(shaded):
    assert sortal.outliers(shaded[0], top=5).rows["outlier_level"].count() == 5


@pytest.mark.parametrize("shape", ["skewed", "heavy tails", "uniform", "blanks"])
def test_clean_rows_are_seldom_unusual(shape):
    rng = np.random.default_rng(1)
    free = rng.normal(size=(1500, 5))
    tied = rng.normal(size=(1500, 1)) + 0.5 * free
    points = {
        "skewed": np.exp(tied),
        "heavy tails": free / np.sqrt(rng.chisquare(3, (1500, 1))),
        "uniform": rng.random(free.shape),
        "blanks": np.where(rng.random(free.shape) < 0.25, np.nan, tied),
    }[shape]
    assert sortal.outliers(points).summary["n_unusual"] <= 0.02 * len(points)


@pytest.mark.parametrize("method", ["auto", "forest"])
def test_a_value_beyond_a_gap_is_an_outlier_among_many_columns(method):
    rng = np.random.default_rng(2)
    table = {f"c{at}": rng.lognormal(size=800) for at in range(40)}
    table["birth_year"] = np.r_[1893, 1899, 1900, rng.triangular(1940, 1972, 1997, 797).round()]
    result = sortal.outliers(table, method=method)
    assert result.rows["is_outlier"][:3].all()
    assert result.rows["outlier_reason"][0].startswith("birth_year 1893; ")
    new = pl.DataFrame(table)[5:7].with_columns(birth_year=pl.Series([1901, 1960]))
    assert result.apply(new).rows["is_outlier"].to_list() == [True, False]


@pytest.fixture(scope="module")
def machines():
    rng = np.random.default_rng(3)
    return pl.DataFrame({"load": rng.normal(40, 5, 300), "host": np.arange(300) % 10}).with_columns(
        errors=0,
        rate=0.1,
        state=pl.lit("running"),
        failed=False,
        owner=pl.lit("ann@example.com"),
        manager=pl.lit("Sarah Miller"),
        secret=pl.lit("swordfish"),
        taken=dt.date(2024, 1, 31),
        batch_no=7,
    )


@pytest.fixture(scope="module")
def watching(machines, tmp_path_factory):
    folder = tmp_path_factory.mktemp("constants") / "out"
    return sortal.outliers(machines, ignore="secret").save(folder) / "model.sortal"


def with_cell(table, name, value):
    cells = table[name].cast(pl.Series([value]).dtype).clone().scatter(1, value)
    return table.with_columns(cells)


@pytest.mark.parametrize(
    ("name", "value", "reason"),
    [
        ("errors", 500, "errors 500; it was always 0"),
        ("errors", "timeout", "errors timeout; it was always 0"),
        ("rate", 0.1001, "rate 0.1001; it was always 0.1"),
        ("state", "stopped", "state stopped; it was always running"),
        ("failed", True, "failed yes; it was always no"),
    ],
)
def test_a_change_in_a_constant_column_is_an_outlier(machines, watching, name, value, reason):
    result = sortal.apply(watching, with_cell(machines[:4], name, value))
    assert result.rows["outlier_level"].eq_missing("outlier").arg_true().to_list() == [1]
    assert result.rows["outlier_reason"][1] == reason
    assert any(note.startswith(f"{name} was always") for note in result.summary["notes"])
    assert not isinstance(value, str) or value not in json.dumps(result.summary["most_unusual"])


@pytest.mark.parametrize(("name", "value"), [("taken", dt.date(2024, 2, 29)), ("batch_no", 8)])
def test_a_change_in_a_date_or_in_bookkeeping_is_only_noted(machines, watching, name, value):
    result = sortal.apply(watching, with_cell(machines[:4], name, value))
    assert not result.rows["is_outlier"].any()
    assert any(note.startswith(f"{name} was always") for note in result.summary["notes"])


def test_a_blank_a_missing_column_or_another_spelling_is_no_change(machines, watching):
    new = machines[:4].with_columns(
        pl.col("rate").cast(pl.Float32), errors=None, state=pl.lit("Running "), failed=pl.lit("No")
    )
    for rows in (new, new.select("load", "host"), with_cell(new, "secret", "other")):
        result = sortal.apply(watching, rows)
        assert not result.rows["is_outlier"].any()
        assert not any("was always" in note for note in result.summary["notes"])


def test_a_model_holds_no_personal_or_ignored_constant(watching):
    with zipfile.ZipFile(watching) as model:
        text = model.read("model.json").decode()
    assert "running" in text
    assert not any(word in text for word in ("example.com", "Miller", "swordfish"))


def test_constants_are_watched_beside_histories_too(machines):
    result = sortal.outliers(machines, per="host")
    new = with_cell(machines[:4], "errors", 3).rename({"errors": "Errors"})
    rows = sortal.apply(result, new, history=machines.select("host", "load")).rows
    assert rows["is_outlier"].arg_true().to_list() == [1]


def test_a_report_says_a_column_in_words_and_the_rows_keep_its_header():
    table = pl.DataFrame(np.random.default_rng(0).normal(50, 5, (300, 2)), ["CLM_AMT", "AGE"])
    table[7, "CLM_AMT"] = 900
    result = sortal.outliers(table)
    assert result.summary["most_unusual"][0]["reason"].startswith("claim amount 900;")
    assert result.rows["outlier_reason"][7].startswith("CLM_AMT 900;")
