"""Cells that look like numbers, dates or blanks, and are labels."""

import re
from collections.abc import Collection

from sortal.table.values import meanings, units
from sortal.table.values.name_hints import names_a_code

MAX_LABELS = 12  # a column with no more distinct values serves as well as a category
MAX_OPTION = 40  # the most options that a question offers
FLOAT_DIGITS = 17
MIN_MONTHS = 6  # dates that run over years are spread over the months
_DECIMAL = re.compile(r"-?(\d+)\.(\d+)")
WITH_ZEROS = r"^-?(?:0\d+\.\d+|\d+\.0*[1-9]\d*0)$"  # that a float would drop
_HAS_ZEROS = re.compile(WITH_ZEROS)
_LIST = re.compile(r"[1-9]\d?(?:,[1-9]\d?)+")
_LONG_LIST = re.compile(r"\d+(?:,\d+){2,}")
_THOUSANDS = re.compile(r"\d{1,3}(?:,\d\d)*(?:,\d{3})+")
_REFERENCE = re.compile(r"(?!USD|EUR|GBP|CHF|JPY)[A-Z]{2,3}\d+")
_PAIRS = re.compile(r"\d\d?([-. ])\d\d?\1\d\d")
_MONTH_AND_NUMBER = re.compile(r"([^\W\d]{3,10})\.?([-/ ])(\d\d?)")
_REGIONS = frozenset(
    {"eu", "emea", "apac", "apj", "latam", "mea", "mena", "anz", "row", "euw", "oce", "dach"}
    | {"europe", "asia", "asia pacific", "asia-pacific", "africa", "oceania", "latin america"}
)


def float_would_spoil(name: str, cells: Collection[str]) -> bool:
    """Say whether decimals such as 008.45 or 250.10 have digits that a float would drop."""
    parts = [found.groups() for cell in cells if (found := _DECIMAL.fullmatch(cell))]
    if any(len((whole + fraction).strip("0")) > FLOAT_DIGITS for whole, fraction in parts):
        return True
    if meanings.names_a_quantity(name):
        return False
    fractions = {fraction for _, fraction in parts if fraction.strip("0")}
    # Zeros that fill every cell to one width are only a format.
    is_code = meanings.names_a_dotted_code(name)
    zeros_matter = is_code or len(set(map(len, fractions))) > 1
    has_trailing = any(fraction.endswith("0") for fraction in fractions)
    has_trailing |= is_code and bool(fractions) and any(part[1:] == "0" for _, part in parts)
    return (zeros_matter and has_trailing) or any(_is_padded(whole) for whole, _ in parts)


def may_hold_codes(name: str, cells: Collection[str]) -> bool:
    """Say whether a zero in a later cell could matter. If these have such zeros, it is a format."""
    return not meanings.names_a_quantity(name) and not any(map(_HAS_ZEROS.match, cells))


def are_decimal_codes(name: str, cells: Collection[str]) -> bool:
    """Say whether decimals are labels: by name, or as 1.1 and 1.10 or 008.45 and 38.9 show."""
    parts = {found.groups() for cell in cells if (found := _DECIMAL.fullmatch(cell))}
    if not parts or meanings.names_a_quantity(name):
        return False
    is_padded = any(_is_padded(whole) for whole, _ in parts)
    has_twins = any(part.strip("0") and (whole, f"{part}0") in parts for whole, part in parts)
    is_ragged = len({len(part) for _, part in parts}) > 1
    return meanings.names_a_dotted_code(name) or has_twins or (is_padded and is_ragged)


def _is_padded(whole: str) -> bool:
    return len(whole) > 1 and whole.startswith("0")


