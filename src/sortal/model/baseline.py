"""What the rows that a model was fitted on looked like, to set new rows against."""

from dataclasses import dataclass, replace

import numpy as np

from sortal.cluster import small_kmeans
from sortal.compute.kernels.bins import bin_of
from sortal.compute.runtime.arrays import Array
from sortal.table.values.columns import Column, Values
from sortal.table.values.sharing import MIN_ROWS
from sortal.table.values.vectors import blank_vectors, centred, sketched

BINS = 10
VECTOR_ROWS, ROWS_A_CENTRE = 4_000, 25
NEAR_SHARE = 0.95  # of vectors, which count as near a centre


@dataclass(frozen=True)
class ColumnHistogram:
    column: Column
    edges: Array
    counts: Array  # the last is of blanks

    def __post_init__(self) -> None:
        if self.edges.ndim != 1 or not _are_counts(self.counts) or len(self.counts) != self._bins:
            raise ValueError("a histogram needs a count for each bin")

    @property
    def _bins(self) -> int:
        return self.column.blank + 1 if self.column.is_category else len(self.edges) + 2

    @property
    def sizes(self) -> tuple[float, ...]:
        """The usual sizes of an amount, in order: its deciles without their signs or zero."""
        sizes = np.sort(np.abs(self.edges)) if self.column.kind == "number" else np.zeros(0)
        return tuple(sizes[sizes > np.finfo(float).tiny].tolist())

    def count(self, values: Array) -> Array:
        return _count(self.column, self.edges, values)


@dataclass(frozen=True)
class VectorHistogram(ColumnHistogram):
    """Has a bin for each centre, then one for the vectors far from all, and one for blanks.

    The only edge is the squared distance at which a vector is far.
    """

    centres: Array

    @property
    def _bins(self) -> int:
        return len(self.centres) + 2

    @classmethod
    def of(cls, column: Column, values: Array) -> "VectorHistogram":
        """The counts are of other rows than placed the centres, since those lie too near them."""
        fitted, counted = values[:VECTOR_ROWS:2], values[1:VECTOR_ROWS:2]
        centres = _centres(sketched(fitted)[~blank_vectors(fitted)])
        squares = _nearest(counted, centres)[1][~blank_vectors(counted)]
        edges = np.quantile(squares, [NEAR_SHARE]) * 1.001 if len(squares) else np.full(1, np.inf)
        empty = cls(column, edges, np.zeros(len(centres) + 2, int), centres)
        return replace(empty, counts=empty.count(counted))

    def count(self, values: Array) -> Array:
        nearest, squares = _nearest(values, self.centres)
        bins = np.where(squares > self.edges[0], len(self.centres), nearest)
        bins[blank_vectors(values)] = len(self.centres) + 1
        return np.bincount(bins, minlength=self._bins)


def _centres(points: Array) -> Array:
    """Each is the mean of enough rows to be nobody's own vector."""
    origin = np.zeros(points.shape[1], np.float32)
    if len(points) < MIN_ROWS:
        return origin[None]
    mean = (points := centred(points, origin)).mean(axis=0)
    k, rng = np.clip(len(points) // ROWS_A_CENTRE, 1, BINS), np.random.default_rng(0)
    labels = small_kmeans.from_scratch(small_kmeans.SmallRows.of(points - mean), int(k), rng).labels
    large = np.flatnonzero(np.bincount(labels) >= MIN_ROWS)
    return np.array([points[labels == label].mean(axis=0) for label in large])


def _nearest(values: Array, centres: Array) -> tuple[Array, Array]:
    """Return each vector's nearest centre, and its squared distance from that."""
    origin = centres.mean(axis=0)
    points, centres = centred(sketched(values), origin), centres - origin
    squares = np.square(centres).sum(axis=1) - 2 * (points @ centres.T)
    return squares.argmin(axis=1), squares.min(axis=1) + np.einsum("rc,rc->r", points, points)


@dataclass(frozen=True)
class Baseline:
    histograms: tuple[ColumnHistogram, ...]
    sizes: Array  # of the segments or classes, if the model has any
    far: int  # rows that were atypical, or outliers
    rows: int

    def __post_init__(self) -> None:
        if not _are_counts(self.sizes) or not 0 <= self.far <= self.rows > 0:
            raise ValueError("a baseline needs counts of rows")

    @classmethod
    def of(
        cls, columns: list[Column], values: Values, sizes: Array | None = None, far: int = 0
    ) -> "Baseline":
        histograms: list[ColumnHistogram] = []
        for column in columns:
            own = values[column.name]
            if column.kind == "vector":
                histograms.append(VectorHistogram.of(column, own))
                continue
            edges = np.zeros(1) if column.is_category else _edges(own[~np.isnan(own)])
            histograms.append(ColumnHistogram(column, edges, _count(column, edges, own)))
        rows = len(values[columns[0].name])
        return cls(tuple(histograms), np.zeros(0) if sizes is None else sizes, int(far), rows)


def _are_counts(counts: Array) -> bool:
    return counts.ndim == 1 and bool((counts >= 0).all())


def _edges(known: Array) -> Array:
    """Return the top of each bin but the last."""
    if not len(known):
        return np.zeros(1)
    known = np.sort(known)  # which is vectorised, and so quicker than np.quantile
    edges = known[((len(known) - 1) * np.linspace(0, 1, BINS + 1)[1:-1]).astype(int)]
    # A value that most rows share needs a bin of its own, or a move below it would not be seen.
    common = np.unique(edges[1:][edges[1:] == edges[:-1]])
    below = np.nextafter(common[common > known[0]], -np.inf)
    return np.unique(np.r_[edges, below])


def _count(column: Column, edges: Array, values: Array) -> Array:
    if column.is_category:
        return np.bincount(values, minlength=column.blank + 1)
    return np.bincount(bin_of(values, edges), minlength=len(edges) + 2)
