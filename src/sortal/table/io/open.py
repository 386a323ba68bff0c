"""The one reader that every job uses."""

import os
import re
import sys
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import polars as pl

from sortal.errors import InputError
from sortal.progress import announce
from sortal.table.blocks.filesystem import REMOTE_SCHEMES
from sortal.table.blocks.runners import runner_for
from sortal.table.blocks.table import Table
from sortal.table.io.concat import read_files
from sortal.table.io.formats import read_bytes
from sortal.table.io.frames import as_frame, is_pandas, orders_in
from sortal.table.io.parsing import parse_cells
from sortal.table.io.probing import probes
from sortal.table.io.survey_exports import question_labels
from sortal.table.io.vector_columns import read_vectors
from sortal.table.values import limits
from sortal.table.values.cells import text_series
from sortal.table.values.name_hints import names_an_identifier
from sortal.table.values.names import distinct
from sortal.table.values.numbers import whole_if_possible
from sortal.table.values.read_options import ReadOptions, ReadReport

STANDARD_INPUT = "-"
DATABASE = rf"(?i)(jdbc:)?(?!({REMOTE_SCHEMES}|https?|file)://)[\w+]+://|.*password="


@dataclass(frozen=True)
class Input:
    table: Table
    read_report: ReadReport
    written: Table | None = None  # vectors, and parsed columns of a typed source, as it had them


def open_input(data: Any, reading: ReadOptions) -> Input:
    announce("Reading")
    read_report = ReadReport()
    is_address = isinstance(data, str) and re.match(DATABASE, data)
    if is_address and not reading.query:
        raise InputError('A database needs a --query, such as "SELECT * FROM customers".')
    if reading.query and isinstance(data, str | os.PathLike):
        from sortal.table.io.database import read_query  # slow to import

        table = _table_of(
            read_query(os.fspath(data), reading.query, read_report), reading, read_report
        )
    elif isinstance(data, str) and data == STANDARD_INPUT:
        read_report.name, reading = "input", replace(reading, only=())  # it can be read only once
        frame = read_bytes(sys.stdin.buffer.read(), "The standard input", reading, read_report)
        table = _table_of(frame, reading, read_report)
    elif isinstance(data, str | os.PathLike):
        table = read_files(os.fspath(data), reading, read_report)
    elif reading.query:
        raise InputError("--query needs a database's address, not a table.")
    else:
        frame = as_frame(_narrowed(data, reading, read_report), reading)
        table = _table_of(frame, reading, read_report)
        read_report.index = data.index if is_pandas(data) else None
    if read_report.is_narrowed and len(table) and probes(table, reading, read_report.separator):
        return open_input(data, replace(reading, only=()))  # other columns show how to parse text
    limits.check_columns(len(table.schema), read_report.name)
    if not len(table) or not table.schema:
        raise InputError(f"There are no rows of data in {read_report.name}.")
    table = _normalised(table, read_report.name)
    for found in (orders_in(table.schema, data), question_labels(table.schema.names())):
        for name, legend in found.items():
            read_report.legends[name] = read_report.legends.get(name, legend).over(legend)
    with_vectors, table = read_vectors(table, reading, read_report)
    parsed, changed = parse_cells(with_vectors, reading, read_report)
    read_report.locale = replace(
        read_report.locale,
        separator=read_report.separator,
        encoding=reading.encoding or reading.learnt.encoding,
        headers=tuple(pair for pair in read_report.headers.items() if pair[0] in table.schema),
    )
    is_file = isinstance(data, str | os.PathLike) and not reading.query
    has_types = not is_file or read_report.format == "parquet"
    changed = changed if has_types else []
    # Vectors are held as float32, so their cells too go into the output as they came.
    changed += [name for name, dtype in with_vectors.schema.items() if dtype != table.schema[name]]
    return Input(parsed, read_report, table.select(changed) if changed else None)


def _narrowed(data: Any, reading: ReadOptions, read_report: ReadReport) -> Any:
    is_table = isinstance(data, pl.DataFrame) or (is_pandas(data) and data.ndim == 2)
    if not (reading.only and is_table and all(isinstance(name, str) for name in data.columns)):
        return data
    kept = read_report.narrow(list(data.columns), reading.only)
    return data[kept] if read_report.is_narrowed else data


def _table_of(frame: pl.DataFrame, reading: ReadOptions, read_report: ReadReport) -> Table:
    read_report.note_headers(names := distinct(frame.columns), frame.columns)
    columns = [
        text_series(name, cells) if cells.dtype == pl.Object else cells.alias(name)
        for name, cells in zip(names, frame, strict=True)
    ]
    return Table.of(pl.DataFrame(columns)).moved(runner_for(reading.cluster, bool(reading.stream)))


def _normalised(table: Table, name: str) -> Table:
    """Make NaN a blank, and identifiers whole: one blank makes pandas write 17850 as 17850.0."""
    has_nan, is_whole = zip(*table.map(partial(_checked, name)), strict=True)
    blanked, whole = set().union(*has_nan), set.intersection(*is_whole)
    if not blanked and not whole:
        return table
    changes = [pl.col(*blanked).fill_nan(None)] if blanked else []
    return table.transform(partial(_changed, changes, dict.fromkeys(whole, pl.Int64)))


def _changed(changes: list[pl.Expr], types: dict[Any, Any], block: pl.DataFrame) -> pl.DataFrame:
    return block.with_columns(changes).cast(types)


def _checked(name: str, block: pl.DataFrame) -> tuple[set[str], set[str]]:
    longest = block.select(pl.col(pl.String).str.len_bytes().max())
    for cells in longest:
        limits.check_cell(cells[0] or 0, f"{name}, column {cells.name},")
    floats = block.select(pl.selectors.float())
    ids = (cells.fill_nan(None) for cells in floats if names_an_identifier(cells.name))
    whole = {
        cells.name
        for cells in ids
        if not cells.count() or whole_if_possible(cells).dtype.is_integer()
    }
    return {flags.name for flags in floats.select(pl.all().is_nan().any()) if flags[0]}, whole
