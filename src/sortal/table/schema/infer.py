"""Tell what each column holds, and why we think so."""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from sortal.compute.runtime.arrays import Array
from sortal.errors import InputError
from sortal.table.blocks.table import Table
from sortal.table.io.open import Input
from sortal.table.sampling.sample import survey
from sortal.table.schema.choices import MARKS, choices_in
from sortal.table.schema.kinds import (
    MAX_LEVELS,
    count_spellings,
    guess_kind,
    holding_given_names,
    looks_numeric,
)
from sortal.table.schema.vectors import vector_column
from sortal.table.values import name_hints
from sortal.table.values.cells import BLANKS, YES
from sortal.table.values.choices import Choice
from sortal.table.values.codes import blank_lookalikes
from sortal.table.values.columns import (
    LARGEST,
    Column,
    Level,
    as_floats,
    as_text,
    exact_key,
    is_yes_no,
)
from sortal.table.values.names import find, first_few
from sortal.table.values.numbers import whole_if_possible
from sortal.table.values.read_options import ReadReport
from sortal.table.values.sentinels import date_sentinels, sentinels
from sortal.table.values.sharing import MIN_ROWS
from sortal.table.values.vectors import holds_vectors
from sortal.table.values.writing import Writing

SURVEY_ROWS = 20_000
MAX_CLASSES = 1_000
COUNTED_SPELLINGS = 2_000  # a category with more has its common levels found in the survey
RARE_LEVEL = 0.005  # where there are too many levels, those with a smaller share are pooled


@dataclass(frozen=True)
class Assessed:
    column: Column
    reason: str
    blank_share: float = 0.0
    other_share: float = 0.0  # of the rows, in levels too rare to keep
    extent: tuple[float, float] = (0.0, 0.0)  # a number's least and greatest values
    sizes: tuple[int, ...] = ()  # the rows in each of a category's levels
    is_embedding: bool = False  # a vector that stands for the whole row
    mean: float = 0.0  # of a number
    tally: tuple[tuple[float, int], ...] = ()  # of a few whole numbers, each with its surveyed rows
    choices: tuple[Choice, ...] = ()  # the options that its cells list


class Assessment(NamedTuple):
    columns: tuple[Assessed, ...]
    notes: tuple[str, ...]
    warnings: tuple[str, ...]  # notes that the reader must not miss


def assess(
    source: Input, told: dict[str, str], classes: Collection[str] = (), value: Collection[str] = ()
) -> Assessment:
    """`classes` are columns of labels: categories whatever they look like, with no level pooled.

    In the `value` columns, every number counts as an amount.
    """
    table, read_report = source.table, source.read_report
    told = _told_kinds(table, told, classes)
    found = {
        name: _vectors(table, name)
        for name, dtype in table.schema.items()
        if holds_vectors(dtype) and told.get(name, "vector") == "vector"
    }
    if not (others := table.select(name for name in table.schema if name not in found)).schema:
        return Assessment(tuple(found.values()), (), ())
    rows = survey(others, SURVEY_ROWS)
    settled = {name: ("number", "numbers") for name in value if table.schema[name].is_numeric()}
    settled |= read_report.known | {name: (told[name], "named in --kind") for name in told}
    guesses = {
        cells.name: settled.get(cells.name) or guess_kind(cells, cells.name in read_report.units)
        for cells in rows
    }
    people = [name for name in holding_given_names(rows, guesses) if name not in settled]
    guesses |= dict.fromkeys(people, ("identifier", "holds people's names"))
    choices = _choices(rows, guesses, settled)
    guesses |= dict.fromkeys(choices, ("choices", "several answers in a cell"))
    exact = _exact_counts(others, rows, guesses)
    for cells, (kind, reason) in zip(rows, guesses.values(), strict=True):
        if (name := cells.name) in told:
            _check_readable(cells, kind, exact)
        if kind == "category":
            spellings = exact.spellings.get(name) or count_spellings(cells)
            own = _category(name, reason, spellings, name in classes)
            writing = read_report.writings.get(name) if cells.dtype.is_numeric() else None
            found[name] = replace(own, column=replace(own.column, writing=writing))
        elif name in exact.ranges:
            is_exact = name in settled or name in value
            found[name] = _measure(cells, kind, reason, exact, read_report, is_exact)
        else:
            found[name] = Assessed(Column(name, kind), reason, choices=choices.get(name, ()))
    words = (rows[name] for name in guesses if name not in exact.ranges and name not in settled)
    warnings = _unread_warning(list(filter(looks_numeric, words)))
    return Assessment(tuple(found[name] for name in table.schema), exact.notes, warnings)


