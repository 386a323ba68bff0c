"""A made-up online shop, with five kinds of customer."""

from datetime import date
from typing import NamedTuple

import numpy as np
import polars as pl

from sortal.compute.runtime.arrays import Array


class Kind(NamedTuple):
    share: float
    orders: float  # in a year; this and the next three are medians
    order_value: float
    days_since_order: float
    months_as_customer: float
    discount_share: float
    channel_odds: tuple[float, float, float]
    churn: float


CHANNELS = ("app", "web", "phone")
REGIONS = ("north", "south", "east", "west")
KINDS = (
    Kind(0.30, 24, 45, 8, 40, 0.10, (0.7, 0.3, 0.0), 0.04),  # regulars
    Kind(0.25, 11, 22, 25, 26, 0.80, (0.3, 0.7, 0.0), 0.18),  # bargain hunters
    Kind(0.20, 3, 40, 240, 34, 0.25, (0.1, 0.8, 0.1), 0.62),  # lapsed
    Kind(0.17, 3, 55, 14, 3, 0.30, (0.5, 0.5, 0.0), 0.25),  # newcomers
    Kind(0.08, 9, 290, 30, 48, 0.05, (0.1, 0.4, 0.5), 0.07),  # big spenders
)
TODAY = date(2026, 1, 1)


def customers(rows: int, seed: int) -> pl.DataFrame:
    rng = np.random.default_rng(seed)
    kind = rng.choice(len(KINDS), rows, p=[kind.share for kind in KINDS])

    def of(field: str) -> Array:
        return np.array([getattr(own, field) for own in KINDS])[kind]

    def around(field: str, spread: float) -> Array:
        return of(field) * np.exp(spread * rng.normal(size=rows))

    orders, value = np.ceil(around("orders", 0.3)), around("order_value", 0.25)
    channel = (rng.random((rows, 1)) > of("channel_odds").cumsum(axis=1)[:, :-1]).sum(axis=1)
    age = np.clip(rng.normal(42, 13, rows), 18, 90).round()
    days_as_customer = (30.4 * around("months_as_customer", 0.3)).astype("timedelta64[D]")
    discount = of("discount_share")
    return pl.DataFrame(
        {
            "customer_id": 100_001 + np.arange(rows),
            "joined": np.datetime64(TODAY) - days_as_customer,
            "orders": orders.astype(int),
            "order_value": value.round(2),
            "days_since_order": around("days_since_order", 0.4).astype(int),
            "discount_share": rng.beta(25 * discount, 25 * (1 - discount)).round(2),
            "channel": pl.Series(CHANNELS).gather(channel),
            "region": pl.Series(REGIONS).gather(rng.integers(len(REGIONS), size=rows)),
            "age": pl.Series(age.astype(int)).set(pl.Series(rng.random(rows) < 0.04), None),
            "revenue": (orders * value).round(2),
            "churned": np.where(rng.random(rows) < of("churn"), "yes", "no"),
        }
    )


def orders(rows: int, seed: int) -> pl.DataFrame:
    """Return the orders of `rows` customers in the year before TODAY, and in the month after.

    In that month a wholesale offer brings a tenth as many again, who buy in bulk.
    """
    rng, people = np.random.default_rng([seed, 1]), customers(rows, seed)
    counts, trade = people["orders"].to_numpy(), rows // 10
    first = np.maximum(people["joined"].to_numpy() - np.datetime64(TODAY), -365).astype(int)
    last = np.maximum(-1 - people["days_since_order"].to_numpy(), first)
    stayed = (people["churned"] == "no").to_numpy() & (last > -120)
    year = np.repeat(np.arange(rows), counts)
    monthly = rng.poisson(counts * stayed * 31 / -first.clip(max=-90))
    month = np.repeat(np.arange(rows + trade), np.r_[monthly, rng.integers(5, 10, trade)])
    is_last = np.r_[year[1:] != year[:-1], True]
    days = np.r_[
        np.where(is_last, last[year], rng.integers(first[year], last[year] + 1)),
        rng.integers(31, size=len(month)),
    ]
    who = np.r_[year, month]
    value = np.r_[people["order_value"], 1_500 * rng.lognormal(0, 0.2, trade)][who]
    discount = np.r_[people["discount_share"], np.full(trade, 0.5)][who]
    log = {
        "customer_id": 100_001 + who,
        "date": np.datetime64(TODAY) + days.astype("timedelta64[D]"),
        "amount": (value * rng.lognormal(0, 0.2, len(who))).round(2),
        "coupon": np.where(rng.random(len(who)) < discount, "yes", "no"),
    }
    return pl.DataFrame(log).sort("date", maintain_order=True).with_row_index("order_id", 500_001)
