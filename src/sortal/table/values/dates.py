"""Dates and times as people write them."""

from collections import Counter
from dataclasses import dataclass
from datetime import date
from functools import partial

import polars as pl

from sortal.table.values.cells import Evidence, examples_of, tidied, with_slow_path
from sortal.table.values.centuries import POSIX_LAST_YEAR
from sortal.table.values.writing import date_shapes

_MONTHS = (
    "january januar jänner janvier enero gennaio janeiro januari",
    "february februar février fevrier febrero febbraio fevereiro februari",
    "march märz mrz mars marzo março maart mrt",
    "april avril abril aprile",
    "may mai mayo maggio maio mei",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august août aout agosto augustus",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember décembre decembre diciembre dicembre dezembro",
)
MONTH_NUMBERS = {
    name[:length]: str(number)
    for number, names in enumerate(_MONTHS, 1)
    for name in names.split()
    for length in (3, 4, None)
    if name[:length] != "jui"  # juin or juillet
}
_CLOCK = (
    r"(?P<hour>\d{1,2})[:.](?P<minute>\d\d)(?:[:.](?P<second>\d\d)(?:[.,](?P<part>\d+))?)?"
    r" ?(?P<half>[ap]m)?"
)
_MOMENT = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(?P<a>\d{1,4}|\p{Ll}{3,10})(?:st|nd|rd|th|er)?[-/. ] ?"
    r"(?P<b>\d{1,2}|\p{Ll}{3,10})(?:st|nd|rd|th)?"
    r"(?:[-/., ] ?(?P<c>\d{4}|\d{1,2}))?"
    rf"(?:(?:t|,? (?:at |um |à |às |om )?){_CLOCK}(?: uhr)? ?"
    r"(?:(?P<named>z|utc|gmt)? ?(?P<zone>[+-]\d\d?(?::?\d\d)?)?)(?: \(\D+\))?)?$"
)
# Forms that are rewritten as `_MOMENT` takes them.
_REWRITES = (
    (r"^(\d\d?)([a-z]{3})(\d{4})[: ]?", "${1} ${2} ${3} "),  # 05JAN2024, from SAS and Stata
    (r"^(\d{4})[年년] ?(\d\d?)[月월] ?(\d\d?)[日일]", "${1}-${2}-${3}"),
    (r"^(\d{4})[年년] ?(\d\d?)[月월]$", "${1}-${2}-1"),
    (r"^(\p{Ll}{3,10})\.?(?:[-/ ]| ?')(\d{4}|\d\d)$", "1 ${1} ${2}"),  # Jan-24, a whole month
    (r"^([a-z]{3} [a-z]{3}) +(\d\d?) ([\d:]+(?: \S+)?) (\d{4})$", "${1} ${2} ${4} ${3}"),  # Unix's
    (r" (\d\d?)h(\d\d)$", " ${1}:${2}"),
    (r" (?:c[sd]t|ist)$", ""),  # several zones go by each, so the clock is taken as it stands
    (r"^(\d{4})-?w(\d\d)$", "${1}-w${2}-1"),  # an ISO week is its Monday
)
# In hours from UTC.
ZONES = {"est": -5, "edt": -4, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7, "cet": 1, "cest": 2}
ZONES |= {"bst": 1, "jst": 9, "aest": 10, "aedt": 11}
_ISO_FORMATS = ("%Y-%m-%d", "%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%dT%H:%M:%S%.f")
EPOCH = date(1970, 1, 1)
MICROSECONDS_A_DAY = 86_400 * 10**6


@dataclass(frozen=True)
class DateEvidence(Evidence):
    day_first: int  # cells that make sense only that way
    month_first: int
    clocks: int
    zones: int
    short_years: Counter[int]  # those that are written with two digits
    shapes: Counter[str]  # of those that are not in ISO form


def gather_evidence(cells: pl.Series) -> DateEvidence:
    both = _both_ways(cells)
    text, day, month = both["text"], both["day-first"], both["month-first"]
    unread = text.filter(text.is_not_null() & day.is_null() & month.is_null())
    moments = day.fill_null(month)
    return DateEvidence(
        read=moments.count(),
        unread=len(unread),
        day_first=int((day.is_not_null() & month.is_null()).sum()),
        month_first=int((month.is_not_null() & day.is_null()).sum()),
        clocks=int((moments != moments.dt.truncate("1d")).sum()),
        zones=int(both["zoned"].sum()),
        short_years=Counter(
            dict(
                (moments.filter(both["short"]).dt.year() % 100)
                .drop_nulls()
                .value_counts()
                .iter_rows()
            )
        ),
        shapes=date_shapes(cells.filter(moments.is_not_null() & ~both["iso"])),
        doubtful=examples_of(text.filter(day != month)),
        examples=examples_of(unread),
    )


def either_way(cells: pl.Series) -> pl.Series:
    both = _both_ways(cells)
    return both["day-first"].fill_null(both["month-first"])


def parse(
    cells: pl.Series,
    order: str,
    evidence: DateEvidence,
    last_year: int = POSIX_LAST_YEAR,
    today: date | None = None,
) -> pl.Series:
    """Return dates, or moments if any has a time. If some cells are neither, all stay text.

    A two-digit year is at most `last_year`, and its date is not after any `today`.
    """
    both = _both_ways(cells, last_year)
    moments = both[order].fill_null(both["day-first"]).fill_null(both["month-first"])
    if today and evidence.short_years:
        is_ahead = (both["short"] & (moments.dt.date() > today)).fill_null(False)
        moments = moments.dt.offset_by("-100y").zip_with(is_ahead, moments)
    if not evidence.clocks:
        moments = moments.dt.date()
    if evidence.unread:
        moments = moments.cast(pl.String).fill_null(cells.set(both["text"].is_null(), None))
    elif evidence.clocks and evidence.zones:
        moments = moments.dt.replace_time_zone("UTC")
    return moments.alias(cells.name)


