"""How each column is distributed in each segment, as histograms that add up over blocks."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sortal.compute.kernels.bins import bin_of
from sortal.compute.runtime.arrays import Array, read_only
from sortal.compute.runtime.jit import kernel
from sortal.features.clock import DAY, quietest_hour
from sortal.metrics.agreement import contingency_table
from sortal.table.values.columns import Column, Values

MAX_BINS, MIN_BINS = 1_000, 60
MAX_CELLS = 2_000_000  # over all segments and columns


@dataclass(frozen=True)
class Histogram:
    """A row of bins for each segment, then one for the rows in none. The last bin is for blanks.

    A category's bins are its codes. A bin of numbers stands for their mean, so quantiles are exact
    where the values are few, and otherwise within a bin: a thousandth of the rows. A scale has a
    bin for each of its points.
    """

    column: Column
    counts: Array
    sums: Array
    squares: Array  # one for each row of bins
    squared_weights: Array | None = None  # of the filled rows, likewise, if the counts are weights

    def __add__(self, other: "Histogram") -> "Histogram":
        parts = self.counts + other.counts, self.sums + other.sums, self.squares + other.squares
        if self.squared_weights is None:
            return Histogram(self.column, *parts)
        return Histogram(self.column, *parts, self.squared_weights + other.squared_weights)

    @cached_property
    def overall(self) -> "Histogram":
        """The histogram of all rows, as its segment 0."""
        parts = self.counts, self.sums, self.squares, self.squared_weights
        totals = (part.sum(axis=0, keepdims=True) for part in parts if part is not None)
        return Histogram(self.column, *totals)

    @cached_property
    def _running(self) -> Array:
        return np.cumsum(self.counts[:, :-1], axis=1)

    def _before_its_day(self, segment: int) -> int:
        """A segment's day starts at its quietest hour. Return its rows from midnight until then."""
        if self.column.unit != "time":
            return 0
        counts = self.counts[segment, :-1]
        hours = self.sums[segment, :-1] / np.maximum(counts, 1)
        return int(counts[hours < quietest_hour(hours, counts)].sum())

    def shares(self, segment: int) -> Array:
        return self.counts[segment] / max(self.counts[segment].sum(), 1)

    def shares_elsewhere(self, segment: int) -> Array:
        rest = self.overall.counts[0] - self.counts[segment]
        return rest / max(rest.sum(), 1)

    def share_at(self, segment: int, value: float) -> float:
        """Return the share of rows on a value that is common enough to have a bin of its own."""
        at = np.isclose(self.sums[segment], value * self.counts[segment], rtol=1e-10, atol=0)
        return float(self.shares(segment)[:-1] @ at[:-1])

    def known(self, segment: int) -> float:
        return self.counts[segment, :-1].sum().item()

    def effective(self, segment: int) -> float:
        """Return the effective sample size of the filled rows (Kish, 1965)."""
        if self.squared_weights is None or not self.known(segment):
            return self.known(segment)
        return self.known(segment) ** 2 / float(self.squared_weights[segment])

    def total(self, segment: int) -> float:
        return float(self.sums[segment, :-1].sum())

    def mean(self, segment: int) -> float:
        if not (known := self.known(segment)):
            return np.nan
        if early := self._before_its_day(segment):
            return (self.total(segment) + early * DAY) / known % DAY
        return self.total(segment) / known

    def deviation(self, segment: int) -> float:
        known = self.known(segment)
        mean = self.total(segment) / known if known else np.nan
        freedom = max(known - known / (self.effective(segment) or 1), 0)
        return float(np.sqrt(max(self.squares[segment] - known * mean**2, 0) / (freedom or 1)))

    def quantiles(self, segment: int, *shares: float) -> list[float]:
        running = self._running[segment]
        if not running[-1]:
            return [np.nan] * len(shares)
        ranks = np.maximum(np.multiply(shares, running[-1]), 1e-9) + self._before_its_day(segment)
        bins = running.searchsorted(np.where(ranks > running[-1], ranks - running[-1], ranks))
        means = self.sums[segment][bins] / self.counts[segment][bins]
        return [float(f"{mean:.12g}") for mean in means.tolist()]

    def mean_rank(self, segment: int) -> float:
        """Return the share of all rows that the segment's average row lies above."""
        everyone, own = self.overall.counts[0, :-1], self.counts[segment, :-1]
        ranks = (np.cumsum(everyone) - everyone / 2) / max(everyone.sum(), 1)
        return float(ranks @ own / own.sum()) if own.any() else 0.5


