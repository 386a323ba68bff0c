"""From a path, a folder or a glob to one table, in memory if it fits with room to spare."""

from dataclasses import replace
from functools import partial
from itertools import groupby
from pathlib import PurePath
from typing import NamedTuple
from urllib.parse import unquote

import polars as pl

from sortal.compute.runtime.memory import free_memory
from sortal.errors import InputError
from sortal.table.blocks.filesystem import Location, expand
from sortal.table.blocks.runners import Runner, Task, runner_for
from sortal.table.blocks.table import Table
from sortal.table.io.formats import PARQUET
from sortal.table.io.parsing import parse_cells
from sortal.table.io.split import Piece, pieces_of, plain_size, unpacked
from sortal.table.io.styles import Style, own_readings
from sortal.table.values import limits
from sortal.table.values.names import distinct, match
from sortal.table.values.read_options import ReadOptions, ReadReport

# A job in memory peaks at about four times its input as plain text.
MAX_IN_MEMORY = 400_000_000
FREE_SHARE = 1 / 8
HIVE_BLANK = "__HIVE_DEFAULT_PARTITION__"


class _Part(NamedTuple):
    """What is known of one block while the blocks still differ in their columns."""

    location: Location
    schema: pl.Schema
    read_report: ReadReport


def read_files(where: str, reading: ReadOptions, read_report: ReadReport) -> Table:
    """The blocks are the files' pieces, and have yet to be cut by row number."""
    locations, read_report.name = expand(where)
    read_report.paths = [location.resolved for location in locations]
    if reading.only and not all(own.is_cuttable and own.read(0, 4) == PARQUET for own in locations):
        reading = replace(reading, only=())
    stream = reading.stream
    runner = runner_for(reading.cluster, _is_large(locations) if stream is None else stream)
    locations = unpacked(locations, runner)
    pieces = [piece for location in locations for piece in pieces_of(location, reading, runner)]
    reading = replace(reading, cluster=None)  # pieces travel, and a client cannot
    read = partial(_read, pieces, runner, read_report, len(locations) > 1)
    table, parts = read(reading)
    if mixed := _partly_text(pieces, parts):  # 1.50 must not turn into the text 1.5
        table, parts = read(replace(reading, kinds=reading.kinds | dict.fromkeys(mixed, "text")))
    if len(pieces) == 1 and runner.is_in_memory:
        return Table.of(table.collect())
    if len(locations) > 1:
        table, parts = _in_own_styles(table, parts, reading, read_report)
    return _joined(table, parts, read_report.name)


def _joined(table: Table, parts: list[_Part], name: str) -> Table:
    schema = _joint_schema(parts, table.heights)
    limits.check_columns(len(schema), name)
    are_alike = all(part.schema == schema for part in parts)
    return table if are_alike else table.transform(partial(_conformed, schema))


def _in_own_styles(
    table: Table, parts: list[_Part], reading: ReadOptions, read_report: ReadReport
) -> tuple[Table, list[_Part]]:
    """Where files write numbers or dates differently, parse each one's cells before they meet."""
    if not any(pl.String in part.schema.dtypes() for part in parts):
        return table, parts
    _joint_schema(parts, table.heights)  # unlike columns are the plainer fault
    filled = (at for at, height in enumerate(table.heights) if height)
    files = [list(own) for _, own in groupby(filled, lambda at: parts[at].location)]
    by_block = list(table.map(Style.of))
    styles = [sum((by_block[at] for at in own), Style()) for own in files]
    separators = [parts[own[0]].read_report.separator for own in files]
    if not (readings := own_readings(styles, separators, reading)):
        return table, parts
    tables, parsed = [], []
    for own, own_reading in zip(files, readings, strict=True):
        location, _, found = parts[own[0]]
        found = replace(found, name=location.name, notes=[])
        blocks, heights = zip(*((table.blocks[at], table.heights[at]) for at in own), strict=True)
        file = replace(table, blocks=blocks, heights=heights)
        file = _joined(file, [parts[at] for at in own], location.name)
        tables.append(file := parse_cells(file, own_reading, found)[0])
        parsed += [_Part(location, file.schema, found)] * len(file.blocks)
        _check_units(found, read_report)
        read_report.absorb(found)
    read_report.writings = {
        name: replace(writing, varies=True) for name, writing in read_report.writings.items()
    }
    read_report.note("The files differ in how they write numbers or dates; each kept its own way.")
    blocks = tuple(block for file in tables for block in file.blocks)
    heights = tuple(height for file in tables for height in file.heights)
    return replace(table, blocks=blocks, heights=heights), parsed


