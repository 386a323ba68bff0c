"""The one reader that every job uses."""

import os
import re
from dataclasses import dataclass
from typing import Any, cast

import polars as pl

from sortal.errors import InputError
from sortal.progress import announce
from sortal.table import limits
from sortal.table.files import read_files
from sortal.table.frames import as_frame
from sortal.table.meanings import names_an_identifier
from sortal.table.names import distinct
from sortal.table.numbers import whole_if_possible
from sortal.table.parsing import parse_cells
from sortal.table.reading import Findings, Reading
from sortal.table.source import Table

DATABASE = r"(?i)(jdbc:)?(?!(s3a?|gs|gcs|az|abfss?|adl|hdfs|https?|file)://)[\w+]+://|.*password="


@dataclass(frozen=True)
class Input:
    table: Table
    findings: Findings


def open_input(data: Any, reading: Reading) -> Input:
    announce("Reading")
    findings = Findings()
    is_address = isinstance(data, str) and re.match(DATABASE, data)
    if is_address and not reading.query:
        raise InputError('A database needs a --query, such as "SELECT * FROM customers".')
    if reading.query and isinstance(data, str | os.PathLike):
        from sortal.table.database import read_query  # slow to import

        frame = read_query(os.fspath(data), reading.query, findings)
    elif isinstance(data, str | os.PathLike):
        frame = read_files(os.fspath(data), reading, findings)
    elif reading.query:
        raise InputError("--query needs a database's address, not a table.")
    else:
        frame = as_frame(data)
    limits.check_columns(frame.width, findings.name)
    if frame.is_empty():
        raise InputError(f"There are no rows of data in {findings.name}.")
    frame = pl.DataFrame(
        [
            _checked(cells, findings).alias(name)
            for name, cells in zip(distinct(frame.columns), frame, strict=True)
        ]
    )
    return Input(parse_cells(Table.of(frame), reading, findings), findings)


def _checked(cells: pl.Series, findings: Findings) -> pl.Series:
    if cells.dtype == pl.String:
        longest = cast(int | None, cells.str.len_bytes().max())
        limits.check_cell(longest or 0, f"{findings.name}, column {cells.name},")
    if cells.dtype == pl.Object:
        return pl.Series([None if cell is None else str(cell) for cell in cells], dtype=pl.String)
    if cells.dtype.is_float() and cells.is_nan().any():
        cells = cells.fill_nan(None)
    # One blank is enough for pandas to turn customer 17850 into 17850.0.
    return whole_if_possible(cells) if names_an_identifier(cells.name) else cells