@dataclass(frozen=True)
class Profile:
    sizes: Array  # of each segment, then of the rows in none
    histograms: dict[str, Histogram]
    rows: Array  # the same as `sizes`, but never weighted

    def __add__(self, other: "Profile") -> "Profile":
        added = {
            name: histogram + other.histograms[name] for name, histogram in self.histograms.items()
        }
        return Profile(self.sizes + other.sizes, added, self.rows + other.rows)

    @property
    def k(self) -> int:
        return len(self.sizes) - 1


@dataclass(frozen=True)
class Bins:
    """The bins of every column, fixed on a sample."""

    columns: tuple[Column, ...]
    edges: dict[str, Array]

    @classmethod
    def fit(cls, columns: list[Column], values: Values, k: int, max_bins: int = MAX_BINS) -> "Bins":
        count = min(max(MAX_CELLS // (k * len(columns) or 1), MIN_BINS), max_bins)
        edges = {
            column.name: column.scale.scores if column.scale else _edges(values[column.name], count)
            for column in columns
            if column.is_measure
        }
        return cls(tuple(columns), edges)

    def profile(
        self, values: Values, segments: Array, k: int, weights: Array | None = None
    ) -> Profile:
        """`segments` run from 0, with -1 for a row in none."""
        rows = np.where(segments < 0, k, segments)
        histograms = {
            column.name: self._count(column, values[column.name], rows, k)
            if weights is None
            else self._weigh(column, values[column.name], rows, k, weights)
            for column in self.columns
        }
        counts = np.bincount(rows, minlength=k + 1)
        sizes = counts if weights is None else np.bincount(rows, weights, k + 1)
        return Profile(
            sizes,
            histograms,
            counts if weights is None else np.bincount(rows[weights > 0], minlength=k + 1),
        )

    def _weigh(
        self, column: Column, values: Array, rows: Array, k: int, weights: Array
    ) -> Histogram:
        if column.is_category:
            bins, width, numbers = values, column.blank + 1, np.zeros(len(values))
        else:
            edges = self.edges[column.name]
            bins, width, numbers = bin_of(values, edges), len(edges) + 2, np.nan_to_num(values)
        counts, sums = (
            np.bincount(rows * width + bins, own, (k + 1) * width).reshape(k + 1, width)
            for own in (weights, weights * numbers)
        )
        squares = np.bincount(rows, weights * numbers**2, k + 1)
        squared_weights = np.bincount(rows, weights**2 * (bins < width - 1), k + 1)
        return Histogram(column, counts, sums, squares, squared_weights)

    def _count(self, column: Column, values: Array, rows: Array, k: int) -> Histogram:
        if column.is_category:
            counts = contingency_table(rows, values, (k + 1, column.blank + 1))
            return Histogram(column, counts, np.zeros((k + 1, 0)), np.zeros(k + 1))
        edges = self.edges[column.name]
        shape = k + 1, len(edges) + 2
        counts, sums, squares = np.zeros(shape, np.int64), np.zeros(shape), np.zeros(k + 1)
        _add_up(
            rows.astype(np.int32), bin_of(values, edges), read_only(values), counts, sums, squares
        )
        return Histogram(column, counts, sums, squares)


@kernel
def _add_up(
    rows: Array, bins: Array, values: Array, counts: Array, sums: Array, squares: Array
) -> None:
    for at in range(len(rows)):
        row, code, value = np.uint32(rows[at]), np.uint32(bins[at]), values[at]
        value = value if value == value else 0.0
        counts[row, code] += 1
        sums[row, code] += value
        squares[row] += value * value


def _edges(values: Array, count: int) -> Array:
    known = np.sort(values[~np.isnan(values)])
    if len(distinct := known[np.diff(known, prepend=-np.inf) > 0]) <= count:
        return distinct
    cuts, times = np.unique(
        known[np.linspace(0, len(known) - 1, count).astype(int)], return_counts=True
    )
    point_masses = cuts[times > 1]  # each gets a bin of its own
    return np.unique(np.r_[cuts, np.nextafter(point_masses, -np.inf)])
