"""Read JSON: an object a line, an array of objects, or a document that wraps its records."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import polars as pl

from sortal.errors import InputError
from sortal.table.values import limits
from sortal.table.values.name_hints import names_an_id
from sortal.table.values.names import distinct, match
from sortal.table.values.read_options import ReadOptions, ReadReport

Record = dict[str, Any]
KEYED_BYTES = 2_000_000  # whose keys are counted before memory is set aside for each
MAX_DEPTH = 50
MAX_WRAPPERS = 3  # as in {"response": {"data": {"customers": [...]}}}
LINE_ENDINGS = (".jsonl", ".ndjson", ".jsonl.gz", ".ndjson.gz")
WRAPPER_KEYS = {"data", "records", "results", "result", "rows", "value", "values", "hits"}
_KEY = re.compile(rb'[{,]\s*"([^"\\]*)"\s*:')
_LINE_BY_LINE = re.compile(rb"\s*+\{[^\n]*\}[ \t\r]*\n\s*+\{")
_GAP = re.compile(r"\s*")


def is_json_lines(data: bytes) -> bool:
    return bool(_LINE_BY_LINE.match(data))


def read_json(
    data: bytes, name: str, is_array: bool, reading: ReadOptions, read_report: ReadReport
) -> pl.DataFrame:
    try:
        if is_array or is_json_lines(data) or name.lower().endswith(LINE_ENDINGS):
            limits.check_columns(len(set(_KEY.findall(data[:KEYED_BYTES]))), f"The start of {name}")
            read = pl.read_json if is_array else pl.read_ndjson
            with suppress(pl.exceptions.PolarsError):
                return _unnested(read(data, infer_schema_length=None))
        # Python's parser is slower, but takes the NaN that Python writes, and can name the line.
        values = list(_values(data.decode(), name))
        if is_array:
            values = [row for rows in values for row in (rows if _is_list(rows) else [rows])]
        elif len(values) == 1 and not name.lower().endswith(LINE_ENDINGS):
            values = _unwrapped(values[0], name, reading, read_report)
        return _frame_of(values, name)
    except RecursionError:
        raise InputError(
            f"{name} nests objects over {MAX_DEPTH} deep, the limit. Export it as a flat table."
        ) from None


def _values(text: str, name: str) -> Iterator[Any]:
    decoder, end = json.JSONDecoder(parse_constant=str), 0
    while (gap := _GAP.match(text, end)) and gap.end() < len(text):
        try:
            value, end = decoder.raw_decode(text, gap.end())
        except ValueError as error:
            line = getattr(error, "lineno", None) or text.count("\n", 0, gap.end()) + 1
            cause = getattr(error, "msg", "a number is too long")
            raise InputError(
                f"In {name}, line {line:,} is not JSON, or is cut off ({cause})."
            ) from None
        yield value


def _is_list(value: Any) -> bool:
    return isinstance(value, list)


def _unwrapped(
    document: Record, name: str, reading: ReadOptions, read_report: ReadReport
) -> list[Any]:
    """Return the records of the key that was asked for, or else of the fullest."""
    tables = dict(_tables_in(document, ()))
    if not tables:
        return _by_keys(document) or [document]
    read_report.sheets = list(filter(None, tables))
    key = max(tables, key=lambda key: (key in WRAPPER_KEYS, sum(map(len, tables[key]))))
    if reading.sheet is not None:
        if not (asked := match(str(reading.sheet), tables)):
            raise InputError(
                f"{name} has no records under {reading.sheet!r}, only under {', '.join(tables)}."
            )
        key = asked
    if key:
        others = "; --sheet names another key" if len(tables) > 1 else ""
        read_report.note(f"The records under {key!r} were read{others}.")
    return tables[key]


def _tables_in(document: Record, path: tuple[str, ...]) -> Iterator[tuple[str, list[Record]]]:
    names, rows = document.get("columns"), document.get("data", document.get("rows"))
    if isinstance(names, list) and isinstance(rows, list) and all(map(_is_list, rows)):
        names = distinct([str(n.get("name", "") if isinstance(n, dict) else n) for n in names])
        yield ".".join(path), [dict(zip(names, row, strict=False)) for row in rows]
        return
    is_record = any(map(names_an_id, document))  # one order, say, with a list of its lines
    for key, value in document.items():
        if is_record and key not in WRAPPER_KEYS and len(document) > 2:
            continue
        if _is_list(value) and value and all(isinstance(row, dict) for row in value):
            yield ".".join((*path, key)), value
        elif isinstance(value, dict) and len(path) + 1 < MAX_WRAPPERS:
            yield from _tables_in(value, (*path, key))


def _by_keys(document: Record) -> list[Record] | None:
    """Read a list or an object for each column, as pandas writes, or an object for each row."""
    parts = list(document.values())
    if all(map(_is_list, parts)) and len(set(map(len, parts))) == 1:
        return [dict(zip(document, row, strict=True)) for row in zip(*parts, strict=True)]
    if not all(isinstance(part, dict) for part in parts):
        return None
    if len(parts) == 1 and (inner := parts[0] and _by_keys(parts[0])):
        return inner
    keys = dict.fromkeys(key for part in parts for key in part)
    if 2 * sum(map(len, parts)) <= len(keys) * len(parts):
        return None  # the parts have little in common, so this is one record
    are_rows = not all(map(str.isdecimal, keys)) and (
        len(parts) > len(keys) or all(map(str.isdecimal, document))
    )
    if are_rows:
        return [{"id" if "id" not in keys else "key": key} | row for key, row in document.items()]
    return [{name: cells.get(key) for name, cells in document.items()} for key in keys]


def _frame_of(records: list[Any], name: str) -> pl.DataFrame:
    columns: dict[tuple[str, ...], list[Any]] = {}
    for row, record in enumerate(records):
        if not isinstance(record, dict | None):
            raise InputError(f"In {name}, record {row + 1:,} is not a JSON object.")
        for path, value in _leaves(record or {}, ()):
            if path not in columns:
                limits.check_columns(len(columns) + 1, name)
                columns[path] = [None] * len(records)
            columns[path][row] = value
    parents = {path[:depth] for path in columns for depth in range(1, len(path))}
    kept = {
        path: cells
        for path, cells in columns.items()
        if path not in parents or cells.count(None) < len(cells)
    }
    names = distinct([".".join(path) for path in kept])
    return pl.DataFrame(list(map(_series, names, kept.values())))


def _leaves(record: Record, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    if len(path) > MAX_DEPTH:
        raise RecursionError
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _leaves(value, (*path, key))
        else:
            yield (*path, key), value


def _series(name: str, cells: list[Any]) -> pl.Series:
    """A column that mixes types is text, with each value as JSON writes it."""
    types = set(map(type, cells)) - {type(None)}
    with suppress(TypeError, OverflowError, pl.exceptions.PolarsError):
        if types == {int, float}:
            return pl.Series(name, cells, pl.Float64)
        if types == {list}:
            lists = json.dumps([{"cells": cell} for cell in cells]).encode()
            return pl.read_json(lists, infer_schema_length=None).to_series().alias(name)
        if len(types) < 2:
            return pl.Series(name, cells, pl.Int64 if types == {int} else None)
    texts = [
        cell if isinstance(cell, str | None) else json.dumps(cell, ensure_ascii=False)
        for cell in cells
    ]
    return pl.Series(name, texts, pl.String)


def _unnested(frame: pl.DataFrame) -> pl.DataFrame:
    for _ in range(MAX_DEPTH):
        if not (nested := [name for name, dtype in frame.schema.items() if dtype == pl.Struct]):
            return frame
        frame = frame.unnest(nested, separator=".")
    raise RecursionError
