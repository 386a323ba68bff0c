"""Numbers and dates that stand for a missing value."""

import re

import numpy as np

from sortal.compute.runtime.arrays import Array
from sortal.table.values import meanings

MIN_DISTINCT = 5
MAX_SCALE = 12  # the top of a scale of answers
MAX_PRICE_RATIO = 100  # a price may be this many times the next one
_NINES = r"9{2,}(\.9+)?"
# Surveys tell "refused" from "don't know" and "not asked": 97, 98, 99 or 77, 88, 99.
_FAMILY = rf"{_NINES}|9+[4-8]|6{{2,}}|7{{2,}}|8{{2,}}"
_LOW = rf"-(\d0*|9+(\.9+)?|{_FAMILY})"
# The first, last and zero days of databases, spreadsheets and Unix, and usual ways to say "never".
_NO_DATES = """
0001-01-01 1753-01-01 1800-01-01 1899-12-30 1899-12-31 1900-01-01 1901-01-01 1970-01-01 2099-01-01
2099-12-31 2100-01-01 2999-12-31 3000-01-01 4712-12-31 9999-01-01 9999-09-09 9999-12-31
"""
_NO_DAYS = np.array(_NO_DATES.split(), "datetime64[D]").astype(float)
MIN_DAYS_APART = 3_650


def date_sentinels(days: Array) -> tuple[float, ...]:
    """Find days such as 9999-12-31, far beyond a column's other dates."""
    days = np.floor(days)
    is_telltale = np.isin(days, _NO_DAYS)
    if not len(rest := days[~is_telltale]):
        return ()
    found = np.unique(days[is_telltale])
    is_apart = np.maximum(rest.min() - found, found - rest.max()) > MIN_DAYS_APART
    return tuple(found[is_apart].tolist())


def sentinels(name: str, values: Array) -> tuple[float, ...]:
    """Find codes such as -200 or 999: repeated, telltale, and apart from the rest."""
    if not len(values) or not (_is(_FAMILY, values.max()) or _is(_LOW, values.min())):
        return ()  # which spares most columns a sort
    distinct, counts = np.unique(values, return_counts=True)
    high = _high_codes(name, distinct, counts)
    kept = slice(len(distinct) - len(high))
    low = _low_codes(distinct[kept], counts[kept]) if len(distinct) >= MIN_DISTINCT else []
    return tuple(map(float, (*high, *low)))


def _is(pattern: str, value: float) -> bool:
    return re.fullmatch(pattern, f"{value:.12g}") is not None


def _high_codes(name: str, distinct: Array, counts: Array) -> list[float]:
    start = len(distinct)
    while start and _is(_FAMILY, distinct[start - 1]):
        start -= 1
    for at in range(max(start, 2), len(distinct)):
        rest, codes = distinct[:at], distinct[at:]
        is_scale = not (rest % 1).any() and rest[-1] <= MAX_SCALE and rest[-1] - rest[-2] == 1
        is_telltale = is_scale or (len(distinct) >= MIN_DISTINCT and _is(_NINES, codes[-1]))
        is_apart = codes[0] - rest[-1] > 3 * max(rest[-1] - rest[1], 1 if is_scale else 0)
        if is_telltale and is_apart and counts[at:].sum() > 1:
            return [] if _is_a_price(name, rest, codes[0]) else list(codes)
    return []


def _is_a_price(name: str, rest: Array, value: float) -> bool:
    end_in_nine = bool(np.mean([_is(r".*9", price) for price in rest[-20:]]) > 0.6)
    is_near = value < MAX_PRICE_RATIO * float(rest[-1])
    return is_near and (meanings.names_a_price(name) or end_in_nine)


def _low_codes(distinct: Array, counts: Array) -> list[float]:
    negative = int((distinct < 0).sum())
    codes, rest = distinct[:negative], distinct[negative:]
    if 1 < negative <= 4 and len(rest) > 1 and all(_is(rf"-([1-9]|{_FAMILY})", c) for c in codes):
        # A run from -1 that mirrors the rest, as -2 to 2 does, is part of a scale.
        is_run = codes[0] == -negative
        if not is_run and codes[0] <= -7 and not (rest % 1).any() and counts[:negative].min() > 1:
            return list(codes)
    low, rest = distinct[0], distinct[1:]
    if len(rest) < 2 or not _is(r"-(9+(\.9+)?|\d0*)", low) or counts[0] < 2:
        return []
    far = rest[0] - low > rest[-1] - rest[0]
    # A lone negative among counts or amounts: set apart, or far commoner than its neighbours.
    apart = rest[0] - low > 4 * (rest[1] - rest[0]) or counts[0] > 5 * counts[1:4].max()
    return [low] if far or (rest[0] >= 0 and apart) else []
