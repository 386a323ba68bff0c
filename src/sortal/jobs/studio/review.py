"""The unusual rows in order, and the user's marks on them."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from sortal.errors import InputError
from sortal.jobs.common.result import Result
from sortal.jobs.outliers.job import outliers
from sortal.jobs.outliers.summary import OutliersSummary
from sortal.jobs.studio.cells import csv_of
from sortal.jobs.studio.exploration import Exploration
from sortal.jobs.studio.recipe import RecipeStep

MARKS = "outlier-marks.csv"
SHOWN = ("outlier_score", "is_outlier", "outlier_reason", "outlier_level")


@dataclass(frozen=True)
class RankedRows:
    result: Result[OutliersSummary]
    ranking: pl.DataFrame  # `row` and the columns in SHOWN, of the rows that have a reason


def outliers_step(work: Exploration) -> RecipeStep:
    """Rows are judged by the columns that may form segments, and a log's by their customer."""
    plan = work.plan
    options = plan.only("per") or plan.only("use", "noun")
    aside = [
        name for role in ("ignore", "outcome", "weight") for name in plan.options.get(role, ())
    ]
    if "per" not in options:
        schema = work.dataset(plan).table.schema  # it lacks a question's options
        aside = [own for own in (*aside, *plan.only("row_weight").values()) if own in schema]
        options |= {"ignore": aside} if aside else {}
    return RecipeStep("outliers", (work.workspace.data,), work.for_other_jobs(plan)[1] | options)


def ranked(work: Exploration) -> RankedRows:
    plan, step = work.plan, outliers_step(work)

    def rank() -> RankedRows:
        result = outliers(work.for_other_jobs(plan)[0], **step.options)
        names = work.dataset(plan).added_names(SHOWN)
        added = (
            result.table.select(names.values())
            .lazy()
            .rename({own: name for name, own in names.items()})
        )
        explained = added.with_row_index("row").drop_nulls("outlier_reason").collect()
        return RankedRows(
            result, explained.sort(~pl.col("is_outlier"), -pl.col("outlier_score"), "row")
        )

    return work.tasks.get("Looking for outliers", step.options, rank)


def mark(work: Exploration, row: int, is_right: bool | None) -> None:
    """None takes the mark away."""
    dataset = work.dataset(work.plan)
    if not 0 <= row < len(dataset.table):
        raise InputError(f"There is no row {row + 1}.")
    with work.workspace.changing() as state:
        state["marks"].pop(str(row), None)
        if is_right is not None:
            state["marks"][str(row)] = is_right
    work.workspace.write_sheet(MARKS, csv_of(marks_sheet(work)))


def marks_sheet(work: Exploration) -> pl.DataFrame:
    """It has the form of a sheet from `pick`, so that `learn --labels` can read it."""
    dataset, marks = work.dataset(work.plan), work.workspace.state["marks"]
    rows, names = np.array(list(map(int, marks)), np.int64), dataset.added_names(["row", "mark"])
    words = pl.Series(["right" if own else "wrong" for own in marks.values()], dtype=pl.String)
    added = pl.DataFrame({names["row"]: rows, names["mark"]: words})
    return added.hstack(dataset.written_rows(rows))
