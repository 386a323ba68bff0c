import json
import zipfile
from datetime import date, timedelta

import duckdb
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import sortal
from sortal.table.purchases import rollup
from sortal.table.purchases.periods import days_in

START = date(2023, 1, 1)
ORACLE = """
WITH lines AS (
    SELECT *, {money} AS money, DATE '{as_of}' - order_date AS age, age < {window} AS inside,
        quantity >= 0 AND status <> 'Cancelled' AS bought, bought AND inside AS counts
    FROM log WHERE customer_id IS NOT NULL AND order_date <= DATE '{as_of}'
), totals AS (
    SELECT customer_id, any_value(country) AS country,
        coalesce(min(age) FILTER (bought), {window}) AS recency_days,
        count(DISTINCT {order}) FILTER (counts) AS orders,
        coalesce(max(age) FILTER (bought), {window}) AS tenure_days,
        coalesce(max(age) FILTER (counts), {window}) AS tenure_in_window,
        sum(quantity) FILTER (counts) AS units,
        coalesce(sum(money) FILTER (counts), 0) AS gross,
        coalesce(sum(-money) FILTER (inside AND quantity < 0), 0) AS back,
        avg((category = 'toys')::int) FILTER (counts) AS "category toys share"
    FROM lines GROUP BY customer_id
)
SELECT * EXCLUDE (units, gross, back), units / orders AS basket_size, gross - back AS net_spend,
    CASE WHEN orders > 0 THEN gross / orders END AS order_value,
    CASE WHEN back > 0 THEN back / greatest(gross, back) ELSE 0 END AS returned_share
FROM totals ORDER BY customer_id
"""


