from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from made_up_logs import FORMS, LINE_TOTAL, START, once, rolled_up, tidy_log, with_refunds
from polars.testing import assert_frame_equal

import sortal
from sortal.jobs.common.opening import open_dataset
from sortal.jobs.common.rollup import roll_up, with_one_tenure
from sortal.sqlgen.dialects import DIALECTS
from sortal.sqlgen.rollup import customers_query
from sortal.table.purchases.detect import suggested_customer
from sortal.table.purchases.rollup import RollUp

LOG = tidy_log()
END = LOG["date"].max()
TRUE = LOG.group_by("customer").agg(
    recency_days=(END - pl.max("date")).dt.total_days(),
    tenure_days=(END - pl.min("date")).dt.total_days(),
    orders=pl.n_unique("order_id"),
    basket_size=pl.sum("quantity") / pl.n_unique("order_id"),
    net_spend=LINE_TOTAL.sum(),
)


def customers(log, **options):
    return rolled_up(log, **options)[0].table.collect()


def check(log, names=TRUE.columns, **options):
    found = customers(log, **options).select(names)
    assert_frame_equal(found, TRUE.select(names).sort("customer"), check_dtypes=False)


@pytest.fixture(params=["one block", "many blocks"])
def _blocks(request, monkeypatch):
    if request.param == "many blocks":
        monkeypatch.setattr("sortal.table.blocks.table.BLOCK_ROWS", (97, 97))
        monkeypatch.setattr("sortal.table.purchases.rollup.PARTITION_LINES", 200)


@pytest.mark.usefixtures("_blocks")
@pytest.mark.parametrize("form", FORMS)
def test_each_form_of_a_log_gives_the_same_customers(form):
    check(FORMS[form](LOG))


@pytest.mark.usefixtures("_blocks")
@pytest.mark.parametrize("names", [["order_id"], ["order_id", "customer", "date"]])
def test_an_order_number_that_is_printed_once_is_filled_down(names):
    check(log := LOG.with_columns(*once(*names)))
    with pytest.raises(sortal.InputError, match="first line alone"):
        customers_query(rolled_up(log)[1], "t", None, DIALECTS["duckdb"])


def test_without_order_numbers_a_line_with_no_customer_or_date_continues_the_last():
    log = LOG.with_columns(*once("customer", "date")).drop("order_id")
    check(log, ["customer", "net_spend"])


def test_guests_orders_are_not_given_to_the_customer_above():
    is_guest = pl.col("order_id") % 4 == 1
    log = LOG.with_columns(pl.when(~is_guest).then("customer"))
    spent = LOG.filter(~is_guest).select(LINE_TOTAL.sum()).item()
    assert customers(log)["net_spend"].sum() == pytest.approx(spent)


@pytest.mark.parametrize("prices", [[10.0, 25.0], np.arange(5, 200) + 0.5])
def test_a_line_for_each_ticket_is_no_repeated_total(prices):
    log = LOG.drop("quantity", "price").with_columns(
        amount=pl.Series(prices).gather(LOG["order_id"] % len(prices)),
        product=pl.first("product").over("order_id"),
    )
    assert customers(log)["net_spend"].sum() == pytest.approx(log["amount"].sum())


def test_the_note_on_a_repeated_total_says_how_to_add_up_every_line():
    log = FORMS["order total on each line"](LOG)
    assert "--price order_total --ignore quantity" in " ".join(rolled_up(log)[0].notes)
    rows = sortal.segment(log, 2, per="customer", price="order_total", ignore="quantity").rows
    assert rows["net_spend"].sum() == pytest.approx(log["order_total"].sum())


def test_a_refund_of_its_own_type_is_subtracted():
    spent = LOG.select(LINE_TOTAL.sum()).item() - LOG[::7].select(LINE_TOTAL.sum()).item()
    assert customers(with_refunds(LOG))["net_spend"].sum() == pytest.approx(spent)


@pytest.mark.parametrize("name", ["status", "subscription_status"])
def test_a_customer_who_has_cancelled_keeps_their_purchases(name):
    status = (
        pl.when(pl.col("customer") < "k3").then(pl.lit("cancelled")).otherwise(pl.lit("active"))
    )
    check(LOG.with_columns(status.alias(name)))


