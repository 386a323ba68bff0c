"""What the rows that a model was fitted on looked like, to set new rows against."""

from dataclasses import dataclass

import numpy as np

from sortal.compute.arrays import Array
from sortal.compute.bins import bin_of
from sortal.table.columns import Column, Values

BINS = 10


@dataclass(frozen=True)
class Shape:
    column: Column
    edges: Array
    counts: Array  # the last is of blanks

    def __post_init__(self) -> None:
        if self.counts.shape != (
            self.column.blank + 1 if self.column.is_category else len(self.edges) + 2,
        ):
            raise ValueError("a shape needs a count for each bin")

    def count(self, values: Array) -> Array:
        return _count(self.column, self.edges, values)


@dataclass(frozen=True)
class Baseline:
    shapes: tuple[Shape, ...]
    sizes: Array  # of the segments or classes, if the model has any
    far: int  # rows that were atypical, or outliers
    rows: int

    @classmethod
    def of(
        cls, columns: list[Column], values: Values, sizes: Array | None = None, far: int = 0
    ) -> "Baseline":
        shapes = []
        for column in columns:
            own = values[column.name]
            known, shares = own[~column.is_blank(own)], np.linspace(0, 1, BINS + 1)[1:-1]
            edges = (
                np.unique(np.quantile(known, shares, method="lower"))
                if column.is_measure and len(known)
                else np.zeros(1)
            )
            shapes.append(Shape(column, edges, _count(column, edges, own)))
        return cls(
            tuple(shapes),
            np.zeros(0) if sizes is None else sizes,
            int(far),
            len(values[columns[0].name]),
        )


def _count(column: Column, edges: Array, values: Array) -> Array:
    if column.is_category:
        return np.bincount(values, minlength=column.blank + 1)
    return np.bincount(bin_of(values, edges), minlength=len(edges) + 2)
