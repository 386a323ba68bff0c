"""Where k-means starts."""

import math

import numpy as np

from sortal.compute.arrays import Array, as_points
from sortal.compute.chunks import Points, over
from sortal.compute.distances import SQUARED, as_tiles, distance_matrix
from sortal.compute.nearest import squared_to

# A start is chosen among this many rows, or ROWS_PER_GROUP for each group if that is more.
LEAST_SAMPLE = 16_384
ROWS_PER_GROUP = 128


def _squared_to(points: Points, centre: Array) -> Array:
    parts = over(points, lambda part: squared_to(part, centre))
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def farthest_first(points: Points, k: int) -> Array:
    """Return row 0, then each time the row farthest from those taken so far."""
    chosen, nearest = [0], np.full(len(points), np.inf)
    while len(chosen) < k:
        np.minimum(nearest, _squared_to(points, points[chosen[-1]]), out=nearest)
        chosen.append(int(nearest.argmax()))
    return points[chosen]


def random_rows(points: Points, k: int, weights: Array | None, rng: np.random.Generator) -> Array:
    odds = None if weights is None else (weights + 1e-12 * weights.max())
    odds = None if odds is None else odds / odds.sum()
    return points[rng.choice(len(points), k, replace=False, p=odds)]


def start_sample(
    points: Points, k: int, weights: Array | None, rng: np.random.Generator
) -> tuple[Array, Array | None]:
    """Return weighted rows that stand in for all, or all of them where they are few.

    Half of the odds go by squared distance from the middle, so small, far groups are not missed
    (Bachem, Lucic and Krause, "Scalable k-means clustering via lightweight coresets", 2018).
    """
    size = max(LEAST_SAMPLE, ROWS_PER_GROUP * k)
    if len(points) <= 2 * size:
        return points[:], weights
    mass = np.ones(len(points)) if weights is None else weights
    far = _squared_to(points, points[:: len(points) // size].mean(axis=0, dtype=np.float64)) * mass
    odds = mass / mass.sum() + far / (far.sum() or 1)
    drawn, times = np.unique(draw(odds, size, rng), return_counts=True)
    return as_points(points[drawn]), times * mass[drawn] / odds[drawn]


def plus_plus(points: Array, k: int, weights: Array | None, rng: np.random.Generator) -> Array:
    """Return a greedy k-means++ start (Arthur and Vassilvitskii, 2007).

    Each centre is the best of several rows, drawn with odds by squared distance from the rest.
    """
    mass = np.ones(len(points)) if weights is None else weights / weights.max()
    scaled = _near_unit_size(points)
    tiles, trials, mass = as_tiles(scaled), 4 * (1 + int(math.log(k))), mass.astype(np.float32)
    chosen, nearest = [], np.full(len(points), np.inf, np.float32)
    candidates = draw(mass, 1, rng)
    for _ in range(k):
        squared = distance_matrix(as_points(scaled[candidates]), tiles, len(points), SQUARED)
        np.minimum(squared, nearest, out=squared)
        best = np.einsum("cr,r->c", squared, mass).argmin()
        chosen.append(candidates[best])
        nearest = squared[best]
        candidates = draw(nearest * mass, trials, rng)
    return points[chosen]


def _near_unit_size(points: Array) -> Array:
    """Return the rows centred and scaled, so that float32 is enough to choose among them."""
    centred = points - points[0]
    return as_points(centred / (np.abs(centred).max() or 1), np.float32)


def draw(odds: Array, count: int, rng: np.random.Generator) -> Array:
    running = np.cumsum(odds, dtype=np.float64)
    drawn = np.searchsorted(running, np.sort(rng.random(count)) * running[-1], side="right")
    return np.minimum(drawn, len(odds) - 1)
