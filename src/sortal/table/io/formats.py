"""From a file's bytes to a frame. Its first bytes tell its format."""

import gzip
import io
import re
import zlib
from copy import deepcopy
from typing import IO

import polars as pl

from sortal.errors import InputError
from sortal.table.blocks.mmap import stream_of
from sortal.table.io.arrays import is_array_file, read_array_file
from sortal.table.io.json_files import read_json
from sortal.table.io.labelled_files import SPSS, STATA, read_labelled
from sortal.table.io.quotes import may_hold_rows, with_stray_quotes_escaped
from sortal.table.values import limits
from sortal.table.values.numbers import whole_if_possible
from sortal.table.values.read_options import ReadOptions, ReadReport

GZIP, PARQUET, WORKBOOKS = b"\x1f\x8b", b"PAR1", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
# A comment above JSON is looked past, to be refused as JSON and not read as a column's name.
JSON_START = re.compile(rb'(?:(?://|#|```).*\n){0,5}\s*(?P<array>\[\s*)?\{\s*"')


def read_bytes(
    data: bytes, name: str, reading: ReadOptions, read_report: ReadReport
) -> pl.DataFrame:
    if data.startswith(GZIP):
        data = unzipped(data, name)
    if not data or data.isspace():
        raise InputError(f"{name} is empty.")
    if is_array_file(data[:1000]):
        read_report.format = "parquet"  # the rows are written so, with their types
        return read_array_file(data, name, reading)
    if SPSS.match(data) or STATA.match(data):
        return read_labelled(data[:], name, reading, read_report)
    if data.startswith(WORKBOOKS):
        from sortal.table.io.excel import read_workbook  # each reader loads only when needed

        return read_workbook(data[:], name, reading, read_report)
    if data.startswith(PARQUET):
        read_report.format = "parquet"
        try:
            names = list(pl.read_parquet_schema(stream_of(data))) if reading.only else []
            columns = read_report.narrow(names, reading.only)
            return pl.read_parquet(stream_of(data), columns=columns or None)
        except pl.exceptions.PolarsError as error:
            raise damaged(name, error) from None
    from sortal.table.io.csv import plain_text

    data = plain_text(data, name, reading, read_report)
    if start := JSON_START.match(data):
        frame = read_json(data[:], name, bool(start["array"]), reading, read_report)
        return pl.DataFrame([whole_if_possible(cells) for cells in frame])
    return _read_text(data, name, reading, read_report)


def _read_text(
    data: bytes, name: str, reading: ReadOptions, read_report: ReadReport
) -> pl.DataFrame:
    """Stray quotation marks are looked for only once a file has shown signs of them."""
    from sortal.table.io.csv import read_delimited

    before = deepcopy(read_report)
    try:
        frame = read_delimited(data, name, reading, read_report)
        form = read_report.form if b'"' in data else None
        is_suspect = form and may_hold_rows(frame, form.separator, form.is_spaced)
        if not (mended := is_suspect and with_stray_quotes_escaped(data[:], reading)):
            return frame
    except InputError:
        if not (mended := with_stray_quotes_escaped(data[:], reading)):
            raise
    vars(read_report).update(vars(before))
    read_report.note(f"In {name}, quotation marks that close no cell were read as plain text.")
    return read_delimited(mended, name, reading, read_report)


def damaged(name: str, error: Exception) -> InputError:
    return InputError(f"{name} is damaged or cut off ({str(error).splitlines()[0]}).")


def unzipped(data: bytes, name: str) -> bytes:
    unzip(stream_of(data), len(data), result := io.BytesIO(), name)
    return result.getvalue()


def unzip(source: IO[bytes], size: int, target: IO[bytes], name: str) -> None:
    in_memory = isinstance(target, io.BytesIO)
    try:
        with gzip.GzipFile(fileobj=source) as packed:
            while chunk := packed.read(1 << 24):
                target.write(chunk)
                limits.check_unpacked(target.tell(), size, name, in_memory)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise damaged(name, error) from None
