"""An inverted file (Sivic and Zisserman, 2003): the rows, sorted into the cells of a rough k-means.

On the line between two centres, each cell's rows keep to their own side. The gap from a query to
a cell along that line bounds its distance to all of them, however many columns there are.

Where a few principal axes hold most of the variance, the cells are made on those: the rows'
*heads*. No two heads are further apart than their rows, so a bound on them holds for the rows.
"""

import math
from typing import NamedTuple

import numpy as np

from sortal.compute.distance.nearest_centre import group_sums, nearest_centre, squared_to_own_centre
from sortal.compute.distance.products import ROUNDING, UNDERFLOW, Factors, rough_squared
from sortal.compute.distance.quantize import QuantizedRows, origin_of, quantize, rounding_error
from sortal.compute.runtime.arrays import Array, as_points, round_up
from sortal.compute.runtime.blas import one_blas_thread
from sortal.compute.runtime.jit import inlined, kernel
from sortal.compute.runtime.parallel import cut, cut_every, map_blocks
from sortal.compute.runtime.simd import LANES
from sortal.compute.subspace import randomised_axes

ROWS_PER_CELL, SAMPLE_PER_CELL, ROUNDS = 192, 24, 4
BLOCK_ROWS = 256  # that are scored against the centres at once
HEAD_SHARE, MIN_HEAD_SHARE = 0.8, 0.65  # of the variance; with less, heads rule out too little
STEP, MAX_HEAD = 16, 128  # axes
AXES_ROWS, MIN_HEAD_ROWS = 1_024, 3_000


class Queries(NamedTuple):
    points: Array
    factors: Factors
    heads: Factors
    lengths: Array  # from the origin, in units
    homes: Array  # each one's nearest cell


class Cells(NamedTuple):
    own: Queries
    origin: Array
    axes: Array  # of the heads; with none, the whole rows stand in for them
    unit: float
    error: float
    centres: Factors
    margins: Array  # [b, a]: the least `excess` of centre a over b, among the rows of cell b
    spans: Array  # [b, a]: four times the squared distance between the centres, rounded up
    tiles: Factors
    head_tiles: Factors
    slots: Array  # the row in each lane of the tiles, or -1
    starts: Array  # each cell's first tile, and one past the last's

    def among(self, rows: Array) -> "Cells":
        """Return the same cells, in which only these rows can be found."""
        slots, starts = _laid_out(rows, self.own.homes, len(self.margins))
        tiles, head_tiles = _tiled(self.own, slots)
        return self._replace(tiles=tiles, head_tiles=head_tiles, slots=slots, starts=starts)

    def queries(self, points: Array) -> Queries:
        rows = quantize(points, self.origin)
        return _queries(rows, _heads(rows, self.axes), self.unit, self.centres)

    def groups(self, groups: Array) -> Array:
        """Return the one group that each cell's rows are in, or else -1."""
        rows = self.slots[self.slots >= 0]
        homes, one = self.own.homes[rows], np.full(len(self.margins), -1, np.int32)
        one[homes] = groups[rows]
        one[homes[one[homes] != groups[rows]]] = -1
        return one


