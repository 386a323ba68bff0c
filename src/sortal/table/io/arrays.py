"""Read NumPy arrays and SciPy's sparse matrices, in memory or from .npy and .npz files."""

import zipfile
import zlib
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl

from sortal.compute.runtime.arrays import Array
from sortal.errors import InputError
from sortal.table.blocks.mmap import stream_of
from sortal.table.io.objects import typed_series
from sortal.table.values import limits
from sortal.table.values.names import distinct
from sortal.table.values.read_options import ReadOptions
from sortal.table.values.vectors import SPARSE

NPY, ZIP = b"\x93NUMPY", b"PK\x03\x04"
VECTOR = "vector"  # the column that a bare array of vectors becomes
JUDGED_ROWS = 500
# The least widths at which a bare array's rows are vectors: if they all have a length of 1; if the
# columns hold fractions on one scale; and if they hold anything on one scale, as pixels do.
MIN_UNIT_WIDTH, MIN_FRACTION_WIDTH, MIN_ANY_WIDTH = 16, 64, 256
MAX_SPREAD_RATIO = 30  # a column's over the median; text models have a few rogue dimensions
_DAMAGE = ValueError, EOFError, LookupError, MemoryError, zipfile.BadZipFile, zlib.error


def is_array_file(start: bytes) -> bool:
    """An .npz file is a zip whose first name, at byte 30, is that of an .npy file."""
    name = start[30 : 30 + int.from_bytes(start[26:28], "little")]
    return start.startswith(NPY) or (start.startswith(ZIP) and name.endswith(b".npy"))


def read_array_file(data: bytes, name: str, reading: ReadOptions) -> pl.DataFrame:
    try:
        with stream_of(data) as file:
            if data.startswith(NPY):
                return array_frame(np.load(file, allow_pickle=False), reading)
            with np.load(file, allow_pickle=False) as archive:
                size = sum(part.file_size for part in archive.zip.infolist())
                limits.check_unpacked(size, len(data), name)
                if not {"format", "data", "shape"} <= archive.keys():
                    return _named_arrays(dict(archive), name, reading)
        from scipy.sparse import load_npz  # slow to import

        with stream_of(data) as file:
            return sparse_frame(load_npz(file), reading)
    except InputError:
        raise
    except _DAMAGE as error:
        if "allow_pickle" in str(error):
            raise InputError(
                f"{name} holds pickled objects, which could run code if they were read. Save "
                "arrays of plain numbers or text, as from `numpy.stack` or `astype(str)`."
            ) from None
        raise InputError(f"{name} is damaged or cut off ({error}).") from None


def _named_arrays(arrays: dict[str, Array], name: str, reading: ReadOptions) -> pl.DataFrame:
    if len(arrays) == 1:
        return array_frame(arrays.popitem()[1], reading)
    heights = {array.shape[:1] for array in arrays.values()}
    if len(heights) > 1 or not all(map(_is_column, arrays.values())):
        shapes = ", ".join(f"{key} is {array.shape}" for key, array in arrays.items())
        raise InputError(f"The arrays in {name} are not the columns of one table: {shapes}.")
    return pl.DataFrame([array_series(*pair) for pair in arrays.items()])


def _is_column(array: Array) -> bool:
    return array.dtype.kind in {1: "biufUSM", 2: "iuf"}.get(array.ndim, "")


def array_frame(array: Array, reading: ReadOptions) -> pl.DataFrame:
    """Return one column of vectors, or else a column for each of the array's own."""
    if array.dtype.names:
        return pl.DataFrame([array_series(name, array[name]) for name in array.dtype.names])
    if array.ndim not in (1, 2) or array.dtype.kind == "c":
        raise InputError(f"An array must have rows and columns of real values; got {array.shape}.")
    if isinstance(array, np.ma.MaskedArray) and array.dtype.kind in "iuf":
        array = np.where(np.ma.getmaskarray(array), np.nan, array.data)
    array = np.asarray(array[:, None] if array.ndim == 1 else array)
    if array.dtype.kind in "biuf" and array.size and (name := _vector_name(array, reading)):
        return array_series(name, array.view(np.uint8) if array.dtype == bool else array).to_frame()
    limits.check_columns(array.shape[1], "The array")
    names = distinct([""] * array.shape[1])
    return pl.DataFrame([array_series(*pair) for pair in zip(names, array.T, strict=True)])


