"""How each sort of model is used on new rows. A job that needs more subclasses one of these."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar, Generic, NamedTuple, TypeVar

import polars as pl

from sortal.compute.runtime.arrays import Array
from sortal.errors import InputError
from sortal.explain.drift import drift
from sortal.explain.formatting import counted
from sortal.jobs.apply.moving_dates import Rewind, may_move_on, rewound
from sortal.jobs.apply.options import ApplyOptions
from sortal.jobs.apply.scoring import BlockScorer, CellTally, scored
from sortal.jobs.apply.summary import AppliedFacts
from sortal.jobs.apply.view import ApplyView
from sortal.jobs.common.align import dataset_for_model, spelling_in
from sortal.jobs.common.baskets import BasketForm, basket_rows, baskets_for
from sortal.jobs.common.dataset import Dataset
from sortal.jobs.common.encoding import used_for
from sortal.model.baseline import Baseline
from sortal.model.protocols import BasketModel, FittedModel, RowModel, TableModel
from sortal.summaries.columns import ColumnEntry
from sortal.summaries.drift import Drift
from sortal.table.blocks.table import Table
from sortal.table.sampling.sample import survey
from sortal.table.schema.infer import SURVEY_ROWS
from sortal.table.values.columns import Column, Values

FEW_ROWS = 20  # in fewer, a column of unreadable cells may be bad luck and not the wrong column
FittedT = TypeVar("FittedT", bound=FittedModel)
TableModelT = TypeVar("TableModelT", bound=TableModel)
RowModelT = TypeVar("RowModelT", bound=RowModel)


class Applied(NamedTuple):
    dataset: Dataset
    rows: Table
    facts: AppliedFacts
    columns: list[ColumnEntry]


class RowCounts(NamedTuple):
    """What the summary says of the scored rows, and the counts that drift is judged by."""

    facts: AppliedFacts
    sizes: Array | None = None  # of the noise and of each segment
    far: int | None = None


@dataclass(frozen=True)
class Applier(ABC, Generic[FittedT]):
    fitted: FittedT
    options: ApplyOptions
    view: ClassVar[type[ApplyView]] = ApplyView
    takes_before: ClassVar[bool] = False

    @property
    def takes_history(self) -> bool:
        return False

    @abstractmethod
    def apply(self, notes: list[str]) -> Applied: ...


class BasketApplier(Applier[BasketModel]):
    def apply(self, notes: list[str]) -> Applied:
        fitted = self.fitted
        form = BasketForm(fitted.basket, fitted.item, fitted.cells)
        dataset = baskets_for(self.options.data, self.options, form)
        return Applied(dataset, basket_rows(dataset, fitted, "Going through the baskets"), {}, [])


class TableApplier(Applier[TableModelT]):
    @abstractmethod
    def scorer(self, dataset: Dataset, names: dict[str, str], notes: list[str]) -> BlockScorer:
        """`names` has the data's spelling of each of the model's columns."""

    def summarise(self, dataset: Dataset, rows: Table, scorer: BlockScorer) -> RowCounts:
        return RowCounts({})

    def apply(self, notes: list[str]) -> Applied:
        fitted, options = self.fitted, self.options
        dataset = dataset_for_model(options.data, options, fitted, options.as_of)
        names = {column.name: _counterpart(column, dataset) for column in fitted.columns}
        scorer = self.scorer(dataset, names, notes)
        rows, tally = scored(dataset, fitted, scorer, "Placing the rows")
        entries = [
            _column_entry(replace(column, name=names[column.name]), tally, at, notes)
            for at, column in enumerate(fitted.columns)
        ]
        facts, sizes, far = self.summarise(dataset, rows, scorer)
        if baseline := fitted.baseline:
            found = drift(baseline, tally.counts(baseline), sizes, far)
            facts["drift"] = self._but_for_time(found, baseline, dataset, scorer)
        return Applied(dataset.with_paths(scorer.paths), rows, facts, entries)

    def _but_for_time(
        self, found: Drift, baseline: Baseline, dataset: Dataset, scorer: BlockScorer
    ) -> Drift:
        """Where dates have moved on, judge the rows again as if they had not."""
        changed, table = {entry["name"] for entry in found["columns"]}, dataset.table
        dated = [
            own
            for own in baseline.histograms
            if own.column.name in changed and may_move_on(own.column)
        ]
        if not dated:
            return found
        some = scorer.in_model_terms(survey(table.select(scorer.names.values()), SURVEY_ROWS))
        if not (rewinds := [rewind for own in dated if (rewind := Rewind.of(own, some))]):
            return found
        earlier = dataset.with_table(table.transform(partial(rewound, rewinds, scorer.names)))
        rows, tally = scored(earlier, self.fitted, scorer, "Allowing for time")
        _, sizes, far = self.summarise(earlier, rows, scorer)
        moved = {rewind.column.name for rewind in rewinds}
        found = drift(baseline, tally.counts(baseline, moved), sizes, far)
        return {**found, "moved_on": sorted(moved)}


class RowApplier(TableApplier[RowModelT]):
    def scorer(self, dataset: Dataset, names: dict[str, str], notes: list[str]) -> BlockScorer:
        return BlockScorer(partial(_added_by, self.fitted), names)


def _added_by(fitted: RowModel, block: pl.DataFrame, values: Values) -> pl.DataFrame:
    return fitted.added(values)


def _counterpart(column: Column, dataset: Dataset) -> str:
    name = spelling_in(dataset.table, column.name, dataset.name)
    dtype = dataset.table.schema[name]
    is_moment = dtype.is_temporal() and dtype != pl.Duration
    if (column.kind == "date" and dtype.is_numeric()) or (column.kind == "number" and is_moment):
        raise InputError(f"The model takes {name} for a {column.kind}, but here it holds {dtype}.")
    return name


def _column_entry(column: Column, tally: CellTally, at: int, notes: list[str]) -> ColumnEntry:
    """Say how a column was used, with its blanks and the values that the model has not met."""
    blank, new, unread = tally.odd_cells[at].tolist()
    if unread >= FEW_ROWS and unread > tally.rows - blank:
        raise InputError(
            f"The model takes {column.name} for a {column.kind}, but here most cells that are "
            "filled hold something else."
        )
    if new:
        notes.append(
            f"{column.name}: {counted(new, 'row')} with a new or rare category, "
            "placed by the other columns."
        )
    if blank:
        notes.append(f"{column.name}: {counted(blank, 'blank row')}, placed all the same.")
    return used_for(column, "used by the model") | {"blank_rows": blank, "new_value_rows": new}
