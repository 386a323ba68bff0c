"""Seeding for k-means: k-means++, farthest-first traversal, random rows, and a coreset."""

import itertools
import math
from functools import partial

import numpy as np

from sortal.compute.distance.nearest_centre import squared_to
from sortal.compute.distance.pairwise import SQUARED
from sortal.compute.distance.spaces import Space, VectorSpace
from sortal.compute.runtime.arrays import Array, as_points
from sortal.compute.runtime.dask_array import Points, in_chunks

# A start is chosen among this many rows, or ROWS_PER_GROUP for each group if that is more.
MIN_SAMPLE = 16_384
ROWS_PER_GROUP = 128
FIXED_POINT_ONE = 2.0**50


def farthest_first(points: Points, k: int) -> Array:
    """Return row 0, then each time the row farthest from those so far (Gonzalez, 1985)."""
    chosen, chunks = [0], in_chunks(points).kept(lambda part, _: (part, np.inf))
    while len(chosen) < k:
        chunks = chunks.kept(partial(_with_nearest, points[chosen[-1]]))
        farthest = chunks.map(lambda own, cut: (-own[1].max(), cut.start + int(own[1].argmax())))
        chosen.append(min(farthest)[1])
    return points[chosen]


def _with_nearest(centre: Array, own: tuple[Array, Array], _: slice) -> tuple[Array, Array]:
    part, nearest = own
    return part, np.minimum(nearest, squared_to(part, centre))


def farthest_rows(space: Space, k: int) -> Array:
    """Return the positions that `farthest_first` would take, in any space, sparse ones too."""
    chosen, nearest = [0], np.full(len(space), np.inf)
    while len(chosen) < k:
        nearest = np.minimum(nearest, space[chosen[-1:]].to(space)[0])
        chosen.append(int(nearest.argmax()))
    return np.array(chosen)


def random_rows(points: Points, k: int, weights: Array | None, rng: np.random.Generator) -> Array:
    probabilities = None if weights is None else (weights + 1e-12 * weights.max())
    probabilities = None if probabilities is None else probabilities / probabilities.sum()
    return points[rng.choice(len(points), k, replace=False, p=probabilities)]


def lightweight_coreset(
    points: Points, k: int, weights: Array | None, rng: np.random.Generator
) -> tuple[Array, Array | None]:
    """Return weighted rows that stand in for all, or all of them where they are few.

    Half the probability goes by squared distance from the mean, so small, far groups are not missed
    (Bachem, Lucic and Krause, "Scalable k-means clustering via lightweight coresets", 2018).
    """
    size = max(MIN_SAMPLE, ROWS_PER_GROUP * k)
    if len(points) <= 2 * size:
        return points[:], weights
    mean = points[:: len(points) // size].mean(axis=0, dtype=np.float64)
    chunks = in_chunks(points).kept(partial(_with_costs, mean), weights)
    totals = np.sum(chunks.map(lambda own, _: (own[0].sum(), own[1].sum())), axis=0)
    chunks = chunks.kept(partial(_with_cumulative, [_rounded(part) or 1 for part in totals]))
    chunk_totals = chunks.map(lambda own, cut: (cut.start, int(own[1][-1])))
    *before, total = itertools.accumulate((units for _, units in chunk_totals), initial=0)
    firsts = {start: first for (start, _), first in zip(chunk_totals, before, strict=True)}
    draws = (np.sort(rng.random(size)) * total).astype(np.int64)
    found = chunks.map(lambda own, cut: _drawn_rows(own, draws - firsts[cut.start], cut.start))
    drawn, mass = map(np.concatenate, zip(*found, strict=True))
    return as_points(points[drawn]), mass


def _with_costs(mean: Array, part: Array, _: slice, weights: Array | None) -> tuple[Array, Array]:
    mass = np.ones(len(part)) if weights is None else weights
    return mass, squared_to(part, mean) * mass


def _rounded(total: float) -> float:
    """Drop the last digits, which depend on where the chunks are cut."""
    return float(f"{total:.7g}")


def _with_cumulative(
    totals: list[float], own: tuple[Array, Array], _: slice
) -> tuple[Array, Array]:
    """Put the probabilities in fixed point, whose running sum does not depend on the chunks."""
    mass, costs = own
    probabilities = mass / totals[0] + costs / totals[1]
    return mass, np.cumsum((probabilities * FIXED_POINT_ONE).astype(np.int64))


def _drawn_rows(chunk: tuple[Array, Array], draws: Array, start: int) -> tuple[Array, Array]:
    """Return the rows of one chunk that the draws fall on, and the weight that each takes."""
    mass, cumulative = chunk
    own = draws[(draws >= 0) & (draws < cumulative[-1])]
    rows, times = np.unique(np.searchsorted(cumulative, own, side="right"), return_counts=True)
    units = cumulative[rows] - np.where(rows, cumulative[rows - 1], 0)
    return start + rows, times * mass[rows] * (FIXED_POINT_ONE / units)


def kmeans_plus_plus(
    points: Array, k: int, weights: Array | None, rng: np.random.Generator
) -> Array:
    """Centred and scaled, the rows can be chosen among in float32."""
    centred = points - points[0]
    space = VectorSpace(as_points(centred / (np.abs(centred).max() or 1), np.float32), form=SQUARED)
    mass = np.ones(len(points)) if weights is None else weights / weights.max()
    return points[plus_plus_rows(space, k, mass.astype(np.float32), rng)]


def plus_plus_rows(
    space: Space, k: int, weights: Array | None, rng: np.random.Generator, trials: int | None = None
) -> Array:
    """Return the positions of a greedy k-means++ start (Arthur and Vassilvitskii, 2007).

    Each is the best of `trials` rows, drawn by their squared distance from the rest (D² sampling).
    """
    mass = np.ones(len(space)) if weights is None else weights
    chosen, nearest = [], np.full(len(space), np.inf, np.float32)
    candidates = draw(mass, 1, rng)
    for _ in range(k):
        squared = space[candidates].to(space)
        np.minimum(squared, nearest, out=squared)
        best = np.einsum("cr,r->c", squared, mass).argmin()
        chosen.append(candidates[best])
        nearest = squared[best]
        candidates = draw(nearest * mass, trials or 4 * (1 + int(math.log(k))), rng)
    return np.array(chosen)


def draw(weights: Array, count: int, rng: np.random.Generator) -> Array:
    cumulative = np.cumsum(weights, dtype=np.float64)
    drawn = np.searchsorted(cumulative, np.sort(rng.random(count)) * cumulative[-1], side="right")
    return np.minimum(drawn, len(weights) - 1)
