"""Guess a column's kind from a survey of its cells, with the reason."""

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np
import polars as pl

from sortal.compute.runtime.arrays import Array
from sortal.table.io.parsing import MAX_UNREAD
from sortal.table.values import codes, meanings, name_hints, people, scale_words
from sortal.table.values.cells import BLANKS, NO_VALUE, UUID_BYTES, tidied
from sortal.table.values.columns import as_floats, as_text, is_yes_no, level_key
from sortal.table.values.few_values import few_values
from sortal.table.values.numbers import CODE
from sortal.table.values.words import word_count

MAX_LEVELS = 50
# Repeats to be expected among measurements of this density; to see none is a 1 in 3,000 chance.
EXPECTED_REPEATS = 8
_CONTACT = r"^(?:\S+@\S+\.\w+|https?://\S+|\+?\(?\d[\d\s().-]{7,}\d|[0-9a-fA-F-]{32,36})$"
_FIGURE = r"[-−+(]?\s?\p{Sc}?\s?[-−]?\d[\d.,'’ ]*(?::\d\d){0,2}\)? ?[^\d\s]{0,10} ?"
_SECOND_FIGURE = rf"(?:[-–±/(]|to|out of) ?{_FIGURE}"
_LOOKS_NUMERIC = rf"^(?:[<>~≈≤≥]=?|[A-Z]{{3}}|ca\.)?\s?{_FIGURE}(?:{_SECOND_FIGURE})?$"
_STARTS_WITH_GIVEN_NAME = "(.* )?(first|given|fore) ?name|full name|(member|patient)( name)?"
CARD_NUMBER = 1e14  # no amount is written out with this many digits
SHARED_PREFIX = 1.1  # keys of one series are within this factor of each other
MIN_CODE = 10_000  # shorter numbers are too often years and measurements to be told from codes
MAX_UNEVEN = 0.15  # a Kolmogorov distance, within which 100 random keys lie 98 times in 100


def count_spellings(cells: pl.Series) -> Counter[str | None]:
    if few := few_values(cells):
        counts = np.bincount(few.codes).tolist()
        return +Counter(dict(zip([*few.texts, None], counts, strict=False)))
    return Counter(dict(as_text(cells).alias("cell").value_counts().iter_rows()))


def guess_kind(cells: pl.Series, has_unit: bool) -> tuple[str, str]:
    name, known = cells.name, cells.drop_nulls()
    if has_unit and cells.dtype.is_numeric():
        return "number", "numbers"
    if cells.dtype == pl.Binary and len(known) and (known.bin.size() == UUID_BYTES).all():
        return "identifier", "holds keys"
    if cells.dtype.is_nested() or cells.dtype == pl.Binary:
        return "text", "holds lists or raw bytes"
    if name_hints.names_a_person(name):
        return "identifier", "named as a person's name or number"
    if cells.dtype == pl.Duration:
        return "number", "a length of time, in days"
    if cells.dtype.is_temporal():
        return "date", "times of day" if cells.dtype == pl.Time else "dates"
    if cells.dtype.is_numeric():
        return _guess_from_numbers(name, as_floats(known, "number"))
    if name_hints.names_a_secret(name) and not is_yes_no(set(map(level_key, as_text(known)))):
        return "identifier", "named as a password or key"
    if cells.dtype == pl.Enum and _are_plain_levels(known):
        return "category", "words"
    return _guess_from_text(name, as_text(known), cells.dtype == pl.String)


def _are_plain_levels(known: pl.Series) -> bool:
    return len(counts := count_spellings(known)) <= MAX_LEVELS and _are_repeated_words(counts)


