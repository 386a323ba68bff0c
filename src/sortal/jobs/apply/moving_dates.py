"""Tell the dates that have merely moved on with time, and put them back to judge the rest."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from sortal.compute.runtime.arrays import Array
from sortal.model.baseline import ColumnHistogram
from sortal.table.values.columns import Column
from sortal.table.values.meanings import names_a_birth

SLACK = 0.1  # of the old dates' range, by which the earliest may fall back by chance


def may_move_on(column: Column) -> bool:
    """Later births are younger customers, which is no matter of time alone."""
    return column.unit in ("date", "year") and not names_a_birth(column.name)


@dataclass(frozen=True)
class Rewind:
    """Quantile mapping, from a column's new dates to those of the fit."""

    column: Column
    new: Array
    old: Array

    @classmethod
    def of(cls, histogram: ColumnHistogram, block: pl.DataFrame) -> "Rewind | None":
        column, old = histogram.column, histogram.edges
        values, counts = column.values(block), histogram.counts[:-1]
        if np.isnan(values).all() or not counts.any():
            return None
        new = np.nanquantile(values, np.cumsum(counts)[:-1] / counts.sum(), method="lower")
        is_later = new.mean() > old.mean() and (new >= old - SLACK * np.ptp(old)).all()
        return cls(column, new, old) if is_later else None

    def cells(self, block: pl.DataFrame) -> pl.Series:
        values, new, old = self.column.values(block), self.new, self.old
        beyond = values - np.clip(values, new[0], new[-1])
        slope = min(np.ptp(old) / np.ptp(new), 1) if np.ptp(new) else 1
        rewound = np.interp(values, new, old) + slope * beyond
        return pl.Series(self.column.name, rewound).fill_nan(None)


def rewound(rewinds: list[Rewind], names: dict[str, str], block: pl.DataFrame) -> pl.DataFrame:
    """`names` has the block's spelling of each of the model's columns."""
    own = pl.DataFrame({ours: block[theirs] for ours, theirs in names.items()})
    return block.with_columns(
        rewind.cells(own).alias(names[rewind.column.name]) for rewind in rewinds
    )
