"""Assign a trial's arms: evenly for the first wave, and by what has been learnt for later ones."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from sortal.compute.arrays import Array
from sortal.errors import InputError
from sortal.jobs.result import Result
from sortal.jobs.run import Run, running
from sortal.metrics import experiments
from sortal.table.columns import Column
from sortal.table.kinds import MOST_CLASSES, Assessed, assess
from sortal.table.names import Names, find
from sortal.table.opening import Input

ODDS = "arm_probability"
USUAL_RATE, USUAL_LIFT = 0.1, 0.2  # where none is given: a rate, and a lift as a share of it


def assessed(run: Run, classes: list[str], others: list[str]) -> list[Assessed]:
    """Look at these columns alone. An amount is taken as it stands, with no stand-ins."""
    table = run.table.select([*classes, *others])
    found = assess(Input(table, run.source.findings), {}, classes)
    if pooled := [
        each.column.name for each in found if each.other_share and each.column.name in classes
    ]:
        raise InputError(
            f"{pooled[0]} has over {MOST_CLASSES:,} different values, too many for groups."
        )
    is_amount = {name: table.schema[name].is_numeric() for name in others}
    return [
        replace(each, column=Column(each.column.name, "number"))
        if is_amount.get(each.column.name)
        and each.column.yes is None
        and each.column.kind != "constant"
        else each
        for each in found
    ]


def checked_groups(column: Column) -> Column:
    if len(column.levels) < 2:
        raise InputError(
            f"--groups needs a column of two or more groups, and {column.name} is not."
        )
    is_numbered = all(each.label.isdecimal() for each in column.levels)
    return (
        replace(column, levels=tuple(sorted(column.levels, key=lambda each: int(each.label))))
        if is_numbered
        else column
    )


def labels_of(column: Column) -> list[Any]:
    """Labels that are all plain whole numbers stay numbers."""
    labels = [each.label for each in column.levels]
    return (
        list(map(int, labels))
        if all(each.isdecimal() and each == str(int(each)) for each in labels)
        else labels
    )


def first_wave(
    run: Run,
    groups: str,
    name: str,
    named: Names,
    outcome: str | None,
    lift: float | None,
    baseline: float | None,
) -> Result:
    arms = [
        each.strip()
        for entry in ([named] if isinstance(named, str) else named or ())
        for each in str(entry).split(",")
    ]
    if len(set(arms)) < max(len(arms), 2) or not all(arms):
        raise InputError(
            "--plan needs two or more different arms, such as --arms offer,reminder,none."
        )
    past = [run.column(outcome, "--outcome") or ""] if outcome else []
    columns = [each.column for each in assessed(run, [groups], past)]
    column = checked_groups(columns[0])
    codes, rng = np.concatenate(list(run.table.map(column.values))), np.random.default_rng(run.seed)
    order, chosen = np.lexsort((rng.random(len(codes)), codes)), np.empty(len(codes), int)
    chosen[order] = rng.permutation(len(arms))[
        np.arange(len(codes)) % len(arms)
    ]  # dealt like cards
    summary = _needs(run, columns[1:], lift, baseline)
    summary["rows_needed"] = summary["rows_needed_each"] * len(arms) * column.other
    odds = np.full((column.blank + 1, len(arms)), 1 / len(arms))
    return _assigned(run, column, codes, name, arms, chosen, odds, {"stage": "plan", **summary})


def _needs(
    run: Run, past: list[Column], lift: float | None, baseline: float | None
) -> dict[str, Any]:
    """The outcome's usual level comes from --baseline, or from earlier outcomes in the table."""
    variance = None
    if past and baseline is None:
        values = np.concatenate(list(run.table.map(past[0].values)))
        values = values[~past[0].is_blank(values)]
        if past[0].kind != "number" and past[0].yes is None:
            raise InputError(
                f"--outcome needs a column of yes and no, or of amounts; {past[0].name} is not."
            )
        baseline, variance = (
            (float(values.mean()), float(values.var()))
            if past[0].yes is None
            else (float((values == past[0].yes).mean()), None)
        )
    if baseline is None:
        run.notes.append(
            f"The usual rate was taken as {USUAL_RATE:.0%}; --baseline gives the real one."
        )
    baseline = USUAL_RATE if baseline is None else baseline
    lift = USUAL_LIFT * abs(baseline) if lift is None else lift
    if not lift or (variance is None and not (0 < baseline < 1 and 0 < baseline + lift < 1)):
        raise InputError(
            "--baseline and --lift are rates, such as 0.1 and 0.02 for 10% rising to 12%."
        )
    rates = baseline, baseline + lift
    before, after = (variance or rate * (1 - rate) for rate in rates)
    return {
        "baseline": baseline,
        "lift": lift,
        "is_rate": variance is None,
        "rows_needed_each": experiments.rows_needed(before, after, lift),
    }


def next_wave(
    results: Run,
    data: Any,
    groups: Column,
    arms: Column,
    cells: experiments.Cells,
    analysis: dict[str, Any],
) -> Result:
    with running("trial", data, results.shared) as run:
        run.other_inputs, run.notes, rng = (
            list(results.source.findings.paths),
            results.notes,
            np.random.default_rng([run.seed, len(results.table)]),
        )
        groups = replace(groups, name=find(groups.name, run.table.schema, "--next"))
        codes = np.concatenate(list(run.table.map(groups.values)))
        odds = np.vstack(
            [experiments.thompson_odds(cells, rng), np.full((2, arms.other), 1 / arms.other)]
        )
        chosen = (rng.random((len(codes), 1)) > odds.cumsum(axis=1)[codes, :-1]).sum(axis=1)
        so_far = {
            key: analysis[key]
            for key in ("gain", "gain_low", "gain_high", "best_single_arm", "helps")
        }
        return run.deliver(
            _assigned(
                run,
                groups,
                codes,
                arms.name,
                labels_of(arms),
                chosen,
                odds,
                {"stage": "next", **so_far},
            )
        )


def _assigned(
    run: Run,
    groups: Column,
    codes: Array,
    name: str,
    arms: list[Any],
    chosen: Array,
    odds: Array,
    summary: dict[str, Any],
) -> Result:
    added = pl.DataFrame({name: pl.Series(arms).gather(chosen), ODDS: odds[codes, chosen].round(6)})
    rows = run.with_added(partial(_part_of, added), added.columns, "Assigning arms", numbered=True)
    segments = [
        {
            "id": label,
            "size": int((codes == at).sum()),
            "odds": odds[at].tolist(),
            "rows": np.bincount(chosen[codes == at], minlength=len(arms)).tolist(),
        }
        for at, label in enumerate(labels_of(groups))
    ]
    columns = [{"name": groups.name, "kind": groups.kind, "used": True, "reason": "the segments"}]
    return run.finish(rows, summary | {"arm_names": arms, "segments": segments, "columns": columns})


def _part_of(added: pl.DataFrame, block: pl.DataFrame, start: int) -> pl.DataFrame:
    return added.slice(start, block.height)