def test_keys_that_are_no_addresses_keep_their_case():
    log = FORMS["addresses in mixed case"](LOG)
    log = log.with_columns(pl.col("customer").str.replace("@", ""))
    assert customers(log).height == log["customer"].n_unique()


def test_a_new_season_after_a_long_pause_is_no_stray():
    again = LOG[:30].with_columns(pl.col("order_id") + 9000, date=date(2025, 8, 1))
    assert rolled_up(pl.concat([LOG, again]))[0].log["as_of"] == "2025-08-01"


def test_an_early_line_counts_for_tenure_and_does_not_set_the_window():
    early = LOG[:1].with_columns(pl.col("order_id") + 9000, date=END - timedelta(1500))
    dataset, rollup = rolled_up(pl.concat([early, LOG]))
    assert rollup.window == rolled_up(LOG)[1].window
    assert dataset.table.collect()["tenure_days"].max() == 1500


def test_a_cancellation_in_the_year_9999_voids_nothing():
    never = LOG.with_columns(cancelled_at=date(9999, 12, 31))
    void = LOG[:9].with_columns(pl.col("order_id") + 9000, cancelled_at=END)
    check(pl.concat([never, void]))


def test_tenure_looks_past_the_window_and_the_count_of_lines_does_not():
    check(LOG, ["customer", "tenure_days"], window=90)
    assert rolled_up(LOG, 90)[0].log["n_lines"] == (LOG["date"] > END - timedelta(90)).sum()


def test_a_roll_up_without_the_newer_fields_keeps_its_definitions():
    new = rolled_up(LOG)[1]
    old = RollUp("customer", new.date, 90, new.order, quantity=new.quantity, price=new.price)
    log = open_dataset(FORMS["addresses in mixed case"](LOG))
    rows = roll_up(log, old, None, 90)[0].table.collect()
    assert rows.height > TRUE.height
    assert rows["tenure_days"].max() == 90
    assert "tenure_in_window" not in rows.columns


def test_money_that_is_not_found_is_the_first_note():
    notes = rolled_up(LOG.rename({"price": "xq7"}))[0].footer([])["notes"]
    assert "If it is xq7, name it with --amount" in notes[0]


def suggestion(table):
    dataset = open_dataset(table).assessed({})
    return suggested_customer([each.column for each in dataset.columns], dataset.table)


def test_per_is_suggested_only_for_a_log_that_can_be_rolled_up():
    rng = np.random.default_rng(0)
    days = pl.Series([START + timedelta(int(day)) for day in rng.integers(40, size=300)])
    people = pl.DataFrame({"Dt_Customer": days, "contact": rng.choice(["cell", "home"], 300)})
    firms = people.with_columns(user_id=np.arange(300), account_id=rng.integers(40, size=300))
    assert suggestion(LOG) == "customer"
    assert suggestion(people) is suggestion(firms) is None
    assert suggestion(LOG.rename({"date": "birth_date"})) is None


def test_a_customer_keeps_the_region_na():
    regions = pl.Series(["NA", "EMEA", "APAC"]).gather(LOG["customer"].rank("dense") % 3)
    log = LOG.with_columns(region=regions)
    expected = log.select("customer", "region").unique().sort("customer")
    assert_frame_equal(customers(log).select("customer", "region"), expected)


@pytest.mark.parametrize(("window", "count"), [(None, 1), (90, 2)])
def test_two_tenures_are_described_only_where_they_differ(window, count):
    roles = with_one_tenure(rolled_up(LOG, window)[0].with_roles()).roles
    assert sum("tenure" in column.name for column in roles.described) == count


def test_several_currencies_are_refused_unless_their_column_is_ignored():
    log = LOG.with_columns(currency=pl.Series(["USD", "JPY"]).gather(LOG["order_id"] % 2))
    with pytest.raises(sortal.InputError, match="currency has 2 currencies"):
        rolled_up(log)
    found = sortal.segment(log, 2, per="customer", ignore="currency", method="kmeans")
    assert found.rows["net_spend"].sum() == pytest.approx(TRUE["net_spend"].sum())
