"""Read dates and times in SQL as people write them, whatever the session's zone and style."""

import re
import string
from collections import defaultdict

from sortal.sqlgen.dialects import Dialect, real
from sortal.sqlgen.steps import DIGITS, Inexpressible, Steps
from sortal.table.values.columns import Column
from sortal.table.values.dates import MONTH_NUMBERS, ZONES
from sortal.table.values.epochs import EPOCHS, MONTH_DIGITS, Epoch
from sortal.table.values.writing import FOREIGN_DIGIT, WORD

_MONTH_LETTERS = "".join(MONTH_NUMBERS)
_BETWEEN = f" \t-/.,{string.ascii_lowercase}{_MONTH_LETTERS}{_MONTH_LETTERS.upper()}"
# A clock must follow the date's last figure, and have a colon.
_READABLE = re.compile(r"(?:[^#:]*#){1,3}[^#:]*|(?:[^#:]*#){2,3}[^#:]*(?<=[ t])#:#[^(]*")


def days_in(column: Column, cell: str, order: str | None, last_year: int, dialect: Dialect) -> str:
    """Return the days since 1970, in UTC, or NULL."""
    shapes = column.writing.shapes if column.writing else ()
    for shape in shapes:
        is_dotted_clock = WORD in shape and re.search(r"#.*#.* #\.#", shape)
        if FOREIGN_DIGIT in shape or is_dotted_clock or not _READABLE.fullmatch(shape):
            example = shape.replace("#", "10").replace(WORD, "Jan")
            raise Inexpressible(f"has dates written like {example}")
    ways = [
        dialect.days.format(cell),
        _counted(column, dialect.number.format(cell), dialect),
        _written(shapes, cell, order, last_year, dialect),
    ]
    days = f"COALESCE({', '.join(filter(None, ways))})"
    missing = ", ".join(map(real, column.stand_ins))
    return f"CASE WHEN FLOOR({days}) NOT IN ({missing}) THEN {days} END" if missing else days


def hours_in(cell: str, dialect: Dialect) -> str:
    steps = Steps(dialect)
    text = steps.named(f"REPLACE(LOWER({dialect.text.format(cell)}), '.', ':')")
    return steps.result(f"({_seconds(steps, text)}) / 3600e0")


def _counted(column: Column, count: str, dialect: Dialect) -> str:
    def case(epoch: Epoch, days: tuple[float, float]) -> str:
        low, high = (real(float(epoch.zero + day * epoch.per_day)) for day in days)
        since = f"(NULLIF({count}, 0) - {epoch.zero}) / {real(epoch.per_day)}"
        return f"WHEN {count} BETWEEN {low} AND {high} THEN {since}"

    if column.epoch == MONTH_DIGITS:
        year = dialect.integer.format(f"FLOOR({count} / 100)")
        month = dialect.remainder.format(dialect.integer.format(count), 100)
        day = dialect.day.format(year, f"({month})", 1)
        return f"CASE WHEN {count} BETWEEN 190001 AND 210012 THEN {day} END"
    if own := EPOCHS.get(column.epoch):
        return f"CASE {case(own, own.possible)} END"
    return f"CASE {' '.join(case(epoch, epoch.usual) for epoch in list(EPOCHS.values())[:3])} END"


