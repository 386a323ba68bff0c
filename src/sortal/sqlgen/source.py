"""The table in the database: what it calls a model's columns, and the value in each cell."""

import re
from dataclasses import dataclass, field
from datetime import date

from sortal.errors import InputError
from sortal.sqlgen.dialects import Dialect, real
from sortal.sqlgen.steps import Inexpressible
from sortal.sqlgen.written_dates import days_in, hours_in
from sortal.sqlgen.written_numbers import number_in
from sortal.table.values.cells import BLANKS, NO, YES
from sortal.table.values.centuries import POSIX_LAST_YEAR
from sortal.table.values.columns import Column, lowered_spellings
from sortal.table.values.fingerprints import MODULUS, WEIGHTS
from sortal.table.values.meanings import names_a_birth
from sortal.table.values.read_options import ParseLocale
from sortal.table.values.scales import Scale
from sortal.table.values.writing import Writing


@dataclass(frozen=True)
class Source:
    dialect: Dialect
    locale: ParseLocale = field(default_factory=ParseLocale)
    names: dict[str, str] = field(default_factory=dict)  # from --column, to be taken as they are
    lookups: dict[str, str] = field(default_factory=dict)  # filled in as columns are asked for

    def name(self, name: str) -> str:
        """Return the table's name for a column, which is that of the input's own header."""
        dialect, header = self.dialect, dict(self.locale.headers).get(name, name)
        if name in self.names:
            return dialect.quoted(self.names[name])
        if not header:
            raise InputError(
                f"The header of {name} was blank or a repeat, so its name in the table is not "
                f'known. Give it with --column "{name}=NAME".'
            )
        if header == name or dialect.name != "duckdb":
            return dialect.column(header)
        # DuckDB trims the names of a CSV file, and keeps those of any other source.
        pattern = r"[\s\pZ]*".join(["(?i)^", *map(re.escape, header.split()), "$"])
        lookup = f"COLUMNS({dialect.literal(pattern)})"
        return self.lookups.setdefault(lookup, f"h{len(self.lookups)}__")

    def table(self, name: str) -> str:
        """Return the table with the `lookups` beside its columns, so ask for those first."""
        found = ", ".join(f"{lookup} AS {alias}" for lookup, alias in self.lookups.items())
        return f"(SELECT *, {found} FROM {name})" if found else name

    def value(self, column: Column, cell: str) -> str:
        """Return what `Column.values` does: a number or NULL, or the code of a level."""
        try:
            return self._code(column, cell) if column.is_category else self._measure(column, cell)
        except Inexpressible as why:
            raise InputError(
                f"SQL cannot express this model, because {column.name} {why}. Make it a column of "
                "plain numbers or ISO dates, and refit on that table."
            ) from None

    def _measure(self, column: Column, cell: str) -> str:
        writing, locale, dialect = column.writing or Writing(), self.locale, self.dialect
        if writing.varies and writing.shapes:
            raise Inexpressible("comes from files that write their numbers or dates differently")
        if column.unit == "time":
            return hours_in(cell, dialect)
        if column.kind == "date":
            last_year = dict(locale.last_years or ()).get(column.name, POSIX_LAST_YEAR)
            if names_a_birth(column.name) and locale.last_years is not None:
                last_year = min(last_year, date.today().year)
            return days_in(column, cell, writing.order or locale.dates, last_year, dialect)
        if column.scale:
            return self._score(column.scale, cell)
        value = number_in(column, cell, writing.decimal or locale.decimal or ".", dialect)
        for stand_in in column.stand_ins:
            value = f"NULLIF({value}, {real(stand_in)})"
        return value

    def _score(self, scale: Scale, cell: str) -> str:
        dialect, number = self.dialect, self.dialect.number.format(cell)
        text, tests = f"LOWER(TRIM({dialect.text.format(cell)}))", []
        for point in scale.points:
            bare = {"", f"{point.score:g}", f"{point.score}"}
            if words := lowered_spellings(point.labelled) - bare:
                among = ", ".join(map(dialect.literal, sorted(words)))
                tests.append(f"WHEN {text} IN ({among}) THEN {real(point.score)}")
        tests.append(f"WHEN {number} BETWEEN {real(scale.low)} AND {real(scale.high)}")
        return f"CASE {' '.join(tests)} THEN {number} END"

    def _code(self, column: Column, cell: str) -> str:
        dialect, writing = self.dialect, column.writing
        if choice := column.choice:
            test = choice.sql(dialect.text.format(cell), dialect.literal, dialect.position)
            return f"CASE WHEN {test} THEN 1 ELSE 0 END"
        text = f"LOWER(TRIM({dialect.text.format(cell)}))"
        lists = [*(_spellings(column, code) for code in range(column.other)), BLANKS]
        codes = (*range(column.other), column.blank)
        tests = (
            f"WHEN {text} IN ({', '.join(map(dialect.literal, sorted(spellings)))}) THEN {code}"
            for spellings, code in zip(lists, codes, strict=True)
            if spellings
        )
        cases = " ".join([f"WHEN {cell} IS NULL THEN {column.blank}", *tests])
        code = f"CASE {cases} ELSE {_unspelled(column, text, dialect)} END"
        if not writing or (writing.shapes == ("#",) and writing.decimal == "."):
            return code
        amounts = " ".join(  # the levels are numbers that were read from text, such as $5
            f"WHEN {real(float(level.label))} THEN {at}"
            for at, level in enumerate(column.levels)
            if not level.is_withheld and level.label[-1].isdigit()
        )
        number = self._measure(column, cell)
        return f"COALESCE(CASE {number} {amounts} END, {code})" if amounts else code


def _spellings(column: Column, code: int) -> set[str]:
    own = lowered_spellings(column.levels[code])
    if column.yes is None:
        return own
    return own | ({*YES, "1.0"} if code == column.yes else {*NO, "0.0"})


def _unspelled(column: Column, text: str, dialect: Dialect) -> str:
    """Return the code of a text that no level spells: by `level_fingerprint`, or else `other`."""
    if not column.fingerprint_codes:
        return str(column.other)
    terms = (
        f"{weight} * {dialect.code_point.format(f'SUBSTR({text}, {place}, 1)')}"
        for place, weight in enumerate(WEIGHTS, 1)
    )
    fingerprint = dialect.remainder.format(" + ".join([f"LENGTH({text})", *terms]), MODULUS)
    cases = " ".join(f"WHEN {own} THEN {code}" for own, code in column.fingerprint_codes.items())
    return f"CASE {fingerprint} {cases} ELSE {column.other} END"
