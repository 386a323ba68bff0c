"""Look at each value of a column that has few just once, and not at each cell."""

from typing import NamedTuple, cast

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from sortal.compute.runtime.arrays import Array

MAX_VALUES = 1_000


class FewValues(NamedTuple):
    texts: list[str]  # as `as_text` would spell them; some may be in no cell
    codes: Array  # each cell's position among them; that of a blank comes after them

    def per_cell(self, results: ArrayLike) -> Array:
        """`results` has one for each text, and then one for a blank."""
        return np.asarray(results).take(self.codes)


def few_values(cells: pl.Series) -> FewValues | None:
    """Return the cells as codes, if they are so already or are whole numbers in a short range."""
    dtype, start, most = cells.dtype, 0, min(MAX_VALUES, len(cells))
    if isinstance(dtype, pl.Enum) and len(dtype.categories) <= most:
        texts = dtype.categories.to_list()
    elif isinstance(dtype, pl.Boolean):
        texts = ["false", "true"]
    elif dtype.is_integer() and cells.count():
        start, last = cast(tuple[int, int], (cells.min(), cells.max()))
        if last - start >= most or abs(start) > 2**62:
            return None
        texts = list(map(str, range(start, last + 1)))
    else:
        return None
    codes = cells.to_physical()
    if start or codes.has_nulls():
        codes = (codes.cast(pl.Int64) - start).fill_null(len(texts))
    return FewValues(texts, codes.to_numpy().astype(np.intp, copy=False))
