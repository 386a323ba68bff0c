"""The one pass over new rows: it scores them, and counts their cells for the summary."""

from collections.abc import Callable, Collection
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from sortal.compute.runtime.arrays import Array
from sortal.compute.runtime.blas import one_blas_thread
from sortal.jobs.common.dataset import Dataset
from sortal.model.baseline import Baseline
from sortal.model.protocols import TableModel
from sortal.table.blocks.table import Table
from sortal.table.values.columns import Column, Values, as_floats, values_of


class BlockScorer(NamedTuple):
    add: Callable[[pl.DataFrame, Values], pl.DataFrame]  # takes a block, and its values
    names: dict[str, str]  # the data's spelling of each column that `add` needs
    paths: tuple[str, ...] = ()  # of other files that were read for it

    def in_model_terms(self, block: pl.DataFrame) -> pl.DataFrame:
        if all(ours == theirs for ours, theirs in self.names.items()):
            return block
        return pl.DataFrame({ours: block[theirs] for ours, theirs in self.names.items()})


class CellTally(NamedTuple):
    rows: int
    odd_cells: Array  # for each of the model's columns: the blank, the new and the unreadable
    bins: Array  # of the baseline's histograms, end to end

    def counts(self, baseline: Baseline, moved_on: Collection[str] = ()) -> list[Array]:
        """Of the dates that have `moved_on`, only the share of blanks is left to differ."""
        histograms = baseline.histograms
        counts = np.split(self.bins, np.cumsum([len(own.counts) for own in histograms])[:-1])
        for at, histogram in enumerate(histograms):
            if histogram.column.name in moved_on:
                old, new = histogram.counts[:-1], counts[at]
                counts[at] = np.append(old * (new[:-1].sum() / old.sum()), new[-1])
        return counts


def scored(
    dataset: Dataset, fitted: TableModel, scorer: BlockScorer, step: str
) -> tuple[Table, CellTally]:
    table, added = dataset.table.select(scorer.names.values()), dataset.added_names(fitted.adds)
    score = partial(_scored_block, fitted.columns, fitted.baseline, scorer, added)
    with one_blas_thread():
        rows, tallies = Table.noting(
            table.runner, [(score, [block]) for block in table.blocks], step
        )
    return dataset.table.beside(rows), CellTally._make(map(sum, zip(*tallies, strict=True)))


def _scored_block(
    columns: list[Column],
    baseline: Baseline | None,
    scorer: BlockScorer,
    added: dict[str, str],
    block: pl.DataFrame,
) -> tuple[pl.DataFrame, CellTally]:
    own = scorer.in_model_terms(block)
    values = values_of(columns, own)
    odd_cells = [_odd_cells(column, own[column.name], values[column.name]) for column in columns]
    histograms = baseline.histograms if baseline else ()
    bins = [histogram.count(values[histogram.column.name]) for histogram in histograms]
    tally = CellTally(block.height, np.array(odd_cells), np.concatenate([np.zeros(0, int), *bins]))
    return scorer.add(own, values).rename(added), tally


def _odd_cells(column: Column, cells: pl.Series, values: Array) -> tuple[int, int, int]:
    blank = int(np.count_nonzero(column.is_blank(values)))
    new = int(np.count_nonzero(values == column.other)) if column.is_category else 0
    if cells.dtype != pl.String or not column.is_measure:
        return blank, new, 0
    stand_ins = column.is_missing(as_floats(cells, column.kind)).sum() if column.stand_ins else 0
    return blank, new, blank - cells.null_count() - int(stand_ins)
