import json
import re
import zipfile

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import sortal

ADDED = ["outlier_score", "is_outlier", "outlier_reason", "outlier_level"]
METHODS = ["auto", "forest", "neighbours", "distribution"]
ODD, BIG = 2000, 2001


@pytest.fixture(scope="module")
def orders():
    """Columns that rise together; then a row that breaks the tie, and a huge one that keeps it."""
    rng = np.random.default_rng(0)
    logs = rng.normal(size=(2000, 1)) + 0.15 * rng.normal(size=(2000, 3))
    cells = np.exp(np.r_[logs, [[-1, 1.5, -1], [4, 4, 4]]]) * [10, 50, 5]
    return pl.DataFrame(cells.round(2), ["units", "amount", "weight"], orient="row")


@pytest.fixture(scope="module")
def judged(orders):
    return sortal.outliers(orders)


@pytest.fixture(scope="module")
def log():
    """Even customers pay about 20 and odd ones about 400. The last row swaps that."""
    rng = np.random.default_rng(1)
    who = np.r_[np.repeat(np.arange(60), 25), 0]
    amounts = np.where(who % 2, 400, 20) * rng.lognormal(0, 0.1, len(who))
    amounts[-1] = 400
    return pl.DataFrame({"customer": [f"CU{each:04}X" for each in who], "amount": amounts.round(2)})


@pytest.fixture(scope="module")
def personal(log):
    return sortal.outliers(log, per="customer")


@pytest.mark.parametrize("method", METHODS)
def test_each_method_puts_a_far_row_first_and_survives_saving(method, tmp_path):
    points = np.r_[np.random.default_rng(0).normal(size=(600, 3)), [[9, -9, 9]]]
    result = sortal.outliers(points, method=method)
    assert result.rows["outlier_score"].arg_max() == 600
    assert result.rows["is_outlier"][600]
    assert json.loads(json.dumps(result.summary, allow_nan=False)) == result.summary
    model = sortal.load(result.save(tmp_path / "out") / "model.sortal")
    assert_frame_equal(model.apply(points).rows, result.rows)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("shape", ["normal", "lognormal", "exponential", "poisson"])
def test_clean_rows_are_hardly_ever_flagged(method, shape):
    points = getattr(np.random.default_rng(3), shape)(size=(3000, 3))
    assert sortal.outliers(points, method=method).rows["is_outlier"].mean() <= 0.002


def test_a_clump_of_outliers_is_flagged_though_it_is_one_row_in_fifty():
    points = np.random.default_rng(0).normal(size=(2000, 4))
    points[:40] += 9
    flagged = sortal.outliers(points).rows["is_outlier"]
    assert flagged[:40].all()
    assert flagged[40:].sum() <= 4


def test_a_wild_value_is_flagged_in_a_column_that_is_mostly_one_value():
    rng = np.random.default_rng(0)
    units = np.r_[rng.geometric(0.6, 999), 5000]
    rows = sortal.outliers({"units": units, "price": rng.lognormal(size=1000)}).rows
    assert rows["is_outlier"].arg_true().to_list() == [999]
    assert re.fullmatch(
        r"units 5,000; rows like this one have \d+–\d+", rows["outlier_reason"][999]
    )


@pytest.mark.parametrize("method", METHODS)
def test_rare_categories_alone_are_not_outliers(method):
    cells = np.random.default_rng(1).choice(
        list("abcde"), (2, 800), p=[0.9, 0.07, 0.02, 0.007, 0.003]
    )
    result = sortal.outliers({"x": cells[0], "y": cells[1]}, method=method)
    assert result.rows["is_outlier"].mean() <= 0.002


def test_an_odd_combination_ranks_above_a_big_consistent_row(judged):
    assert judged.rows["outlier_score"].arg_max() == ODD
    assert judged.rows["is_outlier"][ODD]
    assert judged.rows["outlier_reason"][BIG].startswith("large but consistent")


def test_a_reason_gives_the_cell_and_what_like_rows_have(judged):
    reason = judged.rows["outlier_reason"][ODD]
    found = re.match(r"amount 224.08; rows like this one have ([\d.]+)–([\d.]+)", reason)
    assert float(found[1]) < 50 / np.e < float(found[2]) < 40


def test_a_score_does_not_depend_on_the_batch(orders, judged):
    for rows in ([ODD], [5], [BIG, 7, 7, 7]):
        assert_frame_equal(judged.apply(orders[rows]).rows, judged.rows[rows])


def test_top_flags_just_so_many_even_among_repeated_rows(orders):
    rows = sortal.outliers(pl.concat([orders] * 2), top=7).rows
    inside, outside = (rows.filter(is_outlier=each)["outlier_score"] for each in (True, False))
    assert len(inside) == 7
    assert inside.min() >= outside.max()


def test_blanks_are_scored_and_a_new_category_counts_against_a_row(customers):
    result = sortal.outliers(customers)
    assert result.rows.columns == customers.columns + ADDED
    assert result.rows["outlier_score"].is_finite().all()
    assert "CU000" not in json.dumps(result.summary)
    changed = result.apply(customers.head(20).with_columns(plan=pl.lit("platinum"))).rows
    assert (changed["outlier_score"] > result.rows["outlier_score"].head(20)).all()


