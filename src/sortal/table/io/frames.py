"""Take a table that is already in memory: pandas, Polars, Arrow, NumPy or plain Python."""

from importlib.util import find_spec
from typing import Any

import numpy as np
import polars as pl

from sortal.errors import InputError
from sortal.table.io.arrays import array_frame, array_series, listed_frame, sparse_frame
from sortal.table.values import limits
from sortal.table.values.legends import Legend
from sortal.table.values.names import distinct, match
from sortal.table.values.read_options import ReadOptions


def is_pandas(data: Any) -> bool:
    return type(data).__module__.partition(".")[0] == "pandas" and hasattr(data, "index")


def as_frame(data: Any, reading: ReadOptions | None = None) -> pl.DataFrame:
    reading = reading or ReadOptions()
    if isinstance(data, pl.LazyFrame):
        return data.collect()
    if isinstance(data, pl.DataFrame | pl.Series):
        return pl.DataFrame(data)
    if is_pandas(data):
        return _from_pandas(data.to_frame() if data.ndim == 1 else data)
    if type(data).__module__.startswith("scipy.sparse"):
        return sparse_frame(data, reading)
    if hasattr(data, "__array__") and not hasattr(data, "__arrow_c_stream__"):
        return array_frame(np.asanyarray(data), reading)
    if isinstance(data, list | tuple) and data and not isinstance(data[0], dict):
        return listed_frame(data, reading)
    if isinstance(data, dict | list) or hasattr(data, "__arrow_c_stream__"):
        try:
            return pl.DataFrame(data, infer_schema_length=None, strict=False)
        except (pl.exceptions.PolarsError, TypeError, ValueError) as error:
            raise InputError(f"The data is not a table: {str(error).splitlines()[0]}") from None
    raise InputError(
        f"Expected a path, a pandas, Polars or Arrow table, or an array; got {type(data).__name__}."
    )


def orders_in(schema: pl.Schema, data: Any) -> dict[str, Legend]:
    """Return the order of each ordered categorical. An Enum is one, unless it is alphabetical."""
    levels = {
        name: dtype.categories.to_list()
        for name, dtype in schema.items()
        if isinstance(dtype, pl.Enum)
    }
    if is_pandas(data):
        dtypes = (data.to_frame() if data.ndim == 1 else data).dtypes.items()
        names = [str(name) for name, dtype in dtypes if getattr(dtype, "ordered", False)]
        ordered = [name for name in levels if match(name, names)]
    else:
        ordered = [name for name, own in levels.items() if own != sorted(own)]
    return {name: Legend(levels=tuple((own, own) for own in levels[name])) for name in ordered}


def _from_pandas(frame: Any) -> pl.DataFrame:
    limits.check_columns(frame.shape[1], "The table")
    if any(name is not None for name in frame.index.names):  # a named index is data
        frame = frame.reset_index(allow_duplicates=True)
    has_arrow, columns = find_spec("pyarrow"), []
    written = [str(name) for name in frame.columns]
    for name, (_, cells) in zip(_unique(written), frame.items(), strict=True):
        if isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "biuf":
            columns.append(array_series(name, cells.to_numpy()))
        elif cells.dtype.name == "category":
            levels = array_series(name, cells.cat.categories.to_numpy(dtype=object))
            positions = pl.Series(cells.cat.codes.to_numpy()).cast(pl.Int64).replace(-1, None)
            is_enum = levels.dtype == pl.String and levels.is_unique().all()
            columns.append((levels.cast(pl.Enum(levels)) if is_enum else levels).gather(positions))
        elif (
            has_arrow and cells.dtype != object and cells.dtype.name[:6] not in ("period", "interv")
        ):
            plain: Any = pl.from_pandas(cells)
            columns.append(plain.alias(name))
        else:
            columns.append(
                array_series(name, cells.astype(object).where(cells.notna(), None).to_numpy())
            )
    return pl.DataFrame(columns)


def _unique(names: list[str]) -> list[str]:
    """Names stay as they are where a frame can hold them, since a database has them so."""
    tidy = distinct(names)
    are_spaced = all(" ".join(name.split()) == own for name, own in zip(names, tidy, strict=True))
    return names if are_spaced else tidy
