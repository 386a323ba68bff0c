"""How a segment's `rule` reads a column that was formatted text, as briefly as its shapes allow.

The expression suits both the input's text and the typed column in the rows.
"""

from contextlib import suppress

from sortal.errors import InputError
from sortal.sqlgen.dialects import DIALECTS
from sortal.sqlgen.source import Source
from sortal.sqlgen.steps import Steps
from sortal.sqlgen.written_numbers import shape_weights
from sortal.table.values.columns import Column
from sortal.table.values.read_options import ParseLocale
from sortal.table.values.writing import NUMBER, Writing

DUCKDB = DIALECTS["duckdb"]
CLOCKS = {"": "", " #:#": " %H:%M", " #:#:#": " %H:%M:%S"}


def rule_cells(columns: list[Column], locale: ParseLocale) -> dict[str, str]:
    """Return an expression for each column that needs one, and that SQL can read.

    A column of dates with no `writing` is text that holds counts, such as 45292 or 20240131.
    """
    cells = {}
    for column in columns:
        writing = column.writing
        if (column.is_measure and _is_formatted(writing)) if writing else column.unit == "date":
            with suppress(InputError):
                cells[column.name] = _cell(column, writing or Writing(), locale)
    return cells


def _is_formatted(writing: Writing) -> bool:
    return writing.thousands != "" or bool(set(writing.shapes) - {NUMBER})


def _cell(column: Column, writing: Writing, locale: ParseLocale) -> str:
    cell = DUCKDB.quoted(column.name)
    value = Source(DUCKDB, locale).value(column, cell)
    if column.kind == "number":
        return _stripped(column, writing, cell) or value
    is_short = column.name in dict(locale.last_years or ())
    if is_short or not (formats := _formats(writing)):
        return f"EPOCH_MS(CAST({value} * 86400000 AS BIGINT))"
    parsed = f"TRY_STRPTIME(CAST({cell} AS TEXT), [{', '.join(map(DUCKDB.literal, formats))}])"
    return f"COALESCE({parsed}, TRY_CAST({cell} AS TIMESTAMP))"


def _stripped(column: Column, writing: Writing, cell: str) -> str | None:
    """Where the signs around a number change nothing, it is enough to take them out."""
    weights = shape_weights(column)
    signs = {part for shape in writing.shapes for part in shape.replace("-", "#").split(NUMBER)}
    for shape in writing.shapes:
        if weights[shape] != (-1 if "-" in shape.partition(NUMBER)[0] else 1,) or shape[-1] == "-":
            return None
    if writing.thousands is None or "." in signs:
        return None
    removed = sorted({*signs, *writing.thousands} - {""}, key=lambda sign: (-len(sign), sign))
    changes = [(sign, "") for sign in removed] + [(",", ".")] * (writing.decimal == ",")
    text = Steps(DUCKDB).replaced(DUCKDB.text.format(cell), changes)
    if "." in removed:
        text = f"IF({DUCKDB.is_text.format(cell)}, {text}, {DUCKDB.text.format(cell)})"
    return DUCKDB.number.format(text)


def _formats(writing: Writing) -> list[str] | None:
    parts = ("%d", "%m", "%Y") if writing.order == "day-first" else ("%m", "%d", "%Y")
    known = {
        mark.join(NUMBER * 3) + shape: [
            mark.join(own) + clock for own in (parts, ("%Y", "%m", "%d"))
        ]
        for mark in "/.-"
        for shape, clock in CLOCKS.items()
    }
    if not writing.order or not known.keys() >= set(writing.shapes):
        return None
    return [form for shape in writing.shapes for form in known[shape]]
