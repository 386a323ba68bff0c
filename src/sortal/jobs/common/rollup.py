"""Turn a dataset that is a log of purchases into one of its customers."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from sortal.compute.runtime.arrays import Array
from sortal.errors import InputError
from sortal.explain.formatting import as_date, counted, listed
from sortal.jobs.common.dataset import Dataset
from sortal.jobs.common.gated_models import gated_rollup
from sortal.summaries.job import LogFacts
from sortal.table.blocks.table import Table
from sortal.table.purchases import detect, layout, parts, periods
from sortal.table.purchases.orders import standalone_lines
from sortal.table.purchases.periods import Extent, Period
from sortal.table.purchases.rollup import MEANINGS, RollUp
from sortal.table.schema.roles import Roles
from sortal.table.values.columns import Column
from sortal.table.values.legends import Legend
from sortal.table.values.names import find, match, split


def plan_rollup(log: Dataset, per: str, told: dict[str, str | None]) -> tuple[Dataset, RollUp]:
    """Choose the log's columns. `told` has what --order, --date and the like have named."""
    schema = log.table.schema
    customer = find(per, schema, "--per")
    told = {part: log.column(name, f"--{part}") for part, name in told.items()}
    kinds = {name: "number" for part in parts.NUMERIC_PARTS if (name := told.get(part))}
    kinds |= {found: kind for name, kind in log.kinds.items() if (found := match(name, schema))}
    ignored = {match(name, schema) for name in split(log.ignore, schema)}
    log = log.assessed(kinds)
    columns = [assessed.column for assessed in log.columns]
    rollup = gated_rollup(detect.plan(log.table, columns, customer, told, ignored), log)
    _check_one_currency(rollup, [column for column in columns if column.name not in ignored])
    log = replace(log, reading_notes=(*_money_warnings(log, rollup), *log.reading_notes))
    return _redirected(log, rollup), rollup


def _check_one_currency(rollup: RollUp, columns: list[Column]) -> None:
    money = rollup.amount or rollup.price
    for column in columns:
        if money and len(column.levels) > 1 and parts.is_named(column, parts.CURRENCY):
            raise InputError(
                f"{column.name} has {len(column.levels)} currencies, whose amounts cannot be added "
                f"up. Convert {money.name} to one; if it is in one already, add --ignore "
                f"{column.name}."
            )


def _money_warnings(log: Dataset, rollup: RollUp) -> list[str]:
    taken = replace(rollup, traits=()).kinds
    columns = [assessed.column for assessed in log.columns]
    names = [own.name for own in columns if own.kind == "number" and own.name not in taken]
    if rollup.has_money or not names:
        return []
    return [
        "No column was taken for money, so the segments ignore what customers spend. "
        f"If it is {listed(names[:5], 'or')}, name it with --amount."
    ]


def _redirected(log: Dataset, rollup: RollUp) -> Dataset:
    """Make the options that name columns speak of the customers, now that the log's are used up."""
    schema = log.table.schema

    def is_used_up(name: str) -> bool:
        return bool(match(name, schema)) and not match(name, rollup.names)

    def shares_of(name: str) -> list[str]:
        mixes = rollup.mix_names().items()
        return [share for share, (column, _) in mixes if column.name == match(name, schema)]

    names = [*schema, *rollup.names]
    usable = [*rollup.names, *(mix.name for mix, _ in rollup.mix_names().values())]
    use = [own for name in split(log.use, usable) for own in shares_of(name) or [name]]
    ignore = [name for name in split(log.ignore, names) if not is_used_up(name)]
    ignore += ["tenure_in_window" for name in ignore if match(name, ["tenure_days"]) and not use]
    kinds = {name: kind for name, kind in log.kinds.items() if not is_used_up(name)}
    return replace(log, use=use, ignore=ignore).with_kinds(kinds)


def roll_up(
    log: Dataset, rollup: RollUp, as_of: object, window: int | None
) -> tuple[Dataset, RollUp]:
    """Return the customers, and the roll-up with its window."""
    kept = _only_kept(log, rollup)
    lines = log.table.select([*rollup.kinds, *(column.name for column in kept)])
    lines = standalone_lines(lines, rollup)
    extent = lines.total(partial(Extent.of, rollup), "Looking at the log")
    span = extent.span(rollup.skips_strays)
    period = periods.period(span, as_of, window)
    rollup, end = replace(rollup, window=period.window), period.as_of
    customers = replace(rollup, traits=rollup.traits + kept).customers(lines, period.since, end)
    if not len(customers):
        raise InputError(f"No line up to {as_date(end)} has a {rollup.customer}.")

    units, money = log.read_report.units, rollup.amount or rollup.price
    if money and money.unit not in ("", "year"):
        units = units | dict.fromkeys(("net_spend", "order_value"), money.unit)
    writings = {trait.name: trait.writing for trait in rollup.traits if trait.writing}
    known = _known_kinds(rollup, kept)
    in_money = Legend(unit=log.legend_of(money.name).unit if money else "")
    legends = log.read_report.legends | dict.fromkeys(("net_spend", "order_value"), in_money)
    legends["tenure_in_window"] = Legend(unit="days")
    read_report = replace(
        log.read_report, units=units, known=known, writings=writings, legends=legends
    )
    dataset = log.with_table(customers, read_report).with_notes(
        _notes(rollup, extent, period, span.last)
    )
    return replace(dataset, log=_facts(rollup, extent, end, customers)), rollup


