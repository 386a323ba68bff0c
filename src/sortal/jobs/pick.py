"""The `pick` job: the rows most worth labelling, as a sheet to fill in."""

from dataclasses import replace
from functools import partial
from typing import Any, Unpack

import numpy as np
import polars as pl

from sortal.compute.arrays import Array
from sortal.discover.finding import Settings
from sortal.discover.likeness import likeness, with_segments
from sortal.discover.picking import covering
from sortal.discover.relevance import ranks_of
from sortal.errors import InputError
from sortal.explain.flat_map import MAP_ROWS, flat_map
from sortal.jobs.describing import group_column
from sortal.jobs.labels import AUDIT, ROW, WHY, with_labels
from sortal.jobs.options import Shared, check_whole
from sortal.jobs.result import Result
from sortal.jobs.run import Run, running
from sortal.metrics.labels import as_codes
from sortal.table.columns import as_floats, as_text, level_key
from sortal.table.names import match
from sortal.table.rollup import identifiers
from sortal.table.sampling import Sample, draw_among
from sortal.table.source import Table

POOL_ROWS, ROWS_A_PICK, MOST_PICKS = 12_000, 10, 5_000
MOST_CODES = 15
TOP_SHARE = 0.5  # of the picks, with --by
Picks = dict[str, Array]  # positions, by the reason for them