def _told_kinds(table: Table, told: dict[str, str], classes: Collection[str]) -> dict[str, str]:
    told = {find(name, table.schema, "--kind"): kind for name, kind in told.items()}
    # An order is put on the levels afterwards, when the legends are known.
    told |= {name: "category" for name in told if told[name] == "ordered"}
    told |= dict.fromkeys(classes, "category")
    for name, kind in told.items():
        if holds_vectors(table.schema[name]) and kind in ("category", "number", "date"):
            raise InputError(f"{name} holds vectors, where one {kind} for each row is needed.")
    return told


def _choices(
    rows: pl.DataFrame, guesses: dict[str, tuple[str, str]], settled: Collection[str]
) -> dict[str, tuple[Choice, ...]]:
    found = {}
    for name, (kind, _) in guesses.items():
        is_worded = rows[name].dtype in (pl.String, pl.Categorical, pl.Enum)
        is_open = kind in ("category", "text", "identifier") and name not in settled
        if isinstance(dtype := rows[name].dtype, pl.Enum):
            is_worded = dtype.categories.str.contains(f"[{MARKS}]").any()
        if kind == "choices" or (is_worded and is_open and not name_hints.names_a_person(name)):
            found[name] = choices_in(as_text(whole_if_possible(rows[name])), kind == "choices")
        if kind == "choices" and not found[name]:
            raise InputError(f"--kind {name}=choices: no answer is in {MIN_ROWS} of its cells.")
    return {name: options for name, options in found.items() if options}


def _vectors(table: Table, name: str) -> Assessed:
    column, blank_share, is_embedding = vector_column(table, name)
    reason = f"{'sparse ' * column.is_sparse}vectors of {column.length:,} numbers"
    return Assessed(column, reason, blank_share, is_embedding=is_embedding)


def _unread_warning(columns: list[pl.Series]) -> tuple[str, ...]:
    if not columns:
        return ()
    names = first_few([cells.name for cells in columns])
    verbs = "looks numeric but was" if len(columns) == 1 else "look numeric but were"
    return (f"{names} {verbs} not read as numbers: too many cells are not one plain amount.",)


@dataclass(frozen=True)
class _ExactCounts:
    """What must be exact, and so is counted over all rows."""

    spellings: dict[str, Counter[str | None]]
    ranges: dict[str, tuple[float, float]]
    infinities: Counter[str]

    @classmethod
    def of(
        cls, categories: list[str], measures: dict[str, str], block: pl.DataFrame
    ) -> "_ExactCounts":
        ranges, infinities = {}, Counter[str]()
        for name, kind in measures.items():
            values = as_floats(block[name], kind)
            ranges[name] = np.fmin.reduce(values), np.fmax.reduce(values)
            if np.abs(ranges[name]).max() > LARGEST:
                infinities[name] = int((np.abs(values) > LARGEST).sum())
        return cls({name: count_spellings(block[name]) for name in categories}, ranges, infinities)

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(
            f"{name}: infinite values count as blanks ({count:,} of them)."
            for name, count in self.infinities.items()
        )

    def __add__(self, other: "_ExactCounts") -> "_ExactCounts":
        return _ExactCounts(
            {name: counts + other.spellings[name] for name, counts in self.spellings.items()},
            {
                name: (np.fmin(low, other.ranges[name][0]), np.fmax(high, other.ranges[name][1]))
                for name, (low, high) in self.ranges.items()
            },
            self.infinities + other.infinities,
        )


def _exact_counts(
    table: Table, rows: pl.DataFrame, guesses: dict[str, tuple[str, str]]
) -> _ExactCounts:
    categories = (name for name, (kind, _) in guesses.items() if kind == "category")
    few = [name for name in categories if rows[name].n_unique() <= COUNTED_SPELLINGS]
    measures = {name: kind for name, (kind, _) in guesses.items() if kind in ("number", "date")}
    return table.total(partial(_ExactCounts.of, few, measures), "Looking at the columns")