def _written(
    shapes: tuple[str, ...], cell: str, order: str | None, last_year: int, dialect: Dialect
) -> str:
    steps = Steps(dialect)
    text = steps.named(f"LOWER({dialect.text.format(cell)})")
    figures, _ = steps.figures(text, 3, "", _BETWEEN + "".join(shapes))

    def whole(figure: str, start: int = 1, length: int = 9) -> str:
        return dialect.integer.format(f"SUBSTR({figure}, {start}, {length})")

    def in_full(year: str) -> str:
        short = f"{last_year} - {dialect.remainder.format(f'{last_year} - {year}', 100)}"
        return f"CASE WHEN {year} > 99 THEN {year} ELSE {short} END"

    def day(*parts: str) -> str:
        return dialect.day.format(*map(steps.named, parts))

    a, b, c = (steps.named(whole(figure)) for figure in figures)
    leads = {"day-first": f"{b} > 12", "month-first": f"{a} <= 12"}.get(order or "")
    # With no order to go by, only a day past the 12th shows which is which.
    is_month_first = leads or f"{b} > 12"
    is_known = (
        "" if leads else f" WHEN {a} <= 12 AND {a} <> {b} AND {text} NOT LIKE '%.%' THEN NULL"
    )
    numeric = day(
        f"CASE WHEN {a} > 999 THEN {a} ELSE {in_full(c)} END",
        f"CASE WHEN {a} > 999 THEN {b} WHEN {is_month_first} THEN {a}{is_known} ELSE {b} END",
        f"CASE WHEN {a} > 999 THEN COALESCE({c}, 1) WHEN {is_month_first} THEN {b} ELSE {a} END",
    )
    places = (1, 4), (5, 2), (7, 2)
    digits = day(*(whole(f"NULLIF(SUBSTR({figures[0]}, {at}, {n}), '')") for at, n in places))
    cases = f"WHEN {a} BETWEEN 19000101 AND 21001231 THEN {digits}"
    if any(WORD in shape for shape in shapes):
        month = steps.named(_month(text, dialect))
        leads = f"{a} > 999 OR {b} IS NULL"  # the year, which is all that Jan-24 has
        year = in_full(steps.named(f"CASE WHEN {leads} THEN {a} ELSE {b} END"))
        named = day(year, month, f"CASE WHEN {leads} THEN COALESCE({b}, 1) ELSE {a} END")
        cases += f" WHEN {month} > 0 THEN {named}"
    if any("w#" in shape for shape in shapes):  # week 1 has 4 January, and day 0 was a Thursday
        fourth = steps.named(dialect.integer.format(day(a, "1", "4")))
        monday = f"{fourth} - {dialect.remainder.format(f'{fourth} + 700003', 7)} + 7 * ({b} - 1)"
        cases = f"WHEN {text} LIKE '%w%' AND {a} > 999 THEN {monday} + COALESCE({c}, 1) - 1 {cases}"
    clock = f"COALESCE({_seconds(steps, text)}, 0)"
    if any(":" in shape and shape.endswith(WORD) for shape in shapes):
        zones = (f"WHEN {text} LIKE '% {name}' THEN {3600 * at}" for name, at in ZONES.items())
        clock = f"({clock} - CASE {' '.join(zones)} ELSE 0 END)"
    return steps.result(f"CASE {cases} ELSE {numeric} END + {clock} / 86400e0")


def _month(text: str, dialect: Dialect) -> str:
    starts = defaultdict(list)
    for name, number in MONTH_NUMBERS.items():
        if len(name) == 3 or (len(name) == 4 and name[:3] not in MONTH_NUMBERS):
            starts[number].append(f"{text} LIKE {dialect.literal(f'%{name}%')}")
    cases = (f"WHEN {' OR '.join(tests)} THEN {number}" for number, tests in starts.items())
    return f"CASE {' '.join(cases)} END"


def _seconds(steps: Steps, text: str) -> str:
    """Return the time since midnight in UTC, or NULL if the text has no clock."""
    number, at = (
        steps.dialect.number.format,
        steps.named(steps.dialect.position.format(text, "':'")),
    )
    hour = steps.named(number(f"LTRIM(SUBSTR('  ' || {text}, {at}, 2), ' t,')"))
    rest = steps.named(f"LTRIM(SUBSTR({text}, {at} + 1), '{DIGITS}:., ')")
    signed = f"REPLACE(LTRIM({rest}, 'apm gtuc'), ':', '')"
    zone = steps.named(f"COALESCE({number(steps.named(signed))}, 0)")  # as hours, or hhmm
    half = (
        f"CASE WHEN {rest} LIKE 'pm%' AND {hour} < 12 THEN 12 "
        f"WHEN {rest} LIKE 'am%' AND {hour} = 12 THEN -12 ELSE 0 END"
    )
    of_hhmm = f"{zone} - 40 * ROUND({zone} / 100)"
    ahead = f"CASE WHEN ABS({zone}) < 24 THEN 60 * {zone} ELSE {of_hhmm} END"
    minute, second = (number(f"SUBSTR({text}, {at} + {skip}, 2)") for skip in (1, 4))
    second = f"CASE WHEN SUBSTR({text}, {at} + 3, 1) = ':' THEN {second} ELSE 0 END"
    minutes = f"({hour} + {half}) * 60 + {minute} - {ahead}"
    return f"CASE WHEN {at} > 0 THEN ({minutes}) * 60 + {second} END"
