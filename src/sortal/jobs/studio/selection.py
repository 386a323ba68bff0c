"""The rows on the map, and what sets any choice of them apart."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from sortal.compute.runtime.arrays import Array
from sortal.explain.profile import Bins
from sortal.explain.segments.contrasts import contrasts
from sortal.explain.segments.profile_table import highlights
from sortal.jobs.common.dataset import Dataset
from sortal.summaries.profiles import Highlight
from sortal.table.values.columns import Values, values_of


@dataclass(frozen=True)
class MappedRows:
    positions: Array  # of each dot's row, in the whole table
    frame: pl.DataFrame
    bins: Bins
    values: Values
    outcomes: list[str]

    @classmethod
    def of(cls, dataset: Dataset, rows: list[int]) -> "MappedRows":
        columns, positions = dataset.roles.described, np.array(rows, np.int64)
        values = values_of(columns, frame := dataset.table.take(positions))
        outcomes = [column.name for column in dataset.roles.outcomes]
        return cls(positions, frame, Bins.fit(columns, values, 2), values, outcomes)

    def highlights(self, dots: Array) -> list[Highlight]:
        """Compare the dots with the whole map, as a card compares a segment with the table."""
        sides = np.ones(len(self.positions), np.int64)
        sides[dots] = 0
        found = contrasts(self.bins.profile(self.values, sides, 2), set())
        by_name = {own.histogram.column.name: own for own in found if own.levels}
        shown: list[Highlight] = []
        for names in (by_name.keys() - self.outcomes,) * 2 + (self.outcomes,):  # twice a card's
            left = {*names} - {own["column"] for own in shown}
            shown += highlights(by_name, 0, [], [name for name in by_name if name in left])
        return shown
