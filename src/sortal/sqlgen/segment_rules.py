"""Render a model's readable rules as SQL, for a table whose types may differ from the file's."""

import math
from datetime import date, time
from typing import Any

import polars as pl
import sqlglot
from sqlglot import exp

from sortal.model.segments import Segment, SegmentModel
from sortal.sqlgen.dialects import real
from sortal.sqlgen.segment_model import Layer
from sortal.sqlgen.source import Source
from sortal.table.values.columns import Column
from sortal.table.values.dates import EPOCH
from sortal.table.values.epochs import EPOCHS, MONTH_DIGITS

SIGNS = {"gt": ">", "gte": ">=", "lt": "<", "lte": "<="}


def rule_layers(model: SegmentModel, source: Source) -> list[Layer]:
    """The most precise rule that holds decides; a row that meets none goes to the fallback."""
    ruled = [(segment.id, part) for segment in model.segments for part in _with_rules(segment)]
    ruled.sort(key=lambda pair: -pair[1].rule_precision)
    columns, cases = {column.name: column for column in model.columns}, ""
    aliases: dict[str, str] = {}
    for id, part in ruled:
        rule = sqlglot.parse_one(part.rule, read="duckdb")  # as rules are written
        tests: Any = rule.flatten(unnest=False) if isinstance(rule, exp.And) else [rule]
        cases += f"\n  WHEN {' AND '.join(_test(own, columns, aliases, source) for own in tests)}"
        cases += f" THEN {id}"
    cells = {}
    for name, alias in aliases.items():
        cell, column = f"t.{source.name(name)}", columns.get(name)
        cells[alias] = source.value(column, cell) if column and column.kind != "text" else cell
    last = {model.segment_column: f"CASE{cases}\n  ELSE {model.rules_fallback or 'NULL'} END"}
    return [cells, last] if cells else [last]


def _with_rules(segment: Segment) -> list[Segment]:
    return (
        [segment]
        if segment.rule
        else [leaf for part in segment.parts for leaf in _with_rules(part)]
    )


def _test(
    test: exp.Expression, columns: dict[str, Column], aliases: dict[str, str], source: Source
) -> str:
    """Return one column's condition as a test of its value, which gets a name in `aliases`."""
    if not (mentions := list(test.find_all(exp.Column))):
        return test.sql(source.dialect.name)
    name = mentions[0].name
    alias, column = aliases.setdefault(name, f"v{len(aliases)}__"), columns.get(name)
    if column is None or column.kind == "text":
        for mention in mentions:
            mention.set("this", exp.to_identifier(alias))
        return test.sql(source.dialect.name)
    if column.is_measure and isinstance(hours := test.unnest(), exp.Connector):
        sides: Any = hours.left, hours.right
        bounds = (_test(own, columns, aliases, source) for own in sides)
        return f"({f' {hours.key.upper()} '.join(bounds)})"
    if column.is_measure and not isinstance(test, exp.In):
        return f"{alias} {SIGNS[test.key]} {real(_bound(test.expression, column))}"
    among = test.this if isinstance(test, exp.Not) else test
    levels = pl.DataFrame({name: list(map(_text, among.expressions or [among.expression]))})
    if column.is_measure:  # the points of a scale
        scores = sorted({own for own in column.values(levels).tolist() if not math.isnan(own)})
        return f"{alias} IN ({', '.join(map(real, scores))})"
    is_negated = isinstance(test, exp.Not | exp.NEQ)
    codes = sorted({*column.values(levels).tolist(), *[column.blank] * is_negated})
    return f"{alias} {'NOT IN' if is_negated else 'IN'} ({', '.join(map(str, codes))})"


def _text(constant: exp.Expression) -> str:
    return constant.name if constant.is_string else constant.sql()


def _bound(constant: exp.Expression, column: Column) -> float:
    """Return a rule's threshold in the terms of `Column.values`."""
    text = _text(constant.this if isinstance(constant, exp.Cast) else constant)
    if column.kind == "number":
        return float(text)
    if column.unit == "time":
        clock = time.fromisoformat(text)
        return clock.hour + clock.minute / 60
    if (epoch := EPOCHS.get(column.epoch)) and not isinstance(constant, exp.Cast):
        return (float(text) - epoch.zero) / epoch.per_day
    if column.epoch == MONTH_DIGITS and not isinstance(constant, exp.Cast):
        text += "01"
    return (date.fromisoformat(text[:10]) - EPOCH).days