def _vector_name(array: Array, reading: ReadOptions) -> str | None:
    """A model or --kind says which the array is, so that every batch is read in the same way."""
    if told := _told_vector(reading):
        return told
    is_by_column = any(name.startswith("column_") for name in (*reading.kinds, *reading.expected))
    return None if is_by_column or reading.by_column or not are_vectors(array) else VECTOR


def _told_vector(reading: ReadOptions) -> str | None:
    return next((name for name, kind in reading.kinds.items() if kind == "vector"), None)


def are_vectors(array: Array) -> bool:
    """Measurements have units of their own and blanks here and there; a vector's parts do not."""
    if not MIN_UNIT_WIDTH <= (width := array.shape[1]) <= limits.MAX_COLUMNS:
        return width > limits.MAX_COLUMNS
    some = array[:: len(array) // JUDGED_ROWS + 1].astype(np.float64)
    is_known = np.isfinite(some)
    filled, some = (is_known & (some != 0)).any(axis=1), some[is_known.all(axis=1)]
    if not len(some := some[some.any(axis=1)]) > 0.9 * filled.sum():
        return False
    if np.allclose(np.linalg.norm(some, axis=1), 1, atol=0.01) and (some % 1).any():
        return True
    is_varied = (spreads := some.std(axis=0)) > 0
    if not is_varied.any() or spreads.max() > MAX_SPREAD_RATIO * np.median(spreads[is_varied]):
        return False
    are_fractions = (some[:, is_varied] % 1).any(axis=0).all()
    return width >= (MIN_FRACTION_WIDTH if are_fractions else MIN_ANY_WIDTH)


def array_series(name: str, cells: Array) -> pl.Series:
    if cells.dtype != object:
        return pl.Series(name, cells.astype(cells.dtype.newbyteorder("="), copy=False))
    if (lists := _stacked(name, objects := cells.tolist())) is not None:
        return lists
    typed = typed_series(name, objects)
    return typed.cast(pl.String) if typed.dtype == pl.Null else typed


def _stacked(name: str, cells: Sequence[Any]) -> pl.Series | None:
    """Take arrays or lists of one length at once: a Python float for each number is far slower."""
    first = next((cell for cell in cells if cell is not None), None)
    is_array = isinstance(first, np.ndarray) and first.dtype.kind == "f"
    if not is_array and not (isinstance(first, list | tuple) and first and _is_float(first[0])):
        return None
    is_filled = pl.Series([cell is not None for cell in cells])
    with suppress(ValueError):  # their lengths differ
        matrix = np.array([cell for cell in cells if cell is not None])
        if matrix.ndim == 2 and matrix.dtype.kind == "f" and matrix.size:
            lists = pl.Series(name, matrix).arr.to_list()
            positions = (is_filled.cum_sum() - 1).set(~is_filled, None)
            return lists if is_filled.all() else lists.gather(positions)
    return None


def _is_float(value: object) -> bool:
    return isinstance(value, float | np.floating)


def listed_frame(rows: Sequence[Any], reading: ReadOptions) -> pl.DataFrame:
    """Read a list of rows, each of which may be a vector."""
    vectors = _stacked(VECTOR, rows) if isinstance(rows[0], list | tuple | np.ndarray) else None
    if vectors is not None:
        matrix = vectors.list.to_array(len(rows[0])).to_numpy()
        if name := _vector_name(matrix, reading):
            return vectors.to_frame(name)
    return array_frame(np.array(rows, dtype=object), reading)


def sparse_frame(matrix: Any, reading: ReadOptions) -> pl.DataFrame:
    if matrix.ndim != 2 or matrix.dtype.kind == "c" or matrix.shape[1] >= 2**31:
        raise InputError(f"A matrix must have rows and columns of real values; got {matrix.shape}.")
    matrix = matrix.astype(np.float32).tocsr()
    matrix.check_format()
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    rows = np.arange(matrix.shape[0])
    entries = {"indices": matrix.indices, "values": matrix.data}
    lists = pl.DataFrame({"row": rows.repeat(np.diff(matrix.indptr)), **entries}).group_by("row")
    cells = pl.DataFrame({"row": rows}).join(lists.all(), "row", "left", maintain_order="left")
    fields = pl.struct(pl.lit(matrix.shape[1]).alias("size"), pl.col(*entries).fill_null([]))
    return cells.select(fields.cast(SPARSE).alias(_told_vector(reading) or VECTOR))
