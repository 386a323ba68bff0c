"""A rule: a few conditions on the input's own columns, as SQL, in words, and as a test of rows."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import time
from operator import attrgetter

import numpy as np
import polars as pl

from sortal.compute.runtime.arrays import Array
from sortal.explain.formatting import any_of, as_date, in_units, level_label, listed, shortened
from sortal.explain.labels import SHARE, said, unit_of
from sortal.explain.segments.wording import as_quotation
from sortal.table.values.columns import Column, as_floats, as_text
from sortal.table.values.epochs import count_for
from sortal.table.values.few_values import few_values
from sortal.table.values.scales import Point

_SQL_TYPES = {"date": "TIMESTAMP", "time": "TIME"}


def quoted_name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def quoted_text(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


@dataclass(frozen=True)
class Threshold:
    """Numbers are cut as `> value` or `<= value`; dates as `>= value` or `< value`."""

    column: Column
    above: bool
    value: float

    def holds(self, block: pl.DataFrame) -> Array:
        if self.column.kind == "date":
            days = self.column.values(block)
            return days >= self.value if self.above else days < self.value
        values = as_floats(block[self.column.name], self.column.kind)
        if block.schema[self.column.name] == pl.Float32:  # SQL compares in the column's precision
            values = values.astype(np.float32)
        known = ~np.isin(values, self.column.stand_ins)
        return known & (values > self.value if self.above else values <= self.value)

    def sql(self, dtype: pl.DataType, read: str | None = None) -> str:
        """`read` is an expression for the value, where the cells are formatted text."""
        cell, unit = read or quoted_name(self.column.name), self.column.unit
        beyond = [day for day in self.column.stand_ins if (day > self.value) == self.above]
        if unit == "date" and beyond:
            bare = replace(self.column, stand_ins=())
            end = min(beyond) if self.above else max(beyond) + 1
            bounds = replace(self, column=bare), Threshold(bare, not self.above, end)
            return f"({' AND '.join(bound.sql(dtype, read) for bound in bounds)})"
        if dtype == pl.String and not read:
            cell = f"TRY_CAST({cell} AS {_SQL_TYPES.get(unit, 'DOUBLE')})"
        if self.column.kind == "date":
            sign = ">=" if self.above else "<"
            if unit == "time":  # a time held in nanoseconds compares only after a cast
                hour, minute = divmod(round(self.value * 60), 60)
                return f"CAST({cell} AS TIME) {sign} TIME '{time(hour, minute)}'"
            if dtype.is_numeric():
                return f"{cell} {sign} {count_for(as_date(self.value), self.column.epoch)}"
            if getattr(dtype, "time_zone", None) and not read:
                return f"{cell} {sign} TIMESTAMPTZ '{as_date(self.value)} 00:00:00+00'"
            return f"{cell} {sign} DATE '{as_date(self.value)}'"
        if dtype == pl.Duration:
            cell = f"EXTRACT(EPOCH FROM {cell}) / 86400"
        for stand_in in beyond:
            cell = f"NULLIF({cell}, {stand_in:.15g})"
        return f"{cell} {'>' if self.above else '<='} {self.value:.15g}"

    def words(self) -> str:
        name, value = _name(self.column), in_units(self.value, self.column, digits=12)
        if self.column.kind == "date":
            return f"{name} is {value} or later" if self.above else f"{name} is before {value}"
        if not self.above and value == "0%" and unit_of(self.column) == SHARE:
            return f"{name} is 0%"
        return f"{name} is over {value}" if self.above else f"{name} is {value} or less"


@dataclass(frozen=True)
class Answers(Threshold):
    """The points of a scale on one side of the value."""

    def holds(self, block: pl.DataFrame) -> Array:
        scores = self.column.values(block)
        return scores > self.value if self.above else scores <= self.value

    @property
    def _points(self) -> list[Point]:
        assert self.column.scale
        return [own for own in self.column.scale.points if (own.score > self.value) == self.above]

    def sql(self, dtype: pl.DataType, read: str | None = None) -> str:
        """A list, since a range would take in a code such as 9 for "don't know"."""
        values = [f"{point.score:g}" for point in self._points]
        if not dtype.is_numeric():
            pairs = zip(self._points, values, strict=True)
            values = [quoted_text(text) for own, n in pairs for text in own.spellings or [n]]
        return f"{quoted_name(self.column.name)} IN ({', '.join(values)})"

    def words(self) -> str:
        names = [own.name for own in self._points]
        answers = listed(names, "or") if len(names) < 3 else f"from {names[0]} to {names[-1]}"
        return f"{_name(self.column)} is {answers}"


@dataclass(frozen=True)
class Hours:
    """A time of day from `start` until `end`, which may be on the next day."""

    column: Column
    start: float
    end: float

    @property
    def _bounds(self) -> tuple[Threshold, Threshold]:
        return Threshold(self.column, True, self.start), Threshold(self.column, False, self.end)

    def holds(self, block: pl.DataFrame) -> Array:
        after, before = (bound.holds(block) for bound in self._bounds)
        return after & before if self.start < self.end else after | before

    def sql(self, dtype: pl.DataType, read: str | None = None) -> str:
        after, before = (bound.sql(dtype, read) for bound in self._bounds)
        return f"({after} {'AND' if self.start < self.end else 'OR'} {before})"

    def words(self) -> str:
        start, end = (in_units(hour, self.column) for hour in (self.start, self.end))
        return f"{_name(self.column)} is from {start} until {end}"


@dataclass(frozen=True)
class Among:
    """The cell is one of these levels or, if `negated`, is filled and is none of them."""

    column: Column
    codes: tuple[int, ...]
    negated: bool
    blank_spellings: tuple[str, ...] = ()

    @property
    def spellings(self) -> list[str]:
        named = [text for code in self.codes for text in self.column.levels[code].spellings]
        return named + list(self.blank_spellings) if self.negated else named

    def holds(self, block: pl.DataFrame) -> Array:
        if few := few_values(cells := block[self.column.name]):
            named = set(self.spellings)
            return few.per_cell([*((text in named) != self.negated for text in few.texts), False])
        among = as_text(cells).is_in(self.spellings)
        return (~among if self.negated else among).fill_null(False).to_numpy()

    def sql(self, dtype: pl.DataType) -> str:
        if choice := self.column.choice:
            text = f"CAST({quoted_name(choice.question)} AS TEXT)"
            is_ticked = (self.column.yes in self.codes) != self.negated
            return "NOT " * (not is_ticked) + choice.sql(text, _visibly_quoted, "STRPOS({0}, {1})")
        is_bare = dtype.is_numeric() or dtype == pl.Boolean
        values = [text.upper() if is_bare else quoted_text(text) for text in self.spellings]
        cell = quoted_name(self.column.name)
        if len(values) == 1:
            return f"{cell} {'<>' if self.negated else '='} {values[0]}"
        return f"{cell} {'NOT IN' if self.negated else 'IN'} ({', '.join(values)})"

    def words(self) -> str:
        if self.column.choice:
            is_ticked = (self.column.yes in self.codes) != self.negated
            return f"{_name(self.column)} is {'not ' * (not is_ticked)}ticked"
        labels = [level_label(self.column, code) for code in self.codes]
        return f"{_name(self.column)} is {'not ' * self.negated}{listed(labels, 'or')}"


@dataclass(frozen=True)
class Mentions:
    """The text holds any of these phrases, in any case."""

    column: Column
    phrases: tuple[str, ...]

    def holds(self, block: pl.DataFrame) -> Array:
        text = as_text(block[self.column.name]).str.to_lowercase()
        return text.str.contains_any(list(self.phrases)).fill_null(False).to_numpy()

    def sql(self, dtype: pl.DataType) -> str:
        cell = f"LOWER({quoted_name(self.column.name)})"
        tests = (f"{cell} LIKE {quoted_text(f'%{phrase}%')}" for phrase in self.phrases)
        return f"({' OR '.join(tests)})"

    def words(self) -> str:
        return f"{self.column.label} mentions {any_of(self.phrases)}"


Condition = Threshold | Hours | Among | Mentions


@dataclass(frozen=True)
class Rule:
    conditions: tuple[Condition, ...]

    def holds(self, block: pl.DataFrame) -> Array:
        result = np.ones(block.height, bool)
        for condition in self.conditions:
            result &= condition.holds(block)
        return result

    def sql(self, schema: pl.Schema, cells: Mapping[str, str]) -> str:
        tests = [
            own.sql(schema[own.column.name], cells.get(own.column.name))
            if isinstance(own, Threshold | Hours)
            else own.sql(schema[own.column.name])
            for own in self.conditions
        ]
        return " AND ".join(tests) or "TRUE"

    def words(self) -> str:
        """Two conditions on one column, which stand together, name it once."""
        parts = []
        for column, group in itertools.groupby(self.conditions, attrgetter("column")):
            first, *more = (condition.words() for condition in group)
            subject = f"{_name(column)} is "
            parts.append(" but ".join([first, *(clause.removeprefix(subject) for clause in more)]))
        return listed(parts) or "any row"


def blank_spellings(column: Column, cells: pl.Series) -> tuple[str, ...]:
    """Return the texts, such as `?`, that stand for a blank in this column."""
    distinct = as_text(cells).drop_nulls().unique()
    codes = column.values(distinct.to_frame(column.name))
    return tuple(sorted(distinct.filter(codes == column.blank)))


def _name(column: Column) -> str:
    return as_quotation(column) or shortened(said(column))


def _visibly_quoted(text: str) -> str:
    return quoted_text(text) if len(text) > 1 or text.isprintable() else f"CHR({ord(text)})"