def _guess_from_numbers(name: str, values: Array) -> tuple[str, str]:
    if not len(values) or (values != np.floor(values)).any():
        return "number", "numbers"
    distinct = np.unique(values)
    many = _are_many(len(distinct), len(values))
    if name_hints.names_an_id(name):
        return ("identifier", "named as an identifier") if many else ("category", "named as a code")
    if name_hints.names_a_contact(name) and distinct[0] >= 1e6:
        return "identifier", "named as contact details"
    if name_hints.names_a_personal_number(name, distinct[0]):
        return "identifier", "named as a person's number"
    if (
        name_hints.names_a_serial(name)
        and many
        and (distinct[0] >= 1e4 or len(distinct) == len(values))
    ):
        return "identifier", "named as a serial number"
    is_measure = name_hints.names_a_moment(name) or meanings.names_a_quantity(name)
    never_repeat = many and len(distinct) == len(values) and not is_measure
    if never_repeat and (re.fullmatch("[A-Z]ID", name) or _are_serial(distinct)):
        return "identifier", "whole numbers, each row with its own"
    if distinct.tolist() == [0, 1]:
        return "category", "yes or no, as 1 and 0"
    if name_hints.names_a_code_list(name) or (name_hints.names_a_category(name) and not many):
        return "category", "named as a code, so the numbers are labels"
    if is_measure or name_hints.names_a_coordinate(name) or not _have_one_width(distinct):
        return "number", "numbers"
    if many and _fill_their_width(distinct):
        return "identifier", "whole numbers of one length, spread evenly as keys are"
    if not many and _are_arbitrary(distinct):
        return "category", "a few long numbers of one length, so they are labels"
    return "number", "numbers"


def _have_one_width(distinct: Array) -> bool:
    return distinct[0] >= MIN_CODE and len(f"{distinct[0]:.0f}") == len(f"{distinct[-1]:.0f}")


def _fill_their_width(distinct: Array) -> bool:
    """Amounts thin out towards their ends, and do not stop short at two powers of ten."""
    least = 10 ** np.floor(np.log10(distinct[0]))
    even = np.linspace(least, 10 * least, len(distinct))
    return len(distinct) > MAX_LEVELS and np.abs(distinct - even).max() < MAX_UNEVEN * 9 * least


def _are_arbitrary(distinct: Array) -> bool:
    """Prices and limits are round, and the readings of a gauge lie close together."""
    is_round = (distinct % 50 == 0) | (distinct % 100 >= 90)
    return len(distinct) > 2 and is_round.mean() < 0.5 and np.ptp(distinct) > MIN_CODE


def _are_many(distinct: int, rows: int) -> bool:
    return distinct > min(MAX_LEVELS, max(rows / 2, 2))


def _are_serial(distinct: Array) -> bool:
    """Say whether whole numbers are too dense, or too alike, to be measurements."""
    count, (low, high) = len(distinct), np.quantile(distinct, [0.25, 0.75])
    if count >= 5 and distinct[-1] - distinct[0] == count - 1:
        return True
    same_length = distinct[0] >= 1e8 and _have_one_width(distinct)
    are_keys = same_length and (low >= CARD_NUMBER or distinct[-1] < SHARED_PREFIX * distinct[0])
    return count >= 20 and (are_keys or count**2 / (4 * (high - low)) >= EXPECTED_REPEATS)


def _guess_from_text(name: str, text: pl.Series, was_parsed: bool) -> tuple[str, str]:
    distinct = text.unique()
    if len(distinct) <= MAX_LEVELS and _are_repeated_words(count_spellings(text)):
        return "category", "words"
    if len(distinct) <= MAX_LEVELS and _are_worded_steps(distinct.to_list()):
        return "category", "words"
    marks = NO_VALUE if distinct.str.contains(r"\d").any() else BLANKS
    blank = distinct.filter(distinct.str.strip_chars().str.to_lowercase().is_in(list(marks)))
    text, count = text.filter(~text.is_in(blank.implode())), len(distinct) - len(blank)
    if text.is_empty():
        return "category", "words"
    many = _are_many(count, len(text))
    # Measurements hardly repeat, and show 1.5 beside 1.50 when two sources are joined.
    may_be_codes = 2 * count <= max(len(text), 2 * MAX_LEVELS) or name_hints.names_a_code(name)
    if was_parsed and may_be_codes and codes.are_decimal_codes(name, distinct.to_list()):
        is_key = many and name_hints.names_an_identifier(name)
        return "identifier" if is_key else "category", "codes with a point in them"
    if was_parsed and not name_hints.names_a_code(name) and (found := _among_unread(text, count)):
        return found
    if 2 * text.str.strip_chars().str.contains(_CONTACT).sum() > len(text):
        return "identifier", "holds e-mail addresses, phone numbers, links or keys"
    if many and (name_hints.names_an_id(name) or name_hints.names_a_contact(name)):
        return "identifier", "named as an identifier or contact details"
    if many and name_hints.names_a_serial(name):
        return "identifier", "named as a serial number"
    if many and word_count(text) >= 4 * len(text):
        return "text", "free text"
    if count > len(text) / 2 and (count > MAX_LEVELS or count > max(0.9 * len(text), 4)):
        return "identifier", "nearly every row has a value of its own"
    return "category", "words"