def pick(
    data: Any,
    n: int,
    *,
    target: str | None = None,
    labels: Any = None,
    groups: str | None = None,
    by: str | None = None,
    audit: int = 0,
    text_model: str | None = None,
    **shared: Unpack[Shared],
) -> Result:
    """Return the `n` rows most worth labelling, and `audit` more at random.

    The rows get `row` (their position, from 0), `picked_for`, and an empty column for the labels.

    Examples
    --------
    >>> sorted(pick({"spend": [1, 2, 3, 91, 92, 93]}, n=2).summary["picked"])
    [1, 4]
    """
    check_whole(audit, "--audit", 0)
    check_whole(n, "-n", 0 if audit else 1)
    if n > MOST_PICKS or (labels is not None and not target):
        raise InputError(
            f"-n is at most {MOST_PICKS:,}." if n > MOST_PICKS else "--labels needs --target."
        )
    with running("pick", data, shared) as run:
        done = np.zeros(len(run.table), bool)
        if target and (labels is not None or match(target, run.table.schema)):
            target, sheet = with_labels(run, target, labels)
            done = np.concatenate(list(run.table.map(partial(_is_filled, target))))
            labelled = int(done.sum())
            done[sheet.offered if sheet else []] = True
        else:
            labelled = 0
        if n + audit > (free := np.count_nonzero(~done)):
            raise InputError(
                f"Only {free:,} rows are left to pick, and {n + audit:,} were asked for."
            )
        groups, by = run.column(groups, "--groups"), run.column(by, "--by")
        reserved = {
            name: why
            for name, why in ((target, "the target"), (by, "named in --by"))
            if name in run.table.schema
        }
        roles, settings = (
            run.roles(classes={groups: "named in --groups"}, reserved=reserved),
            Settings(run.seed),
        )
        # The audit is drawn first, so that it is a fair sample of all the rows that have no label.
        picks = {AUDIT: settings.generator(11).choice(np.flatnonzero(~done), audit, replace=False)}
        taken = done.copy()
        taken[picks[AUDIT]] = True
        if by:
            picks[f"high {by}"] = _highest(run, by, taken, round(TOP_SHARE * n + 0.01))
            taken[picks[f"high {by}"]] = True
        wanted, size = n + audit - sum(map(len, picks.values())), max(POOL_ROWS, ROWS_A_PICK * n)
        pool = draw_among(run.table, roles.used, roles.used, ~taken, (size, size // 4), run.seed)
        space = likeness(run.encoder(roles, pool, text_model), pool.values, settings)
        points = space.encode(pool.values)
        apart = with_segments(space, points, pool.values, settings) if wanted else points
        worth = _unsureness(target, pool, apart) if target and labelled else None
        strata = (
            group_column(run, roles, groups).values(pool.frame)
            if groups
            else np.zeros(len(pool), int)
        )
        chosen = _in_each(apart, strata, wanted, taken[pool.positions], worth, settings)
        picks["typical" if worth is None else "unsure"] = pool.positions[chosen]
        shown = np.r_[chosen, np.setdiff1d(np.arange(len(pool)), chosen)][:MAP_ROWS]
        places = flat_map(
            space,
            points[shown],
            {name: each[shown] for name, each in pool.values.items()},
            np.zeros(len(shown), int),
        )
        places["picked"] = (np.arange(len(places["x"])) < len(chosen)).tolist()
        sheet_rows, summary = _sheet(
            run, picks, target or run.added_names(["label"])["label"], settings
        )
        summary |= {"n_labelled": labelled, "columns": [role.entry() for role in roles.all]}
        result = run.finish(Table.of(sheet_rows), summary, map=places)
        return run.deliver(replace(result, format=shared.get("format") or "csv"))


def _is_filled(target: str, block: pl.DataFrame) -> Array:
    return identifiers(block[target]).is_not_null().to_numpy()


def _highest(run: Run, by: str, taken: Array, count: int) -> Array:
    scores = np.concatenate(list(run.table.map(partial(_numbers, by))))
    if np.isnan(scores).all():
        raise InputError(f"--by needs a column of numbers, and {by} is not one.")
    free = np.flatnonzero(~taken & ~np.isnan(scores))
    return free[np.argsort(-scores[free], kind="stable")[:count]]


def _numbers(name: str, block: pl.DataFrame) -> Array:
    return as_floats(block[name], "number")


def _in_each(
    points: Array, strata: Array, count: int, done: Array, worth: Array | None, settings: Settings
) -> Array:
    """Share the picks evenly among the groups, as far as each has rows."""
    groups, free = np.unique(strata[~done], return_counts=True)
    quotas = np.zeros(len(groups), int)
    for _ in range(count):
        quotas[np.where(quotas < free, quotas - free / (free.sum() + 1), np.inf).argmin()] += 1
    chosen = [np.empty(0, np.intp)]
    for group, quota in zip(groups, quotas, strict=True):
        rows = np.flatnonzero(strata == group)
        chosen.append(
            rows[
                covering(
                    points[rows],
                    quota,
                    settings.generator(12),
                    done[rows],
                    None if worth is None else worth[rows],
                )
            ]
        )
    return np.concatenate(chosen)


def _unsureness(target: str, pool: Sample, points: Array) -> Array | None:
    """Return how little each row's best class leads by; None if the labels cannot tell yet."""
    from sortal.supervised.spreading import Graph  # a first round need not import scikit-learn

    cells = identifiers(pool.frame[target])
    rows, labels = cells.is_not_null().arg_true().to_numpy(), cells.drop_nulls()
    if (
        labels.dtype.is_numeric() and labels.n_unique() > MOST_CODES
    ):  # amounts: low, middling or high
        codes = (ranks_of(as_floats(labels, "number")) * 3).astype(int)
    else:
        codes = as_codes([level_key(each) for each in as_text(labels)])
    if not len(codes) or not codes.any():
        return None
    graph = Graph.of(points)
    shares = np.sort(graph.spread(rows, codes, codes.max() + 1), axis=1)
    return np.where(graph.reached(rows), 1 - shares[:, -1] + shares[:, -2], 1) ** 3


def _sheet(
    run: Run, picks: Picks, label: str, settings: Settings
) -> tuple[pl.DataFrame, dict[str, Any]]:
    """The reasons are shuffled together, so that a sheet left half done is still a fair mix."""
    positions = np.concatenate(list(picks.values()))
    order = (
        settings.generator(13).permutation(len(positions))
        if sum(len(each) > 0 for each in picks.values()) > 1
        else np.arange(len(positions))
    )
    why = pl.Series(np.repeat(list(picks), [len(each) for each in picks.values()])[order])
    names, rows = run.added_names([ROW, WHY]), run.table.take(positions[order])
    added = {
        names[ROW]: positions[order],
        label: pl.repeat(None, len(order), dtype=pl.String, eager=True),
        names[WHY]: why,
    }
    sheet = pl.DataFrame(added).hstack(rows.drop(label, strict=False))
    reasons = {reason: len(each) for reason, each in picks.items() if len(each)}
    return sheet, {
        "picked": positions[order].tolist(),
        "audit": picks[AUDIT].tolist(),
        "reasons": reasons,
        "label_column": label,
    }
