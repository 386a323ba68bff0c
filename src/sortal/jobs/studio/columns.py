"""Each column's role and distribution as the user sees them, and the options behind a change."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from sortal.compute.runtime.arrays import Array
from sortal.errors import InputError
from sortal.explain.formatting import in_units, level_label, percent, shortened
from sortal.jobs.common.dataset import Dataset
from sortal.jobs.studio.plan import Plan
from sortal.jobs.studio.questions import worded
from sortal.table.schema.roles import Role
from sortal.table.values.columns import Column, as_text

ROLES = {"use": "Forms segments", "describe": "Not used", "outcome": "Outcome", "ignore": "Ignored"}
BARS, NAMED_LEVELS = 24, 3
TAIL = 0.01  # of the rows at each end go into the end bars, or a few giants would flatten the rest


@dataclass(frozen=True)
class Sketch:
    bars: list[float]  # as shares of the tallest
    words: str
    blank_share: float


def role_name(role: Role, plan: Plan) -> str:
    if role.is_ignored or role.is_outcome:
        return "ignore" if role.is_ignored else "outcome"
    return (
        "use"
        if role.used and role.column.name not in plan.options.get("weight", ())
        else "describe"
    )


def reason_for(role: Role, plan: Plan) -> str:
    """The jobs' reasons name the flag that a choice was made by."""
    if role.used and role_name(role, plan) != "use":
        return "your choice"
    reason = role.reason.replace("not named in --use", "not among the columns that you chose")
    reason = re.sub(r", for --[\w-]+", "", reason)
    reason = reason.replace("only when named in --use", "only if you choose it")
    return worded(re.sub(r"named in --[\w-]+", "your choice", reason))


def listed_roles(rows: Dataset) -> list[Role]:
    """A question with several answers is listed once, in the role of its options."""
    options: dict[str, list[Role]] = {}
    for tick, choice in rows.ticks.items():
        options.setdefault(choice.question, []).append(rows.roles[tick])

    def listed(role: Role) -> Role:
        if not (own := options.get(role.column.name)):
            return role
        first = max(own, key=lambda option: option.used)
        reason = f"{len(own)} options" if first.used else first.reason
        return replace(first, column=role.column, reason=reason)

    return [listed(role) for role in rows.roles.all if role.column.name not in rows.ticks]


def with_role(plan: Plan, name: str, role: str, rows: Callable[[Plan], Dataset]) -> Plan:
    """`use` turns off the search's own choice of columns, so it is given only where it must be."""
    if role not in ROLES:
        raise InputError(f"There is no role {role}.")
    names, used = [name], []
    with suppress(InputError):  # as when no column can be used yet
        names += [tick for tick, own in rows(plan).ticks.items() if own.question == name]
    lists = {
        option: [own for own in plan.options.get(option, ()) if own not in names]
        for option in ("use", "ignore", "outcome", "weight")
    }
    if role == "use" and "use" not in plan.options:
        freed = _with_lists(plan, lists)
        with suppress(InputError):
            roles = listed_roles(rows(freed))
            used = [own.column.name for own in roles if role_name(own, freed) == "use"]
        if name in used:
            return freed
        lists["use"] = used
    if role != "describe":
        lists[role].append(name)
    elif "use" not in plan.options:
        lists["weight"] += names
    if "use" in plan.options and not lists["use"]:
        raise InputError("At least one column must form the segments.")
    return _with_lists(plan, lists)


def _with_lists(plan: Plan, lists: dict[str, list[str]]) -> Plan:
    weights = dict.fromkeys(() if lists["use"] else lists["weight"], 0)
    return plan.with_options(**lists | {"weight": weights})


def sketch(column: Column, rows: pl.DataFrame) -> Sketch:
    if not (column.is_measure or column.is_category):
        cells = rows[column.name]
        some = as_text(cells.drop_nulls().head(NAMED_LEVELS)).unique(maintain_order=True)
        words = ", ".join(shortened(own or "", 40) for own in some)
        return Sketch([], words, cells.null_count() / len(cells))
    values = column.values(rows)
    known = values[~column.is_blank(values)]
    if not len(known):
        return Sketch([], "", 1.0)
    counts, words = (_of_levels if column.is_category else _of_numbers)(column, known)
    return Sketch((counts / counts.max()).tolist(), words, 1 - len(known) / len(values))


def _of_levels(column: Column, codes: Array) -> tuple[Array, str]:
    counts = np.bincount(codes)
    order = np.argsort(-counts, kind="stable")[: min(BARS, np.count_nonzero(counts))]
    named = (
        f"{shortened(level_label(column, code), 20)} {percent(counts[code] / len(codes))}"
        for code in order[:NAMED_LEVELS]
    )
    return counts[order], ", ".join(named)


def _of_numbers(column: Column, values: Array) -> tuple[Array, str]:
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) > BARS:
        low, high = np.quantile(values, [TAIL, 1 - TAIL], method="nearest")
        bins: Array | int = BARS
        if not (distinct % 1).any():  # uneven counts of whole numbers would make a comb
            width = np.ceil((high - low + 1) / BARS)
            bins = low + width * np.arange(np.ceil((high - low + 1) / width) + 1)
        counts = np.histogram(np.clip(values, low, high), bins)[0]
    figures = distinct[0], distinct[-1], np.quantile(values, 0.5, method="lower")
    return counts, "{} to {}; median {}".format(*(in_units(float(own), column) for own in figures))