def _category(name: str, reason: str, spellings: Counter[str | None], in_full: bool) -> Assessed:
    keys = {text: exact_key(text) for text in spellings if text is not None}
    blanks = {text for text, key in keys.items() if key in BLANKS}
    values = blank_lookalikes(name, keys.keys() - blanks, in_full) if blanks else set()
    keys = {text: key for text, key in keys.items() if text not in blanks or text.strip() in values}
    if is_yes_no(set(keys.values())):
        keys = {text: "yes" if key in YES else "no" for text, key in keys.items()}
        reason = "yes or no" if reason == "words" else reason
    grouped = defaultdict(list)
    for text in sorted(keys, key=lambda text: (-spellings[text], text)):
        grouped[keys[text]].append(text)
    sizes = {key: sum(spellings[text] for text in texts) for key, texts in grouped.items()}
    rows, filled = spellings.total(), sum(sizes.values())
    if len(sizes) < 2 and (not sizes or filled == rows):
        return Assessed(Column(name, "constant"), "the same in every row" if sizes else "empty")
    kept = sorted(sizes)
    if len(kept) > (MAX_CLASSES if in_full else MAX_LEVELS):
        common = sorted(kept, key=lambda key: -sizes[key])[:MAX_LEVELS]
        kept = sorted(key for key in common if sizes[key] >= max(RARE_LEVEL * rows, 5))
    if reason == "words":
        reason = f"{len(sizes):,} different values" if len(sizes) > 1 else "one value, or blank"
    levels = tuple(Level(" ".join(grouped[key][0].split()), tuple(grouped[key])) for key in kept)
    other = (filled - sum(sizes[key] for key in kept)) / rows
    column, counts = Column(name, "category", levels=levels), tuple(sizes[key] for key in kept)
    return Assessed(column, reason, 1 - filled / rows, other, sizes=counts)


def _check_readable(cells: pl.Series, kind: str, exact: _ExactCounts) -> None:
    if kind == "vector":
        raise InputError(
            f"--kind {cells.name}=vector: its cells were not read as lists of numbers."
        )
    if cells.name not in exact.ranges:
        return
    if np.isnan(exact.ranges[cells.name][0]) or (kind == "date" and cells.dtype.is_numeric()):
        raise InputError(f"--kind {cells.name}={kind}: its cells cannot be read as {kind}s.")


def _measure(
    cells: pl.Series,
    kind: str,
    reason: str,
    exact: _ExactCounts,
    read_report: ReadReport,
    is_exact: bool,
) -> Assessed:
    """In a column that `is_exact`, no number is taken to stand for a missing one."""
    name, (low, high) = cells.name, exact.ranges[cells.name]
    unit = "time" if cells.dtype == pl.Time else "date"
    if not low < high:
        constant = Column(name, "constant", unit if kind == "date" else "")
        return Assessed(constant, "empty" if np.isnan(low) else "one value only")
    unit = unit if kind == "date" else read_report.units.get(name, "")
    epoch, writing = read_report.epochs.get(name, ""), _writing(cells, read_report)
    column = Column(name, kind, unit, epoch=epoch, writing=writing)
    values = as_floats(cells, kind)
    known = finite = values[np.abs(values) <= LARGEST]
    if stand_ins := _stand_ins(column, finite, (low, high), is_exact):
        column = replace(column, stand_ins=stand_ins)
        known = finite[~column.is_missing(finite)]
    for value in stand_ins:
        shown = np.datetime64(int(value), "D") if kind == "date" else f"{value:g}"
        reason += f"; {shown} stands for missing"
    if kind == "number" and not unit and _are_years(known, name):
        column = replace(column, unit="year")
    if column.is_missing(np.array(low)):
        low = known.min(initial=LARGEST)
    if column.is_missing(np.array(high)):
        high = known.max(initial=-LARGEST)
    return Assessed(
        column,
        reason,
        blank_share=(len(values) - len(known)) / len(values),
        extent=(float(low), float(high)),
        mean=float(known.sum() / max(len(known), 1)),
        tally=_tally(finite) if kind == "number" and not column.unit else (),
    )


def _stand_ins(
    column: Column, values: Array, ends: tuple[float, float], is_exact: bool
) -> tuple[float, ...]:
    if column.unit == "date":
        return date_sentinels(np.r_[values, ends])
    return sentinels(column.name, values) if column.kind == "number" and not is_exact else ()


def _tally(values: Array) -> tuple[tuple[float, int], ...]:
    if len(np.unique(values[: 4 * MAX_LEVELS])) > MAX_LEVELS:  # which most columns show at once
        return ()
    distinct, counts = np.unique(values, return_counts=True)
    are_few = len(distinct) <= MAX_LEVELS and not (distinct % 1).any()
    return tuple(zip(distinct.tolist(), counts.tolist(), strict=True)) if are_few else ()


def _writing(cells: pl.Series, read_report: ReadReport) -> Writing | None:
    if cells.dtype == pl.Duration:
        return Writing(is_interval=True)
    has_own_mark = cells.dtype.is_float() and read_report.locale.decimal == ","
    return read_report.writings.get(cells.name) or (Writing(decimal=".") if has_own_mark else None)


def _are_years(values: Array, name: str) -> bool:
    """Years are written without a thousands mark, and are early or late rather than low or high."""
    return name_hints.names_a_year(name) and bool((np.abs(values - 1950) < 400).all())
