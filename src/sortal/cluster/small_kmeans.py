"""K-means in one call of compiled code, for the hundreds of small fits that a search makes.

On a few thousand rows `cluster.kmeans` spends most of its time in Python, holding the GIL. This has
none of its bounds, weights or blocks, and works in float32.
"""

from typing import Any, NamedTuple

import numpy as np

from sortal.compute.distance.pairwise import AT_ONCE, SQUARED, as_tiles, four_distances, four_rows
from sortal.compute.runtime import simd
from sortal.compute.runtime.arrays import Array, aligned, as_points
from sortal.compute.runtime.jit import inlined, kernel
from sortal.compute.runtime.simd import LANES, lesser, load, splat, store

MAX_ITER = 50
SETTLED = 0.001  # of the rows; the last iterations only move a few on the borders


class SmallFit(NamedTuple):
    centres: Array
    labels: Array
    spread: float


class SmallRows(NamedTuple):
    """Rows that lie about the origin, laid out once for many fits."""

    points: Array
    tiles: Array

    @classmethod
    def of(cls, points: Array) -> "SmallRows":
        return cls(points := as_points(points, np.float32), as_tiles(points))


def from_centres(rows: SmallRows, start: Array, max_iter: int = MAX_ITER) -> SmallFit:
    """Run Lloyd's iterations. A centre that loses all its rows stays where it is."""
    centres, (count, columns) = np.array(start, np.float32, order="C"), rows.points.shape
    labels, totals = np.empty(count, np.int32), np.zeros((len(centres), columns + 1))
    spread = _lloyd(rows, centres, max_iter, labels, totals, _scratch(rows))
    return SmallFit(centres, labels, spread)


def from_scratch(rows: SmallRows, k: int, rng: np.random.Generator) -> SmallFit:
    """Start by k-means++."""
    centres = np.empty((k, rows.points.shape[1]), np.float32)
    _seed(rows, rng.random(k), centres, _scratch(rows)[0])
    return from_centres(rows, centres)


def _scratch(rows: SmallRows) -> Array:
    return aligned((2, len(rows.tiles) * LANES), np.float32)


@inlined
def _nearest(tiles: Array, tile: int, centres: Array) -> tuple[Any, Any]:
    """Return, for each row of a tile, its least squared distance to a centre, and to which."""
    least, nearest = splat(tiles, np.inf), splat(tiles, 0)
    for first in range(0, len(centres), AT_ONCE):
        four = four_distances(centres, four_rows(first, len(centres)), tiles, tile, SQUARED)
        for place in range(AT_ONCE):
            nearest = simd.where(four[place] < least, first + place, nearest)
            least = lesser(four[place], least)
    return least, nearest


@kernel
def _seed(rows: SmallRows, draws: Array, centres: Array, least: Array) -> None:
    count, columns = rows.points.shape
    for row in range(count):
        least[row] = 1e30
    for centre in range(len(centres)):
        total, picked = 0.0, 0
        for row in range(count):
            total += least[row]
        left = draws[centre] * total - least[0]
        while left > 0 and picked < count - 1:
            picked += 1
            left -= least[picked]
        for column in range(columns):
            centres[centre, column] = rows.points[picked, column]
        for tile in range(len(rows.tiles)):
            squared, _ = _nearest(rows.tiles, tile, centres[centre : centre + 1])
            store(least, tile * LANES, lesser(squared, load(least, tile * LANES)))


@inlined
def _add_row(point: Array, sign: float, total: Array) -> None:
    for column in range(len(point)):
        total[column] += sign * point[column]
    total[len(point)] += sign


@kernel
def _lloyd(
    rows: SmallRows, centres: Array, max_iter: int, labels: Array, totals: Array, scratch: Array
) -> float:
    (count, columns), squared, nearest = rows.points.shape, scratch[0], scratch[1]
    for iteration in range(max_iter + 1):
        moved = 0
        for tile in range(len(rows.tiles)):
            least, found = _nearest(rows.tiles, tile, centres)
            at = tile * LANES
            movers = simd.bits(simd.magnitude(found - load(nearest, at)) >= min(iteration, 1))
            store(squared, at, least)
            store(nearest, at, found)
            while movers:
                row, movers = at + simd.lowest_bit(movers), movers & (movers - 1)
                if row < count:
                    if iteration:
                        _add_row(rows.points[row], -1.0, totals[labels[row]])
                    labels[row] = nearest[row]
                    _add_row(rows.points[row], 1.0, totals[labels[row]])
                    moved += 1
        if iteration == max_iter or moved <= SETTLED * count:
            break
        for centre in range(len(centres)):
            for column in range(columns if totals[centre, columns] else 0):
                centres[centre, column] = totals[centre, column] / totals[centre, columns]
    spread = 0.0
    for row in range(count):
        spread += squared[row]
    return spread
