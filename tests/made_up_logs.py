"""One shop's orders, written in the ways that exports write them."""

from datetime import date, timedelta

import numpy as np
import polars as pl

from sortal.jobs.common.opening import open_dataset
from sortal.jobs.common.rollup import plan_rollup, roll_up

START = date(2024, 1, 1)
IS_FIRST = pl.int_range(pl.len()).over("order_id") == 0
LINE_TOTAL = (pl.col("quantity") * pl.col("price")).round(2)
ORDER_TOTAL = LINE_TOTAL.sum().over("order_id").round(2)


def tidy_log(seed=0, orders=240):
    rng = np.random.default_rng(seed)
    order = np.repeat(np.arange(orders), rng.integers(1, 5, orders))
    product = rng.integers(30, size=len(order))
    return pl.DataFrame(
        {
            "order_id": order + 5000,
            "customer": [f"k{who}@example.com" for who in rng.integers(60, size=orders)[order]],
            "date": [START + timedelta(int(day)) for day in rng.integers(360, size=orders)[order]],
            "product": [f"P{each}" for each in product],
            "quantity": rng.integers(1, 5, len(order)),
            "price": rng.uniform(9, 60, 30).round(2)[product],
        }
    )


def rolled_up(log, window=None, **told):
    return roll_up(*plan_rollup(open_dataset(log), "customer", told), None, window)


def with_refunds(log):
    refunds = log[::7].with_columns(type=pl.lit("Refund"))
    return pl.concat([log.with_columns(type=pl.lit("Sale")), refunds])


def once(*names):
    return [pl.when(IS_FIRST).then(name) for name in names]


def with_void_copies(log, **column):
    """Add orders that did not go through. The column has its values for sales and for those."""
    copies = log.filter(pl.col("order_id") % 3 == 0).with_columns(pl.col("order_id") + 9000)
    [(name, values)] = column.items()
    sides = [
        lines.with_columns(pl.Series(name, [own[at % len(own)] for at in lines["order_id"]]))
        for lines, own in zip((log, copies), values, strict=True)
    ]
    return pl.concat(sides, how="vertical_relaxed")


def _in_mixed_case(log):
    shouted = pl.when(pl.col("order_id") % 2 == 0).then(pl.col("customer").str.to_uppercase())
    return log.with_columns(shouted.otherwise("customer"))


def _with_strays(log):
    days = [date(2042, 3, 1), date(2025, 9, 1), date(1900, 1, 1), date(9999, 12, 31)]
    return pl.concat([log, log[:4].with_columns(order_id=pl.int_range(4), date=pl.Series(days))])


def _as_a_web_shop(log):
    log = with_void_copies(log, status=(["paid"], ["voided", "refunded"]))
    log = log.with_columns(paid="date", Total=ORDER_TOTAL)
    log = log.with_columns(*once("paid", "Total", "status")).drop("price")
    names = {"order_id": "Name", "paid": "Paid at", "date": "Created at"}
    return log.with_columns(pl.format("#{}", "order_id")).rename(names)


STATUSES = (
    ["Delivered", "Not cancelled", "partially_refunded", "Refund denied", "Returning customer"],
    ["Cancelled by customer", "PAYMENT_FAILED", "Storniert", "Annulée", "Canceled - not paid"],
)
# Each has the same customers, orders, units and spend as the tidy log.
FORMS = {
    "order total on each line": lambda log: log.with_columns(order_total=ORDER_TOTAL).drop("price"),
    "the same, plainly named": lambda log: log.with_columns(amount=ORDER_TOTAL).drop("price"),
    "line total beside an order total": lambda log: log.with_columns(
        price=LINE_TOTAL, grand_total=(ORDER_TOTAL * 1.08 + 3).round(2)
    ).drop("product"),
    "line total, by its products": lambda log: log.with_columns(price=LINE_TOTAL),
    "line total beside a unit cost": lambda log: log.with_columns(
        price=LINE_TOTAL, unit_cost=pl.col("price") * 0.6
    ).drop("product"),
    "order total named price": lambda log: log.with_columns(price=ORDER_TOTAL),
    "unit price beside an order total": lambda log: log.with_columns(total=ORDER_TOTAL * 1.2),
    "unit price named amount": lambda log: log.with_columns(total=ORDER_TOTAL).rename(
        {"price": "amount"}
    ),
    "quantity named amount": lambda log: log.rename({"quantity": "amount"}),
    "other names": lambda log: log.with_columns(
        price=LINE_TOTAL, total_points=7, sales_by=pl.lit("web")
    ).rename({"price": "dollar_value", "quantity": "number_of_items"}),
    "French names": lambda log: log.rename(
        {"order_id": "N° commande", "quantity": "Quantité", "price": "Prix unitaire"}
    ),
    "Japanese names": lambda log: log.rename(
        {"order_id": "注文番号", "quantity": "数量", "price": "単価"}
    ),
    "purchases as debits": lambda log: log.with_columns(amount=-LINE_TOTAL).drop("price"),
    "a part refunded": lambda log: log.with_columns(
        amount=LINE_TOTAL + pl.col("price") / 4, amount_refunded=pl.col("price") / 4
    ).drop("price"),
    "the same, of an order's total": lambda log: log.with_columns(
        order_total=ORDER_TOTAL + pl.col("order_id") % 3, refund_amount=pl.col("order_id") % 3
    ).drop("price"),
    "fields on the first line": lambda log: log.with_columns(*once("customer", "date")),
    "a web shop": _as_a_web_shop,
    "statuses in words": lambda log: with_void_copies(log, order_status=STATUSES),
    "a status under any name": lambda log: with_void_copies(log, stage=(["Shipped"], ["Voided"])),
    "a flag": lambda log: with_void_copies(log, is_cancelled=([False], [True])),
    "a date of cancellation": lambda log: with_void_copies(log, cancelled_at=([None], [START])),
    "addresses in mixed case": _in_mixed_case,
    "stray dates": _with_strays,
}
