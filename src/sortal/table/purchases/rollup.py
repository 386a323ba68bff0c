"""Roll a log of purchases up to one row a customer, through partial totals that merge."""

from dataclasses import dataclass
from functools import partial
from operator import methodcaller

import numpy as np
import polars as pl

from sortal.table.blocks.table import Table
from sortal.table.sampling.hashing import text_hashes
from sortal.table.values.columns import Column, as_text, identifiers
from sortal.table.values.numbers import whole_if_possible

# The void statuses of a model that has no `void_phrases`.
CANCELLED = ("cancelled", "canceled", "refunded", "returned", "void", "voided", "failed")
MEANINGS = {
    "recency_days": "days since the last purchase",
    "orders": "distinct orders in the window",
    "tenure_days": "days since the first purchase",
    "tenure_in_window": "days since the first purchase in the window",
    "basket_size": "units in an average order",
    "net_spend": "purchases less returns",
    "order_value": "value of an average order",
    "returned_share": "share of the value bought that came back",
}
REPEATS_TOTAL = "sortal_repeats_total"  # a column that marks lines whose amount is counted already
MONEY_FIGURES: tuple[str, ...] = ("net_spend", "order_value", "returned_share")
PARTITION_LINES = 1_000_000  # in a shuffle partition, whose orders are merged in one place
MAX_PARTITIONS = 256
SAMPLES_PER_PARTITION = 100  # lines, to find ranges of customers that are even to about a tenth


