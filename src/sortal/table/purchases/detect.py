"""Recognise a log of purchases, and choose the part that each of its columns plays."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from sortal.errors import InputError
from sortal.table.blocks.table import Table
from sortal.table.purchases import layout, parts, statuses
from sortal.table.purchases.money import with_money, with_refunded
from sortal.table.purchases.parts import candidates, plain
from sortal.table.purchases.rollup import RollUp, without_case
from sortal.table.schema.infer import SURVEY_ROWS
from sortal.table.values import name_hints
from sortal.table.values.columns import Column, as_text, identifiers

MAX_MIX_LEVELS = 12
MIN_REPEATS = 0.2  # of a log's lines are by a customer who has an earlier one
MIN_CUSTOMERS = 10  # a column with fewer values is a category, such as a kind of account
SAME_EVENT_DAYS = 7  # two dates that are usually this close, such as ordered and paid, both serve
_KEYED = "client member subscriber user donor patient student household account booking ticket"
_NOUNS = {"customers": "customer|cust", "employees": "employee|emp", "policies": "policy"}
_NOUNS |= {f"{noun}s": noun for noun in _KEYED.split()}
_AS_DATE = "If a column holds Unix times or spreadsheet serials, add --kind {}=date."


def suggested_customer(columns: list[Column], table: Table) -> str | None:
    """Return the column to roll up by, if the table is a log that can be rolled up."""
    keys = [
        column
        for column in columns
        if column.kind in ("identifier", "category") and name_hints.names_a_customer(column.name)
    ]
    if not keys or not (dates := candidates("date", columns)):
        return None
    some = _some_lines(table.select(column.name for column in (*keys, dates[0])))
    ids = {key.name: without_case(identifiers(some[key.name])).drop_nulls() for key in keys}
    if len(some) == len(table) and any(own.n_unique() == len(table) for own in ids.values()):
        return None  # each row is a customer, whatever account or referrer they share
    for name, own in ids.items():
        # A sample shows a repeat only if it holds both lines.
        min_repeats = max(MIN_REPEATS * len(own) * len(some) / len(table), 3)
        is_log = MIN_CUSTOMERS <= own.n_unique() < len(own) - min_repeats
        if is_log and not layout.steady_columns(table, name, [dates[0].name]):
            return name
    return None


def noun_of_rows(columns: list[Column], table: Table) -> str:
    """Return "members" if a column is named as a member's number, and each row has its own."""
    for noun, pattern in _NOUNS.items():
        for column in (own for own in columns if own.kind == "identifier"):
            is_named = name_hints.calls(column.name, f"({pattern}) ?(id|no|nr|number|key|ref)")
            if is_named and _some_lines(table.select([column.name])).to_series().is_unique().all():
                return noun
    return ""


def _some_lines(log: Table) -> pl.DataFrame:
    size = min(len(log), SURVEY_ROWS)
    return log.take(np.random.default_rng(0).choice(len(log), size, replace=False))


def plan(
    log: Table,
    columns: list[Column],
    customer: str,
    told: Mapping[str, str | None],
    ignored: Collection[str | None] = (),
) -> RollUp:
    """`told` names the column for any of the parts that the user has chosen."""
    others = [column for column in columns if column.name != customer]
    chosen = _told_parts(others, told)

    def free(*taken: str) -> list[Column]:
        out = {*ignored, *taken, *(column.name for column in chosen.values())}
        return [own for own in others if own.name not in out and not _is_one_word(log, own)]

    date = chosen["date"] = chosen.get("date") or _date(log, free(), others)
    if order := chosen.get("order") or _order(log, free(), customer, date):
        chosen["order"] = order
    quantities = [chosen["quantity"]] if "quantity" in chosen else candidates("quantity", free())
    rollup = RollUp(
        customer,
        date,
        window=1,  # until the period is known
        order=order.name if order else None,
        amount=chosen.get("amount"),
        quantity=plain(quantities[0]) if quantities else None,
        price=chosen.get("price"),
        ignores_case=_holds_addresses(log, customer),
        lifetime_tenure=True,
        skips_strays=True,
    )
    rollup = _with_statuses(log, rollup, free(*rollup.kinds))
    mixes = tuple(filter(_can_be_mixed, free(*rollup.kinds)))
    laid_out = replace(layout.with_layout(log, replace(rollup, mixes=mixes)), mixes=())
    rollup = with_money(log, _carrying(laid_out), free(*rollup.kinds))
    rollup = with_refunded(log, rollup, free(*rollup.kinds))
    taken = {*rollup.kinds, *(column.name for column in chosen.values())}
    rest = [column for column in others if column.name not in taken]
    return _carrying(_with_rest(log, replace(rollup, carried=laid_out.carried), rest, ignored))