def _check_units(found: ReadReport, earlier: ReadReport) -> None:
    for name, unit in found.units.items():
        if earlier.units.get(name, unit) != unit:
            raise InputError(
                f"{name} is in {unit} in {found.name}, but in {earlier.units[name]} elsewhere. "
                f"Use a glob that matches only like files, or --kind {name}=text."
            )


def _is_large(locations: list[Location]) -> bool:
    room = min(MAX_IN_MEMORY, free_memory() * FREE_SHARE)
    stored = sum(location.size for location in locations)
    return stored > room or sum(map(plain_size, locations)) > room


def _read(
    pieces: list[Piece],
    runner: Runner,
    read_report: ReadReport,
    are_parts: bool,
    reading: ReadOptions,
) -> tuple[Table, list[_Part]]:
    tasks: list[Task] = [(partial(_piece_rows, piece, reading, are_parts), []) for piece in pieces]
    table, parts = Table.noting(runner, tasks, "Reading")
    for part in parts:
        read_report.absorb(part.read_report)
    return table, list(parts)


def _piece_rows(piece: Piece, reading: ReadOptions, is_part: bool) -> tuple[pl.DataFrame, _Part]:
    frame, found = piece.read(reading)
    found.note_headers(names := distinct(frame.columns), frame.columns)
    frame.columns = names
    folders = PurePath(piece.location.address).parent.parts if is_part and frame.width else ()
    pairs = (folder.partition("=") for folder in folders if "=" in folder)
    keys = {unquote(name): unquote(value) for name, _, value in pairs}
    frame = frame.with_columns(
        pl.lit(None if value == HIVE_BLANK else value, pl.String).alias(name)
        for name, value in keys.items()
        if name not in frame.schema
    )
    return frame, _Part(piece.location, frame.schema, found)


def _partly_text(pieces: list[Piece], parts: list[_Part]) -> set[str]:
    """Return the columns that some pieces of a delimited file took for text, and others not."""
    cut = (part.schema for piece, part in zip(pieces, parts, strict=True) if piece.form)
    seen = {(name, dtype == pl.String) for schema in cut for name, dtype in schema.items()}
    return {name for name, is_text in seen if (name, not is_text) in seen}


def _joint_schema(parts: list[_Part], heights: tuple[int, ...]) -> pl.Schema:
    """Files must have the same columns. Where they type one differently, it is read as text."""
    files: dict[str, dict[str, None]] = {}
    types: dict[str, list[pl.DataType]] = {}
    for (location, schema, _), height in zip(parts, heights, strict=True):
        address, first = location.address, next(iter(files.values()), {})
        own = files.setdefault(address, {})
        for spelt, dtype in schema.items():
            name = spelt if own is first else match(spelt, first) or spelt
            own[name] = None
            known = types.setdefault(name, [pl.Null()])
            known += [dtype] if height and dtype not in known else []
    (first_name, first), *others = files.items()
    for address, own in others:
        if odd := sorted(own.keys() ^ first.keys()):
            raise InputError(
                f"{address} and {first_name} do not have the same columns: only one has "
                f"{', '.join(odd[:5])}. Use a glob that matches only like files."
            )
    return pl.Schema({name: _joint_type(name, dtypes) for name, dtypes in types.items()})


def _joint_type(name: str, types: list[pl.DataType]) -> pl.DataType:
    if any(dtype.is_temporal() for dtype in types) and any(dtype.is_numeric() for dtype in types):
        return pl.String()  # Polars would turn the dates into counts of days
    empties = [pl.DataFrame(schema={name: dtype}) for dtype in types]
    try:
        return pl.concat(empties, how="vertical_relaxed").dtypes[0]
    except pl.exceptions.PolarsError:
        held = " and ".join(map(str, types[1:]))
        raise InputError(f"The files do not agree on {name}: it holds {held}.") from None


def _conformed(schema: pl.Schema, frame: pl.DataFrame) -> pl.DataFrame:
    own = {name if name in schema else match(name, schema): frame[name] for name in frame.columns}
    blanks = pl.repeat(None, frame.height, eager=True)
    return pl.DataFrame([own.get(name, blanks).cast(to).alias(name) for name, to in schema.items()])
