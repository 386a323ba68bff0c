"""From columns in the user's units to a matrix. An encoding is data, so SQL can be made of it."""

import itertools
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sortal.compute.arrays import Array, as_points
from sortal.compute.bins import bin_of
from sortal.table.columns import Column, Values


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
        piece = bin_of(values, self.knots)
        starts, heights, slopes = (each.take(piece) for each in self.pieces)
        return (heights + slopes * (np.fmax(values, self.knots[0]) - starts))[:, None]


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


@dataclass(frozen=True)
class Encoder:
    encodings: tuple[Curve | Lookup, ...]

    @property
    def columns(self) -> list[Column]:
        return [encoding.column for encoding in self.encodings]

    @property
    def width(self) -> int:
        return sum(encoding.width for encoding in self.encodings)

    @property
    def spans(self) -> dict[str, slice]:
        """Where each column lies in the matrix."""
        stops = itertools.accumulate(encoding.width for encoding in self.encodings)
        pairs = zip(self.encodings, stops, strict=True)
        return {each.column.name: slice(stop - each.width, stop) for each, stop in pairs}

    def encode(self, values: Values, rows: slice = slice(None)) -> Array:
        count = len(values[self.encodings[0].column.name][rows])
        matrix = np.empty((count, self.width), np.float32)
        for encoding, (name, span) in zip(self.encodings, self.spans.items(), strict=True):
            matrix[:, span] = encoding.encode(values[name][rows])
        return as_points(matrix)

    def unusual(self, values: Values) -> Array:
        """Mark the rows with a value so extreme that the matrix does not show how far it is."""
        result = np.zeros(len(values[self.encodings[0].column.name]), bool)
        for each in self.encodings:
            if isinstance(each, Curve):
                numbers = values[each.column.name]
                result |= (numbers < each.usual[0]) | (numbers > each.usual[1])
        return result
