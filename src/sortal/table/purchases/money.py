"""Work out what a log's columns of money mean, by checking them against each other."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from sortal.table.blocks.table import Table
from sortal.table.purchases import parts
from sortal.table.purchases.layout import nearly_all, some_groups
from sortal.table.purchases.orders import filled_down
from sortal.table.purchases.parts import is_named, plain
from sortal.table.purchases.rollup import RollUp
from sortal.table.values.columns import Column, as_text

MAX_MISMATCH = 0.3  # in log ratio; tax, postage and discounts part a total from its lines' sum
MIN_ORDERS = 3  # of several lines, before their sameness tells anything
MAX_COINCIDENCE = 0.1  # the chance that two orders have one amount; above it, that is a price list
MIN_SAME = 0.8  # of the orders, where the name already says that the amount is the order's


@dataclass(frozen=True)
class _Evidence:
    """The lines of some whole orders."""

    rollup: RollUp
    cells: pl.DataFrame
    product: str | None

    @cached_property
    def lines(self) -> pl.DataFrame:
        lines = self.rollup.lines(self.cells)
        is_known = self.rollup.order and self.rollup.customer in self.rollup.carried
        return lines.select(
            order=pl.struct(["order"] if is_known else ["customer", "order"]),
            units=pl.col("units").abs(),
            product=as_text(self.cells[self.product]) if self.product else pl.lit(None, pl.String),
        )

    def beside(self, **columns: Column) -> pl.DataFrame:
        return self.lines.with_columns(
            pl.Series(name, np.abs(column.values(self.cells))).fill_nan(None)
            for name, column in columns.items()
        )

    def is_repeated(self, amount: Column) -> bool:
        """Say whether an amount is the order's total, written on each of its lines."""
        lines = self.beside(amount=amount).filter(pl.col("amount") > 0)
        orders = lines.group_by("order").agg(
            pl.first("amount"),
            size=pl.len(),
            is_same=pl.n_unique("amount") == 1,
            is_one_product=pl.n_unique("product") == 1,
        )
        several = orders.filter(pl.col("size") > 1)
        if is_named(amount, parts.ORDER_TOTAL):
            return several.height > 0 and several["is_same"].sum() >= MIN_SAME * several.height
        is_for_lines = is_named(amount, parts.LINE_MONEY) and not self.product
        if is_for_lines or not nearly_all(several["is_same"]):
            return False
        if self.product and nearly_all(several["is_one_product"]):  # a line for each ticket
            return False
        counts = orders["amount"].unique_counts().to_numpy().astype(float)
        is_varied = counts @ (counts - 1) <= MAX_COINCIDENCE * orders.height * (orders.height - 1)
        is_total = is_named(amount, ".*total.*")
        if self.rollup.order and is_total and self.product:
            return bool(is_varied)
        return bool(is_varied and several.height >= MIN_ORDERS and (self.rollup.order or is_total))

    def mismatches(self, money: Column, total: Column) -> tuple[float, float]:
        """Return how far orders' totals are from the sum of `money`, and of units × `money`."""
        whole = pl.max("total") if self.is_repeated(total) else pl.sum("total")
        orders = self.beside(money=money, total=total).group_by("order")
        sums = orders.agg(whole, once=pl.sum("money"), times=pl.col("money").dot("units"))
        sums = sums.filter(pl.col("total") > 0, pl.col("once") > 0, pl.col("times") > 0)
        if not (telling := sums.filter(pl.col("once") != pl.col("times"))).is_empty():
            sums = telling
        errors = sums.select((pl.col("once", "times") / pl.col("total")).log().abs().median())
        return (np.inf, np.inf) if sums.is_empty() else errors.row(0)

    def is_per_unit(self, money: Column, totals: list[Column]) -> bool | None:
        """Say whether `money` is for one unit or for the line, if anything shows it."""
        found = [self.mismatches(money, total) for total in totals if total.name != money.name]
        once, times = min(found, key=min, default=(np.inf, np.inf))
        if min(once, times) < min(MAX_MISMATCH, max(once, times) / 2):
            return times < once
        return False if self._grows_within_products(money) else None

    def grows_beside(self, money: Column, unit_value: Column) -> bool:
        """Say whether `money` follows units × a unit's value, such as its cost."""
        ratio = pl.col("money") / pl.col("unit")
        logs = self.beside(money=money, unit=unit_value).select(
            whole=ratio.log(), each=(ratio / pl.col("units")).log()
        )
        whole, each = logs.filter(pl.col("each").is_finite()).std().fill_null(0).row(0)
        return bool(each < whole / 2 and whole > MAX_MISMATCH)

    def _grows_within_products(self, money: Column) -> bool:
        """A product keeps its price whatever the quantity, and a line's total does not."""
        lines = self.beside(money=money).filter(pl.col("units") > 0).drop_nulls()
        spreads = lines.group_by("product").agg(
            units=pl.n_unique("units"),
            whole=pl.col("money").log().std(),
            each=(pl.col("money") / pl.col("units")).log().std(),
        )
        spreads = spreads.filter(pl.col("units") > 1)
        is_for_line = spreads["each"] < spreads["whole"] / 2
        return spreads.height >= MIN_ORDERS and nearly_all(is_for_line)

    def is_a_count(self, amount: Column, price: Column) -> bool:
        """Beside a price, many people write "amount" for the quantity."""
        lines = self.beside(amount=amount, price=price).drop_nulls(["amount", "price"])
        is_whole = bool((lines["amount"] % 1 == 0).all()) and not amount.unit
        is_less = 2 * (lines["amount"] < lines["price"] / 2).sum() > lines.height
        return is_named(amount, "amount") and is_whole and is_less