@dataclass(frozen=True)
class RollUp:
    """A line is a purchase unless its amount or quantity is negative, or its status says otherwise.

    The window is the `window` days up to and including the as-of day. Customers with no purchase in
    it stay, with no orders and no spend.

    A *mark* is a column that singles out lines: by a date, by a yes, or by any of its levels.
    The defaults are the definitions of the first saved models.
    """

    customer: str
    date: Column
    window: int
    order: str | None = None  # without one, a customer's purchases on one day are one order
    amount: Column | None = None
    quantity: Column | None = None
    price: Column | None = None
    status: str | None = None
    mixes: tuple[Column, ...] = ()  # categories that vary within a customer
    traits: tuple[Column, ...] = ()  # columns that do not
    void_phrases: tuple[str, ...] = ()  # a status that holds one is void,
    live_phrases: tuple[str, ...] = ()  # unless it holds one of these
    void_marks: tuple[Column, ...] = ()
    refund_marks: tuple[Column, ...] = ()
    repeats_total: bool = False  # the amount is the order's, on each of its lines
    carried: tuple[str, ...] = ()  # columns that are filled on one line of an order
    first_line_mark: str | None = None  # a line where this is blank continues the one above
    ignores_case: bool = False  # in customers' e-mail addresses
    lifetime_tenure: bool = False  # from the first purchase ever, not the first in the window
    skips_strays: bool = False  # far-off dates
    has_debits: bool = False  # purchases are negative amounts, as on a bank's statement
    refunded: Column | None = None  # how much of a purchase was paid back

    @property
    def marks(self) -> tuple[Column, ...]:
        return self.void_marks + self.refund_marks

    @property
    def columns(self) -> list[Column]:
        """Those of the log that are read for their values."""
        parts = self.date, self.amount, self.quantity, self.price, self.refunded
        return [column for column in (*parts, *self.mixes, *self.traits, *self.marks) if column]

    @property
    def kinds(self) -> dict[str, str]:
        """The columns that a log must have."""
        named = {self.customer: "identifier", self.order: "identifier", self.status: "category"}
        kinds = named | {column.name: column.kind for column in self.columns}
        return {name: kind for name, kind in kinds.items() if name}

    @property
    def has_money(self) -> bool:
        return bool(self.amount or self.price)

    @property
    def figure_names(self) -> list[str]:
        absent = MONEY_FIGURES * (not self.has_money)
        absent += ("tenure_in_window",) * (not self.lifetime_tenure)
        return [name for name in MEANINGS if name not in absent]

    @property
    def names(self) -> list[str]:
        """The customers' columns. A trait gives way to a figure of the same name."""
        own = [self.customer, *self.figure_names, *self.mix_names()]
        taken = {name.casefold() for name in own}
        return own + [trait.name for trait in self.traits if trait.name.casefold() not in taken]

    def mix_names(self) -> dict[str, tuple[Column, int]]:
        """Return each share's column and level. Of two levels, one tells all."""
        return {
            f"{mix.name} {mix.levels[code].label} share": (mix, code)
            for mix in self.mixes
            for code in ([mix.yes or 0] if len(mix.levels) == 2 else range(len(mix.levels)))
        }

    def lines(self, block: pl.DataFrame) -> pl.DataFrame:
        """Return each line's customer, order, day, money and units, and if it is a purchase."""

        def numbers(column: Column | None, otherwise: float) -> pl.Series:
            values = column.values(block) if column else np.full(block.height, otherwise)
            return pl.Series(values).fill_nan(otherwise)

        units = numbers(self.quantity, 1.0)
        money = numbers(self.amount, 0.0) if self.amount else units * numbers(self.price, 0.0)
        money = -money if self.has_debits else money
        day = pl.Series(np.floor(self.date.values(block))).fill_nan(None)
        void = _marked(self.void_marks, block)
        if self.status:
            void |= self._is_void(block[self.status])
        order = _keys(day)
        if self.order:
            order = _keys(identifiers(block[self.order])).fill_null(order)
        is_return = (money < 0) | (units < 0) | _marked(self.refund_marks, block)
        bought, counted, refunded = ~is_return & ~void, money, numbers(self.refunded, 0.0).abs()
        if REPEATS_TOTAL in block:
            counted, refunded = (own.set(block[REPEATS_TOTAL], 0) for own in (money, refunded))
        return pl.DataFrame(
            {
                "customer": self.customer_ids(block),
                "order": order,
                "day": day,
                "units": units,
                "bought": bought,
                "void": void,
                "money": money,
                "gross": counted.set(~bought, 0),
                "returned": counted.abs().set(~is_return, 0) + refunded.set(~bought, 0),
            }
        )

    def customer_ids(self, block: pl.DataFrame) -> pl.Series:
        ids = identifiers(block[self.customer])
        return without_case(ids) if self.ignores_case else ids

    def _is_void(self, cells: pl.Series) -> pl.Series:
        status = as_text(cells).str.strip_chars().str.to_lowercase().fill_null("")
        if not self.void_phrases:
            return status.is_in(CANCELLED)
        is_live = status.str.contains_any(list(self.live_phrases))
        return status.str.contains_any(list(self.void_phrases)) & ~is_live

    def customers(self, log: Table, since: int, as_of: int) -> Table:
        """Roll up the standalone lines of those days.

        It shuffles by ranges of customers, so that no one partition holds all orders.
        """
        bounds = self._bounds(log)
        split, merge = (
            partial(self._partitioned_orders, since, as_of, bounds),
            partial(self._customers, as_of),
        )
        table = log.shuffled(split, merge, len(bounds) + 1, "Rolling up the log")
        schema = table.schema
        if schema[self.customer].is_float() and all(table.map(self._has_whole_ids)):
            schema = pl.Schema({**schema, self.customer: pl.Int64()})
        return table.transform(methodcaller("cast", schema)).recut(len(table.schema))

    def _bounds(self, log: Table) -> pl.Series:
        """Return the customers at which to cut the log into ranges with about as many lines."""
        n_partitions = partitions_for(log)
        rows = np.random.default_rng(0).integers(
            len(log), size=SAMPLES_PER_PARTITION * (n_partitions - 1)
        )
        ids = self.customer_ids(log.take(rows)).drop_nulls().sort()
        return (
            ids[(np.arange(1, n_partitions) * len(ids) // n_partitions)[: len(ids)]].unique().sort()
        )

    def _partitioned_orders(
        self, since: int, as_of: int, bounds: pl.Series, *blocks: pl.DataFrame
    ) -> list[pl.DataFrame]:
        orders = pl.concat(self._orders(since, as_of, block) for block in blocks)
        if bounds.is_empty():
            return [orders]
        tagged = orders.with_columns(partition=bounds.search_sorted(orders["customer"]))
        found = tagged.partition_by("partition", as_dict=True, include_key=False)
        return [found.get((partition,), orders.clear()) for partition in range(len(bounds) + 1)]

    def _customers(self, as_of: int, *totals: pl.DataFrame) -> pl.DataFrame:
        orders = self._merged(pl.concat(totals), "customer", "order")
        orders = orders.with_columns(orders=pl.col("lines") > 0).drop("order")
        return self._figures(self._merged(orders, "customer").sort("customer"), as_of)

    def _has_whole_ids(self, customers: pl.DataFrame) -> bool:
        return whole_if_possible(customers[self.customer]).dtype.is_integer()

    def _orders(self, since: int, as_of: int, block: pl.DataFrame) -> pl.DataFrame:
        day, inside = pl.col("day"), pl.col("day") > as_of - self.window
        counts = pl.col("bought") & inside
        mixes = [
            pl.Series(f"mix {at}", mix.values(block) == code)
            for at, (mix, code) in enumerate(self.mix_names().values())
        ]
        traits = [
            _trait_cells(trait, block).alias(f"trait {at}") for at, trait in enumerate(self.traits)
        ]
        lines = self.lines(block).with_columns(*mixes, *traits)
        lines = lines.filter(pl.col("customer").is_not_null(), day.is_between(since, as_of))
        lines = lines.select(
            "customer",
            pl.when(counts).then("order"),
            pl.col("^mix .*$") & counts,
            pl.col("^trait .*$"),
            pl.col("gross", "returned") * inside,
            units=pl.col("units") * counts,
            lines=counts,
            last=pl.when("bought").then(day),
            first=pl.when("bought" if self.lifetime_tenure else counts).then(day),
            first_inside=pl.when(counts).then(day),
        )
        return self._merged(lines, "customer", "order")

    def _merged(self, totals: pl.DataFrame, *keys: str) -> pl.DataFrame:
        latest, earliest = pl.col("last", "^trait .*$").max(), pl.col("^first.*$").min()
        summed = pl.exclude(*keys, "last", "^first.*$", "^trait .*$").cast(pl.Float64).sum()
        return totals.group_by(keys).agg(latest, earliest, summed)

    def _figures(self, totals: pl.DataFrame, as_of: int) -> pl.DataFrame:
        def days_since(day: str) -> pl.Expr:
            return (as_of - pl.col(day)).fill_null(self.window).cast(pl.Int64)

        # Sums are rounded first, or an average that ends in a half would round either way.
        totals = totals.with_columns(pl.col("gross", "returned", "units").round(6))
        orders, gross, returned = pl.col("orders"), pl.col("gross"), pl.col("returned")
        figures = {
            "recency_days": days_since("last"),
            "orders": orders.cast(pl.Int64),
            "tenure_days": days_since("first"),
            "tenure_in_window": days_since("first_inside"),
            "basket_size": pl.when(orders > 0).then(pl.col("units") / orders),
        }
        if self.has_money:
            figures["net_spend"] = gross - returned
            figures["order_value"] = pl.when(orders > 0).then(gross / orders)
            figures["returned_share"] = (returned / pl.max_horizontal(gross, returned)).fill_nan(0)
        for at, name in enumerate(self.mix_names()):
            figures[name] = pl.when(orders > 0).then(pl.col(f"mix {at}") / pl.col("lines"))
        # Rounding hides the order in which the lines were added up.
        figures = {name: figure.round(6) for name, figure in figures.items()}
        traits = {trait.name: pl.col(f"trait {at}") for at, trait in enumerate(self.traits)}
        columns = traits | figures | {self.customer: pl.col("customer")}
        return totals.select(columns[name].alias(name) for name in self.names)


def partitions_for(log: Table) -> int:
    return min(-(-len(log) // PARTITION_LINES), MAX_PARTITIONS)


def without_case(ids: pl.Series) -> pl.Series:
    """Put e-mail addresses in lower case. Other keys may differ by their case alone."""
    if ids.dtype != pl.String or not (is_address := ids.str.contains("@", literal=True)).any():
        return ids
    return ids.str.to_lowercase().zip_with(is_address, ids)


def _trait_cells(trait: Column, block: pl.DataFrame) -> pl.Series:
    """A trait's levels are the spellings of a blank that are values in it."""
    known = identifiers(block[trait.name])
    if not trait.levels:
        return known
    text = as_text(block[trait.name]).str.strip_chars()
    is_value = text.is_in([level.label for level in trait.levels]).fill_null(False)
    return text.zip_with(is_value, as_text(known))


def _marked(marks: tuple[Column, ...], block: pl.DataFrame) -> pl.Series:
    found = np.zeros(block.height, bool)
    for mark in marks:
        values = mark.values(block)
        if not mark.is_category:
            found |= values > 0  # 1970 and before stand for no date
        else:
            found |= values < mark.other if mark.yes is None else values == mark.yes
    return pl.Series(found)


def _keys(cells: pl.Series) -> pl.Series:
    """Return 64 bits that stand for each value: they are far quicker to group by than text."""
    if cells.dtype.is_integer() and cells.dtype != pl.Int128:
        return cells.cast(pl.Int64, wrap_numerical=True)
    if cells.dtype.is_float():
        bits = cells.cast(pl.Float64).to_numpy().view(np.int64)
    else:
        bits = text_hashes(as_text(cells)).view(np.int64)
    return pl.Series(bits).set(cells.is_null(), None)
