"""Numbers as people write them: decimal commas, thousands, currency, brackets for a minus."""

from dataclasses import dataclass

import polars as pl

from sortal.table.cells import Evidence, examples_of, with_closer_look

_UNIT = (
    r"(?:[A-Z]{0,2}\p{Sc}|%|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|BRL|SEK|NOK|DKK|PLN|kr\.?|zł|Kč)"
)
# Leading zeros, a dialling prefix, more digits than a number can hold, or a part number like 12E3.
CODE = r"^(?:0\d+|\+\d{7,}|\d{19,}|\d{2,}E\d+)$"
LARGEST_EXACT = 2**53


def _pattern(decimal: str, thousands: str) -> str:
    indian = r"|(?:,\d\d)+,\d{3}" if thousands == "," else ""
    grouped = rf"[1-9]\d{{0,2}}(?:(?:{thousands}\d{{3}})+|(?:[ '’]\d{{3}})+{indian})"
    return rf"^(?:(?:{grouped}|\d+)(?:{decimal}\d*)?|{decimal}\d+)(?:[eE][+-]?\d+)?$"


_POINT, _COMMA = _pattern(r"\.", ","), _pattern(",", r"\.")


@dataclass(frozen=True)
class NumberEvidence(Evidence):
    codes: int
    dressed: int  # numbers that are not in plain form
    point: int  # cells that make sense only with a decimal point
    comma: int
    fractions_if_point: int
    fractions_if_comma: int
    units: tuple[str, ...]


def weigh(cells: pl.Series) -> NumberEvidence:
    both = _both_ways(cells)
    text, point, comma = both["text"], both["point"], both["comma"]
    unread = text.filter(text.is_not_null() & point.is_null() & comma.is_null())
    return NumberEvidence(
        read=text.count() - len(unread),
        unread=len(unread),
        codes=int(text.str.contains(CODE).sum()),
        dressed=text.count() - len(unread) - text.cast(pl.Float64, strict=False).count(),
        point=int((point.is_not_null() & comma.is_null()).sum()),
        comma=int((comma.is_not_null() & point.is_null()).sum()),
        fractions_if_point=_fractions(point.fill_null(comma), text),
        fractions_if_comma=_fractions(comma.fill_null(point), text),
        units=examples_of(both["unit"]),
        doubtful=examples_of(text.filter(point != comma)),
        examples=examples_of(unread),
    )


def parse(cells: pl.Series, decimal: str, whole: bool, keep_unread: bool) -> pl.Series:
    """Return the numbers. With `keep_unread` they stay text, in plain form, among the rest."""
    both = _both_ways(cells)
    first, second = ("point", "comma") if decimal == "." else ("comma", "point")
    numbers = both[first].fill_null(both[second])
    if whole:
        exact = both["text"].cast(pl.Int64, strict=False)
        numbers = exact.fill_null(numbers.cast(pl.Int64, strict=False))
    if keep_unread:
        unread = cells.set(both["text"].is_null(), None)
        plain = numbers.cast(pl.String)
        if not whole:  # 1.10 beside 1.2.10 may be no number at all, so it stays as written
            is_plain = cells.cast(pl.Float64, strict=False).eq_missing(numbers)
            plain = cells.zip_with(is_plain & numbers.is_not_null(), plain)
        numbers = plain.fill_null(unread)
    return numbers.alias(cells.name)


def whole_if_possible(cells: pl.Series) -> pl.Series:
    """Return 17850.0 as 17850, if all of a column's values are like that."""
    if not cells.dtype.is_float():
        return cells
    is_whole = (cells == cells.floor()) & (cells.abs() < LARGEST_EXACT)
    return cells.cast(pl.Int64) if is_whole.all() else cells


def _both_ways(cells: pl.Series) -> pl.DataFrame:
    """Return each cell's tidied `text`, its `unit`, and its value by either decimal mark."""
    plain = cells.cast(pl.Float64, strict=False)
    could_be_thousands = cells.str.slice(-4, 1) == "."
    glance = {
        "unit": pl.repeat(None, len(cells), dtype=pl.String, eager=True),
        "point": plain,
        "comma": plain.set(cells.str.contains(".", literal=True).fill_null(False), None),
    }
    odd = plain.is_null() | plain.is_nan() | could_be_thousands
    return with_closer_look(cells, glance, odd, _take_apart)


def _take_apart(text: pl.Series) -> pl.DataFrame:
    cell = pl.col("text").str.replace_all("[−–]", "-")
    bare = cell.str.replace(_UNIT, "").str.strip_chars()
    # The accounting format shows zero as a currency sign and a dash.
    bare = pl.when(bare == "-").then(pl.lit("0")).otherwise(bare)
    negative = bare.str.contains(r"^(?:-.*[^-]|[^-].*-|\(.*\))$")
    digits = bare.str.replace(r"^(?:[-+](.*)|(.*)-|\((.*)\))$", "${1}${2}${3}").str.strip_chars()

    def value(pattern: str, thousands: str) -> pl.Expr:
        plain = digits.str.replace_all(f"[{thousands} '’]", "").str.replace(",", ".", literal=True)
        number = plain.cast(pl.Float64, strict=False)
        valid = digits.str.contains(pattern) | digits.str.contains("(?i)^inf(inity)?$")
        return pl.when(valid).then(pl.when(negative).then(-number).otherwise(number))

    frame = text.to_frame("text").lazy()
    frame = frame.with_columns(point=value(_POINT, ","), comma=value(_COMMA, "."))
    is_number = pl.coalesce("point", "comma").is_not_null()
    return frame.with_columns(unit=pl.when(is_number).then(cell.str.extract(_UNIT, 0))).collect()


def _fractions(numbers: pl.Series, text: pl.Series) -> int:
    """Count the values that an integer column could not hold."""
    large = numbers.abs() >= LARGEST_EXACT
    inexact = text.filter(large).cast(pl.Int64, strict=False).null_count()
    return int((numbers != numbers.floor()).sum()) + inexact
