"""The days that a log covers, and the period to measure its customers over."""

import re
from collections import Counter
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

import numpy as np
import polars as pl

from sortal.compute.runtime.arrays import Array
from sortal.errors import InputError
from sortal.table.purchases.rollup import RollUp
from sortal.table.values.dates import EPOCH

SHORT_BY = 0.05  # of the window; a log may start this late, for days on which nothing was sold
MAX_SILENT = 0.5  # of the window; a log may end this early, since an export ages
DAYS_IN = {"day": 1, "week": 7, "month": 365.25 / 12, "year": 365.25}


class Gap(NamedTuple):
    """A silence so long, with so few lines beyond it, that their dates are taken for mistakes."""

    max_share: float  # of the lines
    min_days: int
    min_iqrs: float  # interquartile ranges of the lines' days


# An early date may be a true first purchase, so it must be further off to be left out altogether.
EARLY_GAPS = (Gap(0.2, 1826, 4.0),)
LATE_GAPS = (*EARLY_GAPS, Gap(0.01, 90, 0.5))


class Span(NamedTuple):
    first: int
    start: int  # of steady trade, and so of the default window
    last: int


class Period(NamedTuple):
    since: int  # earlier lines are strays
    as_of: int
    window: int


@dataclass(frozen=True)
class Extent:
    """What a whole log holds; it adds up over blocks."""

    days: Counter[int]  # the lines on each
    lines: int
    unclaimed: int  # lines with no customer
    revenue: float
    unclaimed_revenue: float

    @classmethod
    def of(cls, rollup: RollUp, block: pl.DataFrame) -> "Extent":
        lines = rollup.lines(block)
        days = lines["day"].cast(pl.Int64, strict=False).drop_nulls()
        nobody = lines["customer"].is_null().to_numpy()
        money = (lines["gross"] - lines["returned"]).to_numpy()
        return cls(
            days=Counter(dict(days.value_counts().iter_rows())),
            lines=lines.height,
            unclaimed=int(nobody.sum()),
            revenue=float(money.sum()),
            unclaimed_revenue=float(money[nobody].sum()),
        )

    def __add__(self, other: "Extent") -> "Extent":
        return Extent(*(own + vars(other)[name] for name, own in vars(self).items()))

    @property
    def undated(self) -> int:
        return self.lines - self.days.total()

    def lines_in(self, first: int, last: int) -> int:
        return sum(count for day, count in self.days.items() if first <= day <= last)

    def span(self, skips_strays: bool) -> Span:
        if not self.days:
            raise InputError("No line of the log has a date.")
        days, counts = np.array(sorted(self.days.items())).T
        if not skips_strays:
            return Span(int(days[0]), int(days[0]), int(days[-1]))
        so_far, total = counts.cumsum(), counts.sum()
        low, high = days[np.searchsorted(4 * so_far, [total, 3 * total])]

        def are_far(gaps: tuple[Gap, ...], beyond: Array) -> Array:
            tests = [
                (beyond <= gap.max_share * total)
                & (np.diff(days) > max(gap.min_days, gap.min_iqrs * (high - low)))
                for gap in gaps
            ]
            return np.asarray(np.any(tests, axis=0))

        first, start = (
            days[1:][are_far(gaps, so_far[:-1])].max(initial=days[0])
            for gaps in (EARLY_GAPS, LATE_GAPS)
        )
        last = days[:-1][are_far(LATE_GAPS, total - so_far[:-1])].min(initial=days[-1])
        return Span(int(first), int(start), int(last))


def period(span: Span, as_of: object, window: int | None) -> Period:
    """Return the period to measure, having checked that the log's days cover it."""
    first, last = span.first, span.last
    end = last if as_of is None else day_of(as_of)
    if end < first:
        raise InputError(f"--as-of {as_of} is before the log's first day.")
    if window is None:
        return Period(first, end, end - (span.start if span.start <= end else first) + 1)
    start = end - window + 1
    if first - start > SHORT_BY * window:
        remedy = "Add the older logs, or segment with a shorter --window."
    elif end - last > max(MAX_SILENT * window, 1):
        remedy = "Add the newer logs, or give an earlier --as-of."
    else:
        return Period(first, end, window)
    covered = max(min(end, last) - max(start, first) + 1, 0)
    raise InputError(
        f"The window is {window:,} days, but the log covers only {covered:,} of them, so "
        f"everyone would seem to have bought less. {remedy}"
    )


def day_of(as_of: object) -> int:
    try:
        return (date.fromisoformat(str(as_of)[:10]) - EPOCH).days
    except ValueError:
        raise InputError(f"--as-of takes a date such as 2024-12-31; got {as_of}.") from None


def days_in(window: object) -> int | None:
    """Read a length such as 90, "12w" or "6 months"."""
    if window is None:
        return None
    text = str(getattr(window, "days", window)).strip().lower()
    if parts := re.fullmatch(r"([1-9]\d{0,5}) ?([a-z]+?)??s?", text):
        for unit, days in DAYS_IN.items():
            if unit.startswith(parts[2] or "day"):
                return int(int(parts[1]) * days + 0.25)
    raise InputError(f"--window takes a length such as 90d, 12w, 6m or 1y; got {window}.")
