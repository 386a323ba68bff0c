"""Describe a large table's segments on its sample, under the numbers that all its rows give."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from sortal.jobs.common.dataset import CachedInput, Dataset
from sortal.jobs.common.groups.columns import group_sizes, id_column
from sortal.jobs.common.result import Result
from sortal.jobs.edit.job import described
from sortal.jobs.segment.job import FoundSegments
from sortal.jobs.segment.summary import SegmentSummary
from sortal.jobs.segment.view import SegmentView
from sortal.model.segments import SegmentModel
from sortal.table.blocks.table import Table
from sortal.table.io.open import Input
from sortal.table.sampling.weights import RowWeights

Segmented = Result[SegmentSummary]
SURE = 6  # standard errors between two sizes; chance reverses that once in a billion


def is_large(dataset: Dataset) -> bool:
    """A weighted table is never taken for large, since its sample repeats rows."""
    return not dataset.weights and len(dataset.table) >= 2 * len(dataset.sample)


def found_on_sample(found: FoundSegments) -> Segmented:
    dataset, model = found.search.dataset, _largest_first(found)
    notes = [*found.search.notes, *found.outcome.notes(0)]  # none on what covers all rows
    summariser = replace(found.summariser, dataset=_as_sample(dataset))
    return _for_all(summariser.result(SegmentView, "segment", model, False, notes), dataset)


def edited_on_sample(dataset: Dataset, model: SegmentModel, notes: list[str]) -> Segmented:
    if not is_large(dataset):
        return described(dataset, model, None, notes)
    return _for_all(described(_as_sample(dataset), model, None, notes), dataset)


def _largest_first(found: FoundSegments) -> SegmentModel:
    """Edits name segments by number, so all rows are counted where two are close in size."""
    dataset, model = found.search.dataset, found.model
    k, labels = len(model.segments), model.place(found.outcome.sample.values).segment
    sizes = np.bincount(labels + 1, minlength=k + 1)[1:]
    model = model.in_order(order := np.argsort(-sizes, kind="stable"), True)
    larger, smaller = sizes[order][:-1], sizes[order][1:]
    if (larger - smaller > SURE * np.sqrt(larger + smaller)).all():
        return model
    rows = dataset.rows_with(model.apply, model.adds, "Counting the segments")
    ids = id_column(dataset.added_names(model.adds)["segment"], list(range(1, k + 1)))
    return model.in_order(np.argsort(-group_sizes(rows, ids), kind="stable"), True)


def _as_sample(dataset: Dataset) -> Dataset:
    """Each sampled row stands for so many of the table's, so sizes and totals are estimates."""
    sample, name = dataset.sample, dataset.added_names(["weight"])["weight"]
    frame = sample.frame.with_columns(pl.lit(1.0).alias(name))
    source = CachedInput(Input(Table.of(frame), dataset.read_report))
    source.draw = lambda *_: sample  # type: ignore[assignment]  # with its places in the table
    each = len(dataset.table) / len(sample)
    weights = RowWeights(name, each, len(dataset.table), len(sample), 0, 1 / each)
    return replace(dataset, source=source, weights=weights)


def _for_all(result: Segmented, dataset: Dataset) -> Segmented:
    """Its `table` stays the sample, by which a screen can tell."""
    summary: Any = {key: own for key, own in result.summary.items() if key != "row_weight"}
    summary["n_noise"] = round(summary["n_noise"] * len(dataset.table) / summary["n_rows"])
    return replace(result, view=type(result.view)(summary | {"n_rows": len(dataset.table)}))
