"""A table that is opened once, for any number of jobs to run on."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, partial
from typing import Any

import polars as pl

from sortal.compute.runtime.arrays import Array
from sortal.errors import InputError
from sortal.jobs.common.ticks import Ticks, assessed_ticks, for_options, named_ticks, with_ticks
from sortal.summaries.job import Footer, Header, LogFacts
from sortal.table.blocks.coding import coded_columns
from sortal.table.blocks.table import Table
from sortal.table.io.open import Input
from sortal.table.sampling.sample import Sample, draw
from sortal.table.sampling.weights import RowWeights
from sortal.table.schema.batteries import with_batteries
from sortal.table.schema.components import Components
from sortal.table.schema.infer import Assessed, Assessment, assess
from sortal.table.schema.ordered import with_orders
from sortal.table.schema.roles import Roles, assign_roles
from sortal.table.values.columns import Column
from sortal.table.values.legends import ROWS, Legend
from sortal.table.values.names import Names, find, find_all, first_few, match, split
from sortal.table.values.read_options import ParseLocale, ReadOptions, ReadReport
from sortal.table.values.sharing import Gate

SAMPLE_CELLS = 3_000_000
MIN_SAMPLE_ROWS, MAX_SAMPLE_ROWS = 10_000, 50_000
CACHE_SIZE = 8  # assessments, and samples, that a table keeps


class CachedInput:
    """A table, and what has been worked out from it. Datasets of the same table share one."""

    def __init__(self, source: Input) -> None:
        self.table, self.read_report = source.table, source.read_report
        self.written = source.written
        self.assess = lru_cache(CACHE_SIZE)(partial(_assess, source))
        self.draw = lru_cache(CACHE_SIZE)(partial(draw, source.table))

    @cached_property
    def coded(self) -> "CachedInput | None":
        """The same with its repeated words as codes, if it has any. The output keeps the words."""
        if (codes := coded_columns(self.table, but=self.read_report.writings)) is None:
            return None
        words = self.table.select(codes.schema)
        written = words.beside(self.written) if self.written else words
        found = CachedInput(Input(self.table.beside(codes), self.read_report, written))
        found.coded = None
        return found


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """A table with its read report, kinds, roles and sample. `open_dataset` makes one.

    It never changes: a method that learns more of it, or alters its rows, returns another.
    """

    source: CachedInput
    reading: ReadOptions  # as the user asked; its `kinds` are those named in --kind
    use: Names = None
    ignore: Names = None
    keep: Names = None
    value: Names = None  # named in --value
    gate: Gate = field(default_factory=Gate)
    seed: int = 0
    max_sample_rows: int = MAX_SAMPLE_ROWS
    legends: Mapping[str, Legend] = field(default_factory=dict)  # from --dictionary, or a model
    given_noun: str = ""
    weights: RowWeights | None = None  # from --row-weight
    ticks: Ticks = field(default_factory=dict)  # columns that were added for questions' options
    components: Components = field(default_factory=dict)  # the input's columns behind a vector
    columns: tuple[Assessed, ...] = ()  # after `assessed`
    roles: Roles = field(default_factory=lambda: Roles(()))  # after `with_roles`
    log: LogFacts | None = None  # if the rows are a log's customers
    paths: tuple[str, ...] = ()  # of all the files behind it, which no output may replace
    reading_notes: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()  # on what was done to the rows after reading

    @classmethod
    def of(cls, source: Input, reading: ReadOptions) -> "Dataset":
        paths, notes = tuple(source.read_report.paths), tuple(source.read_report.notes)
        return cls(CachedInput(source), reading, paths=paths, reading_notes=notes)

    @property
    def table(self) -> Table:
        return self.source.table

    @property
    def read_report(self) -> ReadReport:
        return self.source.read_report

    @property
    def name(self) -> str:
        return self.read_report.name

    @property
    def locale(self) -> ParseLocale:
        return self.read_report.locale

    @property
    def kinds(self) -> Mapping[str, str]:
        return self.reading.kinds

    @property
    def noun(self) -> str:
        """What the rows are, in the plural."""
        return self.given_noun or ("customers" if self.log else ROWS)

    def legend_of(self, name: str) -> Legend:
        given = self.legends.get(match(name, self.legends) or "", Legend())
        return given.over(self.read_report.legends.get(name, Legend()))

    @property
    def sample(self) -> Sample:
        """Rows drawn by the values of the used columns."""
        roles, used = self.roles, tuple(self.roles.used)
        held = (*roles.described, *(own for own in roles.telling if own.kind == "text"))
        size = min(max(SAMPLE_CELLS // roles.width, MIN_SAMPLE_ROWS), self.max_sample_rows)
        size = size if self.weights else min(size, len(self.table))  # for jobs to share
        return self.source.draw(used, held, size, self.seed, self.weights)

    @property
    def size(self) -> int:
        """How many the rows stand for."""
        return round(self.weights.total) if self.weights else len(self.table)

    @property
    def drawn_from(self) -> int:
        """How many rows a sample is drawn from, once they are repeated by their weights."""
        return round(self.weights.total * self.weights.repeats) if self.weights else len(self.table)

    @property
    def shown_ids(self) -> list[str]:
        shown = (
            role.column for role in self.roles.all if self.gate.is_open and not role.is_ignored
        )
        return [column.name for column in shown if column.kind == "identifier"]

    @property
    def written_types(self) -> Mapping[str, pl.DataType]:
        """The types of the columns that go into the output as the input had them."""
        return self.source.written.schema if self.source.written else {}

    def with_table(
        self, table: Table, read_report: ReadReport | None = None, written: Table | None = None
    ) -> "Dataset":
        source = CachedInput(Input(table, read_report or self.read_report, written))
        return replace(self, source=source, columns=(), roles=Roles(()))

    def with_column(self, name: str, table: Table) -> "Dataset":
        """`table` has the same rows, with this one column added or changed."""
        written, others = self.source.written, [own for own in self.written_types if own != name]
        return self.with_table(table, None, written.select(others) if written and others else None)

    def renamed(self, names: dict[str, str]) -> "Dataset":
        rename = partial(pl.DataFrame.rename, mapping=names, strict=False)
        written = self.source.written and self.source.written.transform(rename)
        return self.with_table(self.table.transform(rename), None, written)

    def _is_extended_by(self, rows: Table) -> bool:
        names = self.table.schema.names()
        return rows.heights == self.table.heights and list(rows.schema)[: len(names)] == names

    def index_of(self, rows: Table) -> Any:
        """Return the input's pandas index, if it had one and these are its rows."""
        index = self.read_report.index
        is_whole = index is not None and len(index) == len(rows) and not self.log
        return index if is_whole and self._is_extended_by(rows) else None

    def as_written(self, rows: Table) -> Table:
        """Give rows that extend the table's own the cells that the input had."""
        if not (written := self.source.written) or not self._is_extended_by(rows):
            return rows
        return rows.beside(written).select(self._written_names(rows.schema))

    def written_rows(self, positions: Array) -> pl.DataFrame:
        rows = self.table.take(positions)
        if not (written := self.source.written):
            return rows
        return rows.with_columns(written.take(positions))[self._written_names(rows.columns)]

    def _written_names(self, names: Iterable[str]) -> list[str]:
        return [part for name in names for part in self.components.get(name, [name])]

    def with_kinds(self, kinds: Mapping[str, str]) -> "Dataset":
        return replace(self, reading=replace(self.reading, kinds=dict(kinds)))

    def with_paths(self, paths: Iterable[str]) -> "Dataset":
        return replace(self, paths=(*self.paths, *paths))

    def with_notes(self, notes: Iterable[str]) -> "Dataset":
        return replace(self, notes=(*self.notes, *notes))

    def values_among(self, columns: Collection[str]) -> tuple[str, ...]:
        """Return those of the columns that --value names."""
        named = split(self.value, self.table.schema)
        return tuple(found for name in named if (found := match(name, columns)))

    def assessed(
        self, kinds: Mapping[str, str], classes: Iterable[str] = (), only: Sequence[str] = ()
    ) -> "Dataset":
        """Tell what all the columns hold, or `only` those. `classes` are columns of labels."""
        value = self.values_among(only or self.table.schema)
        found = self.source.assess(tuple(kinds.items()), tuple(classes), tuple(only), value)
        # The terminal shows only the first few notes.
        notes = dict.fromkeys((*found.warnings, *self.reading_notes, *found.notes))
        columns = found.columns
        if self.legends or self.read_report.legends:
            columns = tuple(
                replace(own, column=replace(own.column, legend=self.legend_of(own.column.name)))
                for own in columns
            )
        return replace(self, columns=columns, reading_notes=tuple(notes))

    def with_roles(
        self,
        outcome: Names = None,
        classes: Mapping[Any, str] | None = None,
        reserved: Mapping[Any, str] | None = None,
        keeps_outcomes: bool = False,
        embeddings_lead: bool = True,
    ) -> "Dataset":
        """`classes` (of labels) and `reserved` are columns the job needs, each with its part."""
        if len(self.table) < 2:
            raise InputError(f"{self.name} has only one row.")
        classes = {name: part for name, part in (classes or {}).items() if name}
        coded = replace(self, source=self.source.coded or self.source)  # many passes will follow
        assessed, reserved = coded.assessed(self.kinds, classes), {**(reserved or {}), **classes}
        reserved |= {self.weights.name: "the weight, named in --row-weight"} if self.weights else {}
        ignored = find_all(self.ignore, self.table.schema, "--ignore")
        assessed = assessed._with_orders(classes)._with_options({*reserved, *ignored})
        named = partial(for_options, table=assessed.table, ticks=assessed.ticks)
        roles = assign_roles(
            list(assessed.columns),
            named(self.use, "--use"),
            named(self.ignore, "--ignore"),
            named(outcome, "--outcome"),
            reserved,
            keeps_outcomes,
            embeddings_lead,
        )
        for value in self.values_among(self.table.schema):
            if roles[value].is_ignored:  # --value asks for its figures
                roles = roles.with_role(value, described=roles[value].column.is_measure)
        dataset = replace(assessed, roles=roles).gated(classes)
        if self.weights and any(column.kind == "text" for column in roles.telling):
            # Words are counted in the sample, where one person's may be there many times.
            least = self.gate.min_rows * self.weights.most_copies(self.table)
            return replace(dataset, gate=replace(self.gate, min_rows=least))
        return dataset

    def _with_orders(self, classes: Collection[str]) -> "Dataset":
        kinds = {find(name, self.table.schema, "--kind"): own for name, own in self.kinds.items()}
        told = [name for name in kinds if kinds[name] == "ordered" and name not in classes]
        settled = {*kinds, *classes, *self.values_among(self.table.schema)}
        columns = with_orders(self.columns, told, settled := settled - {*told})
        settled |= {*self.ticks, *find_all(self.ignore, self.table.schema, "--ignore")}
        return replace(self, columns=tuple(with_batteries(columns, settled)))

    def _with_options(self, unneeded: Collection[str]) -> "Dataset":
        """A model's options are there already, and stay as it knows them."""
        known = {choice.question for choice in self.ticks.values()}
        questions = (own for own in self.columns if own.column.name not in {*unneeded, *known})
        choices = (choice for own in questions for choice in own.choices)
        dataset = self.with_ticks(named_ticks(choices, list(self.table.schema)))
        if not (ticks := dataset.ticks):
            return self
        legends = {choice.question: self.legend_of(choice.question) for choice in ticks.values()}
        own = (assessed for assessed in self.columns if assessed.column.name not in ticks)
        return replace(dataset, columns=(*own, *assessed_ticks(dataset.table, ticks, legends)))

    def with_ticks(self, ticks: Ticks) -> "Dataset":
        if not ticks:
            return self
        dataset = self.with_table(with_ticks(self.table, ticks), None, self.source.written)
        return replace(dataset, ticks={**self.ticks, **ticks})

    def gated(self, classes: Collection[str] = ()) -> "Dataset":
        """Pass the roles' columns through the gate. `classes` are spelled out however rare."""
        roles, stopped = [], []
        for role, assessed in zip(self.roles.all, self.columns, strict=True):
            is_class = role.column.name in classes
            gate = self.gate.without_count if is_class else self.gate
            column = gate.column(role.column, assessed.sizes)
            roles.append(replace(role, column=column))
            if column != role.column and (role.used or role.described):
                stopped.append(column.name)
        return replace(self, roles=Roles(tuple(roles))).with_notes(_withheld_note(stopped))

    def assessment_of(self, name: str) -> Assessed:
        """What a column holds, before the gate."""
        return next(own for own in self.columns if own.column.name == name)

    def with_role(self, column: Column, **changes: Any) -> "Dataset":
        return replace(self, roles=self.roles.with_role(column.name, column=column, **changes))

    def leaving_out(self, reasons: Mapping[str, str]) -> "Dataset":
        return replace(self, roles=self.roles.leaving_out(reasons))

    def column(self, name: str | None, option: str) -> str | None:
        return None if name is None else find(name, self.table.schema, option)

    def added_names(self, wanted: Sequence[str]) -> dict[str, str]:
        """Return the name for each added column; the input's own columns keep theirs."""
        taken, names = {name.casefold() for name in (*self.table.schema, *self.written_types)}, {}
        for name in wanted:
            names[name] = name
            while names[name].casefold() in taken:
                names[name] = f"sortal_{names[name]}"
        return names

    def rows_with(
        self,
        add: Callable[..., pl.DataFrame],
        wanted: Sequence[str],
        step: str,
        numbered: bool = False,
        reads: Iterable[Column] | None = None,
    ) -> Table:
        """Return the rows with the columns that `add` makes of each block, or of its `reads`."""
        table = self.table if reads is None else self.table.select(own.name for own in reads)
        added = table.transform(partial(_renamed, add, self.added_names(wanted)), step, numbered)
        return self.table.beside(added)

    def header(self, job: str) -> Header:
        """Return the start of a job's summary."""
        header: Header = {
            "job": job,
            "input": self.name,
            "n_rows": len(self.table),
            "noun": self.noun,
        }
        if own := self.weights:
            header["row_weight"] = {
                "column": own.name,
                "total": own.total,
                "effective_rows": own.effective,
            }
        return header

    def footer(self, job_notes: Iterable[str]) -> Footer:
        """Return the end of a job's summary."""
        notes = [*self.reading_notes, *self.notes, *job_notes]
        return {"log": self.log, "notes": notes} if self.log else {"notes": notes}

    def __repr__(self) -> str:
        return f"<sortal dataset {self.name}: {len(self.table):,} × {len(self.table.schema):,}>"


def _withheld_note(names: list[str]) -> list[str]:
    note = (
        f"Rare values, names or contact details in {first_few(names)} are "
        "spelled out only in the rows, unless you give --show-ids."
    )
    return [note] if names else []


def _assess(
    source: Input,
    kinds: tuple[tuple[str, str], ...],
    classes: tuple[str, ...],
    only: tuple[str, ...],
    value: tuple[str, ...],
) -> Assessment:
    table = source.table.select(only) if only else source.table
    return assess(Input(table, source.read_report), dict(kinds), classes, value)


def _renamed(
    add: Callable[..., pl.DataFrame], names: dict[str, str], block: pl.DataFrame, **start: int
) -> pl.DataFrame:
    return add(block, **start).rename(names)
