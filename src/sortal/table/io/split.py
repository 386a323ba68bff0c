"""Cut a large file into pieces that can be read apart, and end to end give the same rows."""

import codecs
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import NamedTemporaryFile

import numpy as np
import polars as pl

from sortal.compute.runtime.parallel import cut_every, map_blocks
from sortal.errors import InputError
from sortal.table.blocks.filesystem import Location, is_remote, reaching
from sortal.table.blocks.runners import DiskRunner, Runner
from sortal.table.blocks.table import block_rows
from sortal.table.io.arrays import NPY
from sortal.table.io.formats import GZIP, JSON_START, PARQUET, WORKBOOKS, read_bytes, unzip
from sortal.table.io.json_files import is_json_lines
from sortal.table.io.parquet_parts import parquet_rows, parquet_shape
from sortal.table.values import limits
from sortal.table.values.read_options import CsvFormat, ReadOptions, ReadReport

PIECE_BYTES = 24_000_000
HEAD_BYTES = 8 * limits.MAX_CELL_BYTES
COMPRESSED = (GZIP, *WORKBOOKS)
COMPRESSION_RATIO = 5  # that is assumed of a compressed file
PARQUET_CELL_BYTES, FLOAT32_BYTES = 8, 4


@dataclass(frozen=True)
class Piece:
    """A whole file; or, with a `span`, some bytes of a text file or some rows of a Parquet file."""

    location: Location
    span: slice | None = None
    is_parquet: bool = False
    form: CsvFormat | None = None  # as the top of a delimited file shows it

    def read(self, reading: ReadOptions) -> tuple[pl.DataFrame, ReadReport]:
        read_report, name, span = ReadReport(), self.location.name, self.span
        if span is None:
            return read_bytes(self.location.read(), name, reading, read_report), read_report
        if self.is_parquet:
            read_report.format = "parquet"
            narrow = partial(read_report.narrow, only=reading.only)
            return parquet_rows(self.location, span, narrow), read_report
        data = self.location.read(span.start, span.stop)
        if data.isspace():
            return pl.DataFrame(), read_report
        reading = replace(
            reading,
            form=self.form if span.start else None,
            has_more=span.stop < self.location.size,
        )
        try:
            return read_bytes(data, name, reading, read_report), read_report
        except InputError as error:
            where = f" Lines are counted from byte {span.start:,}." if span.start else ""
            raise InputError(f"{error}{where}") from None


def plain_size(location: Location) -> int:
    """Return about how many bytes the file's rows take as plain text."""
    start = location.read(0, 4) if location.is_cuttable else b""
    if start == PARQUET:
        rows, columns = parquet_shape(location)
        return max(rows * columns * PARQUET_CELL_BYTES, location.size)
    return location.size * (COMPRESSION_RATIO if start.startswith(COMPRESSED) else 1)


def unpacked(locations: list[Location], runner: Runner) -> list[Location]:
    """Gzip can only be read from its start, so a large file is first unpacked beside the blocks."""
    if not isinstance(runner, DiskRunner):
        return locations
    return map_blocks(partial(_unpacked, runner.folder), locations)


def _unpacked(folder: Path, location: Location) -> Location:
    is_large = location.is_cuttable and location.size * COMPRESSION_RATIO > PIECE_BYTES
    if not is_large or is_remote(location.address) or location.read(0, len(GZIP)) != GZIP:
        return location
    with (
        reaching(location.address, f"unpacked into {folder.parent}"),
        Path(location.address).open("rb") as packed,
        NamedTemporaryFile(dir=folder, delete=False) as copy,
    ):
        unzip(packed, location.size, copy, location.name)
        return Location(location.address, copy.tell(), copy.name)


def pieces_of(location: Location, reading: ReadOptions, runner: Runner) -> list[Piece]:
    if runner.is_in_memory or plain_size(location) <= PIECE_BYTES:
        return [Piece(location)]
    head = location.read(0, min(HEAD_BYTES, PIECE_BYTES))
    if head.startswith(PARQUET):
        # A shorter span would cost as much, since whole pages are unpacked for it.
        rows, columns = parquet_shape(location)
        width = max(columns, location.size // max(rows, 1) // FLOAT32_BYTES)  # cells may be lists
        spans = cut_every(rows, block_rows(rows, width))
        return [Piece(location, span, is_parquet=True) for span in spans] or [Piece(location)]
    as_json = JSON_START.match(head.removeprefix(codecs.BOM_UTF8))
    is_wide = b"\0" in head[:1000]  # UTF-16, where a line feed's byte may be half a letter
    is_document = as_json and not is_json_lines(head.removeprefix(codecs.BOM_UTF8))
    if head.startswith((*COMPRESSED, NPY)) or is_wide or is_document:
        return [Piece(location)]
    spans = _record_spans(location, runner, has_quotes=not as_json)
    if len(spans) == 1 or as_json:
        return [Piece(location, span) for span in spans]
    _, found = Piece(location, spans[0]).read(reading)
    return [Piece(location, span, form=found.form) for span in spans]


def _record_spans(location: Location, runner: Runner, has_quotes: bool) -> list[slice]:
    """A line feed ends a record if the quotation marks before it are even in number."""
    chunks = cut_every(location.size, PIECE_BYTES)
    found = runner.run([(partial(_line_ends, location, chunk, has_quotes), []) for chunk in chunks])
    starts, is_open = [0], 0
    for chunk, (quotes, ends) in zip(chunks, found, strict=True):
        # A short last piece could be only a footer, which is told by the rows above it.
        if ends and 0 < chunk.start < location.size - PIECE_BYTES // 2:
            starts.append(chunk.start + ends[is_open])
        is_open ^= quotes % 2
    return list(map(slice, starts, [*starts[1:], location.size]))


def _line_ends(location: Location, span: slice, has_quotes: bool) -> tuple[int, list[int]]:
    """Count the quotation marks, and find the first line end after an even and an odd number."""
    data = location.read(span.start, span.stop)
    head = np.frombuffer(data, np.uint8)[: limits.MAX_CELL_BYTES]
    if not len(ends := np.flatnonzero(head == ord("\n")) + 1):
        return data.count(b'"'), []
    if not has_quotes or b'"' not in data:
        return 0, [int(ends[0])] * 2
    parity = np.searchsorted(np.flatnonzero(head == ord('"')), ends) % 2
    # Where no line has the parity, a stray mark has upset the count, and any line will do.
    return data.count(b'"'), [int(ends[np.argmax(parity == odd)]) for odd in (0, 1)]
