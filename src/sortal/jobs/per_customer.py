"""Turn a run on a log of purchases into a run on its customers."""

from dataclasses import replace
from functools import partial

from sortal.errors import InputError
from sortal.explain.figures import as_date, counted
from sortal.jobs.options import pairs, reading_from
from sortal.jobs.run import Run
from sortal.table import logs
from sortal.table.kinds import assess
from sortal.table.names import find_all, match
from sortal.table.opening import Input
from sortal.table.rollup import RollUp
from sortal.table.source import Table


def plan_rollup(run: Run, per: str, told: dict[str, str | None]) -> RollUp:
    """Options that name a column of the log are used up here; the rest are left for the customers."""
    schema, customer = run.table.schema, run.column(per, "--per") or ""
    told = {part: run.column(name, f"--{part}") for part, name in told.items()}
    kinds = {
        name: kind for name, kind in reading_from(run.shared).kinds.items() if match(name, schema)
    }
    kinds = {
        name: "number"
        for part, name in told.items()
        if name and part in ("quantity", "price", "amount")
    } | kinds
    rollup = logs.plan(run.table, assess(run.source, kinds), customer, told)
    given = run.shared.get("ignore") or []
    ignored = [
        part
        for entry in ([given] if isinstance(given, str) else given)
        for part in entry.split(",")
    ]
    mixes = {each.name: each for each in rollup.mixes}
    unwanted = find_all([name for name in ignored if match(name, schema)], schema, "--ignore")
    traits = [each.name for each in rollup.traits]
    run.shared = {
        **run.shared,
        "ignore": [name for name in ignored if not match(name, schema) or match(name, traits)],
        "kind": {
            name: kind
            for name, kind in pairs(run.shared.get("kind"), "").items()
            if name not in kinds or match(name, traits)
        },
    }
    return replace(
        rollup, mixes=tuple(each for name, each in mixes.items() if name not in unwanted)
    )


def roll_up(run: Run, rollup: RollUp, as_of: object, window: int | None) -> RollUp:
    """Put the customers in place of the log. Return the roll-up, with its window."""
    extent = run.table.total(partial(logs.Extent.of, rollup), "Looking at the log")
    end, window = logs.period(extent, as_of, window)
    rollup = replace(rollup, window=window)
    customers = rollup.customers(run.table, end)
    if customers.is_empty():
        raise InputError(f"No line up to {as_date(end)} has a {rollup.customer}.")
    lines, nobody, undated, revenue, unclaimed = extent.sums.tolist()
    findings, money = run.source.findings, rollup.amount or rollup.price
    if money and money.unit not in ("", "year"):
        findings.units |= dict.fromkeys(("net_spend", "order_value"), money.unit)
    run.source = Input(Table.of(customers), findings)
    if undated:
        run.notes.append(f"{counted(int(undated), 'line')} with no date could not be counted.")
    amount = " × ".join(
        each.name
        for each in (rollup.amount, rollup.price and rollup.quantity, rollup.price)
        if each
    )
    run.notes.append(
        f"The log's order is {rollup.order or 'a customer’s lines on one day'}, its date {rollup.date.name}, "
        f"and its amount {amount or 'not known'}. --order, --date and --amount overrule these."
    )
    run.log = {
        "customer": rollup.customer,
        "order": rollup.order,
        "date": rollup.date.name,
        "amount": amount or None,
        "as_of": str(as_date(end)),
        "window_days": window,
        "n_lines": int(lines),
        "share_of_lines_without_customer": nobody / lines,
        "share_of_revenue_without_customer": unclaimed / revenue if revenue else None,
        "share_who_bought_once": float((customers["orders"] == 1).sum() / customers.height),
        "n_lapsed": int((customers["orders"] == 0).sum()),
    }
    return rollup
