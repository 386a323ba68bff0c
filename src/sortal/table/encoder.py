"""From columns in the user's units to a matrix. An encoding is data, so SQL can be made of it."""

import itertools
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from sortal.compute.arrays import Array, as_points
from sortal.compute.bins import bin_of
from sortal.compute.jit import kernel
from sortal.compute.nearest import nearest_centre
from sortal.table.columns import Column, Values
from sortal.table.words import Words


@dataclass(frozen=True)
class Curve:
    """Straight lines through (knot, height) points, level beyond the ends."""

    column: Column
    knots: Array
    heights: Array
    blank: float | None  # None leaves a blank as NaN, for an assigner that copes with it
    usual: tuple[float, float]  # a row with a value outside these is atypical
    how: str

    width = 1

    def __post_init__(self) -> None:
        if self.knots.shape != self.heights.shape or self.knots.ndim != 1 or not len(self.knots):
            raise ValueError("a curve needs a height for each knot")

    @cached_property
    def pieces(self) -> tuple[Array, Array, Array]:
        """The start, height and slope of each piece: below the knots, between, above, and blank."""
        slopes = np.diff(self.heights) / np.diff(self.knots)
        blank = np.nan if self.blank is None else self.blank
        starts = np.r_[self.knots[0], self.knots, 0]
        return starts, np.r_[self.heights[0], self.heights, blank], np.r_[0, slopes, 0, 0]

    def times(self, factor: float) -> "Curve":
        return replace(
            self, heights=self.heights * factor, blank=self.blank and self.blank * factor
        )

    def encode(self, values: Array) -> Array:
        result = np.empty(len(values))
        _follow(as_points(values, np.float64), bin_of(values, self.knots), *self.pieces, result)
        return result[:, None]

    def decode(self, heights: Array) -> Array:
        return np.interp(heights, self.heights, self.knots)

    def cells(self, matrix: Array) -> pl.Series:
        cells = pl.Series(self.column.name, self.decode(matrix[:, 0]))
        return cells.round().cast(pl.Int32).cast(pl.Date) if self.column.unit == "date" else cells


@kernel
def _follow(
    values: Array, pieces: Array, starts: Array, heights: Array, slopes: Array, result: Array
) -> None:
    for row in range(len(values)):
        piece = np.uint32(pieces[row])
        result[row] = heights[piece] + (
            slopes[piece] * (values[row] - starts[piece]) if slopes[piece] else 0
        )


@dataclass(frozen=True)
class Lookup:
    """A row of `vectors` for each level, then one for other levels, then one for blanks."""

    column: Column
    vectors: Array
    how: str

    def __post_init__(self) -> None:
        if self.vectors.ndim != 2 or len(self.vectors) != self.column.blank + 1:
            raise ValueError("a lookup needs a vector for each level")

    @property
    def width(self) -> int:
        return self.vectors.shape[1]

    def times(self, factor: float) -> "Lookup":
        return replace(self, vectors=self.vectors * factor)

    def encode(self, values: Array) -> Array:
        return self.vectors.take(values, axis=0)

    def cells(self, matrix: Array) -> pl.Series:
        """Return the nearest level to each row."""
        nearest = nearest_centre(as_points(matrix), self.vectors[: self.column.other])
        return pl.Series(self.column.name, [level.label for level in self.column.levels]).gather(
            nearest
        )


Encoding = Curve | Lookup | Words


@dataclass(frozen=True)
class Encoder:
    """With a `projection`, the encoded columns, less any `centre`, are multiplied by it. With a
    `source`, the encodings' own columns are the dimensions that it gives."""

    encodings: tuple[Encoding, ...]
    projection: Array | None = None
    centre: Array | None = None
    source: "Encoder | None" = None

    def __post_init__(self) -> None:
        if self.projection is not None and self.projection.shape[:-1] != (self._own_width,):
            raise ValueError("the projection does not fit the columns")

    @property
    def columns(self) -> list[Column]:
        return self.source.columns if self.source else [each.column for each in self.encodings]

    @cached_property
    def _own_width(self) -> int:
        return sum(encoding.width for encoding in self.encodings)

    @property
    def width(self) -> int:
        return self._own_width if self.projection is None else self.projection.shape[1]

    @cached_property
    def spans(self) -> dict[str, slice]:
        """Where each column lies in the matrix, before any projection."""
        stops = itertools.accumulate(encoding.width for encoding in self.encodings)
        pairs = zip(self.encodings, stops, strict=True)
        return {each.column.name: slice(stop - each.width, stop) for each, stop in pairs}

    def encode(self, values: Values, rows: slice = slice(None)) -> Array:
        if self.source:
            values, rows = self.source.as_values(values, rows), slice(None)
        count = len(values[self.encodings[0].column.name][rows])
        matrix = np.empty((count, self._own_width), np.float32)
        for encoding, (name, span) in zip(self.encodings, self.spans.items(), strict=True):
            matrix[:, span] = encoding.encode(values[name][rows])
        if self.projection is None:
            return as_points(matrix)
        # In double precision, how the product is split into tiles cannot show in the result.
        return as_points(
            (matrix - (0.0 if self.centre is None else self.centre))
            @ self.projection.astype(np.float64),
            np.float32,
        )

    def as_values(self, values: Values, rows: slice = slice(None)) -> Values:
        matrix = self.encode(values, rows).astype(np.float64)
        return {f"dim_{number}": each for number, each in enumerate(matrix.T.copy(), 1)}

    def decode(self, vectors: Array) -> pl.DataFrame:
        """Undo a projection on orthonormal axes, and then the encodings. Text has no way back."""
        assert self.projection is not None
        matrix = vectors @ self.projection.T + (0.0 if self.centre is None else self.centre)
        return pl.DataFrame(
            [
                each.cells(matrix[:, span])
                for each, span in zip(self.encodings, self.spans.values(), strict=True)
                if not isinstance(each, Words)
            ]
        )

    def unusual(self, values: Values) -> Array:
        """Mark the rows with a value so extreme that the matrix does not show how far it is."""
        if self.source:
            return self.source.unusual(values)
        result = np.zeros(len(values[self.encodings[0].column.name]), bool)
        for each in self.encodings:
            if isinstance(each, Curve):
                numbers = values[each.column.name]
                result |= (numbers < each.usual[0]) | (numbers > each.usual[1])
        return result
