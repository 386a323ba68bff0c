"""Work a function out once for each value of a column that has few, and not for each cell."""

from collections.abc import Callable
from typing import cast

import numpy as np
import polars as pl

from sortal.compute.runtime.arrays import Array

MIN_REPEATS = 8  # cells for each value, on average; with fewer, the detour costs more than it saves


def by_value(function: Callable[[pl.Series], Array], cells: pl.Series) -> Array:
    """Return `function(cells)`, which must give each cell a result from its value alone."""
    values, start = _possible_values(cells)
    if values is None:
        return function(cells)
    codes = cells.to_physical()
    if start or codes.has_nulls():
        codes = (codes.cast(pl.Int64) - start).fill_null(len(values))
    with_blank = values.alias(cells.name).extend_constant(None, 1)
    return function(with_blank).take(codes.to_numpy().astype(np.intp, copy=False))


def _possible_values(cells: pl.Series) -> tuple[pl.Series | None, int]:
    """Return them in the order of their codes, and the first code."""
    most, dtype = len(cells) // MIN_REPEATS, cells.dtype
    if isinstance(dtype, pl.Enum):
        return dtype.categories if len(dtype.categories) <= most else None, 0
    if dtype == pl.Boolean:
        return pl.Series([False, True]), 0
    if dtype.is_integer() and cells.count():
        low, high = cast(tuple[int, int], (cells.min(), cells.max()))
        if high - low < most and abs(low) < 2**62:
            return pl.Series(np.arange(low, high + 1)), low
    return None, 0
