"""Values as a reader would write them, in their column's own units."""

import math
import re
from collections.abc import Iterable
from datetime import date, timedelta

from sortal.explain.labels import SHARE, said, unit_of
from sortal.table.values.columns import Column
from sortal.table.values.dates import EPOCH
from sortal.table.values.legends import singular
from sortal.table.values.scales import Scale

LONGEST_LABEL = 40
_SCALES = {"k": 1e3, "000": 1e3, "m": 1e6, "bn": 1e9}
# A currency sign goes before the figure: $, R$, k$, £m, $ a month.
_MONEY_UNIT = re.compile(r"(k|M)?([A-Z]{0,3}[$¢-¥₠-⃀֏؋৳฿៛﷼])(k|K|m|M|bn|000)?([ /].*)?")


def figure(value: float, digits: int = 3) -> str:
    """Return a number to a few significant digits: 1,250, 0.0317, 4.2M."""
    if not math.isfinite(value):
        return "blank"
    size = abs(value)
    if size and not 1e-5 <= size < 1e15:
        return f"{value:.{digits}g}"
    for limit, letter in ((1e12, "T"), (1e9, "B"), (1e6, "M")):
        if size >= limit and digits <= 4:
            return figure(value / limit, digits) + letter
    places = digits - 1 - math.floor(math.log10(size)) if size else 0
    places = max(places, 0) if size < 1000 else places
    text = f"{round(value, places):,.{max(places, 0)}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def in_units(value: float, column: Column, digits: int = 3) -> str:
    if not math.isfinite(value):
        return "blank"
    if column.unit == "date":
        day = as_date(value)
        return f"{day.day} {day:%b} {day.year}"
    if column.unit == "time":
        return "{:02}:{:02}".format(*divmod(round(value * 60), 60))
    if column.unit == "year":
        return f"{value:.0f}"
    if column.scale and not column.scale.is_rating:  # whose scores mean nothing to a reader
        point = column.scale.points[column.scale.nearest(value)]
        return shortened(point.label or point.name)
    text, unit = figure(value, digits), unit_of(column)
    if unit == SHARE:
        return percent(value) if digits <= 3 else f"{figure(100 * value, digits)}%"
    if words := column.words_for(f"{value:.15g}"):
        return f"{text} “{shortened(words)}”"
    if money := _MONEY_UNIT.fullmatch(unit):
        before, sign, after, rest = money.groups("")
        value *= _SCALES.get((before or after).lower(), 1)
        text = figure(value, digits)
        text = f"{value:,.2f}" if re.search(r"\.\d$", text) else text  # never $9.1
        return f"-{sign}{text[1:]}{rest}" if value < 0 else sign + text + rest
    if text == "1" and unit in ("days", "weeks", "months", "years"):
        return f"1 {singular(unit)}"
    return f"{text} {unit}" if unit[:1].isalpha() else text + unit


def digits_for(low: float, high: float) -> int:
    """Return how many significant digits it takes to tell two values well apart."""
    size = max(abs(low), abs(high))
    if high - low <= 1e-9 * size:
        return 3
    # Hundreds are written in full, so thousands keep three digits to match: 899–2,240.
    return max(3 if 1e3 <= size < 1e4 else 2, 1 + math.ceil(math.log10(size / (high - low))))


def span(low: float, high: float, column: Column, min_digits: int = 2) -> str:
    digits = max(digits_for(low, high), min_digits)
    first, last = in_units(low, column, digits), in_units(high, column, digits)
    if first == last:
        return first
    if (unit := unit_of(column)) and last.endswith(f" {unit}"):  # 3–5 kg
        first = first.removesuffix(f" {unit}")
    is_wordy = column.kind in ("date", "ordered")
    return f"{first} to {last}" if low < 0 or is_wordy else f"{first}–{last}"


def percent(share: float) -> str:
    """Never round to 0% or 100% what is not."""
    if share < 0:
        return f"-{percent(-share)}" if share <= -0.001 else "0%"
    if 0 < share < 0.001 or 0.999 < share < 1:
        return "<0.1%" if share < 0.5 else ">99.9%"
    return f"{share:.1%}" if 0 < share < 0.095 or 0.99 < share < 1 else f"{share:.0%}"


def as_date(days: float) -> date:
    return EPOCH + timedelta(days=min(max(days, -719_000), 2_932_000))


def heading(column: Column, level: str | None = None) -> str:
    is_yes = level == "yes" and column.yes is not None
    name = shortened(said(column).removeprefix("is " * is_yes), 60)
    name = name[:1].upper() + name[1:] if name.split(" ")[0].islower() else name
    return name if level is None or is_yes else f"{name}: {level}"


def level_label(column: Column, code: int) -> str:
    if code >= column.other:
        return "(other)" if code == column.other else "(blank)"
    if words := column.words_for(column.levels[code].label):
        return shortened(words)
    if column.yes is not None:
        return "yes" if code == column.yes else "no"
    return shortened(column.levels[code].label)


def top_box_label(scale: Scale) -> str:
    """Return "Agree or Strongly agree", or "4 or 5"."""
    points = [scale.points[at] for at in scale.top_box]
    is_worded = all(point.label for point in points)
    return listed([shortened(own.label) if is_worded else f"{own.score:g}" for own in points], "or")


def shortened(text: str, max_length: int = LONGEST_LABEL) -> str:
    return text if len(text) <= max_length else text[: max_length - 1].rstrip() + "…"


def listed(parts: list[str], last: str = "and") -> str:
    return f" {last} ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def in_runs(numbers: Iterable[int | str]) -> str:
    """List segments as "1, 3 and 5–9"."""
    runs: list[list[int | str]] = []
    for number in numbers:
        if runs and isinstance(number, int) and runs[-1][-1] == number - 1:
            runs[-1].append(number)
        else:
            runs.append([number])
    short = ([f"{run[0]}–{run[-1]}"] if len(run) > 3 else run for run in runs)
    return listed([str(part) for run in short for part in run])


def any_of(phrases: Iterable[str]) -> str:
    return listed([f"“{phrase}”" for phrase in phrases], "or")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def counted_rows(count: int, noun: str) -> str:
    """`noun` is a summary's, so in the plural."""
    return f"{count:,} {singular(noun) if count == 1 else noun}"