def build_cells(points: Array) -> Cells:
    rows = quantize(points, origin := origin_of(points))
    unit, count = float(rows.norms.max()) or 1.0, len(points)
    wanted = max(min(count // ROWS_PER_CELL, int(2 * math.sqrt(count))), 1)
    heads = _heads(rows, axes := _head_axes(points))
    centres = Factors.of(quantize(_centres(heads.points, wanted), heads.origin), unit)
    own, every = _queries(rows, heads, unit, centres), np.arange(len(centres.scales))
    slots, starts = _laid_out(np.arange(count), own.homes, len(every))
    whole, tiles = _tiled(own, slots)
    margins = np.full((len(every), len(every)), np.inf, np.float32)

    def measure(cells: slice) -> None:
        for cell in every[cells]:
            for first in range(starts[cell], starts[cell + 1], step := BLOCK_ROWS // LANES):
                stop = min(first + step, starts[cell + 1])
                lanes = slice(first * LANES, stop * LANES)
                some = Factors(tiles.words[first:stop], tiles.scales[lanes], tiles.squares[lanes])
                _lower_margins(rough_squared(centres, some), some.squares, cell, margins[cell])

    map_blocks(measure, cut(len(every), count * (heads.points.shape[1] + 32)))
    apart = rough_squared(centres, centres.tiled(every))[:, : len(every)]
    spans = 4 * (apart + ROUNDING * (2 * np.abs(apart) + 8 * centres.squares) + UNDERFLOW)
    error = rounding_error(points.shape[1])
    return Cells(
        own, origin, axes, unit, error, centres, margins, spans, whole, tiles, slots, starts
    )


def _head_axes(points: Array) -> Array:
    """Return the fewest axes that hold enough of the variance, on rows they were not fitted to."""
    (count, columns), most = points.shape, min(points.shape[1] // 3 // STEP * STEP, MAX_HEAD)
    if count < MIN_HEAD_ROWS or most < 2 * STEP:
        return np.empty((columns, 0))
    some = points[np.random.default_rng(0).permutation(count)[: 3 * AXES_ROWS // 2]].astype(float)
    some = (some - some.mean(axis=0)) / (np.ptp(some) or 1)
    with one_blas_thread():
        axes, others = randomised_axes(some[:AXES_ROWS], most, 1), some[AXES_ROWS:]
        held = np.square(others @ axes).sum(axis=0).cumsum() / (np.square(others).sum() or 1)
    wanted = round_up(int(np.searchsorted(held, HEAD_SHARE)) + 1, STEP)
    return axes[:, : wanted if held[-1] > MIN_HEAD_SHARE else 0].copy()


def _heads(rows: QuantizedRows, axes: Array) -> QuantizedRows:
    if not axes.size:
        return rows
    runs = cut_every(len(rows.points), AXES_ROWS)
    with one_blas_thread():
        heads = np.vstack(map_blocks(lambda run: (rows.points[run] - rows.origin) @ axes, runs))
    return quantize(as_points(heads), np.zeros(axes.shape[1]))


def _tiled(rows: Queries, slots: Array) -> tuple[Factors, Factors]:
    whole = rows.factors.tiled(slots)
    return whole, whole if rows.heads is rows.factors else rows.heads.tiled(slots)


def _centres(points: Array, count: int) -> Array:
    """Add centres a batch at a time by D² sampling, with a step of Lloyd's algorithm after each."""
    rng = np.random.default_rng(0)
    some = as_points(points[rng.permutation(len(points))[: SAMPLE_PER_CELL * count]])
    centres, squared = some[:0], np.ones(len(some))
    for turn in range(ROUNDS if count > 1 else 0):
        keys = squared / rng.exponential(size=len(some))
        drawn = np.argsort(-keys)[: -(-(count - len(centres)) // (ROUNDS - turn))]
        centres = np.vstack([centres, some[drawn]])
        labels = np.unique(nearest_centre(some, centres), return_inverse=True)[1]
        centres = group_sums(some, labels, labels.max() + 1) / np.bincount(labels)[:, None]
        squared = squared_to_own_centre(some, centres, labels)
    return as_points(centres if count > 1 else some[:1], np.float64)


def _queries(rows: QuantizedRows, heads: QuantizedRows, unit: float, centres: Factors) -> Queries:
    factors, homes = Factors.of(heads, unit), np.empty(len(rows.norms), np.int64)
    tiles, count = centres.tiled(np.arange(len(centres.scales))), len(centres.scales)

    def place(block: slice) -> None:
        for first in range(block.start, block.stop, BLOCK_ROWS):
            some = slice(first, min(first + BLOCK_ROWS, block.stop))
            squared = rough_squared(Factors(*(part[some] for part in factors)), tiles)
            homes[some] = squared[:, :count].argmin(axis=1)

    map_blocks(place, cut(len(homes), count * (heads.points.shape[1] + 32)))
    whole = factors if heads is rows else Factors.of(rows, unit)
    return Queries(rows.points, whole, factors, rows.norms / unit, homes)


def _laid_out(rows: Array, homes: Array, cells: int) -> tuple[Array, Array]:
    """Give each cell whole tiles. Return the row in each lane, and each cell's first tile."""
    rows = rows[np.argsort(homes[rows], kind="stable")]
    sizes = np.bincount(homes[rows], minlength=cells)
    spare = round_up(sizes, LANES) - sizes  # type: ignore[arg-type]
    slots = np.insert(rows, np.repeat(np.cumsum(sizes), spare), -1)
    return slots, np.append(0, np.cumsum(sizes + spare)) // LANES


@inlined
def excess(to_other: float, to_own: float, square: float) -> float:
    """Return the least by which a row's squared distance to one centre passes that to its own."""
    return to_other - to_own - 2 * ROUNDING * (abs(to_other) + abs(to_own) + 8 * square)


@kernel
def _lower_margins(squared: Array, squares: Array, cell: int, margins: Array) -> None:
    for other in range(len(squared)):
        for lane in range(len(squares)):
            found = excess(squared[other, lane], squared[cell, lane], squares[lane])
            margins[other] = found if found < margins[other] else margins[other]  # past NaN