def with_one_tenure(customers: Dataset) -> Dataset:
    """Everyone's tenure grows with the log, which would move a steady shop's segments."""
    if customers.use or not customers.roles["tenure_in_window"].used:
        return customers
    roles = customers.roles.leaving_out({"tenure_days": "tenure_in_window is used in its place"})
    own = roles["tenure_days"]
    is_asked = own.is_outcome or customers.values_among(["tenure_days"])
    if not is_asked and all(customers.table.map(_has_equal_tenures)):
        hidden = replace(own, described=False)
        roles = Roles(tuple(hidden if role is own else role for role in roles.all))
    return replace(customers, roles=roles)


def _has_equal_tenures(customers: pl.DataFrame) -> bool:
    return customers["tenure_days"].equals(customers["tenure_in_window"])


def _only_kept(log: Dataset, rollup: RollUp) -> tuple[Column, ...]:
    """Return what --keep wants carried over to the rows and no further, such as an e-mail."""
    schema = log.table.schema
    asked = split(log.keep, schema)
    found = (match(name, schema) for name in asked if not match(name, rollup.names))
    names = list(dict.fromkeys(name for name in found if name))
    steady = layout.steady_columns(log.table, rollup.customer, names)
    if varying := [name for name in names if name not in steady]:
        raise InputError(
            f"--keep names {varying[0]}, which differs between a customer's lines. "
            "With --per, each row is a customer."
        )
    return tuple(Column(name, "identifier") for name in names)


def _known_kinds(rollup: RollUp, kept: tuple[Column, ...]) -> dict[str, tuple[str, str]]:
    known = {name: ("number", MEANINGS[name]) for name in rollup.figure_names}
    known |= dict.fromkeys(rollup.mix_names(), ("number", "share of the lines bought"))
    known |= {column.name: ("identifier", "carried over for --keep") for column in kept}
    return known | {rollup.customer: ("identifier", "the customer, named in --per")}


def _amount(rollup: RollUp) -> str | None:
    factors = (rollup.quantity, rollup.price) if rollup.price else (rollup.amount,)
    return " × ".join(column.name for column in factors if column) or None


def _notes(rollup: RollUp, extent: Extent, period: Period, last: int) -> list[str]:
    return [*_column_notes(rollup), *_date_notes(extent, period, last)]


def _column_notes(rollup: RollUp) -> Iterator[str]:
    order, amount = rollup.order or "a customer’s lines on one day", rollup.amount
    yield (
        f"The log's order is {order}, its date {rollup.date.name}, and its amount "
        f"{_amount(rollup) or 'not known'}. --order, --date and --amount overrule these."
    )
    if amount and rollup.repeats_total:
        yield (
            f"{amount.name} repeats on each line of an order, so it counts once. "
            f"To add up every line, give --price {amount.name}"
            f"{f' --ignore {rollup.quantity.name}' if rollup.quantity else ''} when segmenting."
        )
    elif amount and rollup.quantity and parts.is_named(amount, parts.UNIT_MONEY):
        yield f"{amount.name} is taken as the line's total, and is not multiplied by the quantity."
    if amount and rollup.has_debits:
        yield f"{amount.name} is mostly negative, so those lines are the purchases."
    if rollup.refunded:
        yield f"{rollup.refunded.name} is subtracted from the purchase that it stands beside."
    if carried := list(dict.fromkeys(filter(None, (rollup.first_line_mark, *rollup.carried)))):
        yield f"Carried from an order's first line to its others: {listed(carried)}."
    for name in filter(None, (rollup.status, *(mark.name for mark in rollup.void_marks))):
        yield f"Lines that {name} calls cancelled or the like are not purchases."
    for mark in rollup.refund_marks:
        yield f"Lines that {mark.name} calls refunds or the like are subtracted."


def _date_notes(extent: Extent, period: Period, last: int) -> Iterator[str]:
    if extent.undated:
        yield f"{counted(extent.undated, 'line')} with no date could not be counted."
    if strays := extent.days.total() - extent.lines_in(period.since, max(last, period.as_of)):
        yield (
            f"Left out as dated far from the rest, which run from {as_date(period.since)} to "
            f"{as_date(last)}: {counted(strays, 'line')}."
        )
    if (silent := period.as_of - last) > max(periods.SHORT_BY * period.window, 1):
        yield (
            f"The log ends {counted(silent, 'day')} before --as-of, and nobody is taken to have "
            "bought since."
        )


def _by_orders(customers: pl.DataFrame) -> Array:
    """Count those with no order, with one, and with more."""
    return np.bincount(customers["orders"].clip(0, 2), minlength=3)


def _facts(rollup: RollUp, extent: Extent, end: int, customers: Table) -> LogFacts:
    lapsed, once, more = customers.total(_by_orders).tolist()
    unclaimed = extent.unclaimed_revenue / extent.revenue if extent.revenue > 0 else None
    return {
        "customer": rollup.customer,
        "order": rollup.order,
        "date": rollup.date.name,
        "amount": _amount(rollup),
        "as_of": str(as_date(end)),
        "window_days": rollup.window,
        "n_lines": extent.lines_in(end - rollup.window + 1, end),
        "share_of_lines_without_customer": extent.unclaimed / extent.lines,
        "share_of_revenue_without_customer": unclaimed,
        "share_who_bought_once": once / max(once + more, 1),
        "n_lapsed": lapsed,
    }
