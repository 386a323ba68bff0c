"""Tell what a column of vectors is like, from a few of its cells."""

import numpy as np
import polars as pl

from sortal.compute.runtime.arrays import Array
from sortal.table.blocks.table import Table
from sortal.table.values.columns import Column
from sortal.table.values.vectors import length_of

SURVEY_ROWS = 1_000
# An embedding is long, or has signs; a shorter list of amounts is one more thing known of a row.
MIN_LENGTH, MIN_SIGNED_LENGTH = 64, 8


def vector_column(table: Table, name: str) -> tuple[Column, float, bool]:
    """Return the column, the share of it that is blank, and whether it is an embedding."""
    own = table.select([name])
    cells = own.take(np.arange(0, len(table), len(table) // SURVEY_ROWS + 1)).to_series()
    is_sparse = cells.dtype == pl.Struct
    length = length_of(cells) or max(own.map(_length))
    column = Column(name, "vector", length=length, is_sparse=is_sparse)
    values = column.values(cells.to_frame())
    return column, float(column.is_blank(values).mean()), is_sparse or _is_embedding(values)


def _length(block: pl.DataFrame) -> int:
    return length_of(block.to_series())


def has_signs(values: Array) -> bool:
    return bool((values < 0).sum() > (values > 0).sum() / 4)


def _is_embedding(values: Array) -> bool:
    return values.shape[1] >= (MIN_SIGNED_LENGTH if has_signs(values) else MIN_LENGTH)
