"""Find a table's labels: in a column of its own, or in a filled sheet from `pick`."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from sortal.compute.arrays import Array
from sortal.errors import InputError
from sortal.jobs.run import Run
from sortal.table.columns import as_floats, as_text, level_key
from sortal.table.names import find, match
from sortal.table.opening import open_input
from sortal.table.reading import Reading
from sortal.table.rollup import identifiers

ROW, WHY, AUDIT = "row", "picked_for", "audit"
AGREEING = 0.9  # of a sheet's cells must be the data's; a spreadsheet may have reworded a few


@dataclass(frozen=True)
class Sheet:
    """The rows that `pick` offered, filled or not, and those of them that were drawn at random."""

    offered: Array
    audit: Array


def with_labels(run: Run, target: str, sheets: Any) -> tuple[str, Sheet | None]:
    """Put the sheets' labels into the run's table, and return the target's name there."""
    if sheets is None:
        return find(target, run.table.schema, "--target"), _own_sheet(run)
    parts = [
        _read_sheet(run, each, target)
        for each in (sheets if isinstance(sheets, list | tuple) else [sheets])
    ]
    sheet = pl.concat(parts, how="vertical_relaxed")
    filled = (
        sheet.drop_nulls("label").unique(ROW, keep="last", maintain_order=True).select(ROW, "label")
    )
    target = match(target, run.table.schema) or target
    run.source = replace(
        run.source, table=run.table.transform(partial(_filled_in, target, filled), numbered=True)
    )
    return target, Sheet(sheet[ROW].unique().sort().to_numpy(), sheet.filter(AUDIT)[ROW].to_numpy())


def _own_sheet(run: Run) -> Sheet | None:
    """The data may itself be a filled sheet."""
    if WHY not in run.table.schema:
        return None
    why = pl.concat(run.table.map(partial(pl.DataFrame.get_column, name=WHY)))
    return Sheet(why.is_not_null().arg_true().to_numpy(), (why == AUDIT).arg_true().to_numpy())


def _read_sheet(run: Run, source: Any, target: str) -> pl.DataFrame:
    opened = open_input(
        getattr(source, "rows", source) if hasattr(source, "summary") else source,
        Reading(learnt=run.source.findings.habits, expected=(ROW, target)),
    )
    run.other_inputs += opened.findings.paths
    sheet, name, names = opened.table.collect(), opened.findings.name, run.added_names([ROW, WHY])
    # Without --target, `pick` adds a column of its own, though the data may have the target too.
    added = match(run.added_names(["label"])["label"], sheet.columns)
    if added and (identifiers(sheet[added]).count() or not match(target, sheet.columns)):
        label = added
    else:
        label = find(target, sheet.columns, f"--target, in {name}")
    numbers = find(names[ROW], sheet.columns, f"{name} should be a sheet from `pick`, but")
    sheet = sheet.filter(sheet[numbers].is_not_null() | sheet[label].is_not_null())
    rows = sheet[numbers].cast(pl.Float64, strict=False)
    cells = sheet.drop({label, added or label, numbers, names[WHY]}, strict=False)
    if not cells.width:
        run.notes.append(
            f"{name} has only row numbers, so it could not be checked against the data."
        )
    is_inside = rows.is_between(0, len(run.table) - 1).fill_null(False) & (rows == rows.floor())
    if not is_inside.all() or (
        cells.width and _agreement(cells, run.table.take(rows.cast(pl.Int64).to_numpy())) < AGREEING
    ):
        raise InputError(
            f"The rows in {name} are not those of {run.source.findings.name}: it was picked from "
            "other data, or the data has been sorted or changed since."
        )
    audit = sheet[names[WHY]] == AUDIT if names[WHY] in sheet.columns else False
    return pl.DataFrame(
        {ROW: rows.cast(pl.Int64), "label": identifiers(sheet[label]), AUDIT: audit}
    ).with_columns(pl.col(AUDIT).fill_null(False))


def _agreement(sheet: pl.DataFrame, rows: pl.DataFrame) -> float:
    """Return the share of cells that match, in the columns that vary."""
    if not any(match(name, rows.columns) for name in sheet.columns):
        return 0.0
    shares = []
    for theirs in sheet:
        if (name := match(theirs.name, rows.columns)) and (ours := rows[name]).n_unique() > min(
            1, len(ours) - 1
        ):
            if ours.dtype.is_numeric() or ours.dtype.is_temporal():
                both = (
                    as_floats(ours, "number"),
                    as_floats(theirs, "date" if ours.dtype.is_temporal() else "number"),
                )
                shares.append(
                    np.isclose(
                        *both,
                        rtol=2e-3 * ours.dtype.is_float(),
                        atol=1 if ours.dtype.is_temporal() else 1e-9,
                        equal_nan=True,
                    ).mean()
                )
            else:
                keys = (
                    [level_key(cell or "") for cell in identifiers(as_text(each))]
                    for each in (ours, theirs)
                )
                shares.append(np.mean([one == other for one, other in zip(*keys, strict=True)]))
    # Excel mangles a column now and then (codes into dates), so the worst third has no say.
    return float(np.mean(sorted(shares)[len(shares) // 3 :])) if shares else 1.0


def _filled_in(target: str, labels: pl.DataFrame, block: pl.DataFrame, start: int) -> pl.DataFrame:
    rows = pl.DataFrame({ROW: np.arange(start, start + block.height)})
    given = rows.join(labels, ROW, "left", maintain_order="left")["label"]
    if target in block.columns and block.schema[target] != pl.Null:
        own = block[target]
        alike = own.dtype == given.dtype or (own.dtype.is_numeric() and given.dtype.is_numeric())
        given = given.fill_null(own) if alike else as_text(given).fill_null(as_text(own))
    return block.with_columns(given.alias(target))