def test_a_row_is_judged_against_its_own_customer(log, personal):
    assert personal.rows["is_outlier"][-1]
    assert personal.rows["is_outlier"].sum() <= 3
    assert "this customer's rows have" in personal.rows["outlier_reason"][-1]
    assert not sortal.outliers(log, use="amount").rows["is_outlier"][-1]


def test_histories_come_from_the_log_and_not_from_the_model(log, personal, tmp_path):
    path = personal.save(tmp_path / "out") / "model.sortal"
    with zipfile.ZipFile(path) as model:
        assert not any(b"CU00" in model.read(name) for name in model.namelist())
    log.write_csv(tmp_path / "log.csv")
    new = pl.DataFrame({"customer": ["CU0002X", "CU0003X", "CU9999X", None], "amount": [400.0] * 4})
    rows = sortal.apply(path, new, history=tmp_path / "log.csv").rows
    assert rows["is_outlier"].to_list() == [True, False, False, False]
    strangers = sortal.apply(path, new).rows["outlier_score"]
    assert rows["outlier_score"][2:].to_list() == strangers[2:].to_list()


@pytest.mark.parametrize(
    ("options", "said"),
    [({"method": "lof"}, "method="), ({"top": 0}, "top="), ({"per": "nobody"}, "nobody")],
)
def test_a_mistake_is_named(orders, options, said):
    with pytest.raises(sortal.InputError, match=said):
        sortal.outliers(orders, **options)


def test_history_is_refused_without_per(orders, judged):
    with pytest.raises(sortal.InputError, match="history="):
        sortal.apply(judged, orders, history=orders)


@pytest.mark.parametrize("method", METHODS)
def test_blanks_in_tied_columns_do_not_make_a_row_odd(method):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(2000, 1)) + 0.1 * rng.normal(size=(2000, 6))
    is_gappy = np.arange(2000) % 20 == 0
    points[is_gappy, :3] = np.nan
    rows = sortal.outliers(points, method=method).rows
    high = rows["outlier_score"] > rows["outlier_score"].quantile(0.9)
    assert high.filter(is_gappy).mean() < 0.2
    assert not rows["is_outlier"].filter(is_gappy).any()
    assert not rows["outlier_reason"].str.contains("blank").any()


def test_the_forest_flags_far_rows_though_its_scores_level_off():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(3000, 6))
    points[:30, :4] = rng.choice([-1, 1], (30, 4)) * rng.uniform(2.5, 5, (30, 4))
    flagged = sortal.outliers(points, method="forest").rows["is_outlier"]
    assert flagged[:30].sum() >= 25 and flagged[30:].sum() <= 3


def test_a_row_whose_many_categories_disagree_is_the_oddest_and_the_model_stays_narrow():
    rng = np.random.default_rng(0)
    codes = 10 * rng.integers(3, size=(1500, 1)) + rng.integers(10, size=(1500, 12))
    codes[0] = np.arange(12) % 3 * 10
    result = sortal.outliers(
        {f"c{at}": np.char.add("v", codes[:, at].astype(str)) for at in range(12)}
    )
    assert result.rows["outlier_score"].arg_max() == 0
    assert result.fitted.encoder.width < 150  # the levels are 360


def test_a_range_beyond_all_that_was_seen_is_left_open(orders, judged):
    new = {"units": [2000.0], "amount": [50.0], "weight": [1000.0]}
    assert judged.apply(new).rows["outlier_reason"][0].endswith(" or more")


def test_an_address_in_another_case_is_the_same_customer(log, personal):
    address = pl.col("customer") + "@example.com"
    mixed = pl.when(pl.int_range(pl.len()) % 3 == 0).then(address.str.to_lowercase())
    result = sortal.outliers(log.with_columns(mixed.otherwise(address)), per="customer")
    np.testing.assert_allclose(result.rows["outlier_score"], personal.rows["outlier_score"], 1e-6)


def test_a_table_with_few_rows_for_its_columns_flags_a_broken_tie_and_hardly_a_new_row(tmp_path):
    rng = np.random.default_rng(0)
    cells = rng.normal(size=(700, 3)) @ rng.normal(size=(3, 60)) + 0.3 * rng.normal(size=(700, 60))
    cells[0, :20] *= -1
    cells[rng.random(cells.shape) < 0.02] = np.nan
    names = [first + second for first in "bcdfgh" for second in "klmnpqrstv"]
    table = pl.DataFrame(cells, names, orient="row")
    result = sortal.outliers(table[:200], output=tmp_path / "out")
    assert result.rows["is_outlier"].arg_true().to_list() == [0]
    again = sortal.apply(tmp_path / "out", table).rows
    assert_frame_equal(again[:200], result.rows)
    assert again["is_outlier"][200:].sum() <= 3  # a full covariance flags dozens


def test_a_level_that_the_fit_did_not_see_may_be_usual_for_a_customer(log):
    def lines(customer, countries):
        return pl.DataFrame({"customer": customer, "amount": 20.0, "country": countries})

    known = log.with_columns(
        country=pl.Series(["Peru", "Chile"] * 30).gather(np.arange(1501) // 26)
    )
    rows = pl.concat([known, lines("CU9000X", ["Fiji"] * 12), lines("CU0002X", ["Fiji"])])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("sortal.features.unclipped.FIT_ROWS", 40)
        scores = sortal.outliers(rows, per="customer").rows["outlier_score"]
    assert scores[-13:-1].max() < scores[:1500].quantile(0.95) < scores[-1]