def are_lists(name: str, cells: Collection[str], commas_separate: bool) -> bool:
    """Say whether cells such as 2,10 list options. A decimal comma would also give 3,3 or 0,5."""
    joined = {cell for cell in cells if "," in cell}
    if not joined or meanings.names_a_quantity(name):
        return False
    if sum(bool(_LONG_LIST.fullmatch(c)) and not _THOUSANDS.fullmatch(c) for c in joined) > 1:
        return True
    if not all(map(_LIST.fullmatch, joined)):
        return False
    lists = [list(map(int, cell.split(","))) for cell in joined]
    if any(len(set(options)) < len(options) or max(options) > MAX_OPTION for options in lists):
        return False
    later = {option for options in lists for option in options[1:]}
    if any(len(options) > 2 for options in lists) or (10 in later and min(later) < 10):
        return True
    first = {options[0] for options in lists} | {int(c) for c in cells if re.fullmatch(r"\d\d?", c)}
    if len(lists) >= MAX_LABELS:
        return len(later - first) <= 2
    ascend = all(options == sorted(options) for options in lists)
    return commas_separate and ascend and len(later) > 1 and bool(later & first)


def are_suffixed_labels(name: str, cells: Collection[str], has_unread: bool) -> bool:
    """Say whether cells such as 3+, 4K, 1990s or 2 adults are a few labels, and not amounts."""
    distinct = set(cells)
    if names_a_code(name):
        return True
    if len(distinct) > MAX_LABELS or len(cells) < 2 * len(distinct):
        return False
    if has_unread or any(re.fullmatch(r"\d\d?\+.*", cell) for cell in distinct):
        return True
    if meanings.names_a_quantity(name):
        return False
    words = [found[1] for cell in distinct if (found := re.fullmatch(r"\d+ ([^\W\d]+)", cell))]
    are_letters = all(re.fullmatch(r"\d{1,4}[A-Zsm]?", cell) for cell in distinct)
    return are_letters or any(units.key(word) not in units.UNITS for word in words)


def are_references(name: str, cells: Collection[str]) -> bool:
    """Say whether the letters in cells such as CR1001 or RUB204 are no credit and no currency."""
    return not meanings.names_money(name) and bool(cells) and all(map(_REFERENCE.fullmatch, cells))


def are_digit_pairs(name: str, cells: Collection[str]) -> bool:
    """Say whether cells such as 20-11-14 are, by their column's name, codes and not dates."""
    is_code = names_a_code(name) or re.search(
        r"(?i)code|sort|\b(sku|part|lot|batch|bank|routing)\b", name
    )
    return bool(is_code) and "date" not in name.lower() and any(map(_PAIRS.fullmatch, cells))


def are_yearless(cells: Collection[str]) -> bool:
    """Say whether cells such as Mar 20 hold a day or a label, and not a year."""
    found = [own for cell in cells if (own := _MONTH_AND_NUMBER.fullmatch(cell.strip()))]
    months, numbers = {own[1].lower() for own in found}, {int(own[3]) for own in found}
    if len(months) < 2 or not numbers <= set(range(1, 32)):
        return len(months) == 1  # Gen-10, Gen-11 are no Januaries
    is_a_season = found[0][2] == " " and len(months) < MIN_MONTHS
    return is_a_season or (min(numbers) < 10 and max(numbers) >= 28)


def blank_lookalikes(name: str, others: Collection[str], are_labels: bool = False) -> set[str]:
    """Return the marks for a blank that are values beside these `others`: NA beside EU."""
    others = {text.strip() for text in others}
    lowered = {text.lower() for text in others}
    are_codes = bool(others) and all(re.fullmatch("[A-Z]{2,5}", text) for text in others)
    are_codes &= not lowered & {"yes", "no", "true", "false", "male"} or len(others) > 3
    is_place = meanings.names_a_place(name)
    found = set()
    if (are_codes and (is_place or are_labels)) or (is_place and are_labels):
        found.add("NA")
    if len(lowered & _REGIONS) > (len(others) > 8):  # a long list of codes may hold one by chance
        found.add("NA")
    if "+" in others:
        found |= {"-", "--"} if "++" in others else {"-"}
    return found
