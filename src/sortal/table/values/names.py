"""Column names: their words, and finding the one that a user means."""

import difflib
import re
import unicodedata
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache

from sortal.errors import InputError

Names = str | Sequence[str] | None
MAX_NAMED = 8  # columns in one note
HEADER_JOINT = ": "  # between the words that a column has in each row of a header
_UNSEEN = dict.fromkeys(map(ord, "\0\u200b\ufeff"))
_WORD_BREAK = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")


@lru_cache(maxsize=1 << 16)
def folded(text: str) -> str:
    """Return the form in which texts that differ only in case, spacing or width are equal."""
    return " ".join(unicodedata.normalize("NFKC", text).translate(_UNSEEN).casefold().split())


def words(name: str) -> list[str]:
    return [word.lower() for word in _WORD_BREAK.split(name) if word]


@lru_cache(maxsize=1 << 14)
def spaced(name: str) -> str:
    """Return a name's words in lower case, with spaces between, as patterns for names take it."""
    return " ".join(words(name))


def unaccented(text: str) -> str:
    if text.isascii():
        return text
    letters = unicodedata.normalize("NFKD", text)
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def match(name: str, columns: Iterable[str]) -> str | None:
    """Return the column of that name, overlooking case and spacing if that leaves just one."""
    columns = list(columns)
    if name in columns:
        return name
    alike = [column for column in columns if folded(column) == folded(name)]
    return alike[0] if len(alike) == 1 else None


def find(name: str, columns: Iterable[str], asker: str) -> str:
    columns = list(columns)
    if found := match(str(name), columns):
        return found
    parted = [c for c in columns if folded(str(name)) in folded(c).split(HEADER_JOINT)]
    if len(parted) == 1 and asker.startswith("--"):  # Q1 for "Q1: How old are you?"
        return parted[0]
    by_fold = {folded(column): column for column in columns}
    near = difflib.get_close_matches(folded(str(name)), by_fold, n=1, cutoff=0.5)
    listed = ", ".join(columns[:12]) + (", …" if len(columns) > 12 else "")
    hint = f"Did you mean {by_fold[near[0]]!r}?" if near else f"The columns are: {listed}."
    raise InputError(f"{asker}: there is no column {name!r}. {hint}")


def split(names: Names, columns: Iterable[str]) -> list[str]:
    """List a name, names with commas between them, or a list of either. `*` is a wildcard."""
    columns = list(columns)
    parts: list[str] = []
    for entry in [names] if isinstance(names, str) else map(str, () if names is None else names):
        parts += [entry] if match(entry, columns) else entry.split(",")
    return [name for part in parts if part.strip() for name in _matching(part, columns)]


def _matching(pattern: str, columns: list[str]) -> list[str]:
    """A name that fits no column stays as it is, for whoever asked to say so."""
    if "*" not in pattern or match(pattern, columns):
        return [pattern]
    stars_only = re.sub(r"[?[]", r"[\g<0>]", folded(pattern))
    return [column for column in columns if fnmatchcase(folded(column), stars_only)] or [pattern]


def find_all(names: Names, columns: Iterable[str], asker: str) -> list[str]:
    columns = list(columns)
    return list(dict.fromkeys(find(name, columns, asker) for name in split(names, columns)))


def first_few(names: Sequence[str]) -> str:
    """List columns for a note."""
    more = f" and {len(names) - MAX_NAMED:,} more" * (len(names) > MAX_NAMED)
    return ", ".join(names[:MAX_NAMED]) + more


def distinct(names: Sequence[str | None]) -> list[str]:
    """Name the nameless by position, and number repeats. SQL takes `A` and `a` for one name."""
    tidy = [" ".join((name or "").split()) for name in names]
    reserved, taken, result = {name.casefold() for name in tidy}, set(), []
    for position, name in enumerate(tidy):
        chosen = stem = name or f"column_{position + 1}"
        repeat = 1
        while chosen.casefold() in taken or (chosen != name and chosen.casefold() in reserved):
            repeat += 1
            chosen = f"{stem}_{repeat}"
        taken.add(chosen.casefold())
        # Polars would take such a name for a pattern.
        is_pattern = chosen == "*" or (chosen.startswith("^") and chosen.endswith("$"))
        result.append(f"{chosen}_" if is_pattern else chosen)
    return result
