"""From columns in the user's units to a matrix. An encoding is data, so SQL can be made of it."""

import itertools
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from sortal.compute.distance.nearest_centre import nearest_centre
from sortal.compute.kernels.encode import Curves, Tables
from sortal.compute.runtime.arrays import Array, as_points
from sortal.compute.runtime.parallel import cut_every
from sortal.table.encoding.styles import ResponseStyle
from sortal.table.encoding.text import Words
from sortal.table.encoding.vectors import Vectors
from sortal.table.values.columns import Column, Values

CACHED_CELLS, MIN_RUN = 1 << 18, 1_024
FIRST_MONDAY = 4  # in days since 1970


@dataclass(frozen=True)
class Curve:
    """A piecewise-linear map through (knot, height) points, constant beyond the ends."""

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
    def pieces(self) -> Array:
        """The start, height and slope of each piece: below the knots, between, above, and blank."""
        slopes = np.diff(self.heights) / np.diff(self.knots)
        blank = np.nan if self.blank is None else self.blank
        starts = np.concatenate([self.knots[:1], self.knots, [0]])
        heights = np.concatenate([self.heights[:1], self.heights, [blank]])
        return np.column_stack([starts, heights, np.concatenate([[0], slopes, [0, 0]])])

    @cached_property
    def _kernel_input(self) -> Curves:
        return Curves.of([0], [self.knots], [self.pieces])

    def times(self, factor: float) -> "Curve":
        return replace(
            self, heights=self.heights * factor, blank=self.blank and self.blank * factor
        )

    def encode(self, values: Array) -> Array:
        self._kernel_input.fill([values], result := np.empty((len(values), 1)))
        return result

    def decode(self, heights: Array) -> Array:
        return np.interp(heights, self.heights, self.knots)

    def cells(self, matrix: Array) -> pl.Series:
        cells = pl.Series(self.column.name, self.decode(matrix[:, 0]))
        return cells.round().cast(pl.Int32).cast(pl.Date) if self.column.unit == "date" else cells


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


@dataclass(frozen=True)
class Seasonal:
    """A date's curve, and for each period its phase, for trees to cut, and two harmonics."""

    curve: Curve
    periods: tuple[float, ...]  # in days
    scale: float = 1.0

    @property
    def column(self) -> Column:
        return self.curve.column

    @property
    def width(self) -> int:
        return 1 + 5 * len(self.periods)

    def times(self, factor: float) -> "Seasonal":
        return replace(self, scale=self.scale * factor)

    def encode(self, values: Array) -> Array:
        turns = np.column_stack([phases(values, period) for period in self.periods])
        angles = 2 * np.pi * np.hstack([turns, 2 * turns])
        cycles = np.nan_to_num(np.hstack([2 * turns - 1, np.sin(angles), np.cos(angles)]))
        return self.scale * np.hstack([self.curve.encode(values), cycles])


def phases(days: Array, period: float) -> Array:
    """Return from 0 to 1. A week starts on Monday, so that the weekend is one piece."""
    return (days - FIRST_MONDAY) % period / period


Encoding = Curve | Lookup | Words | Vectors | Seasonal


@dataclass(frozen=True)
class Encoder:
    """With a `projection`, the encoded columns, less any `centre`, are multiplied by it. With a
    `source`, the encodings' own columns are the dimensions that it gives. Response `styles` are
    taken out of the values first."""

    encodings: tuple[Encoding, ...]
    projection: Array | None = None
    centre: Array | None = None
    source: "Encoder | None" = None
    styles: tuple[ResponseStyle, ...] = ()

    def __post_init__(self) -> None:
        if self.projection is not None and self.projection.shape[:-1] != (self._own_width,):
            raise ValueError("the projection does not fit the columns")

    @property
    def columns(self) -> list[Column]:
        return (
            self.source.columns if self.source else [encoding.column for encoding in self.encodings]
        )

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
        return {
            encoding.column.name: slice(stop - encoding.width, stop) for encoding, stop in pairs
        }

    @cached_property
    def _fillers(self) -> list[tuple[Curves | Tables, list[str]]]:
        curves = {curve.column.name: curve for curve in self.encodings if isinstance(curve, Curve)}
        tables = {
            lookup.column.name: lookup.vectors
            for lookup in self.encodings
            if isinstance(lookup, Lookup)
        }
        fillers: list[tuple[Curves | Tables, list[str]]] = []
        if offsets := [self.spans[name].start for name in curves]:
            knots, pieces = (
                [curve.knots for curve in curves.values()],
                [curve.pieces for curve in curves.values()],
            )
            fillers.append((Curves.of(offsets, knots, pieces), list(curves)))
        if offsets := [self.spans[name].start for name in tables]:
            fillers.append((Tables.of(offsets, list(tables.values())), list(tables)))
        return fillers

    def encode(self, values: Values, rows: slice = slice(None)) -> Array:
        if self.source:
            values, rows = self.source.as_values(values, rows), slice(None)
        values = {name: values[name][rows] for name in self.spans}
        for style in self.styles:
            values = style.removed(values)
        matrix = self._side_by_side(values)
        return as_points(matrix if self.projection is None else self._projected(matrix))

    def _side_by_side(self, values: Values) -> Array:
        first, *others = self.encodings
        if isinstance(first, Vectors) and not others:  # to spare a copy
            return first.encode(values[first.column.name])
        count = len(values[first.column.name])
        matrix = np.empty((count, self._own_width), np.float32)
        for encoding in self.encodings:
            if not isinstance(encoding, Curve | Lookup):
                matrix[:, self.spans[encoding.column.name]] = encoding.encode(
                    values[encoding.column.name]
                )
        for cut in self.cuts(count):
            for filler, names in self._fillers:
                filler.fill([values[name][cut] for name in names], matrix[cut])
        return matrix

    def cuts(self, rows: int) -> list[slice]:
        """Cut rows into runs that stay in the cache once they are encoded."""
        return cut_every(rows, max(CACHED_CELLS // max(self._own_width, 1), MIN_RUN))

    def _projected(self, matrix: Array) -> Array:
        """In double precision, how the product is split into tiles cannot show in the result."""
        projection = np.asarray(self.projection, np.float64)
        result = np.empty((len(matrix), self.width), np.float32)
        for cut in self.cuts(len(matrix)):
            result[cut] = (matrix[cut] - (0.0 if self.centre is None else self.centre)) @ projection
        return result

    def as_values(self, values: Values, rows: slice = slice(None)) -> Values:
        matrix = self.encode(values, rows).astype(np.float64)
        return {f"dim_{number}": dim for number, dim in enumerate(matrix.T.copy(), 1)}

    def decode(self, vectors: Array) -> pl.DataFrame:
        """Undo a projection on orthonormal axes, and then the encodings.

        Text and sparse vectors have no way back.
        """
        assert self.projection is not None
        matrix = vectors @ self.projection.T + (0.0 if self.centre is None else self.centre)
        return pl.DataFrame(
            [
                encoding.cells(matrix[:, span])
                for encoding, span in zip(self.encodings, self.spans.values(), strict=True)
                if not isinstance(encoding, Words | Seasonal) and not encoding.column.is_sparse
            ]
        )

    def unusual(self, values: Values) -> Array:
        """Mark the rows with a value so extreme that the matrix does not show how far it is."""
        if self.source:
            return self.source.unusual(values)
        result = np.zeros(len(values[self.encodings[0].column.name]), bool)
        for encoding in self.encodings:
            if isinstance(encoding, Curve):
                numbers = values[encoding.column.name]
                result |= (numbers < encoding.usual[0]) | (numbers > encoding.usual[1])
        return result