def make_log(days=200, people=300, seed=0):
    """A steady shop with rare and frequent buyers, returns, cancellations and blanks."""
    rng = np.random.default_rng(seed)
    rate = np.where(np.arange(people) % 3, 0.02, 0.12)
    day, buyer = np.nonzero(rng.random((days, people)) < rate)
    twice = rng.integers(len(day), size=len(day) // 20)  # two orders on one day
    day, buyer = np.r_[day, day[twice]], np.r_[buyer, buyer[twice]]
    order = np.repeat(np.arange(len(day)), rng.integers(1, 4, len(day)))
    lines, who = len(order), buyer[order]
    log = pl.DataFrame(
        {
            "order_id": order + 500_000,
            "customer_id": [f"CU{each:04}X" for each in who],
            "email": [f"buyer{each}@example.com" for each in who],
            "company": [f"Firm{each}Ltd" for each in who],
            "order_date": [START + timedelta(each) for each in day[order].tolist()],
            "quantity": rng.integers(1, 6, lines) * np.where(rng.random(lines) < 0.05, -1, 1),
            "unit_price": rng.lognormal(2, 0.5, lines).round(2),
            "status": np.where(rng.random(len(day)) < 0.05, "Cancelled", "Paid")[order],
            "category": rng.choice(["books", "food", "toys"], lines),
            "country": np.array(["France", "Spain"])[who % 2],
            "complaints": who % 5,
        }
    )
    return log.with_columns(
        log[name].set(pl.Series(rng.random(lines) < share), None)
        for name, share in (("customer_id", 0.1), ("order_date", 0.01))
    )


def per_customer(log, **options):
    return sortal.segment(log, k=2, **{"per": "customer_id"} | options)


def used(result):
    return {each["name"] for each in result.summary["columns"] if each["used"]}


def check(
    rows,
    log,
    as_of="2023-07-19",
    window=200,
    order="order_id",
    money="quantity*unit_price",
    without=(),
):
    query = ORACLE.format(as_of=as_of, window=window, order=order, money=money)
    cursor = duckdb.connect()
    cursor.register("log", log.to_pandas().astype({"order_date": "datetime64[s]"}))
    cursor.execute(query.replace("order_date", "order_date::date"))
    names = [each[0] for each in cursor.description]
    expected = pl.DataFrame(cursor.fetchall(), names, orient="row", infer_schema_length=None)
    expected = expected.drop(without)
    assert_frame_equal(rows.select(expected.columns), expected, check_dtypes=False, abs_tol=1e-5)


@pytest.fixture(scope="module")
def log():
    return make_log()


@pytest.fixture(scope="module")
def result(log):
    return per_customer(log)


def test_the_figures_match_a_query(log, result):
    check(result.rows, log)


def test_the_period_can_be_set_and_the_blocks_do_not_matter(log, monkeypatch):
    monkeypatch.setattr("sortal.table.blocks.table.BLOCK_ROWS", (500, 500))
    monkeypatch.setattr(rollup, "PARTITION_LINES", 100)
    shuffled = log.sample(fraction=1, shuffle=True, seed=0)
    check(per_customer(shuffled, as_of="2023-06-01", window="6w").rows, log, "2023-06-01", 42)


def test_without_an_order_column_a_day_is_an_order(log):
    check(per_customer(log.drop("order_id")).rows, log, order="order_date")


def test_quantity_times_price_comes_before_an_amount_unless_that_is_named(log):
    log = log.with_columns(total=pl.col("quantity") * pl.col("unit_price") * 0.9)
    check(per_customer(log.rename({"unit_price": "product_price"})).rows, log)
    check(per_customer(log, amount="total").rows, log, money="total")
    check(per_customer(log, ignore="unit_price").rows, log, money="total")


def test_the_summary_names_the_columns_and_what_has_no_customer(log, result):
    facts, nobody = result.summary["log"], log["customer_id"].is_null()
    taken = "order_id", "order_date", "quantity × unit_price"
    assert (facts["order"], facts["date"], facts["amount"]) == taken
    assert facts["share_of_lines_without_customer"] == pytest.approx(nobody.mean())
    assert facts["share_of_revenue_without_customer"] == pytest.approx(0.1, abs=0.03)


@pytest.mark.parametrize("form", ["{}.0", "{:05}", " C{} "])
def test_a_customer_column_of_any_name_and_form_is_only_an_identifier(log, result, form):
    ids = [each and form.format(int(each[2:6]) + 1000) for each in log["customer_id"]]
    found = per_customer(log.drop("customer_id").with_columns(who=pl.Series(ids)), per="who")
    assert "who" not in used(found)
    assert found.rows["who"][0] in (1000, "01000", "C1000")
    assert found.rows.drop("who").equals(result.rows.drop("customer_id"))


def test_a_steady_shop_does_not_change_as_its_log_grows():
    log = make_log(days=720)
    first = per_customer(log.filter(pl.col("order_date") < START + timedelta(240)))
    later = first.apply(log).summary
    assert later["log"]["window_days"] == 240
    assert all(abs(each["share"] - each["share_before"]) < 0.06 for each in later["segments"])
    assert not later["drift"]["drifted"]


def test_silent_customers_stay_as_lapsed(result):
    gone = (pl.col("customer_id") < "CU0030X") & (pl.col("order_date") > START + timedelta(150))
    log = make_log(days=400).filter(~gone)
    later = result.apply(log)
    check(later.rows, log, as_of=START + timedelta(399), without="country")
    assert later.rows["orders"][:25].sum() == 0
    assert later.rows["segment"].null_count() == 0
    assert later.summary["log"]["n_lapsed"] >= 25


def test_the_model_places_its_own_log_as_before(log, result, tmp_path):
    log.write_csv(tmp_path / "log.csv")
    model = result.save(tmp_path / "out") / "model.sortal"
    again = sortal.apply(model, tmp_path / "log.csv").rows
    assert {"orders", "net_spend", "segment", "confidence"} <= set(again.columns)
    assert again.equals(result.rows.select(again.columns))


def test_a_log_too_short_for_the_window_is_refused(log, result):
    with pytest.raises(sortal.InputError, match="older logs"):
        result.apply(log.filter(pl.col("order_date") > date(2023, 5, 1)))
    with pytest.raises(sortal.InputError, match="newer logs"):
        result.apply(log, as_of="2024-01-01")
    with pytest.raises(sortal.InputError, match="only 200"):
        per_customer(log, window="1y", as_of="2023-07-25")


def test_a_log_without_per_gets_the_suggestion_and_a_customer_table_does_not(log, segmented):
    assert "per='customer_id'" in sortal.segment(log[:1500], k=2).summary["notes"][0]
    assert "per=" not in json.dumps(segmented.summary["notes"])


def test_options_can_name_the_columns_of_the_log_or_of_the_customers(log):
    options = {"ignore": "category,country,tenure_days", "kind": "quantity=number"}
    found = per_customer(log, outcome="complaints", keep="customer_id,email", **options)
    assert not {"country", "tenure_days", "complaints", "category toys share"} & used(found)
    assert found.summary["outcomes"] == ["complaints"]
    assert found.rows.columns[:3] == ["customer_id", "email", "segment"]
    assert found.rows["email"][0] == "buyer0@example.com"
    assert "email" in found.apply(log, keep="email").rows.columns
    assert "category toys share" in used(per_customer(log, use="category,orders"))
    assert set(used(per_customer(log, use="order*"))) == {"orders", "order_value"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"per": "customer"}, "customer_id"),
        ({"keep": "order_date"}, "differs between"),
        ({"date": "country"}, "cannot serve"),
        ({"as_of": "2020-01-01"}, "first day"),
        ({"as_of": "soon"}, "a date such as"),
        ({"window": "0d"}, "a length such as"),
    ],
)
def test_a_mistaken_option_is_named(log, options, message):
    with pytest.raises(sortal.InputError, match=message):
        per_customer(log, **options)


def test_a_window_is_given_in_any_usual_unit():
    given = [90, "90d", "12w", "6 months", "1y", timedelta(30)]
    assert [days_in(each) for each in given] == [90, 90, 84, 182, 365, 30]


def test_nobody_is_named_outside_the_rows(result, tmp_path):
    folder = result.save(tmp_path / "out")
    with zipfile.ZipFile(folder / "model.sortal") as model:
        text = model.read("model.json").decode()
    text += "".join((folder / name).read_text() for name in ("summary.json", "report.html"))
    assert not [each for each in ("CU00", "@example.com", "Ltd") if each in text]


def test_a_log_of_one_day_rolls_up():
    rng = np.random.default_rng(0)
    log = pl.DataFrame({"customer": rng.integers(40, size=200), "amount": rng.integers(1, 90, 200)})
    rows = sortal.segment(log.with_columns(date=pl.date(2024, 5, 1)), 2, per="customer").rows
    spent = log.group_by("customer").agg(pl.sum("amount")).sort("customer")
    assert rows["net_spend"].to_list() == spent["amount"].to_list()
