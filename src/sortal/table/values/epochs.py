"""Dates that are kept as counts: spreadsheet serials and Unix times."""

from datetime import date, timedelta
from typing import NamedTuple

import numpy as np
import polars as pl

from sortal.compute.runtime.arrays import Array
from sortal.table.values import meanings
from sortal.table.values.dates import EPOCH, MICROSECONDS_A_DAY, from_digits
from sortal.table.values.name_hints import names_a_code


class Epoch(NamedTuple):
    zero: int  # the count on 1 January 1970
    per_day: int
    usual: tuple[float, float]  # days since 1970 within which a count is surely of this kind
    possible: tuple[float, float]


_UNIX = (3_650, 47_500), (-25_567, 47_500)  # 1980 or 1900, to 2100
EPOCHS = {
    "spreadsheet serials": Epoch(25_569, 1, (-18_000, 47_500), (-25_508, 2_932_896)),
    "Unix seconds": Epoch(0, 86_400, *_UNIX),
    "Unix milliseconds": Epoch(0, 86_400 * 10**3, *_UNIX),
    "Unix microseconds": Epoch(0, 86_400 * 10**6, *_UNIX),
    "Unix nanoseconds": Epoch(0, 86_400 * 10**9, *_UNIX),
}
MONTH_DIGITS = "years and months"  # as in 202401, which is no count and so not among those
RECENT_SERIALS = 32_874, 51_135  # 1990 to 2039
MIN_COUNT = 7_000  # no usual date of any kind is less
MIN_BIRTH_DAYS = 400  # births lie on both sides of 1970, but not all this close to it


def epoch_of(name: str, cells: pl.Series, is_told: bool) -> str | None:
    """Return the kind of count that a column holds, if something says that they are dates."""
    counts = cells.cast(pl.Float64, strict=False).to_numpy()
    counts = counts[np.isfinite(counts) & (counts != 0)]
    if not len(counts) or (np.abs(counts).max() < MIN_COUNT and not is_told):
        return None
    if _are_months(counts) and (is_told or _may_be_months(name, counts)):
        return MONTH_DIGITS
    are_recent = RECENT_SERIALS[0] <= counts.min() and counts.max() <= RECENT_SERIALS[1]
    is_date = is_told or meanings.names_a_date(name)
    is_date = is_date or (are_recent and meanings.names_an_event(name))
    if not is_date and not meanings.names_a_timestamp(name):
        return None
    for kind, epoch in EPOCHS.items():
        days = (counts - epoch.zero) / epoch.per_day
        is_usual = _within(days, epoch.usual)
        if not epoch.zero and (is_told or meanings.names_a_birth(name)):
            is_usual = _within(days, epoch.possible) & (np.abs(days) > MIN_BIRTH_DAYS)
        if is_usual.mean() > 0.5 and (is_date or not epoch.zero):
            return kind
    return None


def _within(days: Array, ends: tuple[float, float]) -> Array:
    return (ends[0] <= days) & (days <= ends[1])


def _are_months(counts: Array) -> bool:
    years, months = np.divmod(counts, 100)
    return bool((_within(years, (1950, 2100)) & _within(months, (1, 12)) & (months % 1 == 0)).all())


def _may_be_months(name: str, counts: Array) -> bool:
    """A few keys, such as 200101 to 200109, look the same but never repeat."""
    is_shown = 1 < len(np.unique(counts)) < len(counts) or meanings.names_a_month(name)
    return is_shown and not meanings.names_a_quantity(name) and not names_a_code(name)


def count_for(day: date, kind: str) -> int:
    """Return a day as a count of that kind or, with none, as digits such as 20240131."""
    if not kind:
        return day.year * 10_000 + day.month * 100 + day.day
    if kind == MONTH_DIGITS:  # the first month that starts on that day or later
        return count_for(day + timedelta(32 - day.day) if day.day > 1 else day, "") // 100
    return EPOCHS[kind].zero + (day - EPOCH).days * EPOCHS[kind].per_day


def moments(kind: str, counts: pl.Series) -> pl.Series:
    """Return the moments, and null for 0, which means no date, and for counts out of range."""
    if kind == MONTH_DIGITS:
        months = counts.cast(pl.Float64, strict=False).cast(pl.Int64, strict=False)
        return from_digits(months * 100 + 1).cast(pl.Datetime("us"))
    epoch, count = EPOCHS[kind], pl.col("count")
    days = (count - epoch.zero) / epoch.per_day
    if epoch.zero:  # a serial's fraction is only good to a millisecond
        since = (days * 86_400_000).round() * 1000
    elif epoch.per_day > MICROSECONDS_A_DAY:
        since = count // (epoch.per_day // MICROSECONDS_A_DAY)
    else:
        since = (count.cast(pl.Float64) * (MICROSECONDS_A_DAY // epoch.per_day)).round()
    since = pl.when(days.is_between(*epoch.possible), count != 0).then(since)
    counts = counts if counts.dtype == pl.Int64 else counts.cast(pl.Float64, strict=False)
    found = counts.to_frame("count").select(since.cast(pl.Int64).cast(pl.Datetime("us")))
    return found.to_series().alias(counts.name)