def with_money(log: Table, rollup: RollUp, free: list[Column]) -> RollUp:
    """Choose the amount or the price among the `free` columns, unless the user has named one."""
    prices, amounts = (list(map(plain, parts.candidates(p, free))) for p in ("price", "amount"))
    if rollup.price and not rollup.amount:
        return rollup
    if not (rollup.amount or prices or amounts):
        return rollup
    numbers = (plain(column) for column in free if column.kind == "number")
    unit_values = [column for column in numbers if is_named(column, parts.UNIT_VALUE)]
    evidence = _evidence(log, rollup, [*prices, *amounts, *unit_values], free)
    if not rollup.amount:
        rollup = _guessed(evidence, prices, amounts, unit_values)
    if not (amount := rollup.amount):
        return rollup
    has_debits = bool(np.nansum(np.sign(amount.values(evidence.cells))) < 0)
    repeats = evidence.is_repeated(amount)
    return replace(rollup, price=None, repeats_total=repeats, has_debits=has_debits)


def with_refunded(log: Table, rollup: RollUp, free: list[Column]) -> RollUp:
    """Take the sums paid back, if it repeats as the amount does and no line is a return."""
    named = (own for own in free if own.kind == "number" and is_named(own, parts.REFUNDED))
    if not rollup.has_money or not (refunded := next(map(plain, named), None)):
        return rollup
    evidence = _evidence(log, rollup, [refunded], free)
    orders = evidence.beside(sum=refunded).filter(pl.col("sum") > 0).group_by("order")
    several = orders.agg(pl.len(), is_same=pl.n_unique("sum") == 1).filter(pl.col("len") > 1)
    repeats = bool(rollup.order) and nearly_all(several["is_same"])
    has_returns = rollup.lines(evidence.cells)["returned"].sum() > 0
    is_usable = repeats == rollup.repeats_total and not has_returns
    return replace(rollup, refunded=refunded) if is_usable else rollup


def _evidence(log: Table, rollup: RollUp, money: list[Column], free: list[Column]) -> _Evidence:
    product = next((column.name for column in free if is_named(column, parts.PRODUCT)), None)
    names = [*rollup.kinds, *(column.name for column in money), *filter(None, [product])]
    if rollup.first_line_mark:
        log = filled_down(log.select(names), rollup.first_line_mark, rollup.carried)
    return _Evidence(rollup, some_groups(log, rollup.order or rollup.customer, names), product)


def _is_unit_price(
    evidence: _Evidence, price: Column, totals: list[Column], unit_values: list[Column]
) -> bool:
    if (is_per_unit := evidence.is_per_unit(price, totals)) is not None:
        return is_per_unit
    if is_named(price, r".*\b(unit|each|per)\b.*"):
        return True
    grows = any(evidence.grows_beside(price, value) for value in unit_values)
    return not (grows or evidence.is_repeated(price))


def _guessed(
    evidence: _Evidence, prices: list[Column], amounts: list[Column], unit_values: list[Column]
) -> RollUp:
    rollup = evidence.rollup
    totals = [amount for amount in amounts if not is_named(amount, parts.UNIT_MONEY)]
    if prices and not rollup.quantity and totals and evidence.is_a_count(totals[0], prices[0]):
        return replace(rollup, quantity=totals[0], price=prices[0])
    if prices and rollup.quantity:
        if _is_unit_price(evidence, prices[0], totals, unit_values):
            return replace(rollup, price=prices[0])
        return replace(rollup, amount=prices[0])
    amount = (totals or amounts or prices)[0]
    if rollup.quantity and not is_named(amount, parts.ORDER_TOTAL):
        wholes = [total for total in totals if is_named(total, ".*total.*")]
        if not is_named(amount, ".*total.*") and evidence.is_per_unit(amount, wholes):
            return replace(rollup, price=amount)
    return replace(rollup, amount=amount)
