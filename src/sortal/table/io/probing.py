"""Tell from a few cells what each column might be, and so which test all its cells are put to."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import polars as pl

from sortal.table.blocks.table import Table
from sortal.table.values import codes, dates, epochs, numbers
from sortal.table.values.cells import Evidence, is_blank, tidied
from sortal.table.values.name_hints import names_a_code, names_a_version
from sortal.table.values.names import match
from sortal.table.values.read_options import ReadOptions
from sortal.table.values.units import Notation

Change = Callable[[pl.Series], pl.Series]
PROBED_ROWS = 300  # spread evenly, and as many from the top
_DIGIT = re.compile(r"\d|(?i:inf)")


@dataclass(frozen=True)
class CountEvidence(Evidence):
    clocks: int  # moments that are not midnight


@dataclass(frozen=True)
class Probe:
    name: str
    kind: str | None  # that the user or a model gave
    unit: str | None  # in which a model knows the column
    cells: list[str] = field(default_factory=list)  # some that are filled
    test: Callable[[pl.Series], Evidence] = numbers.gather_evidence
    notation: Notation = field(default_factory=Notation)
    reader: Change | None = None  # for cells that can be read in only one way
    epoch: str | None = None

    def read_by(self, reader: Change, epoch: str | None = None) -> "Probe":
        test = partial(_counted, reader, bool(epoch))
        return replace(self, test=test, reader=reader, epoch=epoch)


def probes(table: Table, reading: ReadOptions, separator: str) -> dict[str, Probe]:
    """Return a probe for each column that may need parsing."""
    kinds = {match(name, table.schema): kind for name, kind in reading.kinds.items()}
    units = {match(name, table.schema): unit for name, unit in reading.units.items()}
    spread = np.linspace(0, len(table) - 1, PROBED_ROWS).astype(int)
    some = table.take(np.union1d(spread, np.arange(min(PROBED_ROWS, len(table)))))
    found: list[Probe | None] = []
    texts = []
    for cells in some:
        probe = Probe(cells.name, kinds.get(cells.name), units.get(cells.name))
        if cells.dtype.is_numeric():
            found.append(_as_counted_dates(probe, cells))
        elif cells.dtype == pl.String and probe.kind not in ("text", "vector", "choices"):
            own = _filled(cells) or _first_values(table, cells.name)  # a sparse one may be missed
            has_digits = any(map(str.isnumeric, set("".join(own))))
            if probe.kind in ("number", "date") or (has_digits and not names_a_version(cells.name)):
                texts.append(replace(probe, cells=own))
    readers = _Readers(texts, separator == ",", has_lists=reading.told.decimal != ",")
    by_name = {probe.name: probe for probe in (*found, *map(readers.tested, texts)) if probe}
    return {name: by_name[name] for name in table.schema if name in by_name}


def _as_counted_dates(probe: Probe, cells: pl.Series) -> Probe | None:
    """Recognise 20240131, spreadsheet serials and Unix times."""
    if probe.kind not in (None, "date"):
        return None
    may_be_digits = cells.dtype.is_integer() and (cells[0] is None or cells[0] > 1e7)
    is_candidate = may_be_digits and (probe.kind or not names_a_code(probe.name))
    if is_candidate and 0 < cells.count() == _digit_dates(cells).count():
        return probe.read_by(_digit_dates)
    if epoch := epochs.epoch_of(probe.name, cells, is_told=bool(probe.kind)):
        return probe.read_by(partial(_epoch_dates, epoch), epoch)
    return None


class _Readers:
    """Each reader goes once over the cells of all columns, since a call costs more than a cell."""

    def __init__(self, texts: list[Probe], commas_separate: bool, has_lists: bool) -> None:
        self.commas_separate, self.has_lists = commas_separate, has_lists
        distinct = set().union(*(probe.cells for probe in texts))
        self.cells, self.read = pl.Series(list(distinct), dtype=pl.String), dict[Change, set[str]]()

    def _share(self, reader: Change, cells: list[str]) -> float:
        if reader not in self.read:
            self.read[reader] = set(self.cells.filter(reader(self.cells).is_not_null()))
        return sum(cell in self.read[reader] for cell in cells) / max(len(cells), 1)

    def tested(self, probe: Probe) -> Probe | None:
        name, kind, cells = probe.name, probe.kind, probe.cells
        if kind != "number" and cells and all(map(_is_count, cells)):
            counts = pl.Series(cells).cast(pl.Float64, strict=False)
            if dated := _as_counted_dates(probe, numbers.whole_if_possible(counts)):
                return dated
        if (
            kind != "number"
            and self.has_lists
            and codes.are_lists(name, cells, self.commas_separate)
        ):
            return None
        if kind != "date" and (counted := self._as_numbers(probe)):
            return counted
        are_labels = codes.are_digit_pairs(name, cells) or codes.are_yearless(cells)
        if kind not in (None, "date") or (not kind and are_labels):
            return None
        if self._share(dates.times_of_day, cells) == 1:
            return probe.read_by(dates.times_of_day)
        is_dated = kind or self._share(dates.either_way, cells) >= 0.5
        return replace(probe, test=dates.gather_evidence) if is_dated else None

    def _as_numbers(self, probe: Probe) -> Probe | None:
        notation, cells = Notation(), probe.cells
        figures = {cell for cell in set(cells) if _DIGIT.search(cell)}
        if probe.kind != "number" and 2 * sum(cell in figures for cell in cells) < len(cells):
            return None
        if not all(map(_is_count, cells)) or probe.unit is not None:
            notation = Notation.of(probe.name, cells, probe.unit)
        share = self._share(numbers.either_way, cells)
        if share < 0.5 and replace(notation, credit_sign=1) != Notation():
            share = numbers.either_way(pl.Series(cells, dtype=pl.String), notation).count()
            share /= max(len(cells), 1)
        if share < 0.5 and probe.kind != "number":
            return None
        test = partial(numbers.gather_evidence, notation=notation)
        return replace(probe, test=test, notation=notation)


def _is_count(cell: str) -> bool:
    return cell.strip().removeprefix("-").replace(".", "", 1).isdecimal()


def _filled(cells: pl.Series) -> list[str]:
    own = cells.to_list()
    blanks = set(filter(is_blank, set(own)))
    return [cell for cell in own if cell not in blanks]


def _first_values(table: Table, name: str) -> list[str]:
    return pl.concat(table.select([name]).map(_some_distinct)).to_list()


def _some_distinct(block: pl.DataFrame) -> pl.Series:
    distinct = block.to_series().drop_nulls().unique(maintain_order=True)
    return tidied(distinct).drop_nulls().head(PROBED_ROWS)


def _plain(cells: pl.Series) -> pl.Series:
    return tidied(cells) if cells.dtype == pl.String else cells


def _digit_dates(cells: pl.Series) -> pl.Series:
    return dates.from_digits(_plain(cells).cast(pl.Int64, strict=False))


def _epoch_dates(epoch: str, cells: pl.Series) -> pl.Series:
    return epochs.moments(epoch, _plain(cells))


def _counted(reader: Change, is_epoch: bool, cells: pl.Series) -> CountEvidence:
    read, filled, clocks = reader(cells), _plain(cells).count(), 0
    if is_epoch:
        filled -= int((_plain(cells).cast(pl.Float64, strict=False) == 0).sum())
        clocks = int((read != read.dt.truncate("1d")).sum())
    return CountEvidence(read.count(), filled - read.count(), (), (), clocks)