def _is_one_word(log: Table, column: Column) -> bool:
    """A `sales_channel` that is always "web" is no amount, though a constant price is one."""
    return (
        column.kind == "constant" and not column.unit and not log.schema[column.name].is_numeric()
    )


def _carrying(rollup: RollUp) -> RollUp:
    """Carry only what the roll-up reads line by line."""
    needed = replace(rollup, traits=()).kinds
    return replace(rollup, carried=tuple(name for name in rollup.carried if name in needed))


def _told_parts(columns: list[Column], told: Mapping[str, str | None]) -> dict[str, Column]:
    free, chosen = {column.name: column for column in columns}, {}
    for part in parts.PARTS:
        if name := told.get(part):
            if name not in free or not parts.can_be(part, free[name]):
                is_counted = part == "date" and name in free and free[name].kind != "category"
                remedy = f" {_AS_DATE.format(name)}" if is_counted else ""
                raise InputError(
                    f"--{part} names {name}, which cannot serve as the {part}.{remedy}"
                )
            chosen[part] = plain(free.pop(name))
    return chosen


def _date(log: Table, free: list[Column], columns: list[Column]) -> Column:
    """Take the likeliest date, or a much fuller one that tells the same days."""
    if not (dates := list(map(plain, candidates("date", free)))):
        able = [column.name for column in columns if parts.can_be("date", column)]
        remedy = f"If it is {able[0]}, add --date {able[0]}." if able else _AS_DATE.format("COL")
        raise InputError(f"--per needs each line's date, and none was found. {remedy}")
    if len(dates) == 1:
        return dates[0]
    some = _some_lines(log.select(date.name for date in dates))
    likeliest = dates[0].values(some)
    for date in dates[1:]:
        days = date.values(some)
        gaps = np.abs(days - likeliest)[~np.isnan(days + likeliest)]
        is_fuller = np.isnan(likeliest).mean() - np.isnan(days).mean() > layout.MIN_CONTINUED
        if is_fuller and (not len(gaps) or np.median(gaps) <= SAME_EVENT_DAYS):
            return date
    return dates[0]


def _order(log: Table, free: list[Column], customer: str, date: Column) -> Column | None:
    if named := candidates("order", free):
        return named[0]
    for column in free:
        may_be = parts.can_be("order", column) and parts.is_named(column, parts.MAYBE_ORDER)
        if may_be and layout.numbers_orders(log, column.name, customer, date):
            return column
    return None


def _holds_addresses(log: Table, customer: str) -> bool:
    if log.schema[customer].is_numeric():
        return False
    return bool(as_text(_some_lines(log.select([customer]))[customer]).str.contains("@").any())


def _with_statuses(log: Table, rollup: RollUp, free: list[Column]) -> RollUp:
    def is_about_lines(column: Column) -> bool:
        mark = statuses.void_mark(column)
        return not (mark and layout.voids_customers(log, replace(rollup, void_marks=(mark,))))

    free = list(filter(is_about_lines, free))
    if status := next(filter(statuses.is_status, free), None):
        void, live = statuses.VOID_PHRASES, statuses.live_phrases(status)
        rollup = replace(rollup, status=status.name, void_phrases=void, live_phrases=live)
    free = [column for column in free if column is not status]
    return replace(
        rollup,
        void_marks=tuple(filter(None, map(statuses.void_mark, free))),
        refund_marks=tuple(filter(None, map(statuses.refund_mark, free))),
    )


def _with_rest(
    log: Table, rollup: RollUp, columns: list[Column], ignored: Collection[str | None]
) -> RollUp:
    """Make traits of the columns that a customer keeps, and mixes of the categories that vary."""
    names = [column.name for column in columns]
    rest = [column for column in columns if column.levels or column.is_measure]
    constant = layout.steady_columns(log, rollup.customer, [column.name for column in rest])
    constant += [name for name in names if name_hints.names_an_outcome(name, names)]
    traits = [column for column in rest if column.name in constant]
    mixes = [column for column in rest if column not in traits and column.name not in ignored]
    return replace(
        rollup, mixes=tuple(filter(_can_be_mixed, mixes)), traits=tuple(map(parts.as_trait, traits))
    )


def _can_be_mixed(column: Column) -> bool:
    is_private = name_hints.names_a_protected_trait(column.name)
    return 2 <= len(column.levels) <= MAX_MIX_LEVELS and not is_private
