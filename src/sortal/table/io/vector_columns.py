"""Find the columns that hold vectors, as lists, arrays or text, and give them one type."""

from collections import Counter
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from sortal.errors import InputError
from sortal.table.blocks.table import Table
from sortal.table.values.cells import NO_VALUE, PLAIN_NUMBER
from sortal.table.values.names import match
from sortal.table.values.read_options import ReadOptions, ReadReport
from sortal.table.values.vectors import SPARSE, holds_vectors

PROBED_ROWS = 100
# Lists of fractions whose lengths differ are faulty vectors, and not a basket's prices, if they
# are this long and this share of them have one length.
MIN_FAULTY_LENGTH, MIN_AGREEING = 8, 0.5
UNREAD, SHORTENED = -1, -2  # in place of a cell's length
MISSING = ["null", "None", "NULL", "NA", "<NA>"]
_LIST_START = rf"^\s*[\[{{]\s*(?:np\.\w+\()?(?:{PLAIN_NUMBER}|(?i:nan|null|none))\)?[\s,]"
_SPARSE_START = r'^\{"size": ?\d+, ?"indices": ?\['


def read_vectors(
    table: Table, reading: ReadOptions, read_report: ReadReport
) -> tuple[Table, Table]:
    """Return the table with its vectors and as it was, both cut into blocks to suit them."""
    told = {match(name, table.schema): kind for name, kind in reading.kinds.items()}
    lengths = _candidates(table, told)
    table = source = table.recut(width=len(table.schema) + sum(lengths.values()))
    for name in lengths:
        if table.schema[name] != SPARSE and holds_vectors(table.schema[name]):
            continue
        lists = table.select([name]).transform(_as_lists, "Reading")
        counts, firsts = _lengths_in(lists)
        length = max((own for own in counts if own > 0), key=counts.__getitem__, default=0)
        if odd := counts.keys() - {length}:
            fault = _fault(min((firsts[own], own) for own in odd), length)
            if told.get(name):
                raise InputError(f"In {read_report.name}, {name} {fault}.")
            is_long = (
                length >= MIN_FAULTY_LENGTH and counts[length] >= MIN_AGREEING * counts.total()
            )
            if is_long or SHORTENED in odd:
                read_report.known[name] = "vector", fault
        elif length and table.schema[name] != SPARSE:
            vectors = partial(_as_vectors, name, length, any(lists.map(_has_sparse)))
            table = table.beside(lists.transform(vectors))
    return table, source


def _candidates(table: Table, told: dict[Any, str]) -> dict[str, int]:
    """Return the columns whose probed cells are vectors, each with about how long those are."""
    names = [
        name
        for name, dtype in table.schema.items()
        if told.get(name) == "vector"
        or (name not in told and (dtype == pl.String or _has_numbers(dtype) or _is_sparse(dtype)))
    ]
    if not names:
        return {}
    rows = np.unique(np.linspace(0, len(table) - 1, PROBED_ROWS).astype(int))
    some = table.select(names).take(rows)
    starts = some.select(pl.col(pl.String).str.contains(f"{_LIST_START}|{_SPARSE_START}").any())
    lengths = {}
    for cells in some:
        is_told = cells.name in told
        if is_told or cells.dtype != pl.String or starts[cells.name][0]:
            lists = _as_lists(cells.to_frame()).filter(pl.col("length").is_not_null())
            if is_told or cells.dtype == SPARSE or (lists.height and _are_vectors(cells, lists)):
                is_dense = lists.schema["cells"] != SPARSE
                lengths[cells.name] = max([0, *lists["length"]]) * is_dense
    return lengths


def _has_numbers(dtype: pl.DataType) -> bool:
    return isinstance(dtype, pl.List | pl.Array) and dtype.inner.is_numeric()


def _is_sparse(dtype: pl.DataType) -> bool:
    return isinstance(dtype, pl.Struct) and dtype.to_schema().keys() == SPARSE.to_schema().keys()


def _are_vectors(cells: pl.Series, lists: pl.DataFrame) -> bool:
    """Whole numbers may be the codes of items, which are never negative and seldom repeat."""
    numbers, lengths = lists["cells"], lists["length"]
    if numbers.dtype == SPARSE or holds_vectors(cells.dtype) or (lengths == SHORTENED).any():
        return True
    if not len(numbers := numbers.filter(lengths > 1)) or 2 * (lengths == UNREAD).sum() > len(
        lists
    ):
        return False
    flat = numbers.explode().drop_nans()
    repeats = (numbers.list.n_unique() < numbers.list.len()).sum()
    return bool((flat % 1 != 0).any() or (flat < 0).any() or 2 * repeats > len(numbers))


