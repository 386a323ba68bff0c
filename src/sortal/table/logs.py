"""Recognise a log of purchases, choose its columns, and set the period to measure over."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from sortal.errors import InputError
from sortal.table import meanings
from sortal.table.columns import Column, as_text
from sortal.table.kinds import SURVEY_ROWS, Assessed
from sortal.table.names import words
from sortal.table.rollup import CANCELLED, RollUp, identifiers
from sortal.table.sampling import scrambled_text
from sortal.table.source import Table

EPOCH = date(1970, 1, 1)
MOST_MIX_LEVELS = 12
STEADY_TRAIT = 0.95  # of customers with several lines have one value only
SHORT_BY = 0.05  # of the window; a log may lack this much, for days on which nothing was sold
# For each part, patterns for a column's name, the likeliest first.
PARTS = {
    "date": (
        "(order|invoice|purchase|transaction|sale|paid|created).*",
        "date|timestamp|datetime|day|time",
        "(?!.*(birth|dob|sign|join|regist|ship|deliver)).*",
    ),
    "order": (
        "(order|invoice|transaction|txn|receipt|basket|ticket|bill|purchase) ?(id|no|nr|num|number|ref|code)?",
    ),
    "quantity": ("(.* )?(quantity|qty|units|menge)( .*)?",),
    "price": ("(unit|item) ?price|price( each| per .*)?|unit cost|preis",),
    "amount": (
        "(net |line |total |order )*(amount|total|revenue|sales|spend|value|betrag|umsatz)( .*)?",
        "(?!.*(tax|discount|ship)).*(amount|total|revenue|price).*",
    ),
}
UNITS = {
    "": 1,
    "d": 1,
    "day": 1,
    "w": 7,
    "week": 7,
    "m": 365.25 / 12,
    "month": 365.25 / 12,
    "y": 365.25,
    "year": 365.25,
}


def suggested_customer(columns: list[Assessed], table: Table) -> str | None:
    """Return the column to roll up by, if the table looks like a log."""
    names = [each.column.name for each in columns if meanings.names_a_person(each.column.name)]
    if not names or not any(each.column.unit == "date" for each in columns):
        return None
    some = table.take(np.arange(min(len(table), SURVEY_ROWS)))
    names = [
        name
        for name in names
        if "name" not in name.lower() and some[name].n_unique() < 0.8 * some[name].count()
    ]
    return next(iter(names), None)


def plan(
    log: Table, columns: list[Assessed], customer: str, told: Mapping[str, str | None]
) -> RollUp:
    """`told` names the column for any of PARTS that the user has chosen."""
    free = {each.column.name: each for each in columns if each.column.name != customer}
    parts: dict[str, Any] = {}
    for part in PARTS:
        name = told[part] or _guess(
            part, [each.column for each in free.values() if each.column.name not in told.values()]
        )
        if name and (name not in free or not _can_be(part, free[name].column)):
            raise InputError(f"--{part} names {name}, which cannot serve as the {part}.")
        parts[part] = _plain(free.pop(name).column) if name else None
    if not parts["date"]:
        raise InputError(
            "--per needs each line's date, and no column holds one. Name it with --date."
        )
    if parts["amount"] and (told["amount"] or not (parts["price"] and parts["quantity"])):
        parts["price"] = None
    else:
        parts["amount"] = None
    order = parts.pop("order")
    status, mixes, traits = _sort_the_rest(log, customer, [each.column for each in free.values()])
    return RollUp(
        customer,
        window=1,
        order=order and order.name,
        status=status,
        mixes=mixes,
        traits=traits,
        **parts,
    )


def _plain(column: Column) -> Column:
    """A quantity of -1 is a return, not a stand-in, and a column may well hold one value."""
    return Column(column.name, "number" if column.kind == "constant" else column.kind, column.unit)


def _can_be(part: str, column: Column) -> bool:
    if part == "order":
        return column.kind not in ("date", "constant")
    return column.unit == "date" if part == "date" else column.kind in ("number", "constant")


def _guess(part: str, columns: list[Column]) -> str | None:
    names = [each.name for each in columns if _can_be(part, each)]
    found = (
        name
        for pattern in PARTS[part]
        for name in names
        if re.fullmatch(pattern, " ".join(words(name)))
    )
    return next(found, None)


def _sort_the_rest(
    log: Table, customer: str, columns: list[Column]
) -> tuple[str | None, tuple[Column, ...], tuple[Column, ...]]:
    """Return the status column, the categories that vary within a customer, and what does not."""
    columns = [each for each in columns if each.is_category or each.is_measure]
    lines = pl.concat(log.map(partial(_some_customers, customer, max(len(log) // SURVEY_ROWS, 1))))
    repeat = lines.filter(pl.len().over(customer) > 1)
    status, mixes, traits = None, [], []
    for column in columns:
        is_status = "status" in words(column.name) and any(
            each.label.lower() in CANCELLED for each in column.levels
        )
        alike = repeat.group_by(customer).agg(pl.col(column.name).drop_nulls().n_unique() <= 1)[
            column.name
        ]
        if is_status:
            status = column.name
        elif alike.sum() >= STEADY_TRAIT * len(alike) or meanings.names_an_outcome(column.name, []):
            traits.append(column)
        elif 2 <= len(column.levels) <= MOST_MIX_LEVELS and not meanings.names_a_protected_trait(
            column.name
        ):
            mixes.append(column)
    return status, tuple(mixes), tuple(traits)


def _some_customers(customer: str, one_in: int, block: pl.DataFrame) -> pl.DataFrame:
    ids = identifiers(block[customer])
    return block.filter(ids.is_not_null().to_numpy() & (scrambled_text(as_text(ids)) % one_in == 0))


@dataclass(frozen=True)
class Extent:
    """What a whole log holds; it adds up over blocks."""

    first: float
    last: float
    sums: (
        Any  # lines, those with no customer, those with no date, revenue, and that with no customer
    )

    @classmethod
    def of(cls, rollup: RollUp, block: pl.DataFrame) -> "Extent":
        lines = rollup.lines(block)
        days, nobody = lines["day"].to_numpy(), lines["customer"].is_null().to_numpy()
        money = (lines["gross"] - lines["returned"]).to_numpy()
        sums = [len(days), nobody.sum(), np.isnan(days).sum(), money.sum(), money[nobody].sum()]
        return cls(np.fmin.reduce(days), np.fmax.reduce(days), np.array(sums))

    def __add__(self, other: "Extent") -> "Extent":
        return Extent(
            np.fmin(self.first, other.first), np.fmax(self.last, other.last), self.sums + other.sums
        )


def period(extent: Extent, as_of: object, window: int | None) -> tuple[int, int]:
    """Return the as-of day and the window's length, having checked that the log covers them."""
    if np.isnan(extent.last):
        raise InputError("No line of the log has a date.")
    try:
        end = (
            int(extent.last)
            if as_of is None
            else (date.fromisoformat(str(as_of)[:10]) - EPOCH).days
        )
    except ValueError:
        raise InputError(f"--as-of takes a date such as 2024-12-31; got {as_of}.") from None
    covered = end - int(extent.first) + 1
    if covered < 1:
        raise InputError(f"--as-of {as_of} is before the log's first day.")
    window = window or covered
    if (held := covered - max(end - int(extent.last) - 1, 0)) < (1 - SHORT_BY) * window and (
        window < covered or held == covered
    ):
        raise InputError(
            f"The window is {window:,} days, but the log covers only {max(held, 0):,} of them, so "
            "everyone would seem to have bought less. Give the old and the new logs together."
        )
    return end, window


def days_in(window: object) -> int | None:
    """Read a length such as 90, "12w" or "6 months"."""
    if window is None:
        return None
    parts = re.fullmatch(
        r"(\d+) ?([a-z]*?)s?", str(getattr(window, "days", window)).strip().lower()
    )
    if not parts or parts[2] not in UNITS or not int(parts[1]):
        raise InputError(f"--window takes a length such as 90d, 12w, 6m or 1y; got {window}.")
    return int(int(parts[1]) * UNITS[parts[2]] + 0.25)