def _are_worded_steps(texts: list[str]) -> bool:
    """Bands could pass for phone numbers, and a scale with worded ends for flawed numbers."""
    answers = [text for text in texts if not scale_words.is_non_answer(text)]
    return any(map(scale_words.without_number, answers)) and bool(scale_words.order_of(answers))


def _are_repeated_words(counts: Counter[str | None]) -> bool:
    """Most columns of text are, and need no closer look."""
    filled = [text for text in counts if text and text.strip().lower() not in BLANKS]
    is_plain = not re.search(r"[\d@]|://", " ".join(filled))
    return is_plain and 2 * len(filled) <= sum(counts[text] for text in filled)


def _among_unread(text: pl.Series, distinct: int) -> tuple[str, str] | None:
    """Recognise the columns that parsing left as text, for a few odd cells or for their digits."""
    if not meanings.names_a_quantity(text.name) and text.str.contains(CODE).any():
        return None  # whereas a mainframe pads its amounts with zeros
    for kind in ("number", "date"):
        unread = np.isnan(as_floats(text, kind)).sum()
        # With few distinct values, an odd one such as "5+" is a level like the others.
        if unread <= MAX_UNREAD * len(text) and (
            distinct > codes.MAX_LABELS or unread <= 0.01 * len(text) + 1
        ):
            return kind, f"{kind}s" + ", with some cells that are not" * bool(unread)
    return None


def holding_given_names(rows: pl.DataFrame, guesses: dict[str, tuple[str, str]]) -> Iterator[str]:
    """Yield the categories whose levels are mostly in the table's own column of given names.

    That column knows the names of its country, as no list of ours could.
    """
    keys = (name for name, (kind, _) in guesses.items() if kind == "identifier")
    firsts = (name for name in keys if name_hints.means(name, _STARTS_WITH_GIVEN_NAME))
    texts = (text for name in firsts for text in count_spellings(rows[name]) if text)
    given = {word for text in texts for word in text.casefold().split()[:1]}
    for name, (kind, _) in guesses.items() if given else ():
        if kind == "category" and not people.names_things(name):
            levels = {level_key(text) for text in count_spellings(rows[name]) if text} - BLANKS
            known = [level for level in levels & given if level.isalpha() and len(level) > 2]
            if len(known) > max(len(levels) / 2, 2):
                yield name


def looks_numeric(cells: pl.Series) -> bool:
    """Say whether text that was not read as numbers would be taken for them by a person."""
    if cells.dtype not in (pl.String, pl.Enum) or name_hints.names_a_code(cells.name):
        return False
    if isinstance(cells.dtype, pl.Enum) and len(cells.dtype.categories) <= codes.MAX_LABELS:
        return False
    distinct = as_text(cells.drop_nulls().unique())
    if len(distinct) <= codes.MAX_LABELS or not distinct.str.contains(r"\d").any():
        return False
    if codes.are_decimal_codes(cells.name, texts := distinct.to_list()):
        return False
    is_scale = len(texts) <= MAX_LEVELS and _are_worded_steps(texts)
    if is_scale or name_hints.names_a_personal_number(cells.name, np.inf):
        return False
    cells = as_text(cells)
    text = cells.filter(cells.is_in(distinct.filter(tidied(distinct).is_not_null()).implode()))
    is_figure = text.str.contains(_LOOKS_NUMERIC) & ~text.str.contains(CODE)
    return 2 * is_figure.sum() > len(text)
