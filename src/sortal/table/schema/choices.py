"""Find the options in a column whose cells list several answers, such as `Radio, Video`."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator

import polars as pl

from sortal.table.values import people
from sortal.table.values.cells import BLANKS
from sortal.table.values.choices import SPACES, Choice, unspaced
from sortal.table.values.sharing import MIN_ROWS

MARKS = ";|,"  # the earlier ones part options that have commas of their own
MAX_OPTIONS, MAX_OPTION_LENGTH = 50, 120
MAX_CELLS = 2_000  # different ones, the commonest first, that are taken apart
MIN_LISTS = 0.05  # of the filled cells have several answers
MIN_COVERAGE = 0.8  # of the answers are options; the rest were typed in under "Other"
BOUND = 0.9  # of the different cells with either part of an option have both; a few are mistyped
RARE_OPTION = 0.005  # of the filled cells
Lists = list[tuple[list[str], int]]  # each different cell's answers, and its rows


def choices_in(cells: pl.Series, is_told: bool = False) -> tuple[Choice, ...]:
    """Return the options that the gate would let through, or none if the cells are no lists."""
    text = cells.drop_nulls()
    if not is_told and not text.unique().str.contains_any(list(MARKS)).any():
        return ()
    marked = {mark: int(text.str.contains(mark, literal=True).sum()) for mark in MARKS}
    if not is_told and max(marked.values()) < max(MIN_LISTS * len(text), 1):
        return ()
    mark = next(mark for mark in MARKS if 3 * marked[mark] >= max(marked.values()))
    counted = (
        text.str.normalize("NFC")
        .alias("cell")
        .value_counts()
        .sort("count", "cell", descending=True)
    )
    lists = _rejoined(list(_taken_apart(counted.head(MAX_CELLS), mark)), mark)
    mentions = Counter[str]()
    for answers, rows in lists:
        mentions.update(dict.fromkeys(answers, rows))
    least = max(RARE_OPTION * sum(rows for _, rows in lists), 2)
    common = [own for own, rows in mentions.most_common(MAX_OPTIONS) if rows >= least]
    common = [own for own in common if len(own) <= MAX_OPTION_LENGTH]
    is_covered = sum(mentions[own] for own in common) >= MIN_COVERAGE * mentions.total()
    if not is_told and not (is_covered and _combine_freely(lists, set(common))):
        return ()
    personal = people.personal_levels(cells.name, common)
    shown = [own for own, is_own in zip(common, personal, strict=True) if not is_own]
    shown = sorted((own for own in shown if mentions[own] >= MIN_ROWS), key=_in_order)
    others = [own for own in MARKS if own != mark and not any(own in each for each in mentions)]
    return tuple(Choice(cells.name, option, mark + "".join(others)) for option in shown)


def _in_order(option: str) -> tuple[int, str]:
    return int(option) if option.isdecimal() else 0, option.lower()


def _taken_apart(counted: pl.DataFrame, mark: str) -> Iterator[tuple[list[str], int]]:
    """A mark within brackets parts nothing. An answer takes its commonest spelling."""
    spellings: dict[str, str] = {}
    parting = re.compile(rf"[{mark}](?![^()]{{0,{MAX_OPTION_LENGTH}}}\))")
    for cell, rows in counted.iter_rows():
        parts = (re.sub(f"[{SPACES}]+", " ", part).strip(" ") for part in parting.split(cell))
        answers = [
            spellings.setdefault(unspaced(part.lower()), part)
            for part in parts
            if part.lower() not in BLANKS
        ]
        if answers:
            yield answers, rows


def _rejoined(lists: Lists, mark: str) -> Lists:
    """Parts that never come without each other are one option: "Friends, family or others"."""
    if mark != ",":
        return lists
    alone = Counter(answer for answers, _ in lists for answer in answers)
    pairs = Counter(pair for answers, _ in lists for pair in itertools.pairwise(answers))
    bound = {
        (first, second)
        for (first, second), count in pairs.items()
        if count >= BOUND * max(alone[first], alone[second]) and not second.isdecimal()
    }

    def joined(answers: list[str]) -> list[str]:
        whole = answers[:1]
        for pair in itertools.pairwise(answers):
            whole.append(f"{whole.pop()}, {pair[1]}" if pair in bound else pair[1])
        return whole

    return [(joined(answers), rows) for answers, rows in lists]


def _combine_freely(lists: Lists, options: set[str]) -> bool:
    """In "Lyon, France" each part keeps its place; an option may lead one list and end another."""
    first = {answers[0] for answers, _ in lists} & options
    later = {answer for answers, _ in lists for answer in answers[1:]} & options
    kinds = {frozenset(answers) for answers, _ in lists if len(answers) > 1}
    return len(options) > 2 and len(kinds) > 2 and 3 * len(first & later) >= len(options)