def _as_lists(block: pl.DataFrame) -> pl.DataFrame:
    """Return a column's `cells` as numbers, and the `length` of each that is not blank."""
    cells = block.to_series().alias("cells")
    if cells.dtype == pl.String:
        is_filled = ~cells.str.strip_chars("[]{} ").str.head(20).str.to_lowercase().is_in(NO_VALUE)
        cells = cells.zip_with(is_filled.fill_null(False), pl.Series([None], dtype=pl.String))
        if not cells.str.contains(_SPARSE_START).any():
            return _parsed(cells)
        try:
            cells = cells.str.json_decode(SPARSE)
        except pl.exceptions.PolarsError:
            return _unread(cells)
    if _is_sparse(cells.dtype):
        return _checked_sparse(cells)
    if not _has_numbers(cells.dtype):
        return _unread(cells)
    lists = cells.cast(pl.List(pl.Float32))
    return pl.DataFrame(
        {"cells": lists, "length": lists.list.len().cast(pl.Int64).replace(0, None)}
    )


def _unread(cells: pl.Series) -> pl.DataFrame:
    length = pl.when(pl.col("cells").is_not_null()).then(pl.lit(UNREAD, pl.Int64))
    return cells.to_frame().with_columns(cells=pl.lit(None, pl.List(pl.Float32)), length=length)


def _parsed(text: pl.Series) -> pl.DataFrame:
    """Read lists as JSON, Python, NumPy or PostgreSQL writes them."""
    inner = text.str.strip_chars("[]{} \t\r\n")
    if inner.str.contains("np.", literal=True).any():
        inner = inner.str.replace_all(r"np\.\w+\(|\)", "")
    if (inner.str.contains("\n", literal=True) | ~inner.str.contains(",", literal=True)).any():
        inner = inner.str.replace_all(r"\s*,\s*|\s+", ",")
    parts = inner.str.replace_all(" ", "", literal=True).str.split(",")
    numbers = parts.cast(pl.List(pl.Float32), strict=False)
    length = numbers.list.len().cast(pl.Int64)
    is_whole = text.str.contains(r"[\]}]\s*$")
    if (unread := length - numbers.list.drop_nulls().list.len()).sum():
        is_whole &= unread == parts.list.eval(pl.element().is_in(MISSING)).list.sum()
    length = length.set(~is_whole.fill_null(True), UNREAD)
    length = length.set(inner.str.contains("...", literal=True).fill_null(False), SHORTENED)
    return pl.DataFrame({"cells": numbers, "length": length})


def _checked_sparse(cells: pl.Series) -> pl.DataFrame:
    fields = pl.struct(pl.col("cells").struct.field(*SPARSE.to_schema())).cast(SPARSE, strict=False)
    size, indices, values = (pl.col("cells").struct.field(name) for name in SPARSE.to_schema())
    fits = (
        (indices.list.drop_nulls().list.len() == values.list.len())
        & (indices.list.len() == values.list.len())
        & (indices.list.min().fill_null(0) >= 0)
        & (indices.list.max().fill_null(0) < size)
    )
    is_filled = pl.col("cells").is_not_null()
    return (
        cells.to_frame()
        .select(cells=pl.when(is_filled).then(fields))
        .with_columns(length=pl.when(fits).then(size).when(is_filled).then(UNREAD))
    )


def _lengths_in(lists: Table) -> tuple[Counter[int], dict[int, int]]:
    """Return how many cells have each length, and the first row with it."""
    counts, firsts = Counter[int](), dict[int, int]()
    for found in lists.select(["length"]).map(_counted, numbered=True):
        for length, count, first in found:
            counts[length] += count
            firsts.setdefault(length, first)
    return counts, firsts


def _counted(block: pl.DataFrame, start: int) -> list[tuple[Any, ...]]:
    rows = block.with_row_index("row").drop_nulls().group_by("length", maintain_order=True)
    return rows.agg(pl.len(), pl.col("row").min().cast(pl.Int64) + start + 1).rows()


def _fault(first: tuple[int, int], usual: int) -> str:
    row, length = first
    if length == SHORTENED:
        return f"was saved with … in place of most numbers, as in row {row:,}; save it as Parquet"
    if length == UNREAD:
        return f"has a cell that is not a whole list of numbers, in row {row:,}"
    return f"has vectors of different lengths: {length:,} in row {row:,}, and {usual:,} in most"


def _has_sparse(lists: pl.DataFrame) -> bool:
    return lists.schema["cells"] == SPARSE


def _as_vectors(name: str, length: int, is_sparse: bool, lists: pl.DataFrame) -> pl.DataFrame:
    cells = lists["cells"]
    if is_sparse and cells.dtype != SPARSE:  # a block of blank text
        cells = pl.repeat(None, len(cells), dtype=SPARSE, eager=True)
    elif not is_sparse:
        if lists["length"].null_count() > cells.null_count():  # empty lists
            cells = lists.select(pl.when(pl.col("length").is_not_null()).then("cells")).to_series()
        cells = cells.list.to_array(length)
    return cells.to_frame(name)