def iso_moments(cells: pl.Series) -> pl.Series:
    """Read the cells that are in ISO form, with a four-digit year."""
    moments = pl.repeat(None, len(cells), dtype=pl.Datetime("us"), eager=True)
    cells = cells.set((cells.str.slice(4, 1) != "-").fill_null(False), None)
    for form in _ISO_FORMATS:
        waiting = cells.set(moments.is_not_null(), None)
        if waiting.count():
            read = waiting.str.to_datetime(form, time_unit="us", strict=False, cache=False)
            moments = moments.fill_null(read)
    return moments


def times_of_day(cells: pl.Series) -> pl.Series:
    text = tidied(cells).str.to_lowercase()
    # With points it takes all three parts, or 12.50 would be a time.
    text = text.set(~text.str.contains(r":|^\d\d\.\d\d\.\d\d$").fill_null(False), None)
    parts = text.str.extract_groups(f"^{_CLOCK}$").struct.unnest()
    return parts.select((_microseconds() * 1000).cast(pl.Time).alias(cells.name)).to_series()


def from_digits(numbers: pl.Series) -> pl.Series:
    """Read integers such as 20240131; any that is not a date of living memory becomes null."""
    plausible = numbers.set(~numbers.is_between(1900_01_01, 2100_12_31).fill_null(False), None)
    return plausible.cast(pl.String).str.to_date("%Y%m%d", strict=False)


def _both_ways(cells: pl.Series, last_year: int = POSIX_LAST_YEAR) -> pl.DataFrame:
    """Return each cell's tidied `text`, whether it is `zoned`, and its moment in either order."""
    iso = iso_moments(cells)
    fast = {
        "zoned": pl.repeat(False, len(cells), eager=True),
        "short": pl.repeat(False, len(cells), eager=True),
        "day-first": iso,
        "month-first": iso,
    }
    both = with_slow_path(cells, fast, iso.is_null(), partial(_take_apart, last_year))
    return both.with_columns(iso=iso.is_not_null())


def _take_apart(last_year: int, text: pl.Series) -> pl.DataFrame:
    parts = _rewritten(text).str.extract_groups(_MOMENT).struct.unnest()
    a, b, c = pl.col("a"), pl.col("b"), pl.col("c")
    year_first, a_named, b_named = a.str.contains(r"^\d{4}$"), _is_word(a), _is_word(b)
    zone = pl.col("zone").str.replace(":", "").cast(pl.Int64, strict=False)
    offset = pl.when(zone.abs() < 24).then(zone * 60).otherwise(zone - 40 * (zone / 100).cast(int))
    clock = pl.when(pl.col("hour").is_null()).then(0).otherwise(_microseconds())
    shift = pl.duration(microseconds=clock, minutes=-offset.fill_null(0))

    def moment(month_first: bool) -> pl.Expr:
        leads = a_named | (~b_named & month_first)
        written = pl.when(year_first).then(a).when(c.str.len_bytes() > 1).then(c)
        year = written.cast(pl.Int32, strict=False)
        year = pl.when(year > 99).then(year).otherwise(last_year - (last_year - year) % 100)
        month = pl.when(~year_first & leads).then(a).otherwise(b).replace(MONTH_NUMBERS)
        whole_month = pl.when(b.str.len_bytes() == 2).then(pl.lit("1"))  # as in 2024-03
        day = pl.when(year_first).then(c.fill_null(whole_month)).when(leads).then(b).otherwise(a)
        iso = pl.concat_str(year, month, day, separator="-")
        return iso.str.to_datetime("%Y-%m-%d", time_unit="us", strict=False) + shift

    moments = {"day-first": moment(False), "month-first": moment(True)}
    is_short = (~year_first & (c.str.len_bytes() == 2)).fill_null(False)
    return parts.select(zoned=pl.coalesce("zone", "named").is_not_null(), short=is_short, **moments)


def _rewritten(text: pl.Series) -> pl.Series:
    text = text.str.to_lowercase().str.replace_all(" de ", " ", literal=True)
    for pattern, form in _REWRITES:
        text = text.str.replace(pattern, form)
    if (is_week := text.str.contains(r"^\d{4}-w")).any():
        days = text.str.to_date("%G-w%V-%u", strict=False).cast(pl.String)
        text = days.zip_with(is_week.fill_null(False), text)
    offsets = {f" {name}": f" {hours:+}" for name, hours in ZONES.items()}
    return text.str.strip_chars_end().str.replace_many(offsets)


def _is_word(part: pl.Expr) -> pl.Expr:
    return part.str.contains(r"^\D")


def _microseconds() -> pl.Expr:
    """Return the time since midnight, or null for a clock that cannot be."""
    hour, minute, second = (pl.col(part).cast(pl.Int64) for part in ("hour", "minute", "second"))
    half = pl.col("half")
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "pm"))
    part = pl.col("part").str.pad_end(6, "0").str.head(6).cast(pl.Int64).fill_null(0)
    seconds = (hour * 60 + minute) * 60 + second.fill_null(0)
    return pl.when(hour < 24, minute < 60, second.fill_null(0) < 60).then(seconds * 10**6 + part)
